"""Looking through a file for the header of a known export, or for the section that a user names."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from markerlab.contracts.problems import choices, listed
from markerlab.ingestion.exports.formats import EXPORTS
from markerlab.ingestion.exports.record import Export
from markerlab.ingestion.readers.grid import Grid, Row
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.sections import MARKER, Section
from markerlab.ingestion.readers.sheet import filled_rows, plain_name, plain_names

# A plain table must cost no more than a glance, so the search ends at this many rows of numbers in
# a row, or this many rows in all, unless the file is made of sections.
_ROWS_OF_NUMBERS = 10
_LONGEST_PREAMBLE = 300
_OPENINGS = ("^HEADER", "#METABOLOMICS")  # of ADAT and mwTab, whose sections have other marks
_MOST_ROWS_ABOVE = 200


@dataclass(frozen=True)
class Found:
    export: Export
    grid: Grid  # the table is all that follows its header
    header: Row
    above: list[Row]
    rank: int  # of its section, among those of the export


def find_exports(grid: Grid) -> list[Found]:
    """The first table of a known export; for one with named sections, each, the best first."""
    options, found = grid.source.options, list[Found]()
    exports = [each for each in EXPORTS if options.format in (None, each.format)]
    for header, above in _possible_headers(grid) if exports else []:
        if options.section and not (above and _is_named(above[-1], options.section)):
            continue
        names = "\n".join(["", *plain_names(header.cells), ""])
        for export in exports:
            if (rank := _rank(export, names, above, options.section)) is not None:
                found.append(_found(export, grid, header, list(above), rank))
                break
        if found and (options.section or not found[0].export.sections):
            break
    return sorted(found, key=lambda each: each.rank)


def named_section(grid: Grid, name: str) -> Section:
    markers = []
    rows = filled_rows(grid.source, grid.rows())
    for row in rows:
        if _is_named(row, name) and (header := next(rows, None)):
            return Section(grid, Row(header.line, list(map(str.strip, header.cells))))
        if MARKER.fullmatch(row.cells[0].strip()):
            markers.append(" ".join(row.cells).strip())
    detail = f"'section' is {listed([name])}, but no table follows such a line."
    raise grid.source.refusal("unknown_section", f"{detail} {choices(name, markers[:100])}")


def _is_named(row: Row, name: str) -> bool:
    """'Results' names '[Results]', and 'Median' names 'DataType:,Median'."""
    filled = list(islice(filter(None, map(str.strip, row.cells)), 3))
    spellings = plain_name("".join(filled)), plain_name(filled[-1])
    return len(filled) < 3 and plain_name(name) in spellings


def _possible_headers(grid: Grid) -> Iterator[tuple[Row, deque[Row]]]:
    """Each with the filled rows above it."""
    options = grid.source.options
    above: deque[Row] = deque(maxlen=_MOST_ROWS_ABOVE)
    n_numeric, has_sections = 0, options.section is not None
    for count, row in enumerate(filled_rows(grid.source, grid.rows())):
        start = list(islice(filter(None, map(str.strip, row.cells)), 12))
        is_too_early = row.line < (options.header_line or 0)
        # In a section, samples may be named by numbers from the second column on.
        words = start[:1] if has_sections else start[:2]
        if len(start) > 1 and not is_too_early and not any(map(is_number, words)):
            yield Row(row.line, list(map(str.strip, row.cells))), above
        above.append(row)
        has_sections |= len(start) < 3 and bool(MARKER.fullmatch(start[0]))
        has_sections |= start[0].startswith(_OPENINGS)
        n_numeric = n_numeric + 1 if any(map(is_number, start)) else 0
        is_plain = n_numeric > _ROWS_OF_NUMBERS or count > _LONGEST_PREAMBLE
        if is_plain and not has_sections and not is_too_early:
            return


def _rank(export: Export, names: str, above: deque[Row], section: str | None) -> int | None:
    """None unless the header, whose `names` have a line each, is the export's."""
    if not all(re.search(f"\n({pattern})\n", names) for pattern in export.header):
        return None
    lines = [plain_name("".join(row.cells[:3])) for row in above]
    if export.says and not any(line.startswith(export.says) for line in lines):
        return None
    if export.joins_row_above and not above:
        return None
    if not export.sections or (section and MARKER.fullmatch(above[-1].cells[0].strip())):
        return 0
    ranks = (
        rank for rank, each in enumerate(export.sections) if lines and re.fullmatch(each, lines[-1])
    )
    return next(ranks, None)


def _found(export: Export, grid: Grid, header: Row, above: list[Row], rank: int) -> Found:
    if export.joins_row_above:
        pairs = zip_longest(above[-1].cells, header.cells, fillvalue="")
        header = Row(header.line, [" ".join(pair).strip() for pair in pairs])
    if export.is_report:
        grid = Section(grid, header, export.is_closed)
    return Found(export, grid, header, above, rank)
