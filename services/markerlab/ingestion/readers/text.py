"""Delimited text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import islice

from markerlab.ingestion.readers.chunks import ChunkParser
from markerlab.ingestion.readers.grid import Batch, Grid, Row, Wanted
from markerlab.ingestion.readers.numbers import NumberReader
from markerlab.ingestion.readers.sheet import COMMENT_STARTS, PROBE_ROWS
from markerlab.ingestion.readers.source import Source
from markerlab.uploads.text import Text

# In order of preference: a comma may be a decimal mark, but a tab is never part of a number.
# Spaces are also found inside cells, so they must explain far more lines to win.
_DELIMITER_WEIGHTS = {"\t": 1, ";": 1, ",": 1, "|": 0.9, " ": 0.55}
_FORMATS = {"\t": "tsv", ";": "csv", ",": "csv"}
_PROBE_CHARACTERS = 2**20
_CHUNK_CHARACTERS = 2**19  # a chunk's arrays stay in the processor's cache

csv.field_size_limit(2**22)  # featureCounts lists every exon of a gene in one cell


class TextGrid(Grid):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.text = Text(source, source.options.encoding)
        self.delimiter = source.options.delimiter or self._detect_delimiter()
        self.format = _FORMATS.get(self.delimiter, "delimited")

    def rows(self) -> Iterator[Row]:
        return self._split(self.text.lines(), 1)

    def pieces(self, wanted: Wanted, numbers: NumberReader) -> Iterator[Batch | Iterator[Row]]:
        parser, line = ChunkParser(wanted, self.delimiter, numbers), wanted.first_line
        for chunk in self.text.blocks(_CHUNK_CHARACTERS, line - 1):
            batch = None if numbers.missing else parser.parse(chunk)
            yield batch or self._split(StringIO(chunk), line)
            line += len(batch.values) if batch else chunk.count("\n")

    def _detect_delimiter(self) -> str:
        probe: list[str] = []
        for line in islice(self.text.lines(), 100 * PROBE_ROWS):
            if line.strip() and not line.lstrip('" ').startswith((*COMMENT_STARTS, "* ")):
                probe.append(line)
                if len(probe) == PROBE_ROWS or sum(map(len, probe[3:])) > _PROBE_CHARACTERS:
                    break
        delimiter = _likeliest_delimiter(probe)
        message = f"Cells are separated by {delimiter!r} (option 'delimiter')."
        self.source.decide("delimiter", message)
        return delimiter

    def _split(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        done = 0
        try:
            for cells in reader:
                # An unclosed quote would silently swallow the rows that follow it.
                if reader.line_num > done + 1 and any(
                    cell.count("\n") and cell.count(self.delimiter) >= max(len(cells) - 1, 1)
                    for cell in cells
                ):
                    raise csv.Error
                yield Row(first_line + done, cells)
                done = reader.line_num
        except csv.Error:
            detail = f"Line {first_line + done} has an unclosed quote, or a cell of over 4 MB."
            raise self.source.refusal("malformed_file", detail) from None


def _likeliest_delimiter(lines: list[str]) -> str:
    n_tabs = [line.count("\t") for line in lines]
    if len(set(n_tabs)) == 1 and n_tabs[0] and not any('"' in line for line in lines):
        return "\t"  # nothing can explain more lines than all
    # An instrument's rows are of uneven length, and its names have spaces.
    has_tabs = 2 * n_tabs.count(0) < len(lines)
    return max(
        (each for each in _DELIMITER_WEIGHTS if not (each == " " and has_tabs)),
        key=lambda each: _DELIMITER_WEIGHTS[each] * _regular_lines(lines, each),
    )


def _regular_lines(lines: list[str], delimiter: str) -> int:
    """How many lines split into the commonest number of cells, if that is more than one."""
    try:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
    except csv.Error:  # a wide line is one huge cell under the wrong delimiter
        return 0
    return max(widths.values(), default=0)
