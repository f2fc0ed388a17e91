"""How much of each marker there is, for the lab that is to measure it."""

from typing import NamedTuple

import numpy as np

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.features import block_of_rows, feature_ids
from markerlab.contracts.datasets import StoredDataset, Unit
from markerlab.methods.arrays import Texts
from markerlab.preparation.normalisers import log_levels
from markerlab.runtime.storage import Storage


class Abundance(NamedTuple):
    unit: Unit
    level: float | None
    detection_rate: float


def abundances(
    storage: Storage, dataset: StoredDataset, cohort: Cohort, markers: Texts
) -> list[Abundance]:
    """The level is the median, as measured, in the class and tissue that have most of it."""
    row_of = {name: row for row, name in enumerate(feature_ids(storage, dataset))}
    matrix, block_of = storage.read_array(dataset.matrix), block_of_rows(dataset)
    classes = cohort.outcome.strata() if cohort.class_names else np.zeros(len(cohort.rows))
    found = []
    for row in (row_of[name] for name in markers):
        unit, measured = dataset.blocks[block_of[row]].unit, matrix[row][cohort.tissue_rows]
        sign = -1 if unit == "ct" else 1
        amounts = np.where(np.isfinite(measured), sign * measured, measured)
        groups = [tissue[classes == code] for tissue in amounts for code in np.unique(classes)]
        most = max(
            (np.median(group[~np.isnan(group)]) for group in groups if not np.isnan(group).all()),
            default=np.nan,
        )
        level = float(f"{sign * most:.4g}") if np.isfinite(most) else None
        found.append(Abundance(unit, level, float(np.isfinite(log_levels(measured, unit)).mean())))
    return found
