"""A new method, and a new step of the preparation, each take one module and one registration."""

import shutil

import numpy as np
import pytest

from tests.support.cohorts import CLASS, PLANTED, selection_of, simulated_frames, upload_frames
from tests.support.requirements import ROOT
from tests.support.servers import embedded_server

METHOD = """
from typing import Literal

import numpy as np

from markerlab.contracts.methods.base import Method
from markerlab.methods.selector import Selector, Signature


class MedianGapSelector(Selector):
    def __init__(self, max_features=3, random_state=None):
        self.max_features = max_features
        self.random_state = random_state

    def combine(self, training, states):
        high = training.outcome.response()[:, 0] > 0
        gaps = np.abs(np.median(training.values[high], 0) - np.median(training.values[~high], 0))
        chosen = np.argsort(-gaps)[: self.max_features]
        return Signature(chosen, gaps[chosen])

    def cpu_seconds(self, outcome, n_features):
        return 0.01


class MedianGapMethod(Method):
    name: Literal["median_gap"]

    selector_type = MedianGapSelector
    default_model = "naive_bayes"

    def in_words(self, subsets_scored):
        return f"the {self.max_features} widest gaps between the classes' medians"
"""

STEP = """
from dataclasses import replace
from typing import Literal

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.preparation.step import Step


class CentreKits(Step):
    kind: Literal["centre_kits"] = "centre_kits"
    kits: list[str]
    means: Array

    @classmethod
    def fit(cls, training, recipe):
        kits, kit_of = np.unique(training.sample_column("kit"), return_inverse=True)
        means = [np.nanmean(training.values[kit_of == k], axis=0) for k in range(len(kits))]
        return cls(kits=kits.tolist(), means=np.array(means))

    def transform(self, samples):
        kit_of = np.searchsorted(self.kits, samples.sample_column("kit").astype(str))
        return replace(samples, values=samples.values - self.means[kit_of])

    def restrict(self, outputs):
        return CentreKits(kits=self.kits, means=self.means[:, outputs]), outputs

    def in_words(self, recipe):
        return f"Values were centred within each of {len(self.kits)} kits."
"""


def register(file, module, name, before):
    """Import `name`, and put it in the union that lists such records."""
    head, docstring, body = file.read_text().split('"""', 2)
    assert body.count(f"| {before}") == 1
    body = body.replace(f"| {before}", f"| {name} | {before}")
    file.write_text(f'{head}"""{docstring}"""\nfrom {module} import {name}{body}')


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A server that runs an extended copy of the source."""
    folder = tmp_path_factory.mktemp("extended")
    package = folder / "markerlab"
    for source in "shared", "services":
        shutil.copytree(ROOT / source / "markerlab", package, dirs_exist_ok=True)
    shutil.copytree(ROOT / "migrations", package / "migrations")
    methods, steps = package / "contracts/methods", package / "preparation"
    (methods / "toy.py").write_text(METHOD)
    register(
        methods / "__init__.py", "markerlab.contracts.methods.toy", "MedianGapMethod", "JCDMethod"
    )
    (steps / "toy.py").write_text(STEP)
    register(steps / "pipeline.py", "markerlab.preparation.toy", "CentreKits", "Scale")
    with embedded_server(folder, prefix=["env", f"PYTHONPATH={folder}"]) as server:
        yield server.admin


@pytest.fixture(scope="module")
def dataset(api):
    """A kit shifts the markers by ten standard deviations. A tenth of the values are missing."""
    expression, samples = simulated_frames(160)
    rng = np.random.default_rng(0)
    samples["kit"] = rng.choice(["old", "new"], 160)
    samples["half"] = np.repeat(["first", "second"], 80)
    expression = expression + 10 * np.outer(expression.index.isin(PLANTED), samples["kit"] == "new")
    return upload_frames(api, expression.mask(rng.random(expression.shape) < 0.1), samples)


def test_a_study_runs_them_and_its_report_says_what_they_did(api, dataset):
    study = api.run("studies", selection_of(dataset, CLASS, {"name": "median_gap"}))
    result, report = study["result"], api.get(f"{study['url']}/report").text
    assert set(result["features"]) <= PLANTED
    assert result["verdict"] == "signal"
    assert result["metrics"]["auc"]["value"] > 0.75
    assert "chosen by the 3 widest gaps between the classes" in report
    assert "centred within each of 2 kits" in report
    assert "The model was: naive Bayes" in report
    assert "univariate" not in report


def test_a_model_frozen_on_a_folds_training_patients_predicts_as_that_fold_did(api, dataset):
    """Neighbours must be found among the markers alone, as the frozen model has nothing else."""
    svm = {"name": "svm", "cost": 1, "gamma": 0.1}  # so that no inner fold has a say
    request = selection_of(dataset, CLASS, "median_gap", preparation={"imputation": "knn"})
    _, evaluation = api.select_and_evaluate(
        request, models=[svm], validation={"fold_column": "half"}
    )
    evaluated = api.table(evaluation, "predictions").query("fold == 2").set_index("sample")

    selection = api.run("selections", request | {"where": {"half": ["first"]}})
    model = api.run("models", {"selection_id": selection["id"], "model": svm})
    exported = api.get(f"{model['url']}/export").content
    imported = api.run("models", {"file_id": api.upload(exported)})
    second = {"dataset_id": dataset["id"], "where": {"half": ["second"]}}
    prediction = api.run("predictions", second | {"model_id": imported["id"]})
    predicted = api.table(prediction, "predictions").dropna(subset="score").set_index("sample")
    assert predicted["imputed"].notna().sum() >= 10
    np.testing.assert_allclose(predicted["score"], evaluated["score"][predicted.index], atol=1e-4)
