"""GEO series matrix files: lines that describe the samples, then the table."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice

from markerlab.ingestion.layouts.wide import read_wide
from markerlab.ingestion.matrix import Axis, Matrix
from markerlab.ingestion.readers.grid import Grid
from markerlab.ingestion.readers.sheet import filled_rows, find_sheet

_SAMPLE_LINE = "!sample_"
_ACCESSION = "geo_accession"


def is_series_matrix(first_cells: list[str]) -> bool:
    return any(cell.lower().startswith(("!series_", _SAMPLE_LINE)) for cell in first_cells)


def read_samples(grid: Grid) -> tuple[Axis, int]:
    """The samples' descriptions, and the line on which the table begins."""
    lines: list[tuple[str, list[str]]] = []
    for line, cells in filled_rows(grid.source, grid.rows()):
        start = next(place for place, cell in enumerate(cells) if cell.strip())
        key, *values = (cell.strip() for cell in cells[start:])
        if key.lower() == "!series_matrix_table_begin":
            return _describe(lines), line
        if key.lower().startswith(_SAMPLE_LINE):
            grid.source.spend("cells", len(values))
            lines.append((key.lower().removeprefix(_SAMPLE_LINE), values))
    raise grid.source.damaged("The series matrix, which has no table,")


def _describe(lines: list[tuple[str, list[str]]]) -> Axis:
    accessions = next((cells for key, cells in lines if key == _ACCESSION), [])
    places = [place for place, accession in enumerate(accessions) if accession]
    columns: dict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in places])
    spelling: dict[str, str] = {}
    for key, cells in lines:
        if key.startswith("contact_") or key == _ACCESSION:
            continue
        for sample, place in enumerate(places):
            name, value = key, cells[place] if place < len(cells) else ""
            # A characteristic is known by its name: its line differs from sample to sample.
            if key.startswith("characteristics") and ":" in value:
                name, value = map(str.strip, value.split(":", 1))
                name = (name or key) + (" (ch2)" if key.endswith("ch2") else "")
            if value:
                columns[spelling.setdefault(name.lower(), name)][sample].append(value)
    labels = {name: ["; ".join(parts) for parts in cells] for name, cells in columns.items()}
    return Axis([accessions[place] for place in places], labels)


def read_series_matrix(grid: Grid) -> Matrix:
    source = grid.source
    samples, begin = read_samples(grid)
    opening = islice(filled_rows(source, grid.rows_from(begin + 1)), 2)
    if any(row.cells[0].strip().lower() == "!series_matrix_table_end" for row in opening):
        raise source.refusal(
            "no_values",
            "This series matrix holds no values, as is usual for sequencing. Give the series' "
            "supplementary table as 'expression', and this file in 'samples'.",
        )
    ends = source.reading.spent["table_ends"]
    matrix = read_wide(find_sheet(grid, begin + 1), n_annotations=0, n_labels=0)
    if source.reading.spent["table_ends"] == ends:
        raise source.damaged("The series matrix, which lacks its last line,")
    if samples.ids and sorted(samples.ids) != sorted(matrix.columns.ids):
        raise source.refusal("malformed_file", "The table's samples are not those described above.")
    place_of = {sample: place for place, sample in enumerate(samples.ids)}
    columns = samples.take([place_of[each] for each in matrix.columns.ids]) if place_of else None
    source.decide("characteristics", "Its !Sample lines, but for contacts, are sample columns.")
    # What the submitter did to the values may name the base of their logarithms.
    methods = " ".join(samples.labels.get("data_processing", [])[:1])
    return replace(
        matrix,
        columns=columns or matrix.columns,
        format="geo_series_matrix",
        oriented=True,
        titles=tuple(re.findall(r"log2|log10|\bRMA\b", methods, re.IGNORECASE)),
    )
