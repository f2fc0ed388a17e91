"""The last step: missing values are filled in from the training samples.

It comes after scaling, or the features that vary most would choose the neighbours alone.
"""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.methods.arrays import Integers
from markerlab.methods.imputation import column_medians, impute_by_neighbours
from markerlab.preparation.step import Measurements, Recipe, Step


class Impute(Step):
    kind: Literal["impute"] = "impute"
    medians: Array
    donors: Array  # the training samples, for imputation by neighbours; otherwise none

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        donors = training.values if recipe.choice.imputation == "knn" else training.values[:0]
        return cls(medians=column_medians(training.values), donors=donors.copy(order="K"))

    def transform(self, samples: Measurements) -> Measurements:
        values, missing = samples.values, np.isnan(samples.values)
        if len(self.donors) and missing.any():
            impute_by_neighbours(values, self.donors)
        else:
            np.copyto(values, self.medians, where=missing)
        return replace(samples, values=values, imputed=missing)

    def restrict(self, outputs: Integers) -> tuple[Self, Integers]:
        """Neighbours are then those nearest in these columns, which are all that an assay has."""
        return type(self)(medians=self.medians[outputs], donors=self.donors[:, outputs]), outputs

    def in_words(self, recipe: Recipe) -> str:
        source = "the ten nearest samples" if len(self.donors) else "the median"
        return f"Any missing values were imputed by {source}."
