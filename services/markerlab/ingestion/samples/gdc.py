"""The tables of the Genomic Data Commons."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from markerlab.ingestion.readers.sheet import plain_name
from markerlab.ingestion.readers.source import Source
from markerlab.ingestion.samples.table import TextTable
from markerlab.uploads.workbooks import cell_text

_CASE = re.compile(r"cases?\d?submitterid|caseid")
_DAYS = re.compile(r"-?\d+(\.\d+)?")
# Columns that say whose a file is, the most exact first.
_SAMPLE_NAMES = [
    re.compile(pattern)
    for pattern in (
        r".*aliquots?\d?submitterid|.*entitysubmitterid",
        r".*samples?\d?submitterid",
        r"sample(id|name|barcode)?|barcode",
    )
]


def repeats_cases(table: TextTable) -> bool:
    """GDC repeats a case for each of its treatments, diagnoses or files."""
    return any(_CASE.fullmatch(plain_name(name)) for name in table.header)


def sample_name_column(table: TextTable) -> str | None:
    found = (
        name for each in _SAMPLE_NAMES for name in table.columns if each.fullmatch(plain_name(name))
    )
    return next(found, None)


def tidied(table: TextTable) -> TextTable:
    if not repeats_cases(table):
        return _primary_diagnoses(table)
    cells = [_said_once(column) if ", " in "".join(column) else column for column in table.cells]
    return _primary_diagnoses(_latest_follow_ups(replace(table, cells=cells)))


def _said_once(cells: Sequence[str]) -> list[str]:
    """A file of pooled samples repeats their case for each: 'C3L-00001, C3L-00001'."""
    return [", ".join(dict.fromkeys(cell.split(", "))) for cell in cells]


def _latest_follow_ups(table: TextTable) -> TextTable:
    """A case has a row for each visit, and was last seen at the latest."""
    plain = list(map(plain_name, table.header))
    cases = table.cells[next(place for place, name in enumerate(plain) if _CASE.fullmatch(name))]
    cells = list(table.cells)
    for place in (place for place, name in enumerate(plain) if name.endswith("daystofollowup")):
        latest: dict[str, str] = {}
        for case, cell in zip(cases, cells[place], strict=True):
            if _DAYS.fullmatch(cell) and float(cell) > float(latest.get(case, "-inf")):
                latest[case] = cell
        cells[place] = [latest.get(case, "") for case in cases]
    return replace(table, cells=cells)


def _primary_diagnoses(table: TextTable) -> TextTable:
    """Without what it says of earlier or later cancers, which have stages of their own."""
    flags = [
        cells
        for name, cells in table.columns.items()
        if plain_name(name).endswith("diagnosisisprimarydisease")
    ]
    other = [cell.lower() == "false" for cell in flags[0]] if flags else []
    if not any(other):
        return table
    table.source.decide(
        "primary_diagnosis",
        f"{sum(other)} rows are of other diagnoses than the primary disease, and were passed over.",
    )
    of_the_case = ("case", "project", "demographic", "follow_ups")
    cells = [
        cells
        if name.lower().startswith(of_the_case)
        else ["" if is_other else cell for cell, is_other in zip(cells, other, strict=True)]
        for name, cells in table.columns.items()
    ]
    return replace(table, cells=cells)


def metadata_table(source: Source, files: Any) -> TextTable:
    """From a cart's metadata.json."""
    columns = {
        name: [cell_text(file[name], None) for file in files] for name in ("file_name", "file_id")
    }
    entities = [file["associated_entities"][0] for file in files]
    for name in "entity_submitter_id", "case_id":
        columns[name] = [cell_text(entity[name], None) for entity in entities]
    return TextTable.of(source, columns)
