"""Rows that are known by the cell in one column: control wells, decoys, footers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.contracts.problems import listed
from markerlab.ingestion.readers.source import Source
from markerlab.methods.arrays import Flags


@dataclass(frozen=True)
class RowRule:
    place: int  # of the column
    cells: str  # a regular expression for the whole cell, in any letter case
    why: str  # follows "left out, for"

    def matches(self, cells: pa.Array) -> Flags:
        return np.asarray(pc.match_substring_regex(cells, f"^({self.cells})$", ignore_case=True))


def dropped_by_option(source: Source, names: list[str]) -> Iterator[RowRule]:
    for name, cells in source.options.drop_rows.items():
        source.require("drop_rows", name, names, "column")
        patterns = (".*".join(map(_literal, cell.split("*"))) for cell in cells)
        why = f"{listed(cells)} in {listed([name])} (option 'drop_rows')"
        yield RowRule(names.index(name), "|".join(patterns), why)


def _literal(text: str) -> str:
    """Arrow's regular expressions take fewer escapes than `re.escape` writes."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
