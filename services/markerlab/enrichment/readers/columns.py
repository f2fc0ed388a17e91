"""Finding a known layout's columns in a delimited file, and reading them a block at a time."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from markerlab.contracts.problems import listed
from markerlab.enrichment.readers.source import Source
from markerlab.references.spellings import is_mirna

MIRNA_HEADINGS = "mirna mir microrna mirnaname mirnaid maturemirna maturemirnaid mirbaseid"
PARTNER_HEADINGS = {
    "gene": "gene genesymbol genename targetgene targetsymbol target symbol geneid",
    "disease": "disease diseasename",
}
_REFORMATTED = "^(\\d{1,3}([,. \xa0\u202f]\\d{3})+|\\d[\\d.,]*[eE]\\+\\d+)$"
_DELIMITERS = "\t,;|"
_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "-", "."])


@dataclass(frozen=True)
class Layout:
    """Our name for each column, with its headings in lower case, letters and digits only."""

    name: str
    required: Mapping[str, str]  # several headings are separated by spaces
    optional: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Columns:
    source: Source
    layout: Layout
    delimiter: str
    first_line: int  # of data, from 0
    width: int
    places: Mapping[str, int]

    def blocks(self) -> Iterator[pa.Table]:
        """Trimmed text. A missing cell, or one of an absent optional column, is empty."""
        names = [str(place) for place in range(self.width)]
        wanted = {names[place]: pa.string() for place in self.places.values()}
        ragged: list[pa.csv.InvalidRow] = []

        def on_ragged(row: pa.csv.InvalidRow) -> str:
            if row.text.strip(f"{self.delimiter} ") and not row.text.startswith("#"):
                ragged.append(row)
                return "error"
            return "skip"

        # Tab-separated publications leave stray quotes in their descriptions.
        quote = self.delimiter != "\t" and '"'
        parsing = pa.csv.ParseOptions(
            delimiter=self.delimiter, quote_char=quote, invalid_row_handler=on_ragged
        )
        for block in self.source.blocks(self.first_line):
            content = f"{block}\n".encode()
            if quote and '"' in block and _has_unclosed_quote(block, self.delimiter):
                detail = "A quoted cell does not end on its line. Close the quote, or use tabs."
                raise self.source.refusal("malformed_file", detail)
            try:
                table = pa.csv.read_csv(
                    pa.py_buffer(content),
                    pa.csv.ReadOptions(
                        use_threads=False, block_size=len(content), column_names=names
                    ),
                    parsing,
                    pa.csv.ConvertOptions(column_types=wanted, include_columns=list(wanted)),
                )
            except pa.ArrowInvalid as error:
                raise self.source.refusal("malformed_file", self._fault(ragged, error)) from None
            self.source.n_rows += len(table)
            absent = dict.fromkeys(self.layout.optional, pa.repeat("", len(table)))
            found = {name: _cleaned(table[names[place]]) for name, place in self.places.items()}
            yield pa.table(absent | found)

    def _fault(self, ragged: Sequence[pa.csv.InvalidRow], error: Exception) -> str:
        if not ragged:
            return f"It cannot be read as a table: {str(error)[:200]}"
        return (
            f"The row {listed([ragged[0].text])} has {ragged[0].actual_columns} cells, where "
            f"{self.width} are expected. Mend it, or download the file again if it was cut short."
        )


def _has_unclosed_quote(block: str, delimiter: str) -> bool:
    """Arrow would silently take the rows that follow one for part of its cell."""
    opened, rest = r'"(?:[^"\n]|"")*', rf"[^{delimiter}\n]*"
    cell = rf'(?:{opened}"(?:[^"{delimiter}\n]{rest})?|[^"{delimiter}\n]{rest}|)'
    pattern = rf"(?m)^(?:{cell}[{delimiter}])*{opened}$"
    return bool(pc.match_substring_regex(pa.scalar(block), pattern).as_py())


def _cleaned(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim(cells, '" \xa0\ufeff')
    return pc.if_else(pc.is_in(cells, _MISSING), "", cells)


def _rows(source: Source) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines, split in each way."""
    for number, line in enumerate(source.head):
        for delimiter in _DELIMITERS:
            if len(line) < csv.field_size_limit():
                yield number, delimiter, next(csv.reader([line], delimiter=delimiter))


def find_columns(source: Source, layouts: Sequence[Layout]) -> Columns | None:
    """By the first line that heads one of `layouts`, of which the earlier wins."""
    for number, delimiter, cells in _rows(source):
        headings = [re.sub("[^a-z0-9]", "", cell.lower()) for cell in cells]
        for layout in layouts:
            places = {
                name: headings.index(found[0])
                for name, known in {**layout.required, **layout.optional}.items()
                if (found := [heading for heading in known.split() if heading in headings])
            }
            if set(layout.required) <= set(places):
                return Columns(source, layout, delimiter, number + 1, len(cells), places)
    return None


def is_other_table(source: Source) -> bool:
    """Whether it is headed as a table of miRNAs and their partners, or of HGNC's genes."""
    partners = " ".join(PARTNER_HEADINGS.values())
    pairs = Layout("pairs", {"mirna": MIRNA_HEADINGS, "partner": partners})
    return find_columns(source, [pairs, Layout("hgnc", {"entry": "hgncid"})]) is not None


def find_pairs(source: Source, layout: Layout, partner: str) -> Columns | None:
    """Two columns under any headings or none: from the first line with a miRNA and a `partner`."""
    if is_other_table(source):
        return None
    for number, delimiter, cells in _rows(source):
        filled = sorted((is_mirna(cell), place) for place, cell in enumerate(cells) if cell.strip())
        if [mirna for mirna, _ in filled] == [False, True] and not cells[0].startswith("#"):
            places = {partner: filled[0][1], "mirna": filled[1][1]}
            return Columns(source, layout, delimiter, number, len(cells), places)
    return None


def require_plain_ids(source: Source, cells: pa.Array | pa.ChunkedArray) -> None:
    """A spreadsheet's 144,568 or 1.4E+05 would pass for another id."""
    if len(wrong := cells.filter(pc.match_substring_regex(cells, _REFORMATTED))):
        detail = f"The id {listed([wrong[0]])} was reformatted as a number."
        raise source.refusal("malformed_file", f"{detail} Send the file as it is published.")


def kept(source: Source, table: pa.Table, reason: str, keep: pc.Expression) -> pa.Table:
    """The rows to `keep`. The others are counted under `reason`."""
    rest = table.filter(keep)
    source.dropped[reason] += len(table) - len(rest)
    return rest
