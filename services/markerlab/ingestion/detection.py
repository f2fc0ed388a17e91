"""Numbers that stand for 'not detected', and values beyond an upper limit."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from markerlab.contracts.datasets import NOT_DETECTED, Unit
from markerlab.ingestion.matrix import Matrix, StatedUnit
from markerlab.ingestion.readers.limits import ABOVE_RANGE
from markerlab.ingestion.readers.source import Reading
from markerlab.methods.arrays import Singles

# No run is so long: instruments write 99, 100 or 999 for a well that never rose.
NO_CYCLE = 99
_USUAL_LAST_CYCLES = (40, 45, 50)
_EARLIEST_CYCLE = 2


def with_limits(reading: Reading, matrix: Matrix, unit: StatedUnit) -> Matrix:
    """Changes the values in place. The rows are features."""
    values = matrix.values
    if unit.unit != "ct" and not np.isnan(matrix.upper_limit):
        highest = np.fmax.reduce(values, axis=1, where=np.isfinite(values), initial=np.nan)
        np.copyto(values, highest[:, None], where=values == ABOVE_RANGE)
        message = "A value above an upper limit is that limit, or else its feature's highest."
        reading.decisions.add("upper_limit", message)
    if unit.are_intensities and unit.unit in ("linear", "log") and (zeros := values == 0).any():
        values[zeros] = NOT_DETECTED
        reading.decisions.add("not_detected", "An intensity of 0 means 'not detected'.")
    last_cycle = mark_undetected(reading, values, unit.unit, matrix.upper_limit)
    if np.isnan(last_cycle):
        return matrix
    limits = dict.fromkeys(range(len(values)), last_cycle) | matrix.rows.limits
    return replace(matrix, rows=replace(matrix.rows, limits=limits))


def mark_undetected(
    reading: Reading, values: Singles, unit: Unit | None, upper_limit: float
) -> float:
    """In place. For Ct, it returns the last cycle; for any other unit, NaN."""
    for word in reading.options.not_detected_values:
        with suppress(ValueError):
            values[values == np.float32(word)] = NOT_DETECTED
    if unit != "ct":
        return math.nan
    marked = values >= NO_CYCLE
    cycles = values[np.isfinite(values) & ~marked]
    # Differences of Ct pass through zero, but a cycle of 0 or -1 is a placeholder.
    if (cycles[(cycles != 0) & (cycles != -1)] >= _EARLIEST_CYCLE).all():
        marked |= (values == 0) | (values == -1)
    last = reading.options.last_cycle or _last_cycle(cycles, upper_limit)
    marked |= values >= last
    # In a longer run too, people type 40 in the place of 'Undetermined'.
    if reading.options.last_cycle is None and _piles_up(cycles, _USUAL_LAST_CYCLES[0]):
        marked |= values == _USUAL_LAST_CYCLES[0]
    if marked.any():
        values[marked] = NOT_DETECTED
        message = f"A Ct of {last:g} or more, or of 0, means 'not detected' (option 'last_cycle')."
        reading.decisions.add("not_detected", message)
    return last


def _last_cycle(cycles: Singles, stated: float) -> float:
    highest = float(cycles.max(initial=0))
    if np.isfinite(stated) and stated >= highest:  # such as '> 35'
        return float(stated)
    if highest >= 35 and highest.is_integer() and _piles_up(cycles, highest):
        return highest
    return next((last for last in _USUAL_LAST_CYCLES if last >= highest), math.floor(highest) + 1)


def _piles_up(cycles: Singles, value: float) -> bool:
    """More often than the cycle below it could explain, were the values rounded."""
    count = np.count_nonzero(cycles == value)
    near = cycles[(cycles >= value - 1) & (cycles < value)]
    return bool(count > 2 + 2 * np.unique_counts(near).counts.max(initial=0))
