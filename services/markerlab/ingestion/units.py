"""The unit of a matrix, which decides how it is normalised."""

import numpy as np

from markerlab.contracts.datasets import Unit
from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.matrix import Matrix
from markerlab.ingestion.readers.source import Reading

# Log2 expression stays below about 25, and linear matrices reach far above this.
_LARGEST_LOG = 50


def decide_unit(reading: Reading, matrix: Matrix) -> Unit:
    values, stated = matrix.values, reading.options.unit or matrix.unit
    lowest, highest = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if np.isnan(highest):
        raise Refusal("empty_file", "Every value is missing.")
    if stated == "counts" and lowest < 0:
        row, column = np.argwhere(values < 0)[0]
        raise Refusal(
            "wrong_unit",
            f"Counts cannot be negative, but {listed([matrix.rows.ids[row]])} is "
            f"{values[row, column]:g} in {listed([matrix.columns.ids[column]])}. Check 'unit'.",
        )
    if stated is not None:
        if reading.options.unit is None:
            reading.decisions.add("unit", f"Values of this kind are '{stated}' (option 'unit').")
        return stated
    unit: Unit = "linear"
    if highest <= _LARGEST_LOG:
        unit = "log"
    elif lowest >= 0 and not any(
        (np.floor(part) < part).any() for part in np.array_split(values, 256)
    ):
        unit = "counts"
    reading.decisions.add(
        "unit",
        f"Values run from {lowest:g} to {highest:g}, so the unit is '{unit}' (option 'unit').",
    )
    return unit
