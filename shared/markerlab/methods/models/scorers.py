"""Fitted models as plain arrays, so that storing or importing one runs nobody's code.

Each maps samples x columns to one score a sample, in double precision.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from markerlab.methods.arrays import Floats, Integers, Singles

Values = Singles | Floats
Scalar = float | NDArray[Any]  # an array of no dimensions, once stored
Scoring = Callable[[Values], Floats]  # a scorer, or a baseline that is never stored


@dataclass(frozen=True)
class Linear:
    weights: Floats
    intercept: Scalar
    # Values are clipped to these.
    low: Floats
    high: Floats

    @classmethod
    def of(cls, weights: Floats, intercept: float) -> Self:
        limit = np.full(len(weights), float(np.finfo(np.float32).max))
        return cls(weights, intercept, -limit, limit)

    def scaled(self, slope: float, offset: float) -> Self:
        return replace(
            self, weights=slope * self.weights, intercept=slope * self.intercept + offset
        )

    def terms(self, values: Values) -> Floats:
        return np.asarray(values.clip(self.low, self.high) * self.weights)

    def __call__(self, values: Values) -> Floats:
        used = np.flatnonzero(self.weights)
        clipped = values[:, used].clip(self.low[used], self.high[used])
        return np.asarray((clipped * self.weights[used]).sum(axis=1) + self.intercept)


@dataclass(frozen=True)
class RadialBasis:
    points: Floats
    coefficients: Floats
    intercept: Scalar
    gamma: Scalar

    def __call__(self, values: Values) -> Floats:
        closeness = np.exp(-self.gamma * cdist(values, self.points, "sqeuclidean"))
        return np.asarray((closeness * self.coefficients).sum(axis=1) + self.intercept)


@dataclass(frozen=True)
class Neighbours:
    points: Floats
    targets: Floats
    count: Scalar

    def __call__(self, values: Values) -> Floats:
        nearest = np.argsort(cdist(values, self.points, "sqeuclidean"), axis=1, kind="stable")
        return np.asarray(self.targets[nearest[:, : int(self.count)]].mean(axis=1))


@dataclass(frozen=True)
class Gaussians:
    """The log ratio of two classes' densities."""

    means: Floats
    variances: Floats

    def __call__(self, values: Values) -> Floats:
        terms = (values[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)
        return np.asarray((terms[:, 0] - terms[:, 1]).sum(axis=1) / 2)


@dataclass(frozen=True)
class Trees:
    """The sum of the leaves reached. A node's children come after it, and a leaf is its own."""

    roots: Integers
    column: Integers
    threshold: Floats  # at most this goes to the first child
    children: Integers  # nodes x 2
    value: Floats

    def __post_init__(self) -> None:
        if (self.children < np.arange(len(self.children))[:, None]).any():
            raise ValueError("a tree has a cycle")

    def __call__(self, values: Values) -> Floats:
        nodes, rows = np.tile(self.roots, (len(values), 1)), np.arange(len(values))[:, None]
        while True:
            above = values[rows, self.column[nodes]] > self.threshold[nodes]
            following = self.children[nodes, above.astype(np.int64)]
            if np.array_equal(following, nodes):
                return np.asarray(self.value[nodes].sum(axis=1))
            nodes = following


@dataclass(frozen=True)
class Network:
    """Layers of tanh units, and a linear last one."""

    widths: Integers
    parameters: Floats

    def layers(self) -> list[Floats]:
        """Views of the parameters: each layer's weights, with its biases as the last row."""
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self.widths)]
        pieces = np.split(self.parameters, np.cumsum(np.prod(shapes, axis=1))[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]

    def activations(self, values: Values) -> list[Floats]:
        outputs, layers = [values.astype(np.float64)], self.layers()
        for layer in layers:
            output = outputs[-1] @ layer[:-1] + layer[-1]
            outputs.append(output if layer is layers[-1] else np.tanh(output))
        return outputs

    def __call__(self, values: Values) -> Floats:
        return self.activations(values)[-1][:, 0]


Scorer = Linear | RadialBasis | Neighbours | Gaussians | Trees | Network
# The names are part of the model file's format.
SCORERS: dict[str, type] = {
    "linear": Linear,
    "radial_basis": RadialBasis,
    "neighbours": Neighbours,
    "gaussians": Gaussians,
    "trees": Trees,
    "network": Network,
}
