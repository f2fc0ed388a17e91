"""Cells to numbers, with either decimal mark."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.ingestion.readers.limits import WORDS, means_not_detected
from markerlab.methods.arrays import Floats, Singles

DecimalMark = Literal[".", ","]

# Compared in lower case. "None" is not here: it is a real class in some cohorts.
MISSING_TOKENS = [
    *["", "na", "n/a", "#n/a", "<na>", "nan", "null", "'--", "--"],
    *["[not available]", "[not applicable]", "[not evaluated]", "[unknown]"],
]
# Far above any measurement, and low enough that float32 can hold its square.
LARGEST = 1e18

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Under either mark, or what instruments write in a number's place. Such a cell is never a label.
_MEANT_AS_NUMBER = re.compile(
    r"[<>*\u2264\u2265]?=?\s*[-+\u2212]?[.,]?\d[\d.,\s']*(e[-+]?\d+)?[%\u2191\u2193]?"
    rf"|\+?inf(inity)?|[-.?]|#[a-z/0]+[!?]|{WORDS}",
    re.IGNORECASE,
)
# Spaces and apostrophes between thousands, which mean the same under either decimal mark.
_SPACED_THOUSANDS = "^[+-]?\\d{1,3}([ \u00a0\u202f'\u2019]\\d{3})+([.,]\\d*)?$"
_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}


class NotANumber(ValueError):
    def __init__(self, cell: int, ambiguous: bool = False) -> None:
        self.cell, self.ambiguous = cell, ambiguous


def is_number(cell: str) -> bool:
    return bool(_MEANT_AS_NUMBER.fullmatch(cell))


def may_be_thousands(cells: Sequence[str], fewest: int = 3, mark: DecimalMark = ".") -> str | None:
    """The first such as 2.014, where every other is that or a whole number below a thousand."""
    grouped = list(filter(re.compile(_grouped(mark)).fullmatch, cells))
    small = list(filter(re.compile(r"[1-9]\d{0,2}").fullmatch, cells))
    is_exclusive = len(grouped) == sum(mark in cell for cell in cells)
    return grouped[0] if is_exclusive and min(len(grouped), len(small)) >= fewest else None


def without_missing(cells: pa.Array, also: Sequence[str] = ()) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    tokens = pa.array([*MISSING_TOKENS, *(token.strip().lower() for token in also)])
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), tokens), None, cells)


def _first(flags: pa.Array) -> int:
    return int(pc.index(flags, True).as_py())


class NumberReader:
    """The decimal mark, unless given, is decided by the first block of cells that has one."""

    def __init__(
        self, decimal: DecimalMark | None, delimiter: str, missing: Sequence[str] = ()
    ) -> None:
        self.decimal = decimal
        self.missing = [word for word in missing if not means_not_detected(word)]
        # Files separated by semicolons come from places where 1.234 can be a thousand.
        self._suspects: list[DecimalMark] = [",", "."] if delimiter == ";" else [","]

    @property
    def trusted_mark(self) -> DecimalMark | None:
        """The mark that can be taken at face value so far."""
        return self.decimal or (None if "." in self._suspects else ".")

    def is_text(self, cell: str) -> bool:
        return not (is_number(cell) or cell.lower() in MISSING_TOKENS or cell in self.missing)

    def saw(self, numbers: Floats | Singles) -> None:
        """Take note of numbers that were parsed with the trusted mark."""
        if self.decimal is None and (np.floor(numbers) < numbers).any():
            self.decimal = self.trusted_mark

    def read(self, cells: pa.Array) -> Floats:
        """NaN where missing."""
        numbers = self.read_plain(cells)
        if numbers is None:
            numbers = self._marked(without_missing(cells, self.missing))
        if (wrong := np.abs(numbers) > LARGEST).any():
            raise NotANumber(int(wrong.argmax()))
        return numbers

    def read_plain(self, cells: pa.Array) -> Floats | None:
        """None unless each cell is missing, or a finite number as programs write them."""
        numbers = None if self.missing else self._plain(cells)
        if numbers is None:
            numbers = self._plain(without_missing(cells, self.missing))
        return None if numbers is None or (np.abs(numbers) > LARGEST).any() else numbers

    def _plain(self, cells: pa.Array) -> Floats | None:
        if self.trusted_mark != ".":
            return None
        # A cast that fails is slow, so the usual causes are looked for first.
        if pc.any(pc.is_in(cells, pa.array(["", "NA"]))).as_py():
            return None
        try:
            numbers: Floats = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        self.saw(numbers)
        return numbers

    def _marked(self, cells: pa.Array) -> Floats:
        cells = pc.replace_substring(cells, "\u2212", "-")
        if pc.any(spaced := pc.match_substring_regex(cells, _SPACED_THOUSANDS)).as_py():
            cells = pc.if_else(spaced, pc.replace_substring_regex(cells, r"[^-\d.,]", ""), cells)
        self.decimal = self.decimal or self._infer_mark(cells)
        decimal = self.decimal or "."
        group = _OTHER[decimal]
        grouped = pc.match_substring_regex(cells, f"{_grouped(group)}({re.escape(decimal)}\\d*)?$")
        misplaced = pc.and_not(pc.match_substring(cells, group), grouped)
        cells = pc.replace_substring(pc.replace_substring(cells, group, ""), decimal, ".")
        if (
            wrong := _first(pc.or_(misplaced, pc.invert(pc.match_substring_regex(cells, _NUMBER))))
        ) >= 0:
            raise NotANumber(wrong)
        numbers: Floats = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return numbers

    def _infer_mark(self, cells: pa.Array) -> DecimalMark | None:
        doubtful = {mark: pc.match_substring_regex(cells, f"{_grouped(mark)}$") for mark in _OTHER}
        for mark in _OTHER:
            decimals = pc.match_substring_regex(
                cells, f"^[+-]?[\\d.,]*{re.escape(mark)}\\d+([eE].*)?$"
            )
            if pc.any(pc.and_not(decimals, doubtful[mark])).as_py():
                return mark
        for mark in self._suspects:
            if (cell := _first(doubtful[mark])) >= 0:
                raise NotANumber(cell, ambiguous=True)
        return None


def _grouped(mark: DecimalMark) -> str:
    return f"^[+-]?[1-9]\\d{{0,2}}({re.escape(mark)}\\d{{3}})+"
