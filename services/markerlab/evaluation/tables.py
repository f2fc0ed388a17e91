"""Predictions, metrics and stability as users read them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.evaluations import Metric
from markerlab.methods.arrays import Integers
from markerlab.methods.assessment.bootstrap import OutOfFold
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.outcomes import Survival
from markerlab.methods.predictions import Predictions


def predictions_table(cohort: Cohort, folds: Integers, model: OutOfFold) -> pa.Table:
    return pa.concat_tables(
        pa.table(
            {
                "sample": cohort.sample_ids,
                "patient": cohort.patient_ids,
                "repeat": np.full(len(fold_of), repeat),
                "fold": fold_of + 1,
                **prediction_columns(predictions, cohort.class_names, cohort.outcome.type),
                **cohort.outcome.columns(cohort.class_names),
            }
        )
        for repeat, (fold_of, predictions) in enumerate(zip(folds, model, strict=True), 1)
    )


def prediction_columns(
    predictions: Predictions, class_names: Sequence[str], outcome_type: str
) -> dict[str, NDArray[Any]]:
    columns: dict[str, NDArray[Any]] = {"score": predictions.score}
    if outcome_type == Survival.type:
        columns["risk_group"] = np.where(predictions.call, "high", "low")
    if class_names:
        chances = zip(probability_columns(class_names), predictions.probability, strict=True)
        columns |= {name: values for name, values in chances if name}
        columns["predicted"] = np.array(class_names, object)[predictions.call]
    return columns


def probability_columns(class_names: Sequence[str]) -> list[str | None]:
    """Of two classes, only the positive one has a column."""
    if len(class_names) == 2:
        return [None, "probability"]
    return [f"probability_{name}" for name in class_names]


def metrics_of(estimates: Mapping[str, Estimate]) -> dict[str, Metric]:
    return {name: Metric(**asdict(estimate)) for name, estimate in estimates.items()}


def stability_table(frequencies: Mapping[str, float], signature: Sequence[str]) -> pa.Table:
    features = sorted(
        {*frequencies, *signature}, key=lambda name: (-frequencies.get(name, 0), name)
    )
    return pa.table(
        {
            "feature": features,
            "frequency": [frequencies.get(name, 0.0) for name in features],
            "in_signature": [name in signature for name in features],
        }
    )
