"""What there is to know about an export.

Columns are given as regular expressions for their `plain_name`. Of several, the first that the file
has is taken.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from markerlab.contracts.datasets import Role, Unit
from markerlab.ingestion.matrix import StatedUnit
from markerlab.ingestion.readers.rules import RowRule
from markerlab.ingestion.readers.sheet import Sheet, plain_names
from markerlab.ingestion.schemas import Layout, MergeRule

NOTHING = "(?!)"


class Rows(NamedTuple):
    """Those whose cell in any such column matches, in any letter case."""

    column: str
    cells: str
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Export:
    format: Layout
    title: str  # follows "the file is"

    # Where the table is.
    header: tuple[str, ...]  # the header has all of these
    sections: tuple[str, ...] = ()  # the line above the header, the best first
    says: str = ""  # a line above the header begins so
    is_report: bool = False  # other tables may follow, and rows may be short
    is_closed: bool = False  # a marker ends the table
    joins_row_above: bool = False  # a column's name takes two rows
    names_rows: tuple[str, ...] = ()  # a row above the header names the columns of values

    # What its columns are.
    rows_are: Literal["features", "samples", "measurements"] = "features"
    samples: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # all of these name a feature without a name, or a shared one
    measures: tuple[str, ...] = ()  # the one column of values
    value_columns: tuple[str, ...] = ("*",)  # or the names of many, with * for the sample
    annotations: str = NOTHING  # they hold no values
    ignored: str = NOTHING  # they are no use as labels either

    # What its rows are.
    dropped: tuple[Rows, ...] = ()
    control_samples: tuple[Rows, ...] = ()
    references: tuple[Rows, ...] = ()
    controls: tuple[Rows, ...] = ()
    undetected: tuple[Rows, ...] = ()  # whatever their value
    repeats: MergeRule | None = None  # of a sample's wells, or of a feature's rows

    # What its values are.
    unit: Unit | None = None
    log_base: float | None = None
    not_detected: tuple[str, ...] = ()  # cells that mean so
    are_intensities: bool = False  # of a mass spectrometer, which writes 0 for not detected

    @property
    def stated_unit(self) -> StatedUnit | None:
        if self.unit is None:
            return None
        reason = f"the file is {self.title}"
        return StatedUnit(self.unit, reason, self.log_base, self.are_intensities)

    def set_aside(self, sheet: Sheet) -> list[RowRule]:
        dropped = list(self.dropped)
        if sheet.source.options.control_samples == "drop":
            why = "standards and control samples (option 'control_samples')"
            dropped += [rows._replace(why=why) for rows in self.control_samples]
        return list(rules(dropped, sheet.header))

    def role_rules(self, names: list[str]) -> list[tuple[Role, RowRule]]:
        references: list[tuple[Role, RowRule]] = [
            ("reference", rule) for rule in rules(self.references, names)
        ]
        return references + [("control", rule) for rule in rules(self.controls, names)]


def places_of(patterns: Iterable[str], names: list[str]) -> list[int]:
    """In the order of the patterns."""
    plain = plain_names(names)
    found = (
        place for each in patterns for place, name in enumerate(plain) if re.fullmatch(each, name)
    )
    return list(dict.fromkeys(found))


def rules(kinds: Iterable[Rows], names: list[str]) -> Iterator[RowRule]:
    for rows in kinds:
        for place in places_of([rows.column], names):
            yield RowRule(place, rows.cells, rows.why)


def roles_by(tests: Iterable[tuple[Role, RowRule, list[str]]]) -> dict[int, Role]:
    """Each rule comes with its column's cells. Where two hold, the later wins."""
    return {
        int(place): role
        for role, rule, cells in tests
        for place in np.flatnonzero(rule.matches(pa.array(cells, pa.string())))
    }
