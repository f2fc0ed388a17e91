"""Which layout a file has, from its content."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from markerlab.contracts.problems import listed
from markerlab.ingestion.exports.finding import Found, find_exports, named_section
from markerlab.ingestion.exports.formats import EXPORTS
from markerlab.ingestion.exports.tables import read_table
from markerlab.ingestion.layouts import gct, geo, long, measures
from markerlab.ingestion.layouts.anndata import HDF5, read_anndata
from markerlab.ingestion.layouts.bioconductor import read_experiment
from markerlab.ingestion.layouts.wide import read_wide
from markerlab.ingestion.matrix import Matrix
from markerlab.ingestion.readers.grid import Grid
from markerlab.ingestion.readers.opening import open_grids
from markerlab.ingestion.readers.r import Experiment, is_r_file, r_grid, r_objects
from markerlab.ingestion.readers.sheet import Sheet, find_sheet
from markerlab.ingestion.readers.source import Source


def first_cells(grid: Grid) -> list[str]:
    """Of the first few rows, where formats announce themselves."""
    return [next(filter(None, map(str.strip, row.cells)), "") for row in islice(grid.rows(), 6)]


def read_matrix(source: Source) -> Matrix | None:
    """None for one sample's file of another kind than the 'format' asked for."""
    if source.head(len(HDF5)) == HDF5:
        matrix: Matrix | None = read_anndata(source)
    elif is_r_file(source):
        matrix = _read_r(source)
    else:
        matrix = _read_grids(open_grids(source, "sheet"))
    return matrix and replace(matrix, titles=(source.base_name, *matrix.titles))


def _read_r(source: Source) -> Matrix | None:
    (name, largest), *others = r_objects(source, source.options.sheet, "sheet").items()
    if others:
        message = f"The largest object, {listed([name])}, was read, and not {listed(dict(others))}"
        source.decide("sheet", f"{message} (option 'sheet').")
    if isinstance(largest, Experiment):
        return read_experiment(source, largest)
    return _read_grids([r_grid(source, name, largest)])


def _read_grids(grids: Sequence[Grid]) -> Matrix | None:
    source, layout = grids[0].source, grids[0].source.options.format
    opening = first_cells(grids[0])
    if layout == "geo_series_matrix" or (layout is None and geo.is_series_matrix(opening)):
        return geo.read_series_matrix(grids[0])
    if layout == "gct" or (layout is None and gct.is_gct(opening)):
        return gct.read_gct(grids[0])
    # An instrument's workbook has larger sheets than its results, of raw signal.
    for grid in sorted(grids, key=lambda each: each.sheet_name != "Results"):
        if found := find_exports(grid):
            _name_sheet(grid, grids, f"holds {found[0].export.title}")
            return _read_export(found)
    if titles := [export.title for export in EXPORTS if export.format == layout]:
        detail = f"'format' is {listed([layout])}, but it has no header of {titles[0]}."
        raise source.refusal("unknown_layout", detail)
    _name_sheet(grids[0], grids, "is the largest")
    section = source.options.section
    grid = named_section(grids[0], section) if section else grids[0]
    matrix = _read_plain(find_sheet(grid, source.options.header_line))
    return matrix and replace(matrix, titles=(grid.sheet_name, *matrix.titles))


def _name_sheet(grid: Grid, grids: Sequence[Grid], why: str) -> None:
    if others := [other.sheet_name for other in grids if other is not grid]:
        message = f"The sheet {listed([grid.sheet_name])} {why}, and {listed(others)} went unread"
        grid.source.decide("sheet", f"{message} (option 'sheet').")


def _read_export(sections: list[Found]) -> Matrix:
    """The first that has values: Luminex writes results even where no curve was fitted."""
    for found in sections:
        export, source = found.export, found.grid.source
        if export.rows_are == "measurements":
            matrix = long.read_long(find_sheet(found.grid, found.header.line), export)
        else:
            matrix = read_table(found)
        if not np.isnan(matrix.values).all():
            break
    message = f"It is {export.title} (option 'format')."
    if len(sections) > 1:
        name = " ".join(found.above[-1].cells).strip()
        message += f" The table under {listed([name])} was read (option 'section')."
    source.decide("format", message)
    return matrix


def _read_plain(sheet: Sheet) -> Matrix | None:
    source, layout = sheet.source, sheet.source.options.format
    recognised = measures.recognise(sheet)
    if layout != recognised and {layout, recognised} <= measures.PER_SAMPLE:
        source.decide("skipped_files", f"Not read, being '{recognised}' (option 'format').")
        return None
    layout = layout or recognised or ("long" if long.is_long(sheet) else "matrix")
    if layout == "matrix":
        return read_wide(sheet)
    if layout == "long":
        return long.read_long(sheet)
    if layout == "firehose":
        return measures.read_firehose(sheet)
    return measures.read_per_sample(sheet, layout)
