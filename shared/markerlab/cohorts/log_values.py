"""A cohort's values on a log scale, neither scaled nor imputed: for describing, not predicting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.features import fit_on_cohort
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.datasets import StoredDataset
from markerlab.methods.arrays import Flags, Floats, Integers, Singles, Texts
from markerlab.preparation.scale import Scale
from markerlab.runtime.storage import Storage


@dataclass(frozen=True)
class LogValues:
    feature_ids: Texts  # in order
    values: Singles  # tissues x samples x features; NaN where missing
    logged: Flags  # the features that were measured on a linear scale, and are now log2(x + 1)

    def numbers(self, ids: Sequence[str] | Texts) -> Integers:
        number = {name: place for place, name in enumerate(self.feature_ids)}
        return np.array([number[name] for name in ids])

    def as_measured(self, features: Integers) -> Floats:
        """Without the logarithm that we took. Counts stay normalised, and Ct negated."""
        values = self.values[..., features].astype(np.float64)
        return np.exp2(values, out=values, where=self.logged[features]) - self.logged[features]


def load_log_values(
    storage: Storage, dataset: StoredDataset, request: CohortRequest, cohort: Cohort
) -> LogValues:
    """Of the features that preparation keeps."""
    fitted = fit_on_cohort(storage, dataset, request, cohort, until=Scale)
    logged = np.array([block.unit in ("counts", "linear") for block in dataset.blocks])
    values = fitted.training.values.reshape(*cohort.tissue_rows.shape, -1)
    return LogValues(fitted.features.ids, values, logged[fitted.features.blocks])
