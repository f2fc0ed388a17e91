"""A number. A score is a prediction of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.outcomes.base import (
    Agreement,
    Boxes,
    Loss,
    OutcomeBase,
    Target,
    regression_boxes,
)
from markerlab.methods.outcomes.metric import Metric
from markerlab.methods.predictions import Predictions


@dataclass(frozen=True)
class Continuous(OutcomeBase):
    values: Floats

    type = "continuous"
    ridge_model = "ridge"
    # Squares and products have long tails: at 2, R² was covered in under 90% of small cohorts.
    variance_inflation = 2.5
    chance = 0.0
    strength_steps = (0.3, 0.6)

    def strata(self) -> Integers:
        return np.searchsorted(np.quantile(self.values, [0.25, 0.5, 0.75]), self.values)

    def scarcest(self, patients: Integers) -> int:
        """A correlation within a fold needs three patients."""
        return self.n_informative(patients) // 3

    def n_informative(self, patients: Integers) -> int:
        return len(np.unique(patients))

    def shortage(self, patients: Integers, class_names: Sequence[str]) -> tuple[str, str]:
        return "too_few_patients", f"The cohort has {self.n_informative(patients)} patients"

    def loss(self) -> Loss:
        return SquaredLoss(self.values)

    def metrics(self) -> list[Metric]:
        return _metrics(self)

    def agreement(self) -> Agreement:
        truth = self.values - self.values.mean()
        truth /= np.linalg.norm(truth) or 1.0

        def correlations(scores: Floats) -> Floats:
            # Along rows, so that a column's rounding does not depend on the others in its batch.
            rows = np.ascontiguousarray(scores.T)
            rows = rows - rows.mean(axis=1, keepdims=True)
            spread = np.sqrt((rows**2).sum(axis=1))
            return np.asarray((rows * truth).sum(axis=1) / np.maximum(spread, 1e-12))

        return correlations

    def svm_target(self) -> Target:
        return Target.standardised(self.values)

    def svm_boxes(self, fitted: Flags, balanced: bool) -> Boxes:
        return regression_boxes(fitted, exact=fitted)

    def columns(self, class_names: Sequence[str]) -> dict[str, NDArray[Any]]:
        return {"actual": self.values}


class SquaredLoss:
    def __init__(self, truth: Floats) -> None:
        self._truth = truth
        self.intercept = float(truth.mean())

    def value(self, predictor: Floats) -> float:
        return float(((self._truth - predictor) ** 2).sum() / 2)

    def residual_and_curvature(self, predictor: Floats) -> tuple[Floats, Floats]:
        return self._truth - predictor, np.ones(len(predictor))


def _metrics(outcome: Continuous) -> list[Metric]:
    def products(predictions: Predictions, rows: Integers, weights: Floats) -> Floats:
        # From the fold's first sample, so that a constant has a variance of exactly zero.
        x, y = (values[rows] - values[rows[0]] for values in (predictions.score, outcome.values))
        n = np.maximum(weights.sum(axis=0), 1)
        return np.stack(
            [
                (a * b) @ weights - (a @ weights) * (b @ weights) / n
                for a, b in [(x, y), (x, x), (y, y)]
            ]
        )

    def correlation(xy: Floats, xx: Floats, yy: Floats) -> Floats:
        return np.where(xx > 0, xy / np.sqrt(xx * yy), 0 / yy)

    def errors(predictions: Predictions, rows: Integers, weights: Floats) -> Floats:
        error = predictions.score[rows] - outcome.values[rows]
        y = outcome.values[rows] - outcome.values.mean()
        return np.asarray(np.stack([np.abs(error), error**2, y, y**2, np.ones(len(y))]) @ weights)

    constant = "the outcome is constant"
    return [
        Metric("correlation", products, correlation, constant, (-1.0, 1.0), chance=0.0),
        Metric(
            "mae",
            errors,
            lambda ae, se, y, yy, n: ae / n,
            "there are no samples",
            (0, np.inf),
            lower_is_better=True,
        ),
        Metric(
            "r2", errors, lambda ae, se, y, yy, n: 1 - se / (yy - y**2 / n), constant, (-np.inf, 1)
        ),
    ]
