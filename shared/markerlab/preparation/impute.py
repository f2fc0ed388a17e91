"""The last step: missing values are filled in from the training samples.

It comes after scaling, or the features that vary most would choose the neighbours alone.
"""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.imputation import column_medians, impute_by_neighbours
from markerlab.preparation.step import Measurements, Recipe, Step


class Impute(Step):
    kind: Literal["impute"] = "impute"
    medians: Array
    donors: Array  # the training samples, for imputation by neighbours; otherwise none

    # Medians take a sort, and few are ever used. So those of complete features are NaN until a
    # sample or a restriction needs them, and are then found from these.
    _training: Singles | None = None

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        values = training.values
        donors = values if recipe.choice.imputation == "knn" else values[:0]
        step = cls(medians=np.full_like(values[0], np.nan), donors=donors.copy(order="K"))
        step._training = values
        step._find_medians(np.flatnonzero(np.isnan(values).any(axis=0)))
        return step

    def _find_medians(self, columns: Integers) -> None:
        if self._training is not None:
            unknown = columns[np.isnan(self.medians[columns])]
            self.medians[unknown] = column_medians(self._training[:, unknown])

    def transform(self, samples: Measurements) -> Measurements:
        values, missing = samples.values, np.isnan(samples.values)
        incomplete = np.flatnonzero(missing.any(axis=0))
        if len(incomplete) and len(self.donors):
            impute_by_neighbours(values, self.donors)
        elif len(incomplete):
            self._find_medians(incomplete)
            np.copyto(values, self.medians, where=missing)
        return replace(samples, values=values, imputed=missing)

    def restrict(self, outputs: Integers) -> tuple[Self, Integers]:
        """Neighbours are then those nearest in these columns, which are all that an assay has."""
        self._find_medians(outputs)
        return type(self)(medians=self.medians[outputs], donors=self.donors[:, outputs]), outputs

    def in_words(self, recipe: Recipe) -> str:
        source = "the ten nearest samples" if len(self.donors) else "the median"
        return f"Any missing values were imputed by {source}."
