"""Welch's t, the gain and the balanced error of the pairs in a list.

A pair is a row of two features. A single is a feature paired with itself.
"""

from collections.abc import Iterable

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.jcd import kernels
from markerlab.methods.jcd.blocks import Features
from markerlab.methods.jcd.resampling import Resamples

LEVEL = 0.05


def as_singles(features: Integers) -> Integers:
    return np.column_stack([features, features])


def is_single(pairs: Integers) -> Flags:
    return np.asarray(pairs[:, 0] == pairs[:, 1])


def threshold(statistic: Singles) -> Singles:
    """What a permutation must reach to count. The margin keeps rounding from breaking a tie."""
    return statistic * np.float32(1 - 3e-5) - np.float32(1e-6)


def p_values(reached: Integers, permutations: Integers | int) -> Floats:
    return np.asarray((reached + 1) / (permutations + 1))


def max_t_p_values(statistic: Singles, null_maxima: Singles) -> Floats:
    """Westfall and Young's single-step correction."""
    below = np.searchsorted(np.sort(null_maxima), threshold(statistic))
    return p_values(len(null_maxima) - below, len(null_maxima))


def is_significant(statistic: Singles, null_maxima: Singles) -> Flags:
    return max_t_p_values(statistic, null_maxima) <= LEVEL


def error_per_miss(splits: Resamples) -> float:
    return float(1 / (2 * splits.sizes[2] * splits.sizes[3]))


class PairList:
    def __init__(self, features: Features, pairs: Integers) -> None:
        members, places = np.unique(pairs, return_inverse=True)
        self._block, self._n_features = features.block(members), len(members)
        self._pairs = np.ascontiguousarray(places.reshape(pairs.shape))

    def t_squares(self, resamples: Resamples) -> Singles:
        """Resamples x pairs."""
        return self._block.listed_t_squares(self._pairs, resamples)

    def with_gains(self, resamples: Resamples) -> tuple[Singles, Singles]:
        """`t_squares`, and the gains over each of the two members (2 x resamples x pairs)."""
        n_features, n_samples = self._n_features, resamples.orders.shape[1]
        everything = np.vstack([as_singles(np.arange(n_features)), self._pairs])
        squares = self._block.listed_t_squares(everything, resamples)
        pairs = squares[:, n_features:]
        gains = [
            kernels.gains(pairs.ravel(), squares[:, members].ravel(), n_samples)
            for members in self._pairs.T
        ]
        return pairs, np.reshape(gains, (2, *pairs.shape))

    def reached(self, t_squares: Singles, permutations: Iterable[Resamples]) -> Integers:
        counts = np.zeros(len(self._pairs), np.int64)
        for batch in permutations:
            counts += (self.t_squares(batch) >= threshold(t_squares)).sum(axis=0)
        return counts

    def summed_errors(self, splits: Iterable[Resamples]) -> Floats:
        misses, unit = np.zeros(len(self._pairs)), 0.0
        for batch in splits:
            misses += self._block.listed_misses(self._pairs, batch)
            unit = error_per_miss(batch)
        return misses * unit
