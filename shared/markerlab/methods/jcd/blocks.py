"""Some features' values, ready to be fitted in pairs for each resample, in either of two ways.

The paper projects each feature's tissues first, and then each pair of those. A feature that is
useless alone then gets a direction at random, and what it would add to another is lost. The joint
projection takes a pair's four values at once. With one tissue the two are the same.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.jcd import joint_kernels, kernels, pooled
from markerlab.methods.jcd.projections import Projection, standardised, tissue_values, uncorrelated
from markerlab.methods.jcd.resampling import Resampler, Resamples
from markerlab.methods.training import Training

Projecting = Literal["joint", "stepwise"]
# The squares of t of a tile's pairs, of its rows alone and of its columns alone.
TileSquares = tuple[Singles, Singles, Singles]
Misses = NDArray[np.signedinteger[Any]]  # the balanced error times 2 n0 n1, summed over splits


class Block(Protocol):
    """`pairs` number the block's own features. A tile pairs them with those of `columns`; if that
    is the block itself, only the lower triangle is filled."""

    def listed_t_squares(self, pairs: Integers, permutations: Resamples) -> Singles:
        """Permutations x pairs."""

    def listed_misses(self, pairs: Integers, splits: Resamples) -> Misses: ...

    def tile_t_squares(self, columns: Self, permutations: Resamples) -> Iterator[TileSquares]:
        """Each permutation overwrites the squares of the one before."""

    def tile_misses(self, columns: Self, splits: Resamples) -> Misses: ...


@dataclass(frozen=True)
class StepwiseBlock:
    values: Singles

    def listed_t_squares(self, pairs: Integers, permutations: Resamples) -> Singles:
        return kernels.listed_t_squares(self.values, pairs, permutations.orders, permutations.sizes)

    def listed_misses(self, pairs: Integers, splits: Resamples) -> Misses:
        return kernels.listed_misses(self.values, pairs, splits.orders, splits.sizes)

    def tile_t_squares(self, columns: Self, permutations: Resamples) -> Iterator[TileSquares]:
        squares = np.zeros((self.values.shape[2], columns.values.shape[2]), np.float32)
        tile = self.values, columns.values, columns is self
        for order in permutations.orders:
            yield squares, *kernels.tile_t_squares(*tile, order, permutations.sizes, squares)

    def tile_misses(self, columns: Self, splits: Resamples) -> Misses:
        tile = self.values, columns.values, columns is self
        return kernels.tile_misses(*tile, splits.orders, splits.sizes)


@dataclass(frozen=True)
class PooledBlock(StepwiseBlock):
    """One tissue of a large cohort. Permutations get Student's t, which is far cheaper.

    The real classes get the smaller of that and Welch's t. The test then keeps its level, also
    where the classes differ only in spread, and with many patients the two are close otherwise.
    """

    def listed_t_squares(self, pairs: Integers, permutations: Resamples) -> Singles:
        own = pooled.Permuted.of(self.values, permutations)
        squares = pooled.listed_t_squares(own.columns, own.links, pairs)
        if permutations.real:
            return np.minimum(squares, super().listed_t_squares(pairs, permutations))
        return squares

    def tile_t_squares(self, columns: Self, permutations: Resamples) -> Iterator[TileSquares]:
        own, other = (pooled.Permuted.of(each.values, permutations) for each in (self, columns))
        correlations, n_samples = own.columns @ other.columns.T, own.columns.shape[1]
        squares = np.zeros(correlations.shape, np.float32)
        for links in zip(own.links, other.links, strict=True):
            found = squares, *pooled.tile_t_squares(*links, correlations, n_samples, squares)
            if permutations.real:
                [by_welch] = super().tile_t_squares(columns, permutations)
                for students, welchs in zip(found, by_welch, strict=True):
                    np.minimum(students, welchs, out=students)
            yield found


@dataclass(frozen=True)
class JointBlock:
    values: Singles

    def listed_t_squares(self, pairs: Integers, permutations: Resamples) -> Singles:
        base = self._permutation_base(permutations)
        return joint_kernels.listed_t_squares(
            self.values, base, pairs, permutations.orders, permutations.sizes
        )

    def listed_misses(self, pairs: Integers, splits: Resamples) -> Misses:
        base = self._split_base(splits)
        below = joint_kernels.listed_below(self.values, base, pairs, splits.orders, splits.sizes)
        return _misses(below, splits)

    def tile_t_squares(self, columns: Self, permutations: Resamples) -> Iterator[TileSquares]:
        diagonal, sizes = columns is self, permutations.sizes
        base, other_base = (each._permutation_base(permutations) for each in (self, columns))
        height, width = self.values.shape[2], columns.values.shape[2]
        shared = joint_kernels.products(base.rows, 0, height, other_base.rows, width)
        squares = np.zeros((height, width), np.float32)
        for order in permutations.orders:
            fit = other = joint_kernels.fit_permutation(self.values, base, order, sizes)
            if not diagonal:
                other = joint_kernels.fit_permutation(columns.values, other_base, order, sizes)
            joint_kernels.tile_t_squares(fit, other, shared, diagonal, sizes, squares)
            yield (
                squares,
                joint_kernels.single_t_squares(fit, sizes),
                joint_kernels.single_t_squares(other, sizes),
            )

    def tile_misses(self, columns: Self, splits: Resamples) -> Misses:
        diagonal, sizes = columns is self, splits.sizes
        base, other_base = (each._split_base(splits) for each in (self, columns))
        height, width = self.values.shape[2], columns.values.shape[2]
        shared = joint_kernels.products(base.rows, 0, height, other_base.rows, width)
        below = np.zeros((2, height, width), np.int32)
        for order in splits.orders:
            fit = other = joint_kernels.fit_split(self.values, base, order, sizes)
            if not diagonal:
                other = joint_kernels.fit_split(columns.values, other_base, order, sizes)
            joint_kernels.add_tile_below(fit, other, shared, diagonal, sizes, below)
        return _misses(below, splits)

    def _permutation_base(self, permutations: Resamples) -> joint_kernels.Base:
        everyone = permutations.orders[0]
        return self._base([everyone], [permutations.sizes.max() / len(everyone)])

    def _split_base(self, splits: Resamples) -> joint_kernels.Base:
        sizes = splits.sizes
        low, high, test_low, test_high = np.split(splits.orders[0], np.cumsum(sizes)[:-1])
        classes = [np.append(low, test_low), np.append(high, test_high)]
        return self._base(classes, list(sizes[:2] / sizes[:2].sum()))

    def _base(self, groups: list[Integers], shares: list[float]) -> joint_kernels.Base:
        means, deviations = [], []
        for members, share in zip(groups, shares, strict=True):
            # Sorted, so that every batch rounds alike.
            values = self.values.take(np.sort(members), axis=1)
            mean = values.mean(axis=1, dtype=np.float64).astype(np.float32)
            means.append(mean)
            deviations.append((values - mean[:, None]) * np.float32(np.sqrt(share)))
        return joint_kernels.base_of(np.stack(means), np.concatenate(deviations, axis=1))


def _misses(called_0: kernels.Counts, splits: Resamples) -> Misses:
    """From how many test samples of each class were called class 0."""
    n0, n1 = splits.sizes[2:]
    wrong_0, wrong_1 = len(splits.orders) * n0 - called_0[0], called_0[1]
    return np.asarray(wrong_0 * n1 + wrong_1 * n0)


@dataclass(frozen=True)
class Features:
    """All of a cohort's features, and how pairs of them are projected."""

    training: Training
    projecting: Projecting
    large: bool  # whether the cohort is

    def __len__(self) -> int:
        return self.training.n_features

    @property
    def joint(self) -> bool:
        return self.projecting == "joint" and self.training.n_tissues == 2

    def block(self, members: Integers, multiple: int = 1) -> Block:
        """Padded with constant features to a `multiple`."""
        values = tissue_values(self.training, members)
        padding = [(0, 0), (0, 0), (0, -len(members) % multiple)]
        if self.joint:
            return JointBlock(np.pad(uncorrelated(values), padding))
        pooling = self.large and self.training.n_tissues == 1
        return (PooledBlock if pooling else StepwiseBlock)(np.pad(standardised(values)[0], padding))

    def member_projections(self, pairs: Integers) -> tuple[Projection, Projection]:
        """How the tissues of each pair's first member, and of its second, are weighted in it."""
        resampler = Resampler.of(self.training)
        first, second = (tissue_values(self.training, members) for members in pairs.T)
        if self.joint:
            return Projection.of_members(first, second, resampler)
        return Projection.of_features(first, resampler), Projection.of_features(second, resampler)
