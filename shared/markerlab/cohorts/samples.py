"""A dataset's sample table, and which of its rows a request keeps."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from markerlab.contracts.datasets import SAMPLE_ID, level_text
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.methods.arrays import Flags, Floats, Texts

MISSING = ""


def among(texts: Texts, wanted: Iterable[str]) -> Flags:
    """np.isin takes quadratic time on text."""
    wanted = set(wanted)
    return np.array([text in wanted for text in texts], np.bool_)


class Samples:
    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.ids = self.levels(SAMPLE_ID)
        self.kept = np.ones(table.num_rows, np.bool_)
        self.excluded: dict[str, str] = {}  # the reason, by sample id

    def exclude(self, rows: Flags, reason: str) -> None:
        self.excluded |= dict.fromkeys(self.ids[rows & self.kept], reason)
        self.kept &= ~rows
        if not self.kept.any():
            raise Refusal("empty_cohort", f"No sample is left. The last went because: {reason}.")

    def is_numeric(self, column: str) -> bool:
        return not pa.types.is_string(self._column(column).type)

    def levels(self, column: str) -> Texts:
        """Each sample's value as text, or MISSING."""
        cells = self._column(column).to_pylist()
        return np.array([MISSING if cell is None else level_text(cell) for cell in cells], object)

    def present(self, column: str) -> list[str]:
        """The levels that kept samples have."""
        return sorted(set(self.levels(column)[self.kept]) - {MISSING})

    def spelled(self, column: str, values: Iterable[str]) -> list[str]:
        """A request's values as `levels` spells them: 1.0 is 1 in a column of numbers."""
        spelled = list(values)
        if self.is_numeric(column):
            for place, value in enumerate(spelled):
                with suppress(ValueError):
                    spelled[place] = level_text(float(value))
        return spelled

    def having(self, column: str, values: Iterable[str]) -> Flags:
        return among(self.levels(column), self.spelled(column, values))

    def require_levels(self, column: str, values: Iterable[str]) -> None:
        known = sorted(set(self.levels(column)) - {MISSING})
        for value in set(self.spelled(column, values)) - set(known):
            detail = f"The column {listed([column])} has no value {listed([value])}."
            raise Refusal("unknown_level", f"{detail} {choices(value, known)}")

    def refuse_other_cases(self, column: str, values: Sequence[str], field: str) -> None:
        folded = {value.casefold() for value in values}
        levels = set(self.levels(column)) - set(values)
        if twins := sorted(level for level in levels if level.casefold() in folded):
            cure = "Add it there, or correct" if field == "where" else "Correct"
            raise Refusal(
                "ambiguous_level",
                f"{listed([column])} also holds {listed(twins)}, which differs only in letter case "
                f"from a value in '{field}'. {cure} the sample table.",
            )

    def numbers(self, column: str) -> Floats:
        """NaN where missing. Only kept samples need to hold numbers."""
        levels = self.levels(column)
        numbers = np.full(len(levels), np.nan)
        wanted = self.kept & (levels != MISSING)
        for row in np.flatnonzero(wanted):
            with suppress(ValueError):
                numbers[row] = float(levels[row])
        if (wrong := wanted & ~np.isfinite(numbers)).any():
            raise Refusal(
                "not_numeric",
                f"The column {listed([column])} must hold numbers, but has "
                f"{listed(dict.fromkeys(levels[wrong]))} for the samples "
                f"{listed(self.ids[wrong])}. Correct it, or leave them out with 'exclude_samples'. "
                "For dates, import with 'start_date' and 'end_dates' (markerlab run: --start).",
            )
        return numbers

    def _column(self, name: str) -> pa.ChunkedArray:
        if name not in self._table.column_names:
            detail = f"The sample table has no column {listed([name])}."
            raise Refusal("unknown_column", f"{detail} {choices(name, self._table.column_names)}")
        return self._table[name]
