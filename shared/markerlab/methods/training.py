"""What a selector or a model may learn from."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.outcomes import Outcome

Cell = TypeVar("Cell", bound=np.generic)


def side_by_side(values: NDArray[Cell], n_tissues: int) -> NDArray[Cell]:
    """From a row for each sample, one tissue after the other, to a row for each patient."""
    return values if n_tissues == 1 else np.hstack(np.split(values, n_tissues))


@dataclass(frozen=True)
class Training:
    values: Singles  # samples x features, prepared: finite and on one scale
    outcome: Outcome
    patients: Integers
    required: Flags  # features that every signature keeps
    seed: int
    # With two, a row is a patient: every feature in the case tissue, then every one in the control.
    n_tissues: int = 1
    # The share of each feature's values that were measured, not imputed.
    completeness: Floats | None = None

    @classmethod
    def of(cls, values: Singles, outcome: Outcome, patients: Integers, seed: int) -> Self:
        return cls(values, outcome, patients, np.zeros(values.shape[1], np.bool_), seed)

    @property
    def n_features(self) -> int:
        return len(self.required)

    def columns(self, features: Integers) -> Integers:
        return (np.arange(self.n_tissues)[:, None] * self.n_features + features).ravel()

    def with_features(self, features: Integers) -> Self:
        values = self.values[:, self.columns(features)]
        completeness = self.column_completeness()[features]
        return replace(
            self, values=values, required=self.required[features], completeness=completeness
        )

    def column_completeness(self) -> Floats:
        own = np.ones(self.n_features) if self.completeness is None else self.completeness
        return np.tile(own, self.n_tissues)

    def with_samples(self, rows: Flags, values: Singles | None = None) -> Self:
        """`values` saves a copy, if those of the rows are at hand."""
        values = self.values[rows] if values is None else values
        return replace(
            self, values=values, outcome=self.outcome[rows], patients=self.patients[rows]
        )

    def optional_features(self) -> Integers:
        if self.required.all():
            raise UnusableData("Every usable feature is required, so there is nothing to select.")
        return np.flatnonzero(~self.required)

    def rng(self, *place: int) -> np.random.Generator:
        """A stream that depends on the seed and `place` alone, whatever ran before, or where."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=place))
