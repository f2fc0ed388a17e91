"""The step that drops the features which cannot be markers."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.contracts.cohorts import USUAL_MIN_EXPRESSED, PreparationChoice
from markerlab.contracts.problems import joined
from markerlab.errors import UnusableData
from markerlab.methods.arrays import Integers
from markerlab.preparation.step import Features, Measurements, Recipe, Step, count_by_column

_CLEARLY = np.float32(np.log2(3))  # above the least level that can be assayed


class Drop(Step):
    kind: Literal["drop"] = "drop"
    columns: Array  # those that stay

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        logged, features, choice = training.values, recipe.features, recipe.choice
        measured = len(logged) - count_by_column(np.isnan(logged))
        expressed = count_by_column(logged > np.fmin.reduce(logged, axis=0))
        keep = features.candidates & (measured >= (1 - choice.max_missing) * len(logged))
        keep &= expressed >= _min_expressed(choice) * measured
        if _tests_abundance(recipe):
            least = features.least_assayable.astype(np.float32)
            typical = count_by_column(logged >= least) >= measured / 2
            in_a_class = count_by_column(logged >= least + _CLEARLY) / len(logged) >= (
                choice.min_abundant or 0
            )
            keep &= typical | in_a_class | np.isnan(least)
        keep |= features.required | features.named
        keep &= (expressed > 0) & ~features.references & ~features.restating
        if not keep.any():
            raise UnusableData(
                "Every candidate feature is constant, rarely expressed or mostly missing, or too "
                "scarce to assay. Check the dataset, or relax 'preparation'."
            )
        return cls(columns=np.flatnonzero(keep))

    def transform(self, samples: Measurements) -> Measurements:
        if len(self.columns) == samples.values.shape[1]:
            return samples
        return replace(samples, values=samples.values[:, self.columns])

    def restrict(self, outputs: Integers) -> tuple[None, Integers]:
        return None, self.columns[outputs]

    def in_words(self, recipe: Recipe) -> str:
        choice, features = recipe.choice, recipe.features
        faults = [
            f"missing in over {choice.max_missing:.0%} of the samples",
            f"above their minimum in under {_min_expressed(choice):.0%}",
        ]
        if _tests_abundance(recipe):
            faults.append("too scarce to assay")
        sentence = f"Features were dropped if {', or '.join(faults)}."
        if restating := features.ids[features.restating].tolist():
            sentence += f" {joined(restating)} restated the outcome, and could not be chosen."
        return sentence

    def features_after(self, features: Features) -> Features:
        return features[self.columns]


def _min_expressed(choice: PreparationChoice) -> float:
    return USUAL_MIN_EXPRESSED if choice.min_expressed is None else choice.min_expressed


def _tests_abundance(recipe: Recipe) -> bool:
    return bool(recipe.choice.min_abundant and np.isfinite(recipe.features.least_assayable).any())
