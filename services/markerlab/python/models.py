"""A frozen model, applied to new samples."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from markerlab.client import Document
from markerlab.client.studies import label_columns
from markerlab.python.calls import DEFAULT_CALLER, Call, Caller
from markerlab.python.files import Data, sample_labels, stated_orientation
from markerlab.python.tables import metrics_table, read_table

MODEL_FILE = "model.json"


@dataclass(frozen=True)
class Validation:
    """How a model did on patients that it was not trained on."""

    metrics: pd.DataFrame  # a row for each, with its 95% interval
    predictions: pd.DataFrame  # a row for each sample
    tables: Mapping[str, pd.DataFrame]
    result: Document  # as the REST API gives it

    def __repr__(self) -> str:
        return repr(self.metrics)


class Model:
    """A signature with its preparation and its fitted model."""

    def __init__(
        self, export: bytes, caller: Caller = DEFAULT_CALLER, id: str | None = None
    ) -> None:
        """With no `id`, the export is imported when it is first needed."""
        self._export, self._caller, self.id = export, caller, id
        self._process = os.getpid()
        # What a file says of itself is believed only once an import has checked its digest.
        self._description: Document = json.loads(export)["description"] if id else {}

    def load(self) -> Self:
        """Import the export, unless that is done. A damaged or edited file is refused."""
        if self.id is None or self._process != os.getpid():  # a fork has a session of its own
            with self._caller.call(progress=False) as call:
                job = call.run("models", {"file_id": self.save(call.folder / MODEL_FILE)})
            self.id, self._description, self._process = job["id"], job["result"], os.getpid()
        return self

    @property
    def description(self) -> Document:
        """As the REST API gives it: the markers, their units and the stated performance."""
        return dict(self.load()._description)

    @property
    def markers(self) -> list[str]:
        return [marker["id"] for marker in self.description["features"]]

    def predict(
        self, expression: Data, samples: Data = None, *, progress: bool = False, **options: Any
    ) -> pd.DataFrame:
        """A row for each sample, in the order given. A Series is one sample.

        `options` are the fields of a prediction, such as `rescale`, and the dataset's options.
        """
        if "outcome" in options:
            raise TypeError("To compare predictions with an outcome, call validate().")
        expression, options = self.load()._oriented(expression, options)
        with self._caller.call(progress) as call:
            job = self._apply(call, expression, samples, options)
            predictions = read_table(call.workspace.table(job, "predictions"))
        return _in_users_order(predictions, expression, options)

    def validate(
        self,
        expression: Data,
        samples: Data = None,
        *,
        outcome: str | Document | None = None,
        positive: object = None,
        time: str | None = None,
        event: str | None = None,
        progress: bool = False,
        **options: Any,
    ) -> Validation:
        """An external validation. The outcome is given as for a study."""
        from markerlab.python.requests import outcome_of

        description = self.description
        stated = {"type": description["outcome_type"]}
        if len(description["classes"]) == 2:
            stated["positive"] = description["classes"][1]
        options["outcome"] = stated | outcome_of(outcome, positive, time, event)
        expression, options = self._oriented(expression, options)
        with self._caller.call(progress) as call:
            job = self._apply(call, expression, samples, options)
            names = [table["name"] for table in job["tables"]]
            tables = {name: read_table(call.workspace.table(job, name)) for name in names}
        predictions = _in_users_order(tables["predictions"], expression, options)
        result = job["result"]
        return Validation(metrics_table(result["metrics"]), predictions, tables, result)

    def save(self, path: str | PathLike[str]) -> Path:
        """One JSON file, for `markerlab.load_model`, `markerlab predict` or a server."""
        path = Path(path).expanduser()
        path.write_bytes(self._export)
        return path

    def _oriented(self, expression: Data, options: Document) -> tuple[Data, Document]:
        """With no sample table to tell the two axes apart, the markers do."""
        if isinstance(expression, pd.Series):
            options = options | {"orientation": "features_in_rows"}
            expression = expression.to_frame(
                "sample" if expression.name is None else expression.name
            )
        if isinstance(expression, pd.DataFrame) and options.get("orientation") is None:
            rows, columns = (len({*self.markers} & {*axis.map(str)}) for axis in expression.axes)
            if rows or columns:
                options = options | stated_orientation(columns > rows, rows > columns)
        return expression, options

    def _apply(self, call: Call, expression: Data, samples: Data, options: Document) -> Document:
        from markerlab.evaluation.predictions.schemas import PredictionRequest
        from markerlab.python.importing import import_dataset
        from markerlab.python.requests import split_keywords

        request, of_dataset = split_keywords(options, PredictionRequest)
        labels = label_columns({"outcome": {}} | request)
        dataset = import_dataset(call.run, expression, samples, of_dataset, call.folder, labels)
        return call.run("predictions", request | {"model_id": self.id, "dataset_id": dataset["id"]})

    def __reduce__(self) -> tuple[object, ...]:
        return Model, (self._export,)

    def __repr__(self) -> str:
        description = self.description
        verdict = description["performance"]["verdict"]
        if not description["performance"]["verified"]:
            verdict += " (unverified: its file had no digest)"
        return (
            f"A {description['model']} model of {', '.join(self.markers)}, trained on "
            f"{description['n_samples']} samples. Verdict: {verdict}."
        )


def _in_users_order(predictions: pd.DataFrame, expression: Data, options: Document) -> pd.DataFrame:
    """The service sorts samples by id, and makes the ids text."""
    predictions = predictions.set_index("sample")
    labels = {str(each): each for each in sample_labels(expression, options.get("orientation"))}
    if not predictions.index.isin(labels).all():
        return predictions
    kept = [name for name in labels if name in predictions.index]
    return predictions.loc[kept].rename(index=labels)
