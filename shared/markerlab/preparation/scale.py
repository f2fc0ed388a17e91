"""The step that puts every feature on one scale."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.methods.arrays import Integers, Singles
from markerlab.preparation.step import Measurements, Recipe, Step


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
    missing = np.isnan(values)
    counts, filled = len(values) - missing.sum(axis=0), np.where(missing, 0, values)
    means = (filled.sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
    filled -= means
    filled[missing] = 0
    squares = np.einsum("ij,ij->j", filled, filled, dtype=np.float64)
    return means, np.sqrt(squares / counts).astype(np.float32)
