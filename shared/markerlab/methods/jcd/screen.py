"""The screen: t, permutations and the error of every single and pair, on all samples.

Pairs are taken a tile at a time and only the strongest are kept, so memory does not grow with the
square of the features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.jcd import kernels
from markerlab.methods.jcd.blocks import Block, Features
from markerlab.methods.jcd.resampling import BATCH, Resamples
from markerlab.methods.jcd.statistics import (
    PairList,
    error_per_miss,
    is_significant,
    is_single,
    threshold,
)

TILE = 512
# One strong feature makes all its pairs strong. These few are kept however many that crowds out.
MOST_GAINS = 20
_SECONDS_PER_PART, _MOST_PARTS = 1.0, 64


@dataclass(frozen=True)
class Screen:
    pairs: Integers  # singles too
    t_squares: Singles
    gains: Singles  # Rao's statistic, over the member with the larger |t|
    reached: Integers  # by permutations
    summed_errors: Floats  # over splits
    null_maxima: Singles  # the largest square of t and the largest gain x permutations

    def __getitem__(self, rows: Integers) -> Self:
        return type(self)(
            self.pairs[rows],
            self.t_squares[rows],
            self.gains[rows],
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
            np.concatenate([part.gains for part in parts]),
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
        """Every single, the strongest pairs, and those that add most to their members."""
        kept = is_single(self.pairs) | self.strongest(most_pairs) | self.most_gaining()
        return self[np.flatnonzero(kept)]

    def strongest(self, count: int) -> Flags:
        return self._best_pairs(self.t_squares, count)

    def most_gaining(self) -> Flags:
        return self._best_pairs(self.gains, MOST_GAINS)

    def significant(self) -> Flags:
        return is_significant(self.t_squares, self.null_maxima[0])

    def significant_gains(self) -> Flags:
        return self.significant() & is_significant(self.gains, self.null_maxima[1])

    def _best_pairs(self, measure: Singles, count: int) -> Flags:
        """Ties go to the earlier features."""
        rows = np.flatnonzero(~is_single(self.pairs))
        if len(rows) > count:
            rows = rows[measure[rows] >= np.partition(measure[rows], -count)[-count]]
        if len(rows) > count:
            rows = rows[np.lexsort((*self.pairs[rows].T[::-1], -measure[rows]))[:count]]
        best = np.zeros(len(measure), np.bool_)
        best[rows] = True
        return best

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
    features: Features
    observed: Resamples
    permutations: Sequence[Resamples]
    splits: Sequence[Resamples]

    def tiles(self, group: slice, most_pairs: int) -> Screen:
        starts = range(0, len(self.features), TILE)
        corners = [(row, column) for row in starts for column in starts if column <= row]
        first, *others = corners[group]
        best = self._tile(*first).pruned(most_pairs)
        for corner in others:
            best = Screen.join([best, self._tile(*corner)]).pruned(most_pairs)
        return best

    def named(self, pairs: Integers) -> Screen:
        listed = PairList(self.features, pairs)
        [t_squares], over_members = listed.with_gains(self.observed)
        reached, maxima = np.zeros(len(pairs), np.int64), [np.empty((2, 0), np.float32)]
        for batch in self.permutations:
            squares, gains = listed.with_gains(batch)
            reached += (squares >= threshold(t_squares)).sum(axis=0)
            maxima.append(np.stack([squares.max(axis=1), gains.max(axis=(0, 2))]))
        errors = listed.summed_errors(self.splits)
        return Screen(
            pairs, t_squares, over_members[:, 0].min(axis=0), reached, errors, np.hstack(maxima)
        )

    def _tile(self, row: int, column: int) -> Screen:
        height, rows = self._block(row)
        width, columns = (height, rows) if row == column else self._block(column)
        [(t_squares, rows_alone, columns_alone)] = rows.tile_t_squares(columns, self.observed)
        thresholds, reached = threshold(t_squares), np.zeros(t_squares.shape, np.int32)
        n_samples = self.observed.orders.shape[1]
        maxima = [
            kernels.tally(*squares, row == column, n_samples, thresholds, reached)
            for batch in self.permutations
            for squares in rows.tile_t_squares(columns, batch)
        ]
        misses, unit = np.zeros(t_squares.shape), 0.0
        for batch in self.splits:
            misses += rows.tile_misses(columns, batch)
            unit = error_per_miss(batch)
        cells = np.tril_indices(height, row - column, width)
        better = np.maximum(rows_alone[cells[0]], columns_alone[cells[1]])
        return Screen(
            np.column_stack([column + cells[1], row + cells[0]]),
            t_squares[cells],
            kernels.gains(t_squares[cells], better, n_samples),
            reached[cells].astype(np.int64),
            misses[cells] * unit,
            np.array(maxima, np.float32).reshape(-1, 2).T,
        )

    def _block(self, first: int) -> tuple[int, Block]:
        members = np.arange(first, min(first + TILE, len(self.features)))
        return len(members), self.features.block(members, kernels.LANES)
