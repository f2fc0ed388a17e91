"""Metrics as functions of sums, so that folds add up and a bootstrap is a matrix product.

Scores from different folds come from different models and are never compared with each other.
Rank metrics are the mean of the folds' own; a correlation is taken about each fold's own means.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.concordance import Pairs
from markerlab.methods.predictions import Predictions

Z = 1.959964  # standard errors, to each side of a 95% interval

# (predictions, the rows of a fold, their weights as rows x resamples) -> sums x resamples
Summation = Callable[[Predictions, Integers, Floats], Floats]


@dataclass(frozen=True)
class Metric:
    name: str
    summation: Summation
    formula: Callable[..., Floats]
    undefined_when: str
    bounds: tuple[float, float] = (0.0, 1.0)
    chance: float | None = None
    lower_is_better: bool = False
    # The pairs that a rank metric compares.
    pairs: Pairs | None = None
    # The samples that it is a share or a mean of. Otherwise the scarcest ones limit its precision.
    counted: Flags | None = None

    def value(self, sums: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            value = self.formula(*sums)
        return np.where(np.isfinite(value), value, np.nan)


def rank_metric(name: str, pairs: Pairs, undefined_when: str) -> Metric:
    def summation(predictions: Predictions, rows: Integers, weights: Floats) -> Floats:
        fold = pairs[rows]
        # Dividing by the fold's own pairs gives every fold the same say.
        return fold.count_weighted(predictions.score[rows], weights) / (fold.comparable or 1.0)

    return Metric(name, summation, np.divide, undefined_when, chance=0.5, pairs=pairs)
