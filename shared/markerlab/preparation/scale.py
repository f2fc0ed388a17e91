"""The step that puts every feature on one scale."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.methods.arrays import Integers, Singles
from markerlab.preparation.step import Measurements, Recipe, Step

_BLOCK_CELLS = 2**16  # which keeps the float64 copies in the cache


class Scale(Step):
    kind: Literal["scale"] = "scale"
    centres: Array
    scales: Array

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        if recipe.choice.scaling == "min_max":
            centres = np.nanmin(training.values, axis=0)
            scales = np.nanmax(training.values, axis=0) - centres
        else:
            centres, scales = _means_and_deviations(training.values)
        return cls(centres=centres, scales=scales)

    def transform(self, samples: Measurements) -> Measurements:
        values = samples.values
        values -= self.centres
        values /= self.scales
        return replace(samples, values=values)

    def restrict(self, outputs: Integers) -> tuple[Self, Integers]:
        return type(self)(centres=self.centres[outputs], scales=self.scales[outputs]), outputs

    def in_words(self, recipe: Recipe) -> str:
        target = "z-scores" if recipe.choice.scaling == "z_score" else "their range"
        return f"Features were scaled to {target}."


def _means_and_deviations(values: Singles) -> tuple[Singles, Singles]:
    """Ignoring NaN. NumPy's own take several times as long, and copy the matrix in float64."""
    means, deviations = np.empty((2, values.shape[1]), np.float32)
    width = max(_BLOCK_CELLS // len(values), 1)
    for own in (slice(first, first + width) for first in range(0, values.shape[1], width)):
        block = values[:, own].astype(np.float64)
        missing = np.isnan(block)
        counts = len(block) - np.count_nonzero(missing, axis=0) if missing.any() else len(block)
        block[missing] = 0
        means[own] = block.sum(axis=0) / counts
        block -= means[own]
        block[missing] = 0
        deviations[own] = np.sqrt(np.einsum("ij,ij->j", block, block) / counts)
    return means, deviations
