"""The screen: t, permutations and the error of every single and pair, on all samples.

Pairs are taken a tile at a time and only the strongest are kept, so memory does not grow with the
square of the features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.jcd import kernels
from markerlab.methods.jcd.projections import kernel_values
from markerlab.methods.jcd.resampling import BATCH, Resamples
from markerlab.methods.jcd.statistics import PairList, error_per_miss, is_single, threshold
from markerlab.methods.training import Training

TILE = 512
_SECONDS_PER_PART, _MOST_PARTS = 1.0, 64


@dataclass(frozen=True)
class Screen:
    pairs: Integers  # singles too
    t_squares: Singles
    reached: Integers  # by permutations
    summed_errors: Floats  # over splits
    null_maxima: Singles  # the largest square of t and the largest gain x permutations

    def __getitem__(self, rows: Integers) -> Self:
        return type(self)(
            self.pairs[rows],
            self.t_squares[rows],
            self.reached[rows],
            self.summed_errors[rows],
            self.null_maxima,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Different pairs, under the same resamples."""
        return cls(
            np.concatenate([part.pairs for part in parts]),
            np.concatenate([part.t_squares for part in parts]),
            np.concatenate([part.reached for part in parts]),
            np.concatenate([part.summed_errors for part in parts]),
            np.max([part.null_maxima for part in parts], axis=0),
        )

    @classmethod
    def add(cls, parts: Sequence[Self]) -> Self:
        """The same pairs, under different resamples."""
        return replace(
            parts[0],
            reached=np.sum([part.reached for part in parts], axis=0),
            summed_errors=np.sum([part.summed_errors for part in parts], axis=0),
            null_maxima=np.hstack([part.null_maxima for part in parts]),
        )

    def pruned(self, most_pairs: int) -> Self:
        """Every single and the strongest pairs. Ties are broken by `ranked`."""
        single = is_single(self.pairs)
        strengths = self.t_squares[~single]
        if len(strengths) <= most_pairs:
            return self
        least = np.partition(strengths, -most_pairs)[-most_pairs]
        kept = self[np.flatnonzero(single | (self.t_squares >= least))]
        wanted = single.sum() + most_pairs
        return kept if len(kept.pairs) == wanted else kept.ranked()[np.arange(wanted)]

    def ranked(self) -> Self:
        """Singles, then pairs, each by falling |t| and then by feature."""
        return self[np.lexsort((*self.pairs.T[::-1], -self.t_squares, ~is_single(self.pairs)))]


def count_tiles(n_features: int) -> int:
    side = -(-n_features // TILE)
    return side * (side + 1) // 2


def divide(n_tiles: int, n_resamples: int, seconds: float) -> tuple[int, int]:
    """Groups of tiles, and shares of the resamples: a part is one of each."""
    parts = min(int(seconds / _SECONDS_PER_PART) + 1, _MOST_PARTS)
    groups = min(n_tiles, parts)
    return groups, max(min(parts // groups, n_resamples // BATCH), 1)


@dataclass(frozen=True)
class Screening:
    training: Training
    observed: Resamples
    permutations: Sequence[Resamples]
    splits: Sequence[Resamples]

    def tiles(self, group: slice, most_pairs: int) -> Screen:
        starts = range(0, self.training.n_features, TILE)
        corners = [(row, column) for row in starts for column in starts if column <= row]
        first, *others = corners[group]
        best = self._tile(*first).pruned(most_pairs)
        for corner in others:
            best = Screen.join([best, self._tile(*corner)]).pruned(most_pairs)
        return best

    def named(self, pairs: Integers) -> Screen:
        listed = PairList(self.training, pairs)
        [t_squares] = listed.t_squares(self.observed)
        reached, maxima = np.zeros(len(pairs), np.int64), [np.empty((2, 0), np.float32)]
        for batch in self.permutations:
            squares, gains = listed.with_gains(batch)
            reached += (squares >= threshold(t_squares)).sum(axis=0)
            maxima.append(np.stack([squares.max(axis=1), gains.max(axis=(0, 2))]))
        errors = listed.summed_errors(self.splits)
        return Screen(pairs, t_squares, reached, errors, np.hstack(maxima))

    def _tile(self, row: int, column: int) -> Screen:
        (height, rows), (width, columns) = self._block(row), self._block(column)
        tile, shape = (rows, columns, row == column), (rows.shape[2], columns.shape[2])
        t_squares, reached = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        observed = self.observed.orders, self.observed.sizes
        kernels.tile_t_squares(*tile, *observed, t_squares, reached, True)
        thresholds = threshold(t_squares)
        maxima = [
            kernels.tile_t_squares(*tile, batch.orders, batch.sizes, thresholds, reached, False)
            for batch in self.permutations
        ]
        misses, unit = np.zeros(shape), 0.0
        for batch in self.splits:
            misses += kernels.tile_misses(*tile, batch.orders, batch.sizes)
            unit = error_per_miss(batch)
        cells = np.tril_indices(height, row - column, width)
        return Screen(
            np.column_stack([column + cells[1], row + cells[0]]),
            t_squares[cells],
            reached[cells].astype(np.int64),
            misses[cells] * unit,
            np.hstack([np.empty((2, 0), np.float32), *maxima]),
        )

    def _block(self, first: int) -> tuple[int, Singles]:
        features = np.arange(first, min(first + TILE, self.training.n_features))
        padding = [(0, 0), (0, 0), (0, -len(features) % kernels.LANES)]
        return len(features), np.pad(kernel_values(self.training, features), padding)
