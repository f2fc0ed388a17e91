"""The step that gives a value to what was not detected: half the least that was.

A value below the limit of detection is known to be low, so imputing it would hide a marker that one
class lacks, and putting it at zero, or at the last cycle, would make it an outlier.
"""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from scipy.special import bdtrc
from scipy.stats import spearmanr

from markerlab.contracts.arrays import Array
from markerlab.contracts.datasets import NOT_DETECTED
from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.preparation.normalisers import RELIABLE_CYCLES
from markerlab.preparation.step import Measurements, Recipe, Step, count_by_column

_LEVEL = 0.01
_USUAL_FAILURES = 0.02  # the share of values that even a sound assay may lose


class Floor(Step):
    kind: Literal["floor"] = "floor"
    floors: Array
    # Lower values are floored too, as a sample with less material would not have shown them. NaN
    # for a feature that was always detected.
    thresholds: Array
    empty_is_undetected: Array  # the columns for which it is

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        undetected = training.values == NOT_DETECTED
        censored, detected = undetected.any(axis=0), training.values
        if censored.any():
            detected = np.where(undetected, np.float32(np.nan), detected)
        floors = np.fmin.reduce(detected, axis=0) - 1
        thresholds, absent = np.full_like(floors, np.nan), np.zeros_like(censored)
        gaps = count_by_column(np.isnan(training.values))
        for place, block in enumerate(np.unique(recipe.features.blocks)):
            own = np.flatnonzero(recipe.features.blocks == block)
            if gaps[own].any():
                absent[own] = _absent(detected[:, own], gaps[own], recipe.choice.empty_means)
            if (floored := (censored | absent)[own]).any():
                is_ct = recipe.blocks[block].unit == "ct"
                limits = _common_limits(detected[:, own], training.sizes[:, place], is_ct)
                floors[own[floored]] = np.fmax(floors[own], limits - 1)[floored]
                thresholds[own[floored]] = np.fmax(floors[own], limits)[floored]
        return cls(floors=floors, thresholds=thresholds, empty_is_undetected=np.flatnonzero(absent))

    def transform(self, samples: Measurements) -> Measurements:
        values, absent = samples.values, self.empty_is_undetected
        low = values < np.fmax(self.thresholds, np.finfo(np.float32).min)
        low[:, absent] |= np.isnan(values[:, absent])
        np.copyto(values, self.floors, where=low)
        return replace(samples, values=values)

    def restrict(self, outputs: Integers) -> tuple[Self, Integers]:
        absent = np.flatnonzero(np.isin(outputs, self.empty_is_undetected))
        floors, thresholds = self.floors[outputs], self.thresholds[outputs]
        return type(self)(floors=floors, thresholds=thresholds, empty_is_undetected=absent), outputs

    def in_words(self, recipe: Recipe) -> str:
        count, n_absent = np.isfinite(self.thresholds).sum(), len(self.empty_is_undetected)
        if not count:
            return ""
        sentence = (
            f"In {count:,} of the features some values were below the limit of detection, and were "
            "set to half the lowest that every sample could have shown."
        )
        if n_absent:
            sentence += f" In {n_absent:,} of these, an empty cell was taken to mean that."
        return sentence


def _common_limits(detected: Singles, sizes: Floats, is_ct: bool) -> Floats:
    """Each feature's limit of detection in the samples with least material, after normalising.

    With a limit of its own for each sample, what is detected would tell how much was loaded.
    """
    lowest = np.fmin.reduce(detected + sizes.astype(np.float32)[:, None], axis=0)
    if is_ct:  # one limit holds for every assay
        lowest[:] = min(np.nanmin(lowest), -RELIABLE_CYCLES)
    lower, upper = np.nanquantile(sizes, [0.25, 0.75])
    # Tukey's fence, or one failed sample would raise every limit.
    least_size = max(np.nanmin(sizes), lower - 1.5 * (upper - lower))
    return np.asarray(lowest - least_size)


def _absent(detected: Singles, gaps: Integers, empty_means: str) -> Flags:
    """The features whose empty cells mean "too little to see" rather than "it failed"."""
    if empty_means != "auto":
        return np.asarray((gaps > 0) & (empty_means == "not_detected"))
    n, seen = len(detected), (~np.isnan(detected)).sum(axis=0)
    levels = np.nansum(detected, axis=0)[seen > 0] / seen[seen > 0]
    if len(levels) > 2 and np.ptp(gaps[seen > 0]) and np.ptp(levels):
        # In label-free proteomics and the like, the scarcer a feature the more often it is empty.
        trend = spearmanr(levels, gaps[seen > 0], alternative="less")
        if trend.statistic < -0.3 and trend.pvalue < _LEVEL:
            return np.asarray(gaps > 0)
    # Otherwise only those few that are empty far more often than the rest. Many such features
    # would rather be a sign of batches that measured different ones.
    usual = max(float(np.median(gaps)) / n, _USUAL_FAILURES)
    excess = bdtrc(gaps - 1, n, usual) < _LEVEL / len(gaps)
    return np.asarray(excess & (excess.sum() <= max(0.1 * len(gaps), 3)))
