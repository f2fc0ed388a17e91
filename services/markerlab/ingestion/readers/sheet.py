"""Finding the table in a grid, past titles, comments, empty rows and empty columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, count
from statistics import median_high

from markerlab.contracts.problems import listed
from markerlab.ingestion.readers.grid import Grid, Row
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.rules import RowRule
from markerlab.ingestion.readers.source import Source

PROBE_ROWS = 60
COMMENT_STARTS = ("#", "!", "^")
_PROBE_CELLS = 100_000
_MOST_EMPTY_ROWS = 2**22  # Excel may save a million, and they may be read more than once
_CORNER = re.compile("id|(sample|patient|gene|feature|probe|mirna)(id|name)?")
_GEO_TABLE_END = re.compile(r"!\w+_table_end", re.IGNORECASE)


def plain_name(name: str) -> str:
    """A column's name without case or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def plain_names(names: Sequence[str]) -> list[str]:
    """In one pass, as a header may have 50,000. No cell holds a NUL."""
    return re.sub(r"[^\w\0]|_", "", "\0".join(names).lower()).split("\0") if names else []


@dataclass(frozen=True)
class Sheet:
    """Only the first names of the header may be empty."""

    grid: Grid
    header: list[str]
    header_line: int
    places: list[int]  # of the header's columns in the grid
    probe: list[Row]  # the first rows, to guess from
    grid_width: int
    set_aside: Sequence[RowRule] = ()
    not_detected: Sequence[str] = ()  # cells that mean so in this format only

    @property
    def source(self) -> Source:
        return self.grid.source

    @cached_property
    def names(self) -> list[str]:
        """The header, with a name for every column."""
        return [name or f"column {place + 1}" for place, name in enumerate(self.header)]

    def column(self, option: str) -> int | None:
        """The place of the column that a request's option names."""
        if (name := getattr(self.source.options, option)) is None:
            return None
        self.source.require(option, name, self.names, "column")
        return self.names.index(name)

    def without_header(self) -> "Sheet":
        """For a file whose first row is data."""
        probe = [Row(self.header_line, self.header), *self.probe]
        return replace(self, header=[""] * len(self.header), probe=probe)

    def rows(self) -> Iterator[Row]:
        return self.rectangular(self.grid.rows_from(self.probe[0].line))

    def rectangular(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Rows of the grid, each as wide as the header."""
        source, width = self.source, self.places[-1] + 1
        gaps = sorted(set(range(width)) - set(self.places))
        for line, cells in filled_rows(source, rows):
            if _GEO_TABLE_END.match(cells[0]):
                source.reading.spent["table_ends"] += 1
                continue
            source.spend("cells", len(self.places))
            if len(cells) < width:
                detail = f"Line {line} has {len(cells)} cells where the header has {width}."
                advice = "If the file holds several tables, set 'section' or 'header_line'."
                raise source.refusal("ragged_row", f"{detail} Is it cut short? {advice}")
            for place in chain(gaps, range(width, len(cells))):
                if cells[place].strip():
                    detail = f"Line {line} has {listed([cells[place]])} in column {place + 1}"
                    raise source.refusal(
                        "ragged_row", f"{detail}, which has no name in the header."
                    )
            yield Row(line, [cells[place] for place in self.places] if gaps else cells[:width])


def find_sheet(grid: Grid, header_line: int | None, option: str = "header_line") -> Sheet:
    source = grid.source
    probe = _probe(filled_rows(source, grid.rows_from(header_line or 1)))
    if not probe:
        raise source.refusal("empty_file", "The file is empty.")
    start = 0 if header_line else _header_place(probe)
    if start:
        message = f"The header is on line {probe[start].line}; all above was skipped"
        source.decide("title_rows", f"{message} (option '{option}').")
    header, *body = probe[start:]
    if not (body := [row for row in body if not _GEO_TABLE_END.match(row.cells[0])]):
        raise source.refusal("empty_file", "The file has a header but no rows.")
    names = list(header.cells)
    filled = {place for row in body for place in _filled(row)}
    last = max(filled)
    if names[0] and _filled(header)[-1] == last - 1 and _is_short(header, body, last):
        names.insert(0, "")
        message = "The header is one name short, so the first column holds ids."
        source.decide("short_header", message)
    named = [place for place, name in enumerate(names) if name]
    places = [place for place in range(named[0]) if place in filled] + named
    if len(places) < 2:
        detail = "There is only one column. If there should be more, set 'delimiter'."
        raise source.refusal("malformed_file", detail)
    if len(places) < len(names):
        source.decide("empty_columns", f"{len(names) - len(places)} empty columns were skipped.")
    return _sheet(grid, Row(header.line, names), places, body)


def sheet_under(grid: Grid, header: Row) -> Sheet:
    """Where the header is known, and perhaps made of several rows."""
    places = _filled(header)
    if not (body := _probe(filled_rows(grid.source, grid.rows_from(header.line + 1)))):
        raise grid.source.refusal("empty_file", "The file has a header but no rows.")
    return _sheet(grid, header, places, body)


def _sheet(grid: Grid, header: Row, places: list[int], body: list[Row]) -> Sheet:
    is_whole = len(places) == places[-1] + 1
    rows = [
        Row(line, cells)
        if is_whole and len(cells) == len(places)
        else Row(line, [cells[at] if at < len(cells) else "" for at in places])
        for line, cells in body
    ]
    width = max(len(body[0].cells), places[-1] + 1)
    return Sheet(grid, [header.cells[place] for place in places], header.line, places, rows, width)


def _is_short(header: Row, body: list[Row], last: int) -> bool:
    """As R writes it, rather than a header above a stray cell or an unnamed last column."""
    reaching = sum(len(row.cells) > last and bool(row.cells[last]) for row in body)
    return all(len(row.cells) > last for row in body) and (
        reaching == len(body) or (2 * reaching >= len(body) and not _has_corner(header))
    )


def filled_rows(source: Source, rows: Iterable[Row]) -> Iterator[Row]:
    spent = source.reading.spent
    for row in rows:
        if any(map(str.strip, row.cells)):
            yield row
        else:
            spent["empty_rows"] += 1
            if spent["empty_rows"] > _MOST_EMPTY_ROWS + spent["cells"]:
                detail = "It has millions of empty rows. Delete them."
                raise source.refusal("too_large", detail, 413)


def _probe(rows: Iterable[Row]) -> list[Row]:
    """Leading comments, and enough rows after them."""
    probe: list[Row] = []
    n_rows = n_cells = 0
    for line, cells in rows:
        probe.append(Row(line, list(map(str.strip, cells))))
        if n_rows or len(probe) > 100 * PROBE_ROWS or not _is_comment(probe[-1]):
            n_rows, n_cells = n_rows + 1, n_cells + len(cells)
        if n_rows == PROBE_ROWS or (n_rows >= 8 and n_cells > _PROBE_CELLS):
            break
    return probe


def _filled(row: Row) -> list[int]:
    return list(compress(count(), row.cells))


def _is_comment(row: Row) -> bool:
    return next(filter(None, row.cells)).startswith(COMMENT_STARTS)


def _header_place(probe: list[Row]) -> int:
    counts = [len(_filled(row)) for row in probe]
    start = next((place for place, row in enumerate(probe) if not _is_comment(row)), 0)
    typical = median_high(counts[start:])
    # A lone comment as wide as the table is its header: #SampleID.
    end = _filled(probe[start])[-1]
    wide = [place for place in range(start) if _filled(probe[place])[-1] >= end > 0]
    if wide == [start - 1] and len(probe[start - 1].cells) == len(probe[start].cells):
        return start - 1
    while start < len(probe) - 2 and max(counts) > 1:
        lone = _filled(probe[start]) == _filled(probe[-1])[:1]
        if not (lone or counts[start] < typical / 2 or _is_split_title(probe[start:])):
            break
        start += 1
    return start


def _is_split_title(rows: list[Row]) -> bool:
    """Whether the first is a few cells of text that the delimiter split, not the header."""
    title, header, first = rows[:3]
    end = _filled(title)[-1]
    if len(_filled(title)) > 4 or _has_corner(title):
        return False
    if _has_corner(header) or end < min(_filled(row)[-1] for row in rows[-2:]) - 1:
        return True
    stands_apart = header.line > title.line + 1 and first.line == header.line + 1
    n_header, n_first = (sum(map(is_number, row.cells[1:])) for row in (header, first))
    return end < _filled(header)[-1] and (stands_apart or 2 * n_header < n_first)


def _has_corner(row: Row) -> bool:
    return bool(_CORNER.fullmatch(plain_name(row.cells[0])))
