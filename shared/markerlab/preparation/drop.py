"""The step that drops the features which cannot be markers."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.errors import UnusableData
from markerlab.methods.arrays import Integers
from markerlab.preparation.step import Features, Measurements, Recipe, Step


class Drop(Step):
    kind: Literal["drop"] = "drop"
    columns: Array  # those that stay

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        logged, features, choice = training.values, recipe.features, recipe.choice
        measured = len(logged) - np.isnan(logged).sum(axis=0)
        expressed = (logged > np.fmin.reduce(logged, axis=0)).sum(axis=0)
        keep = features.candidates & (measured >= (1 - choice.max_missing) * len(logged))
        keep &= expressed >= choice.min_expressed * measured
        keep |= features.required | features.named
        keep &= (expressed > 0) & ~features.references
        if not keep.any():
            raise UnusableData(
                "Every candidate feature is constant, rarely expressed or mostly missing. "
                "Check the dataset, or relax 'preparation'."
            )
        return cls(columns=np.flatnonzero(keep))

    def transform(self, samples: Measurements) -> Measurements:
        return replace(samples, values=samples.values[:, self.columns])

    def restrict(self, outputs: Integers) -> tuple[None, Integers]:
        return None, self.columns[outputs]

    def in_words(self, recipe: Recipe) -> str:
        return (
            f"Features were dropped if missing in over {recipe.choice.max_missing:.0%} of the "
            f"samples, or above their minimum in under {recipe.choice.min_expressed:.0%}."
        )

    def features_after(self, features: Features) -> Features:
        return features[self.columns]
