"""One table of a file that holds several, as instruments write them."""

import re
from collections.abc import Iterator

from markerlab.ingestion.readers.grid import Grid, Row
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.sheet import filled_rows

# A line that begins or ends a section: [Results], </Code_Summary>, DataType:, ..._DATA_END.
MARKER = re.compile(r"\[[A-Za-z][A-Za-z ]+\]|</?[A-Za-z_]+>|DataType:|[A-Z_]+_(START|END)")


class Section(Grid):
    """From a header to the table's end. Instruments leave off a row's last empty cells."""

    def __init__(self, whole: Grid, header: Row, is_closed: bool = False) -> None:
        """`is_closed` if the format ends the table with a marker."""
        super().__init__(whole.source)
        self.format, self.delimiter = whole.format, whole.delimiter
        self.sheet_name = whole.sheet_name
        self._whole, self._header, self._is_closed = whole, header, is_closed
        self._ends_the_file = False

    def rows(self) -> Iterator[Row]:
        yield self._header
        width = shortest = len(self._header.cells)
        last = None
        for row in self._table_rows():
            if last is not None:
                shortest = min(shortest, len(last.cells))
                yield _padded(last, width)
            last = row
        if last is not None:
            # Shorter than all before it, the last row was cut, and is refused as it is.
            is_cut = len(last.cells) < shortest and last.line > self._header.line + 1
            yield last if is_cut and self._ends_the_file else _padded(last, width)

    def _table_rows(self) -> Iterator[Row]:
        """A summary below the table is passed over. A repeated header takes the table up again."""
        previous, is_inside = self._header.line, True
        names = list(filter(None, self._header.cells))
        for row in filled_rows(self.source, self._whole.rows_from(previous + 1)):
            filled = list(filter(None, map(str.strip, row.cells)))
            if MARKER.fullmatch(filled[0]) and len(filled) < 3:
                return
            if filled == names:
                is_inside = True
            elif row.line > previous + 1 and not self._is_closed and _is_heading(filled):
                is_inside = False
            elif is_inside:
                yield row
            previous = row.line
        if self._is_closed:
            raise self.source.damaged("The table, which lacks its last line,")
        self._ends_the_file = is_inside


def _padded(row: Row, width: int) -> Row:
    return Row(row.line, row.cells + [""] * (width - len(row.cells)))


def _is_heading(filled: list[str]) -> bool:
    """Rather than a well, which begins with its number or position, or holds a value."""
    return not re.match(r"[A-Z]{0,2}\d", filled[0]) and not any(map(is_number, filled))
