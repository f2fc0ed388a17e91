"""Two classes or more. With two, a higher score means the class with the code 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.concordance import Pairs
from markerlab.methods.outcomes.base import (
    Agreement,
    Boxes,
    Loss,
    OutcomeBase,
    Target,
)
from markerlab.methods.outcomes.metric import Metric, rank_metric
from markerlab.methods.predictions import Predictions


@dataclass(frozen=True)
class Classes(OutcomeBase):
    codes: Integers

    type = "class"
    ridge_model = "logistic"

    @property
    def n_classes(self) -> int:
        return int(self.codes.max()) + 1

    def class_sizes(self) -> Integers:
        return np.bincount(self.codes)

    def strata(self) -> Integers:
        return self.codes

    def case_mix_groups(self) -> Integers:
        return self.codes

    def scarcest(self, patients: Integers) -> int:
        return min(self._patients_by_class(patients, self.n_classes))

    def shortage(self, patients: Integers, class_names: Sequence[str]) -> tuple[str, str]:
        counts = self._patients_by_class(patients, len(class_names))
        name = class_names[counts.index(min(counts))]
        return "class_too_small", f"The class {name[:80]!r} has only {min(counts)} of the patients"

    def _patients_by_class(self, patients: Integers, n_classes: int) -> list[int]:
        return [len(np.unique(patients[self.codes == code])) for code in range(n_classes)]

    def heads(self) -> list[Self]:
        """With more than two classes, each against the rest."""
        if self.n_classes <= 2:
            return [self]
        return [type(self)((self.codes == k).astype(np.int64)) for k in range(self.n_classes)]

    def loss(self) -> Loss:
        return LogisticLoss(self.codes)

    def pairs(self) -> Pairs:
        return Pairs(self.codes, np.ones(len(self)))

    def metrics(self) -> list[Metric]:
        return _metrics(self)

    def agreement(self) -> Agreement:
        return self.pairs().concordances

    def svm_target(self) -> Target:
        return Target(2.0 * self.codes - 1)

    def svm_boxes(self, fitted: Flags, balanced: bool) -> Boxes:
        cost = fitted.astype(np.float64)
        if balanced:
            counts = self[fitted].class_sizes()
            cost[fitted] = fitted.sum() / (len(counts) * counts[self.codes[fitted]])
        positive = self.codes == 1
        return (-cost * ~positive)[None], (cost * positive)[None], np.zeros(1)

    def columns(self, class_names: Sequence[str]) -> dict[str, NDArray[Any]]:
        return {"actual": np.array(class_names, object)[self.codes]}


class LogisticLoss:
    def __init__(self, truth: Integers) -> None:
        self._truth = truth
        self.intercept = float(np.log(truth.sum() / (1 - truth).sum()))

    def value(self, predictor: Floats) -> float:
        return float((np.logaddexp(0, predictor) - self._truth * predictor).sum())

    def residual_and_curvature(self, predictor: Floats) -> tuple[Floats, Floats]:
        probability = expit(predictor)
        return self._truth - probability, np.maximum(probability * (1 - probability), 1e-5)


def _metrics(outcome: Classes) -> list[Metric]:
    """With more than two classes, each is taken against the rest, and the results are averaged."""
    k = outcome.n_classes
    heads = np.arange(k) if k > 2 else np.array([1])
    truth = outcome.codes == np.arange(k)[:, None]

    def counts(predictions: Predictions, rows: Integers, weights: Floats) -> Floats:
        """Of each class: those rightly called it, all called it, and all in it."""
        called, own = predictions.call[rows] == np.arange(k)[:, None], truth[:, rows]
        return np.asarray(np.stack([called & own, called, own]) @ weights)

    def squared_error(predictions: Predictions, rows: Integers, weights: Floats) -> Floats:
        error = ((predictions.probability[:, rows] - truth[:, rows])[heads] ** 2).sum(axis=0)
        return np.stack([error @ weights, weights.sum(axis=0)])

    def specificity(right: Floats, called: Floats, own: Floats) -> Floats:
        return np.asarray((1 - (called - right) / (own.sum(axis=0) - own))[heads].mean(axis=0))

    def ppv(right: Floats, called: Floats, own: Floats) -> Floats:
        return np.asarray((right / called)[heads].mean(axis=0))

    def npv(right: Floats, called: Floats, own: Floats) -> Floats:
        return np.asarray((1 - (own - right) / (own.sum(axis=0) - called))[heads].mean(axis=0))

    def mcc(right: Floats, called: Floats, own: Floats) -> Floats:
        n = own.sum(axis=0)
        margins = (n**2 - (called**2).sum(axis=0)) * (n**2 - (own**2).sum(axis=0))
        return np.asarray((right.sum(axis=0) * n - (called * own).sum(axis=0)) / np.sqrt(margins))

    absent = "a class is absent"
    formulas: dict[str, Callable[..., Floats]] = {
        "accuracy": lambda right, called, own: right.sum(axis=0) / own.sum(axis=0),
        "balanced_accuracy": lambda right, called, own: (right / own).mean(axis=0),
        "sensitivity": lambda right, called, own: (right / own)[heads].mean(axis=0),
        "specificity": specificity,
        "f1": lambda right, called, own: (2 * right / (called + own))[heads].mean(axis=0),
    }
    everyone = np.ones(len(outcome), np.bool_)
    counted = {"accuracy": everyone, "specificity": truth[0] if k == 2 else everyone}
    if k == 2:
        counted["sensitivity"] = truth[1]
    return [
        rank_metric("auc", outcome.pairs(), absent) if k == 2 else _mean_auc(outcome, absent),
        *(
            Metric(name, counts, formula, absent, counted=counted.get(name))
            for name, formula in formulas.items()
        ),
        Metric("ppv", counts, ppv, "a class is never called"),
        Metric("npv", counts, npv, "a class is always called"),
        Metric("mcc", counts, mcc, "only one class is present or called", (-1.0, 1.0)),
        Metric(
            "brier",
            squared_error,
            np.divide,
            "there are no samples",
            (0.0, 1.0 if k == 2 else 2.0),
            lower_is_better=True,
            counted=everyone,
        ),
    ]


def _mean_auc(outcome: Classes, undefined_when: str) -> Metric:
    each = [rank_metric("auc", own.pairs(), undefined_when) for own in outcome.heads()]

    def summation(predictions: Predictions, rows: Integers, weights: Floats) -> Floats:
        sums = [
            metric.summation(replace(predictions, score=chances), rows, weights)
            for metric, chances in zip(each, predictions.probability, strict=True)
        ]
        return np.stack(sums, axis=1)

    def formula(concordant: Floats, comparable: Floats) -> Floats:
        return np.asarray((concordant / comparable).mean(axis=0))

    return Metric("auc", summation, formula, undefined_when, chance=0.5)
