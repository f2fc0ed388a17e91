"""Reading the files that describe samples."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts import geo
from markerlab.ingestion.layouts.recognition import first_cells
from markerlab.ingestion.readers.grid import Grid
from markerlab.ingestion.readers.opening import SAMPLE_TABLE_NAME, member_filter, open_grids
from markerlab.ingestion.readers.sheet import find_sheet
from markerlab.ingestion.readers.source import Reading, Source
from markerlab.ingestion.readers.text import TextGrid
from markerlab.ingestion.samples import classes, gdc
from markerlab.ingestion.samples.matching import Matcher
from markerlab.ingestion.samples.table import TextTable
from markerlab.uploads.containers import unpack

_OPTION = "samples_member"


@dataclass(frozen=True)
class SampleFiles:
    tables: list[TextTable] = field(default_factory=list)
    # CLS files have no ids: their rows are in the order of the matrix.
    in_order: list[TextTable] = field(default_factory=list)


@dataclass(frozen=True)
class Edges:
    """The matrix's ids, by which a workbook's sheet of samples is known."""

    likely: Sequence[Matcher]  # along each edge that may turn out to be the samples
    both: Sequence[Matcher] = ()


def read_sample_files(uploads: Iterable[Source], edges: Edges) -> SampleFiles:
    files = SampleFiles()
    for upload in uploads:
        before = len(files.tables) + len(files.in_order)
        # An archive's files that are named like sample tables; failing those, all its data.
        for is_foreign in (lambda name: not SAMPLE_TABLE_NAME.search(name)), lambda name: False:
            skips = Reading(upload.options, limits=upload.reading.limits)
            for source in unpack(upload, member_filter(skips, _OPTION, is_foreign)):
                _read(source, edges, files)
            if len(files.tables) + len(files.in_order) > before:
                upload.reading.decisions.extend(skips.decisions)
                break
        else:
            raise upload.refusal("empty_file", f"The archive holds no table. Check '{_OPTION}'.")
    return files


def _read(source: Source, edges: Edges, files: SampleFiles) -> None:
    grids = open_grids(source, "samples_sheet")
    grid = grids[0] if len(grids) == 1 else _likeliest_sheet(grids, edges)
    opening = first_cells(grid)
    if isinstance(grid, TextGrid) and "".join(opening).replace(" ", "").startswith("[{"):
        try:
            files.tables.append(gdc.metadata_table(source, json.loads("".join(grid.text.lines()))))
        except (ValueError, TypeError, LookupError, RecursionError):
            detail = "This is not the whole of a GDC cart's metadata. Use the TSV download."
            raise source.refusal("malformed_file", detail) from None
    elif geo.is_series_matrix(opening):
        samples, _ = geo.read_samples(grid)
        files.tables.append(TextTable.of(source, {"geo_accession": samples.ids} | samples.labels))
    elif classes.is_cls(grid):
        files.in_order.append(classes.read_cls(grid))
    else:
        sheet = find_sheet(grid, source.options.samples_header_line, "samples_header_line")
        files.tables.append(gdc.tidied(TextTable.read(sheet)))


def _likeliest_sheet(grids: Sequence[Grid], edges: Edges) -> Grid:
    def merit(grid: Grid) -> tuple[bool, float]:
        cells = {cell.strip() for row in islice(grid.rows(), 10**5) for cell in row.cells}
        shares = {
            edge: len({sample for cell in cells for sample in edge.ties(cell)}) / edge.n_samples
            for edge in {*edges.likely, *edges.both}
        }
        is_the_matrix = min((shares[edge] for edge in edges.both), default=0) > 0.5
        share = max(shares[edge] for edge in edges.likely)
        return share > 0 and not is_the_matrix, share

    best = max(grids, key=merit)
    best.source.decide(
        "samples_sheet",
        f"The sheet {listed([best.sheet_name])} names most samples, and "
        f"{listed(grid.sheet_name for grid in grids if grid is not best)} went unread "
        "(option 'samples_sheet').",
    )
    return best
