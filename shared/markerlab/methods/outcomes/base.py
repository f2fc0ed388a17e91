"""What every type of outcome provides, so that callers need not ask which they have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.outcomes.metric import Metric
from markerlab.methods.predictions import Predictions

# From samples x columns of scores to each column's primary metric; chance where it is undefined.
Agreement = Callable[[Floats], Floats]
# An SVM's lower bounds, upper bounds (sides x samples) and totals, for C = nu = 1.
Boxes = tuple[Floats, Floats, Floats]


class Loss(Protocol):
    """The negative log-likelihood of a linear predictor, with what Newton steps need."""

    intercept: float  # the best predictor without features

    def value(self, predictor: Floats) -> float: ...

    def residual_and_curvature(self, predictor: Floats) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True)
class Target:
    """What an SVM fits. A prediction p of it means the score `offset + slope * p`."""

    values: Floats
    offset: float = 0.0
    slope: float = 1.0

    @classmethod
    def standardised(cls, raw: Floats, sign: int = 1) -> Self:
        """So that one grid of C serves any unit of time or measure."""
        mean, spread = float(raw.mean()), float(raw.std()) or 1.0
        return cls((raw - mean) / spread, sign * mean, sign * spread)

    def score(self, prediction: Floats) -> Floats:
        return self.offset + self.slope * prediction


def regression_boxes(fitted: Flags, exact: Flags) -> Boxes:
    """A sample that is not `exact` may push the prediction up but never down."""
    none, half = np.zeros(len(fitted)), exact.sum() / 2
    return np.stack([none, none - exact]), np.stack([none + fitted, none]), np.array([half, -half])


class OutcomeBase(ABC):
    """A frozen dataclass whose fields are arrays with a value for each sample."""

    type: ClassVar[str]  # as requests spell it
    ridge_model: ClassVar[str]  # the name of its L2-penalised model
    # Each patient both tests one model and trains the others, which resampling fixed predictions
    # cannot see. With no signal, fold A's luck under a model of fold B is about B's under a model
    # of A, so the variance is up to twice what the bootstrap finds.
    variance_inflation: ClassVar[float] = 2.0
    # Of the primary metric: its value by chance, and where a signal becomes moderate and strong.
    chance: ClassVar[float] = 0.5
    strength_steps: ClassVar[tuple[float, float]] = (0.65, 0.8)

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    @abstractmethod
    def strata(self) -> Integers:
        """The groups that every fold should have its share of."""

    @abstractmethod
    def scarcest(self, patients: Integers) -> int:
        """The most folds that these patients can fill."""

    @abstractmethod
    def shortage(self, patients: Integers, class_names: Sequence[str]) -> tuple[str, str]:
        """An error's code and words for what limits the folds."""

    @abstractmethod
    def loss(self) -> Loss: ...

    @abstractmethod
    def metrics(self) -> list[Metric]:
        """The first is the primary one, which picks among models and gives the verdict."""

    @abstractmethod
    def agreement(self) -> Agreement: ...

    @abstractmethod
    def svm_target(self) -> Target: ...

    @abstractmethod
    def svm_boxes(self, fitted: Flags, balanced: bool) -> Boxes: ...

    @abstractmethod
    def columns(self, class_names: Sequence[str]) -> dict[str, NDArray[Any]]:
        """The outcome as a table shows it."""

    def heads(self) -> list[Self]:
        """What each head of a model fits."""
        return [self]

    def class_sizes(self) -> Integers:
        """Empty unless the outcome is classes."""
        return np.empty(0, np.int64)

    def n_events(self) -> int | None:
        return None

    def n_informative(self, patients: Integers) -> int:
        """The patients who limit how precisely a metric is known."""
        return self.scarcest(patients)

    def response(self) -> Floats:
        """Samples x heads: the outcome as numbers with mean 0 and variance 1.

        For survival they are the martingale residuals.
        """
        losses = [head.loss() for head in self.heads()]
        residuals = np.column_stack(
            [loss.residual_and_curvature(np.full(len(self), loss.intercept))[0] for loss in losses]
        )
        return np.asarray(residuals / np.maximum(residuals.std(axis=0), 1e-300))

    def case_mix_groups(self) -> Integers:
        """Groups whose shares differ between cohorts: thirds of the outcome."""
        return np.asarray(self.response()[:, 0].argsort().argsort() * 3 // len(self))

    def point_values(self, predictions: Predictions, folds: Integers) -> dict[str, float | None]:
        """Every metric, with no interval; None where it is undefined."""
        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        values = {}
        for metric in self.metrics():
            sums = [metric.summation(predictions, rows, np.ones((len(rows), 1))) for rows in parts]
            [value] = metric.value(np.sum(sums, axis=0))
            values[metric.name] = None if np.isnan(value) else float(value)
        return values
