"""Whether a cohort differs from the training cohort by more than its case mix can explain."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.stats import chi2

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.filters import strengths, strongest
from markerlab.methods.outcomes import Outcome
from markerlab.methods.training import Training

LEAST_COHORT = 5
# A shift counts when it is beyond chance and this large, in standard deviations a feature.
_LEVEL, _LEAST_SHIFT = 1e-3, 0.2
_CLIP = 4.0  # so that an outlier is no shift
_SENTINELS = 20


@dataclass(frozen=True)
class Shift:
    size: float  # the root mean square of `by_column`
    p_value: float
    by_column: Floats  # in training standard deviations, after allowing for the case mix

    @property
    def found(self) -> bool:
        return self.p_value < _LEVEL and self.size > _LEAST_SHIFT


@dataclass(frozen=True)
class Population:
    """The training cohort as a mixture of groups: its classes, or thirds of its outcome."""

    means: Floats
    spreads: Floats
    group_sizes: Integers
    # In z-scores.
    group_means: Floats
    covariance: Floats  # within the groups

    @classmethod
    def fit(cls, values: Singles, outcome: Outcome) -> Self:
        means = values.mean(axis=0, dtype=np.float64)
        spreads = np.maximum(values.std(axis=0, dtype=np.float64), 1e-6)
        z, groups = ((values - means) / spreads).clip(-_CLIP, _CLIP), outcome.case_mix_groups()
        sizes = np.bincount(groups)
        group_means = np.stack([z[groups == group].mean(axis=0) for group in range(len(sizes))])
        deviations = z - group_means[groups]
        covariance = deviations.T @ deviations / max(len(z) - len(sizes), 1)
        return cls(means, spreads, sizes, group_means, covariance)

    def z_scores(self, values: Singles) -> Floats:
        return np.asarray((values - self.means) / self.spreads)

    def shift(self, values: Singles) -> Shift | None:
        """How far the mean lies from every mixture of the groups, over the columns measured."""
        z = self.z_scores(values).clip(-_CLIP, _CLIP)
        # Copies of a sample are no further evidence.
        z = z[np.unique(np.nan_to_num(z), axis=0, return_index=True)[1]]
        counts = (~np.isnan(z)).sum(axis=0)
        used = counts >= max(LEAST_COHORT, len(z) / 2)
        if not (width := int(used.sum())):
            return None
        mean, group_means = np.nanmean(z[:, used], axis=0), self.group_means[:, used]
        shrinkage = max(0.1, width / (width + self.group_sizes.sum()))
        covariance = (1 - shrinkage) * self.covariance[np.ix_(used, used)] + shrinkage * np.eye(
            width
        )
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        gaps = whiten @ (group_means - mean).T
        # Scaled to sum to 1, the solution is the nearest mixture.
        shares, _ = nnls(np.vstack([gaps, np.ones(gaps.shape[1])]), np.append(np.zeros(width), 1))
        shares /= shares.sum()
        left = np.full(len(used), np.nan)
        left[used] = mean - shares @ group_means
        # The training means err too, and more so for markers that were chosen for their luck.
        variance = 1 / counts[used].min() + 2 * (shares**2 / self.group_sizes).sum()
        p_value = chi2.sf(((whiten @ left[used]) ** 2).sum() / variance, width)
        return Shift(float(np.sqrt(np.nanmean(left**2))), float(p_value), left)

    def aligned(self, z: Floats, shares: Floats) -> Floats:
        """From a cohort's own z-scores to the values of a mixture of the groups in these shares."""
        mean = shares @ self.group_means
        variance = self.covariance.diagonal() + shares @ (self.group_means - mean) ** 2
        return np.asarray(self.means + self.spreads * (mean + np.sqrt(variance) * z))


def choose_sentinels(training: Training, eligible: Integers) -> Integers:
    """Well-behaved features that have little to do with the outcome.

    Markers move together with the outcome, so a platform that moves them all can pass for another
    case mix. No case mix moves these.
    """
    complete = eligible[training.column_completeness()[eligible] == 1]
    if not len(complete):
        return eligible[:0]
    values = training.values[:, complete]
    deviations = values - values.mean(axis=0)
    deviations *= deviations
    kurtosis = (deviations**2).mean(axis=0) / np.maximum(deviations.mean(axis=0) ** 2, 1e-30)
    [strength] = strengths(values, training.outcome)
    weakest = strongest(-np.where(kurtosis < 5, strength, np.inf), _SENTINELS)
    return np.asarray(complete[np.sort(weakest)])
