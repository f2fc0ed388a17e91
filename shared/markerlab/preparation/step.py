"""What a step of the preparation is given, and what it must do."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from markerlab.contracts.base import Strict
from markerlab.contracts.cohorts import PreparationChoice
from markerlab.contracts.datasets import Block, Unit
from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers, Singles, Texts


def count_by_column(flags: Flags) -> Integers:
    """Several times as fast as a plain sum, which widens every flag to 64 bits."""
    narrowest = np.min_scalar_type(len(flags))
    return np.asarray(flags.view(np.uint8).sum(axis=0, dtype=narrowest), np.int64)


def _no_flags() -> Flags:
    return np.empty(0, np.bool_)


def _no_sample_table(column: str) -> Texts:
    raise UnusableData(f"This needs the sample column {column!r}. Send the samples as a dataset.")


@dataclass(frozen=True)
class Measurements:
    values: Singles  # samples x columns; NaN where missing
    # A column of the sample table, as text, for these samples.
    sample_column: Callable[[str], Texts] = _no_sample_table
    size_factors: Floats | None = None  # given with the samples; NaN where not
    # Left by the steps. Samples x blocks: the log2 of how much material each sample had.
    sizes: Floats = field(default_factory=lambda: np.empty((0, 0)))
    # The samples with too few references, and the values that were filled in.
    unsized: Flags = field(default_factory=_no_flags)
    imputed: Flags = field(default_factory=_no_flags)


@dataclass(frozen=True)
class Features:
    """What is known of each column."""

    rows: Integers  # of the dataset's matrix
    ids: Texts
    blocks: Integers
    candidates: Flags
    required: Flags  # in every signature
    named: Flags  # by the method, or as a fixed panel
    references: Flags  # reference genes
    housekeeping: Flags  # those that the dataset offers as such
    restating: Flags  # the outcome itself
    least_assayable: Floats  # on the log scale; NaN where the unit cannot tell

    def __getitem__(self, columns: Integers) -> Self:
        return type(self)(*(array[columns] for array in vars(self).values()))


@dataclass(frozen=True)
class Recipe:
    """All that a step may learn from, beside the training samples. It holds no outcome."""

    features: Features
    blocks: Sequence[Block]
    choice: PreparationChoice

    @classmethod
    def plain(cls, width: int, unit: Unit = "log", **choice: object) -> Self:
        """For one block, all of whose columns are candidates, and whose gaps are just missing."""
        rows, none = np.arange(width), np.zeros(width, np.bool_)
        ids = rows.astype(str).astype(object)
        features = Features(
            rows,
            ids,
            np.zeros_like(rows),
            ~none,
            none,
            none,
            none,
            none,
            none,
            np.full(width, np.nan),
        )
        block = Block(name="values", unit=unit, n_features=width)
        return cls(
            features, [block], PreparationChoice.model_validate({"empty_means": "missing"} | choice)
        )


class Step(Strict):
    """A fitted step. Its fields are what a model file stores, with a `kind` to tell it by.

    A sample's result never depends on the other samples transformed with it.
    """

    @classmethod
    @abstractmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self: ...

    @abstractmethod
    def transform(self, samples: Measurements) -> Measurements:
        """Every step but the first may overwrite the values that it is given."""

    @abstractmethod
    def restrict(self, outputs: Integers) -> tuple["Step | None", Integers]:
        """The step that gives only those of its outputs, and the inputs that it then takes.

        These begin with the outputs' own columns. None is a step with nothing left to do.
        """

    @abstractmethod
    def in_words(self, recipe: Recipe) -> str:
        """A sentence for the report; none if it did nothing."""

    def features_after(self, features: Features) -> Features:
        """What is known of its outputs."""
        return features
