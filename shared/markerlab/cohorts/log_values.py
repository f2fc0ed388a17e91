"""A cohort's values on a log scale, neither scaled nor imputed: for describing, not predicting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.features import fit_on_cohort
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.datasets import Block, StoredDataset
from markerlab.methods.arrays import Floats, Integers, Singles, Texts
from markerlab.preparation.normalise import Normalise
from markerlab.preparation.scale import Scale
from markerlab.runtime.storage import Storage


@dataclass(frozen=True)
class LogValues:
    feature_ids: Texts  # in order
    values: Singles  # tissues x samples x features; NaN where missing
    normalise: Normalise  # the step that gave them, restricted to these features
    # What turns each one's differences into log2 fold changes; NaN where nothing does.
    to_log2: Floats

    def numbers(self, ids: Sequence[str] | Texts) -> Integers:
        number = {name: place for place, name in enumerate(self.feature_ids)}
        return np.array([number[name] for name in ids])

    def as_measured(self, features: Integers) -> Floats:
        """Without the logarithm that we took. Counts stay normalised, and Ct negated."""
        values = self.values[..., features].astype(np.float64)
        for number, normaliser in enumerate(self.normalise.normalisers):
            own = self.normalise.normaliser_of[features] == number
            values[..., own] = normaliser.unlogged(values[..., own])
        return values

    @property
    def has_fold_changes(self) -> bool:
        return bool(np.isfinite(self.to_log2).all())

    def for_effects(self) -> Singles:
        """In log2 units where the base is known. Proportions are compared as they are."""
        values = self.values * np.nan_to_num(self.to_log2, nan=1).astype(np.float32)
        units = np.array([each.unit for each in self.normalise.normalisers])
        proportions = np.flatnonzero(units[self.normalise.normaliser_of] == "proportion")
        values[..., proportions] = self.as_measured(proportions)
        return values


def _to_log2(block: Block) -> float:
    if block.unit == "log":
        return float(np.log2(block.log_base or np.nan))
    return np.nan if block.unit == "proportion" else 1.0


def load_log_values(
    storage: Storage, dataset: StoredDataset, request: CohortRequest, cohort: Cohort
) -> LogValues:
    """Of the features that preparation keeps."""
    fitted = fit_on_cohort(storage, dataset, request, cohort, until=Scale)
    kept, _ = fitted.preparation.restrict(np.arange(len(fitted.features.ids)))
    return LogValues(
        fitted.features.ids,
        fitted.training.values.reshape(*cohort.tissue_rows.shape, -1),
        kept.step(Normalise),
        np.array([_to_log2(block) for block in dataset.blocks])[fitted.features.blocks],
    )
