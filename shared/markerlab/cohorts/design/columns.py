"""A cohort's sample columns as variables, with those that its sample ids hold."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from time import strptime

import numpy as np

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.design.column_names import Meaning, meaning_of
from markerlab.cohorts.samples import MISSING
from markerlab.methods.arrays import Floats, Integers, Texts
from markerlab.methods.design.strata import Variable

_BARCODE = r"TCGA[-._](\w\w)[-._]\w{4}(?:[-._]\d\d[A-Z]?[-._]\d\d[A-Z]?[-._]([A-Z0-9]{4}))?"
_BARCODE_PARTS = {"site (barcode)": 1, "plate (barcode)": 2}
# What is left of an id without its last part, its last two, its first, or a last letter or number.
_STEMS = (
    r"(.+)[-_. ][^-_. ]+",
    r"(.+)(?:[-_. ][^-_. ]+){2}",
    r"[^-_. ]+[-_. ](.+)",
    r"(.*\d)[A-Za-z]+\d*",
)
_QUANTITY = re.compile(r"[<>]?=? ?(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?\+? ?[A-Za-z]*")
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d %Y")
_SEXES = [{"m", "f"}, {"male", "female"}, {"man", "woman"}, {"men", "women"}, {"xx", "xy"}]
_MOST_CODES = 8  # a column of so few numbers holds codes, not amounts


@dataclass(frozen=True)
class Column:
    name: str
    cells: Texts  # of the cohort's samples, in lower case

    @cached_property
    def present(self) -> set[str]:
        return set(self.cells) - {MISSING}

    @cached_property
    def meaning(self) -> Meaning:
        if self.present - {"unknown", "other"} in _SEXES:
            return "sex"
        return meaning_of(self.name)

    @cached_property
    def levels(self) -> Integers:
        """The samples without a value make one level."""
        return np.unique(self.cells, return_inverse=True)[1]

    @cached_property
    def amounts(self) -> Floats | None:
        """If it holds quantities or dates. A batch's number is a label, while many share it."""
        labels = self.meaning in ("batch", "setting") and 3 * len(self.present) <= len(self.cells)
        if labels or len(self.present) <= _MOST_CODES:
            return None
        known = _days(self.present) or _quantities(self.present)
        if len(known) < 0.9 * len(self.present) or len(set(known.values())) < 2:
            return None
        return np.array([known.get(cell, np.nan) for cell in self.cells])

    def variable(self) -> Variable:
        if self.amounts is None:
            return Variable(self.name, self.levels)
        return Variable.of_amounts(self.name, self.amounts)


def read_columns(cohort: Cohort) -> dict[str, Column]:
    """Those that vary in the cohort."""
    table = cohort.table
    texts = {name: table.levels(name)[cohort.rows] for name in cohort.columns}
    barcodes = [re.match(_BARCODE, name, re.IGNORECASE) for name in cohort.sample_ids]
    for name, part in _BARCODE_PARTS.items():
        cells = [(match and match[part]) or MISSING for match in barcodes]
        texts.setdefault(name, np.array(cells, object))
    columns = [
        Column(name, np.array([cell.casefold() for cell in cells], object))
        for name, cells in texts.items()
    ]
    return {column.name: column for column in columns if column.levels.any()}


def id_stems(sample_ids: Texts) -> list[Texts]:
    """Each way of reading the ids as a name and a replicate's mark; the id if it has no mark."""
    readings = []
    for pattern in _STEMS:
        matches = [re.fullmatch(pattern, name) for name in sample_ids]
        stems = [
            match[1] if match else name for match, name in zip(matches, sample_ids, strict=True)
        ]
        readings.append(np.array(stems, object))
    return readings


def _quantities(cells: set[str]) -> dict[str, float]:
    """Also '>89' and '65 years'."""
    return {cell: float(match[1]) for cell in cells if (match := _QUANTITY.fullmatch(cell))}


def _days(cells: set[str]) -> dict[str, float]:
    for layout in _DATE_FORMATS:
        with suppress(ValueError):
            dates = {cell: re.sub(r"[t ]\d\d:.*", "", cell) for cell in cells}
            return {
                cell: date(*strptime(day, layout)[:3]).toordinal() for cell, day in dates.items()
            }
    return {}
