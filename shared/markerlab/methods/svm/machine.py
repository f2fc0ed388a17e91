"""The solver, set up for cross-validation or for one fit."""

from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.outcomes import Outcome
from markerlab.methods.svm import kernels

# The distance matrix is dense: this many samples take 1.6 GB.
MAX_SAMPLES = 20_000
TOLERANCE = 1e-3  # libsvm's default

KernelName = Literal["rbf", "linear"]
Real = TypeVar("Real", np.float32, np.float64)


@dataclass(frozen=True)
class SVMSettings:
    kernel: KernelName = "rbf"
    gamma: float | None = None  # None: 1 / the sum of the features' variances
    cost: float = 1.0
    nu: float = 0.5
    balanced: bool = True  # whether each class carries the same total cost

    def parameters(self, total_variance: Floats) -> Floats:
        """The solver's (gamma, C, nu), a row for each subset's total variance."""
        gamma = kernels.LINEAR if self.kernel == "linear" else self.gamma
        scaled = 1 / np.maximum(total_variance, 1e-12)
        return np.stack(
            np.broadcast_arrays(scaled if gamma is None else gamma, self.cost, self.nu, scaled)[:3],
            axis=1,
        )


def _padded(array: NDArray[Real]) -> NDArray[Real]:
    padding = -array.shape[-1] % kernels.LANES
    return np.ascontiguousarray(np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, padding)]))


class _Machine:
    def __init__(self, values: Singles, outcome: Outcome, tolerance: float) -> None:
        self._target = outcome.svm_target()
        self._tolerance = tolerance
        # Centred, because distances are found from products.
        self._columns = _padded((values - values.mean(axis=0, dtype=np.float64)).T).astype(
            np.float32
        )
        self._padded_target = _padded(self._target.values).astype(np.float32)
        n = len(self._padded_target)
        self._distances = kernels.aligned(n * n).reshape(n, n)


class CrossValidator(_Machine):
    """Out-of-fold scores of an SVM on any subset of the features, over fixed folds."""

    # Per fold. Only nearly singular problems with a huge C get there, and their last steps hardly
    # move a prediction.
    STEPS_PER_SAMPLE = 100

    def __init__(
        self,
        values: Singles,
        outcome: Outcome,
        folds: Integers,
        balanced: bool,
        tolerance: float = TOLERANCE,
        max_steps: int | None = None,
    ) -> None:
        super().__init__(values, outcome, tolerance)
        self._folds = folds
        self._max_steps = max_steps or self.STEPS_PER_SAMPLE * len(outcome)
        boxes = [
            [outcome.svm_boxes(fold_of != fold, balanced) for fold in range(folds.max() + 1)]
            for fold_of in folds
        ]
        low, high, self._totals = (
            np.array([[box[part] for box in repeat] for repeat in boxes]) for part in range(3)
        )
        self._low, self._high = _padded(low), _padded(high)

    def scores(self, subsets: Flags, parameters: Floats) -> Floats:
        """Repeats x samples x subsets, for `subsets` (subsets x features) and (gamma, C, nu)."""
        predictions = kernels.cross_validate(
            self._columns,
            np.ascontiguousarray(subsets),
            np.ascontiguousarray(parameters),
            self._padded_target,
            self._low,
            self._high,
            self._totals,
            self._folds,
            self._tolerance,
            self._max_steps,
            self._distances,
        )
        return self._target.score(predictions)


class FittedMachine(_Machine):
    """One fit on all the samples. Censored SVR needs it, since scikit-learn has none."""

    def __init__(
        self, values: Singles, outcome: Outcome, settings: SVMSettings, tolerance: float = TOLERANCE
    ) -> None:
        super().__init__(values, outcome, tolerance)
        [(self._gamma, cost, nu)] = settings.parameters(values.var(axis=0).sum(keepdims=True))
        everything = np.ones(values.shape[1], np.bool_)
        kernels.fill_distances(self._columns, everything, self._gamma, self._distances)
        low, high, totals = outcome.svm_boxes(np.ones(len(outcome), np.bool_), settings.balanced)
        sides = np.zeros((len(totals), len(self._padded_target)))
        self.intercept = kernels.solve(
            self._distances,
            self._padded_target,
            cost * _padded(low),
            cost * _padded(high),
            cost * nu * totals,
            tolerance,
            10**7,
            sides,
            self._padded_target.copy(),
        )
        self.coefficients = sides.sum(axis=0)[: len(outcome)]
        self._values = values

    def score(self, values: Singles) -> Floats:
        squares = cdist(values, self._values, "sqeuclidean")
        linear = self._gamma == kernels.LINEAR
        distances = squares / 2 if linear else -np.expm1(-self._gamma * squares)
        return self._target.score(self.intercept - distances @ self.coefficients)
