"""Permutations of the classes, stratified splits and subsamples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from markerlab.methods.arrays import Integers
from markerlab.methods.training import Training

# Two to fit a variance and one to test.
LEAST_IN_CLASS = 3
BATCH = 100
# The fewest that can show anything to be significant at 5%.
FEWEST_PERMUTATIONS = 19
_PERMUTATIONS, _SPLITS, _SUBSAMPLE = range(3)  # random streams
_EVERY_BATCH = slice(None)


@dataclass(frozen=True)
class Resamples:
    """A row of `orders` lists samples: of class 0 and of class 1 to train on, then to test."""

    orders: Integers
    sizes: Integers
    real: bool = False  # whether its one row has the classes as they are


@dataclass(frozen=True)
class Resampler:
    """A batch has a random stream of its own, so every task that asks for it gets the same one."""

    training: Training
    classes: tuple[Integers, Integers]  # the samples of each
    round: int = 0

    @classmethod
    def of(cls, training: Training) -> Self:
        codes = training.outcome.strata()
        return cls(training, (np.flatnonzero(codes == 0), np.flatnonzero(codes == 1)))

    def subsample(self, round: int, share: float) -> Self:
        """For a round of voting, counted from 1."""
        rng = self.training.rng(_SUBSAMPLE, round)
        low, high = (
            rng.permutation(members)[: max(int(share * len(members) + 0.5), LEAST_IN_CLASS)]
            for members in self.classes
        )
        return type(self)(self.training, (low, high), round)

    def observed(self) -> Resamples:
        sizes = np.array([*map(len, self.classes), 0, 0])
        return Resamples(np.concatenate(self.classes)[None], sizes, real=True)

    def permutations(self, count: int, batches: slice = _EVERY_BATCH) -> Iterator[Resamples]:
        observed = self.observed()
        for size, rng in self._batches(_PERMUTATIONS, count, batches):
            yield Resamples(_shuffled(observed.orders[0], size, rng), observed.sizes)

    def splits(
        self, count: int, test_share: float, batches: slice = _EVERY_BATCH
    ) -> Iterator[Resamples]:
        counts = np.array([*map(len, self.classes)])
        tested = (test_share * counts + 0.5).astype(np.int64).clip(1, counts - 2)
        n0, n1 = fitted = counts - tested
        for size, rng in self._batches(_SPLITS, count, batches):
            low, high = (_shuffled(members, size, rng) for members in self.classes)
            orders = np.hstack([low[:, :n0], high[:, :n1], low[:, n0:], high[:, n1:]])
            yield Resamples(orders, np.append(fitted, tested))

    def _batches(
        self, stream: int, count: int, batches: slice
    ) -> Iterator[tuple[int, np.random.Generator]]:
        for first in range(0, count, BATCH)[batches]:
            yield min(BATCH, count - first), self.training.rng(stream, self.round, first)


def _shuffled(samples: Integers, count: int, rng: np.random.Generator) -> Integers:
    return rng.permuted(np.tile(samples, (count, 1)), axis=1)
