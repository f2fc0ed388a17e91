"""Jobs in this process, which are cheap enough to run by the hundred."""

from io import BytesIO

import pandas as pd

from markerlab.python.importing import import_dataset
from markerlab.python.local import LocalWorkspace
from markerlab.python.workers import Pool


class Workspace:
    def __init__(self, folder):
        self._local, self._folder = LocalWorkspace(Pool()), folder
        self.close = self._local.close

    def run(self, collection, request):
        return self._local.run(collection, request, lambda progress: None)

    def dataset(self, expression, samples, unit="log"):
        source = import_dataset(self.run, expression, samples, {"unit": unit}, self._folder)
        return source["id"]

    def table(self, job, name):
        return pd.read_csv(BytesIO(self._local.table(job, name)))

    def tables(self, job):
        return {each["name"]: self.table(job, each["name"]) for each in job["tables"]}

    def select(self, dataset, outcome, **more):
        request = {"dataset_id": dataset, "outcome": outcome, "seed": 1}
        return self.run("selections", request | more)

    def evaluate(self, selection, **options):
        request = {"selection_id": selection["id"], "baselines": [], "seed": 1}
        return self.run("evaluations", request | options)

    def freeze(self, selection, **options):
        return self.run("models", {"selection_id": selection["id"], "seed": 1} | options)

    def predict(self, model, dataset, **options):
        return self.run("predictions", {"model_id": model["id"], "dataset_id": dataset} | options)
