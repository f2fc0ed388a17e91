"""What a cohort's expression values say of its design."""

from dataclasses import dataclass

import numpy as np

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.features import block_of_rows, feature_ids
from markerlab.contracts.datasets import StoredDataset
from markerlab.methods.arrays import Flags, Floats, Singles
from markerlab.methods.design.profiles import standardised
from markerlab.methods.design.strata import Variable
from markerlab.methods.design.technical import detection_rates, sample_levels
from markerlab.methods.outcomes import Outcome
from markerlab.runtime.storage import Storage

# So many of a block's features say as much of its design as all of them, and a request is checked
# while its client waits.
_MOST_FEATURES, _FEWEST_FEATURES, _MOST_CELLS = 2000, 200, 4_000_000


@dataclass(frozen=True)
class Measurements:
    """Of one block."""

    label: str  # that follows a summary's name
    counted: bool
    logs: Singles  # samples x some of the features; NaN where nothing was seen
    detected: Flags

    def profiles(self) -> Floats:
        """Counts are taken relative to their depth, as in any analysis of them."""
        if not self.counted:
            return standardised(self.logs)
        common = self.logs[:, self.detected.mean(axis=0) >= 0.9]
        ratios = np.ma.masked_invalid(common)
        depths = np.ma.median(ratios - ratios.mean(axis=0), axis=1).filled(0) if common.size else 0
        return standardised(self.logs - np.reshape(depths, (-1, 1)))

    def summaries(self, outcome: Outcome) -> list[Variable]:
        found = {
            "depth" if self.counted else "overall level": sample_levels(self.logs, outcome),
            "detection rate": detection_rates(self.detected, outcome),
        }
        return [
            Variable.of_amounts(f"{name} ({self.label})", amounts, technical=True)
            for name, amounts in found.items()
            if amounts is not None
        ]


def read_measurements(
    storage: Storage, dataset: StoredDataset, cohort: Cohort
) -> list[Measurements]:
    matrix, by_id = storage.read_array(dataset.matrix), np.argsort(feature_ids(storage, dataset))
    most = np.clip(_MOST_CELLS // len(cohort.rows), _FEWEST_FEATURES, _MOST_FEATURES)
    blocks, found = block_of_rows(dataset)[by_id], []
    for number, block in enumerate(dataset.blocks):
        rows = by_id[blocks == number][:: -(-block.n_features // most)]
        values = matrix[np.ix_(rows, cohort.rows)].T
        detected = np.isfinite(values)
        if block.unit in ("counts", "linear"):
            detected &= values > 0
            values = np.log2(values, out=np.zeros_like(values), where=detected)
        else:
            values = -values if block.unit == "ct" else values
            # The least value stands for "not seen" if it recurs, as 0 does in log2(x + 1).
            floor = values == values.min(where=detected, initial=np.inf)
            if floor.mean() > 0.01:
                detected &= ~floor
        label = "measured" if len(dataset.blocks) == 1 else f"measured in {block.name}"
        logs = np.where(detected, values, np.float32(np.nan))
        found.append(Measurements(label, block.unit == "counts", logs, detected))
    return found
