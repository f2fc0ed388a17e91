"""Estimates from out-of-fold predictions, by resampling patients."""

from collections.abc import Sequence

import numpy as np

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.intervals import (
    Estimate,
    difference_interval,
    normal_interval,
    variance_of,
    wilson_interval,
)
from markerlab.methods.concordance import Pairs
from markerlab.methods.outcomes import Outcome
from markerlab.methods.outcomes.metric import Metric, Summation
from markerlab.methods.predictions import Predictions

RESAMPLES = 1000

# A model's predictions in each repeat.
OutOfFold = Sequence[Predictions]
# Each metric on all patients (first) and on each resample.
Draws = dict[str, Floats]


class Bootstrap:
    """All models meet the same resamples, so their differences are paired."""

    def __init__(
        self,
        outcome: Outcome,
        patients: Integers,
        folds: Integers,
        rng: np.random.Generator,
        cross_validated: bool = True,
    ) -> None:
        self._inflation = outcome.variance_inflation if cross_validated else 1.0
        self.metrics = outcome.metrics()
        self.primary = self.metrics[0]
        _, patient_of = np.unique(patients, return_inverse=True)
        n = patient_of.max() + 1
        counts = rng.multinomial(n, np.full(n, 1 / n), RESAMPLES)
        # Samples x draws: all ones, and then how often each resample has each sample.
        self.weights = np.vstack([np.ones(n), counts]).T[patient_of]
        self._folds = [
            (repeat, np.flatnonzero(fold_of == fold))
            for repeat, fold_of in enumerate(folds)
            for fold in np.unique(fold_of)
        ]
        self._patients = patients
        self._scarcest = outcome.n_informative(patients)

    def draws(self, model: OutOfFold) -> Draws:
        return self._draws(model, self.weights)

    def estimates(self, draws: Draws) -> dict[str, Estimate]:
        return {metric.name: self._estimate(metric, draws[metric.name]) for metric in self.metrics}

    def fold_estimates(self, model: OutOfFold) -> list[dict[str, Estimate]]:
        """Values alone: a fold is too small for an interval to mean much."""
        return [
            {
                metric.name: self._estimate(
                    metric,
                    metric.value(metric.summation(model[repeat], rows, np.ones((len(rows), 1)))),
                )
                for metric in self.metrics
            }
            for repeat, rows in self._folds
        ]

    def winner(self, models: Sequence[OutOfFold], draws: Sequence[Draws]) -> tuple[int, Draws]:
        """The best model, and its draws corrected for having been picked as the best.

        Each resample picks its own winner, and the patients it left out score that pick
        (Tsamardinos, Greasidou and Borboudakis 2018). The correction never favours the winner.
        """
        primary = np.nan_to_num([each[self.primary.name] for each in draws], nan=-np.inf)
        best, *picks = primary.argmax(axis=0)
        if len(models) == 1:
            return 0, draws[0]
        left_out = [self._draws(model, 1.0 * (self.weights[:, 1:] == 0)) for model in models]
        corrected = {}
        for metric in self.metrics:
            scores = np.array([each[metric.name] for each in left_out])
            optimism = scores[best] - scores[picks, np.arange(RESAMPLES)]
            optimism = optimism[~np.isnan(optimism)]
            shift = optimism.mean() if len(optimism) else 0.0
            shift = min(shift, 0) if metric.lower_is_better else max(shift, 0)
            corrected[metric.name] = draws[best][metric.name] - shift
        return int(best), corrected

    def advantage(self, draws: Draws, over: Draws) -> Estimate:
        """The difference in the primary metric."""
        return difference_interval(
            draws[self.primary.name] - over[self.primary.name], self._inflation
        )

    def _draws(self, model: OutOfFold, weights: Floats) -> Draws:
        sums: dict[Summation, Floats] = {}
        for summation in {metric.summation for metric in self.metrics}:
            sums[summation] = np.sum(
                [summation(model[repeat], rows, weights[rows]) for repeat, rows in self._folds],
                axis=0,
            )
        return {metric.name: metric.value(sums[metric.summation]) for metric in self.metrics}

    def _estimate(self, metric: Metric, draws: Floats) -> Estimate:
        value = float(draws[0])
        if np.isnan(value):
            return Estimate(None, reason=f"Undefined when {metric.undefined_when}.")
        if len(draws) == 1:
            return Estimate(value)
        variance = variance_of(draws)
        if variance == 0 and value == metric.chance:  # a constant score
            return Estimate(value, value, value)
        if np.isinf(metric.bounds).any():
            return normal_interval(value, variance, metric.bounds, self._inflation)
        if metric.counted is not None and not metric.lower_is_better:
            # Repeated folds smooth a share of right calls, but it rests on no more patients.
            variance = max(variance, value * (1 - value) / self._support(metric))
        return wilson_interval(
            value, variance, metric.bounds, self._support(metric), self._inflation
        )

    def _support(self, metric: Metric) -> float:
        if metric.counted is not None:
            return len(np.unique(self._patients[metric.counted]))
        if metric.pairs is None:
            return self._scarcest
        unweighted = Pairs(metric.pairs.level, np.sign(metric.pairs.lead))
        compared = sum(unweighted[rows].comparable for repeat, rows in self._folds if repeat == 0)
        return float(max(min(2 * self._scarcest, compared), 1))
