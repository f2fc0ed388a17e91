"""What a signature predicts. A higher score means class 1, a larger value or a shorter life."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from markerlab.methods.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Classes:
    codes: Integers

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(self.codes[rows])

    @property
    def n_classes(self) -> int:
        return int(self.codes.max()) + 1

    def strata(self) -> Integers:
        return self.codes

    def scarcest(self, patients: Integers) -> int:
        """Patients in the smallest class."""
        return min(len(np.unique(patients[self.codes == code])) for code in range(self.n_classes))

    def balancing_weights(self) -> Floats:
        counts = np.bincount(self.codes)
        return np.asarray(len(self) / (len(counts) * counts[self.codes]))


@dataclass(frozen=True)
class Continuous:
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(self.values[rows])

    def strata(self) -> Integers:
        return np.searchsorted(np.quantile(self.values, [0.25, 0.5, 0.75]), self.values)

    def scarcest(self, patients: Integers) -> int:
        """Threes of patients: a correlation within a fold needs that many."""
        return len(np.unique(patients)) // 3


@dataclass(frozen=True)
class Survival:
    time: Floats
    event: Flags

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(self.time[rows], self.event[rows])

    def strata(self) -> Integers:
        return self.event.astype(np.int64)

    def scarcest(self, patients: Integers) -> int:
        """Patients with an event, but at most half of all: concordance needs pairs."""
        return min(len(np.unique(patients[self.event])), len(np.unique(patients)) // 2)

    def log_time(self) -> Floats:
        """Time 0 counts as half the smallest positive time."""
        positive = self.time[self.time > 0]
        return np.log(np.maximum(self.time, positive.min() / 2 if len(positive) else 1.0))


Outcome = Classes | Continuous | Survival


def one_against_rest(outcome: Outcome) -> list[Outcome]:
    """What each head of a model fits: the outcome itself, unless it has more than two classes."""
    if not isinstance(outcome, Classes) or outcome.n_classes <= 2:
        return [outcome]
    return [Classes((outcome.codes == code).astype(np.int64)) for code in range(outcome.n_classes)]


def as_outcome(y: Outcome | ArrayLike) -> Outcome:
    """Read `y` as scikit-learn does, or as scikit-survival does if it is an (event, time) record.

    Whole numbers are classes; wrap them in `Continuous` to say otherwise.
    """
    if isinstance(y, Outcome):
        return y
    y = np.asarray(y)
    if y.dtype.names:
        event, time = y.dtype.names
        return Survival(y[time].astype(np.float64), y[event].astype(np.bool_))
    if type_of_target(y, raise_unknown=True) == "continuous":
        return Continuous(y.astype(np.float64))
    return Classes(np.unique(y, return_inverse=True)[1])
