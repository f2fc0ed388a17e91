"""Which rows of a table describe which samples, when the two spell their ids differently."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from unicodedata import normalize

from markerlab.ingestion.layouts import names
from markerlab.ingestion.readers.sheet import plain_name
from markerlab.ingestion.samples import barcodes
from markerlab.ingestion.samples.table import TextTable


class Tie(IntEnum):
    """How a cell names a sample, closest first."""

    EXACT = 0
    RESPELT = 1  # in another case, as R renames it, or by its file or title
    SAMPLE_BARCODE = 2
    PATIENT = 3
    FINER_BARCODE = 4  # the cell names something that was taken from the sample


@dataclass(frozen=True)
class Match:
    table: TextTable
    column: str
    rows: dict[int, list[int]]  # by the sample's place
    loosest: Tie

    @property
    def merit(self) -> tuple[bool, int, bool, int, bool]:
        is_id = plain_name(self.column) == "id" or bool(names.matching(names.SAMPLE, [self.column]))
        is_unique = all(len(rows) == 1 for rows in self.rows.values())
        return self.loosest < Tie.PATIENT, len(self.rows), is_unique, -self.loosest, is_id


def _folded(name: str) -> str:
    return normalize("NFC", name).lower()


def _as_in_r(name: str) -> str:
    """What make.names leaves of it, in lower case."""
    name = re.sub(r"[^\w.]", ".", _folded(name))
    return name if name[:1].isalpha() else f"x{name}"


def _other_names(name: str) -> list[str]:
    """A bare name, or each of a list such as CPTAC's 'C3L-00001-01, C3L-00001-02'."""
    return name.split(", ") if ", " in name else names.shorter_names(name)


class Matcher:
    def __init__(
        self,
        ids: Sequence[str],
        aliases: Sequence[Sequence[str]] = (),
        patients: Sequence[Sequence[str | None]] = (),
    ) -> None:
        """`aliases` and `patients` are columns, with a cell for each of `ids`."""
        self.n_samples = len(ids)
        self._exact: dict[str, set[int]] = defaultdict(set)
        self._lower: dict[str, set[int]] = defaultdict(set)
        self._in_r: dict[str, set[int]] = defaultdict(set)
        self._patients: dict[str, set[int]] = defaultdict(set)
        self._barcodes: dict[str, set[int]] = defaultdict(set)
        self._taken_from: dict[str, set[int]] = defaultdict(set)
        for place, own in enumerate(ids):
            self._exact[own].add(place)
            others = [column[place].removesuffix(".gz") for column in aliases if column[place]]
            others += [name for whole in (own, *others) for name in _other_names(whole)]
            for name in own, *others:
                self._lower[_folded(name)].add(place)
                self._in_r[_as_in_r(name)].add(place)
            if code := barcodes.barcode(own):
                self._barcodes[code].add(place)
                for shorter in barcodes.shortenings(code):
                    self._taken_from[shorter].add(place)
            for patient in filter(None, (column[place] for column in patients)):
                self._patients[_folded(patient)].add(place)

    def best(self, table: TextTable, columns: Mapping[str, Sequence[str]]) -> Match:
        """A column of samples before one of patients, unless it finds far fewer."""
        matches = [self.match(table, name, cells) for name, cells in columns.items()]
        most = max(len(match.rows) for match in matches)
        return max((each for each in matches if 3 * len(each.rows) >= most), key=lambda m: m.merit)

    def match(self, table: TextTable, column: str, cells: Sequence[str]) -> Match:
        closest: dict[int, tuple[tuple[Tie, int], list[str]]] = {}
        for cell in dict.fromkeys(cells):
            for sample, tie in self.ties(cell).items():
                distance = tie, -len(cell) if tie == Tie.SAMPLE_BARCODE else 0
                if sample not in closest or distance < closest[sample][0]:
                    closest[sample] = distance, [cell]
                elif distance == closest[sample][0]:
                    closest[sample][1].append(cell)
        rows_of = defaultdict(list)
        for row, cell in enumerate(cells if closest else []):
            rows_of[cell].append(row)
        rows = {
            sample: [row for cell in named for row in rows_of[cell]]
            for sample, (_, named) in closest.items()
        }
        loosest = max((tie for (tie, _), _ in closest.values()), default=Tie.FINER_BARCODE)
        return Match(table, column, rows, loosest)

    def ties(self, cell: str) -> dict[int, Tie]:
        found: dict[int, Tie] = {}
        for samples, tie in self._candidates(cell) if cell else []:
            for sample in samples:
                found.setdefault(sample, tie)
        return found

    def _candidates(self, cell: str) -> Iterator[tuple[set[int], Tie]]:
        none: set[int] = set()
        yield self._exact.get(cell, none), Tie.EXACT
        lower = _folded(cell).removesuffix(".gz")
        # 'A+' and 'A-' are both 'A.' in R, but neither is the other.
        respelt = self._lower.get(lower) or self._in_r.get(lower) or self._lower.get(_as_in_r(cell))
        if respelt and len(respelt) == 1:
            yield respelt, Tie.RESPELT
        elif not respelt and (bare := names.shorter_names(cell)):
            yield self._exact.get(bare[-1], none), Tie.RESPELT
        if code := barcodes.barcode(cell):
            yield self._barcodes.get(code, none), Tie.RESPELT
            tie = Tie.SAMPLE_BARCODE if barcodes.tissue_of(code) else Tie.PATIENT
            yield self._taken_from.get(code, none), tie
            for shorter in barcodes.shortenings(code):
                tie = Tie.SAMPLE_BARCODE if barcodes.tissue_of(shorter) else Tie.FINER_BARCODE
                yield self._barcodes.get(shorter, none), tie
        yield self._patients.get(lower, none), Tie.PATIENT

    def locate(self, table: TextTable) -> Match:
        """The table's column of ids, once it is turned to have its samples in rows."""
        options = table.source.options
        named, orientation = options.sample_column, options.samples_orientation
        if orientation != "samples_in_columns":
            columns = table.columns
            match = self.best(table, {named: columns[named]} if named in columns else columns)
            across = self.match(table, "", table.header[1:])
            if orientation or named in columns or len(across.rows) <= len(match.rows):
                return match
        turned = table.transposed()
        name, cells = next(iter(turned.columns.items()))
        return self.match(turned, name, cells)
