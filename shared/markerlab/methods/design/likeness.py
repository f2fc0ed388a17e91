"""Samples that resemble each other more than different patients' do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import median_abs_deviation
from sklearn.utils.extmath import randomized_svd

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.design.profiles import beyond_outcome, unit_length
from markerlab.methods.design.shuffles import joined_pairs, merged, numbered
from markerlab.methods.design.strata import centred_within, level_means
from markerlab.methods.outcomes import Outcome

FEWEST_FEATURES = 10
LARGEST_GROUP = 12  # more samples than this, alike with no label to say why, are a subtype
_MOST_COMPONENTS = 30
_LEAST_CORRELATION = 0.2
_COMMON_SHARE = 0.3  # of the samples: if so many have a twin, replicates are part of the design
_BLOCK_ROWS = 512


@dataclass(frozen=True)
class Resemblance:
    correlation: float  # the mean, over pairs of samples that share a label
    z: float  # in standard errors above what labels given at random would have


class Likeness:
    """Correlations between samples, beyond what their outcomes and their batches explain."""

    def __init__(self, profiles: Floats, outcome: Outcome, batches: Sequence[Integers]) -> None:
        residuals = beyond_outcome(profiles, outcome)
        for levels in batches:
            # The mean of a few samples would take their likeness with it.
            large = np.bincount(levels)[levels] > 4
            residuals = centred_within(residuals, numbered(np.where(large, levels, -1)))
        residuals = unit_length(residuals, axis=0)
        residuals -= residuals.mean(axis=1, keepdims=True)
        self._residuals = residuals
        self._rows = unit_length(residuals, axis=1)
        pairs = _some_correlations(self._rows)
        self._mean, self._deviation = float(pairs.mean()), float(pairs.std())

    def resemblance(self, labels: Integers, groups: Integers) -> Resemblance:
        """Of samples that share a label, apart from those that are in one group already."""
        (total, pairs), (known, known_pairs) = map(self._sum, (labels, numbered(labels, groups)))
        if pairs == known_pairs:
            return Resemblance(0.0, 0.0)
        excess = (total - known) / (pairs - known_pairs) - self._mean
        # Pairs of groups, since two groups' samples are all about equally alike.
        first = np.unique(numbered(labels, groups), return_index=True)[1]
        sizes = np.bincount(labels[first])
        independent = (sizes * (sizes - 1) / 2).sum()
        return Resemblance(excess, excess * np.sqrt(independent) / max(self._deviation, 1e-9))

    def outlying_groups(self, known: Integers) -> Integers:
        """The `known` groups, joined where samples are far more alike than other pairs are."""
        rows = unit_length(_flattened(self._residuals), axis=1).astype(np.float32)
        n, n_features = rows.shape
        pairs = np.arctanh(_some_correlations(rows).clip(-0.999, 0.999))
        usual = np.median(pairs)
        spread = max(median_abs_deviation(pairs, scale="normal"), n_features**-0.5)

        def correlation_at(z: float) -> float:
            return max(float(np.tanh(usual + z * spread)), _LEAST_CORRELATION)

        rare = -ndtri(0.01 / (n * (n - 1) / 2))  # some pair reaches it in one cohort of a hundred
        unusual = -ndtri(0.04 / n)  # one sample in 25 reaches it with some other
        # All pairs are gone through only once.
        near = np.flatnonzero(_has_neighbour(rows, correlation_at(min(rare, unusual))))
        groups = merged(known, _linked(rows, near, correlation_at(rare)))
        if np.mean(np.bincount(groups)[groups] > np.bincount(known)[known]) >= _COMMON_SHARE:
            # A missed link now costs more than a false one.
            return merged(groups, _linked(rows, near, correlation_at(unusual)))
        # Real cohorts have longer tails than the normal distribution.
        return merged(known, _linked(rows, near, correlation_at(1.5 * rare)))

    def _sum(self, labels: Integers) -> tuple[float, int]:
        """The correlations of the pairs that share a label, and how many those are."""
        sizes = np.bincount(labels)
        totals = level_means(self._rows, labels) * sizes[:, None]
        own = np.square(self._rows).sum()
        return float((totals**2).sum() - own) / 2, int((sizes * (sizes - 1)).sum() // 2)


def _some_correlations(rows: Floats | Singles) -> Floats:
    """Among at most 500 of the samples."""
    some = rows[:: -(-len(rows) // 500)]
    return np.asarray((some @ some.T)[np.triu_indices(len(some), 1)], np.float64)


def _has_neighbour(rows: Singles, least: float) -> Flags:
    found = np.zeros(len(rows), np.bool_)
    for start in range(0, len(rows), _BLOCK_ROWS):
        above = rows[start : start + _BLOCK_ROWS] @ rows[start:].T > least
        np.fill_diagonal(above, False)
        found[start : start + _BLOCK_ROWS] |= above.any(axis=1)
        found[start:] |= above.any(axis=0)
    return found


def _linked(rows: Singles, among: Integers, least: float) -> Integers:
    """The small groups that correlations above `least` join."""
    n, own = len(rows), rows[among]
    groups = np.arange(n)
    for start in range(0, len(own), _BLOCK_ROWS):
        first, second = np.nonzero(own[start : start + _BLOCK_ROWS] @ own.T > least)
        groups = joined_pairs(groups, among[start + first], among[second])
    small = np.bincount(groups)[groups] <= min(LARGEST_GROUP, max(n // 6, 2))
    return numbered(np.where(small, groups, n + np.arange(n)))


def _flattened(residuals: Floats) -> Floats:
    """With the leading components cut down to the size of the next.

    They are what many samples share, such as a subtype, and would hide what two or three do.
    """
    count = min(min(residuals.shape) // 10, _MOST_COMPONENTS)
    left, sizes, right = randomized_svd(residuals, count + 1, n_iter=2, random_state=0)
    return np.asarray(residuals - (left * (sizes - sizes[-1])) @ right)
