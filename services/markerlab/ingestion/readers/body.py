"""The rows of a sheet, as columns of text and a block of numbers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, islice
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.readers.grid import Batch, Row, Wanted
from markerlab.ingestion.readers.limits import find_marks
from markerlab.ingestion.readers.numbers import NotANumber, NumberReader, may_be_thousands
from markerlab.ingestion.readers.rules import dropped_by_option
from markerlab.ingestion.readers.sheet import Sheet
from markerlab.methods.arrays import Flags, Floats, Integers, Singles

_BLOCK_CELLS = 100_000
_PROBE_COLUMNS = 50


class Body:
    """`texts` and `values` are places in the sheet's header. The first of `texts` holds ids."""

    def __init__(
        self, sheet: Sheet, texts: list[int], values: list[int], needs_ids: bool = True
    ) -> None:
        self._sheet, self._values, self._needs_ids = sheet, values, needs_ids
        self._rules = [*sheet.set_aside, *dropped_by_option(sheet.source, sheet.names)]
        self._n_texts = len(texts)
        self._texts = [*texts, *(rule.place for rule in self._rules)]
        self._not_detected = [*sheet.not_detected, *sheet.source.options.not_detected_values]
        self._numbers: NumberReader = sheet.grid.number_reader()
        self._n_rows = 0
        self._set_aside: Counter[str] = Counter()
        # Of cells such as '< 3.2', the lowest limit in each row and column of values.
        self._row_limits: list[tuple[Integers, Floats]] = []
        self.column_limits = np.full(len(values), np.nan)
        self.upper_limit = np.nan  # the lowest of those such as '> 40'
        self.says_cycles = False

    def read(self) -> tuple[list[list[str]], Singles]:
        texts: list[list[str]] = [[] for _ in range(self._n_texts)]
        values = bytearray()  # grows in place, where joining blocks would need twice the memory
        for batch in self.batches():
            for column, cells in zip(texts, batch.texts, strict=True):
                column += cells.to_pylist()
            values += np.ascontiguousarray(batch.values).data
        return texts, np.frombuffer(values, np.float32).reshape(-1, len(self._values))

    @property
    def row_limits(self) -> Floats:
        limits = np.full(self._n_rows, np.nan)
        for rows, lowest in self._row_limits:
            limits[rows] = lowest
        return limits

    def batches(self) -> Iterator[Batch]:
        sheet, source = self._sheet, self._sheet.source
        if sheet.grid.delimiter and self._numbers.decimal is None:
            cells = [row.cells[at] for row in sheet.probe for at in self._values[:_PROBE_COLUMNS]]
            if doubtful := may_be_thousands(cells):
                raise self._ambiguous(f"It holds {listed([doubtful])} among whole numbers")
        for piece in self._pieces():
            for batch in self._kept(piece) if isinstance(piece, Batch) else self._from_rows(piece):
                self._n_rows += len(batch.values)
                yield Batch(batch.texts[: self._n_texts], batch.values)
        for why, count in self._set_aside.items():
            source.decide("set_aside", f"Left out: {count:,} of its rows, for {why}.")
        if not self._n_rows:
            detail = f"No row is left: all were left out, for {' or '.join(self._set_aside)}."
            raise source.refusal("empty_file", detail)
        if self._numbers.decimal == ",":
            source.decide("decimal", "The comma is the decimal mark (option 'decimal').")

    def _pieces(self) -> Iterator[Batch | Iterator[Row]]:
        sheet, places = self._sheet, self._sheet.places
        if self._not_detected:  # a fast parser would take them for missing, or for numbers
            return iter([sheet.grid.rows_from(sheet.probe[0].line)])
        wanted = Wanted(
            first_line=sheet.probe[0].line,
            texts=[places[column] for column in self._texts],
            values=[places[column] for column in self._values],
            empty=sorted(set(range(sheet.grid_width)) - set(places)),
            width=sheet.grid_width,
        )
        return sheet.grid.pieces(wanted, self._numbers)

    def _stays(self, texts: list[pa.Array]) -> Flags:
        stays = np.ones(len(texts[0]), np.bool_)
        for rule, cells in zip(self._rules, texts[self._n_texts :], strict=True):
            if count := int((goes := stays & rule.matches(cells)).sum()):
                self._set_aside[rule.why] += count
                stays &= ~goes
        return stays

    def _kept(self, batch: Batch) -> Iterator[Batch]:
        self._sheet.source.spend("cells", len(batch.values) * len(self._sheet.places))
        if (stays := self._stays(batch.texts)).all():
            yield batch
        elif stays.any():
            yield Batch([cells.filter(stays) for cells in batch.texts], batch.values[stays])

    def _from_rows(self, grid_rows: Iterable[Row]) -> Iterator[Batch]:
        remaining = self._sheet.rectangular(grid_rows)
        pick = itemgetter(*self._values, 0)  # the extra place makes it return a tuple
        while rows := list(islice(remaining, max(1, _BLOCK_CELLS // len(self._sheet.header)))):
            texts = [
                pc.utf8_trim_whitespace(pa.array([row.cells[at] for row in rows], pa.string()))
                for at in self._texts
            ]
            stays = self._stays(texts)
            if not (rows := list(compress(rows, stays))):
                continue
            cells: list[str] = []
            for line, row in rows:
                if self._needs_ids and not row[self._texts[0]].strip():
                    detail = f"Line {line} has values but no id. Give it one, or set 'id_column'."
                    raise self._sheet.source.refusal("missing_id", detail)
                cells += pick(row)[:-1]
            try:
                numbers = self._read_numbers(pa.array(cells, pa.string()))
            except NotANumber as error:
                raise self._bad_cell(rows, error) from None
            values = numbers.astype(np.float32).reshape(len(rows), -1)
            yield Batch([column.filter(stays) for column in texts], values)

    def _read_numbers(self, cells: pa.Array) -> Floats:
        if not self._not_detected and (plain := self._numbers.read_plain(cells)) is not None:
            return plain
        marks = find_marks(cells, self._not_detected, self._numbers.missing)
        numbers = self._numbers.read(marks.numbers)
        limits = np.where(marks.below, numbers, np.nan).reshape(-1, len(self._values))
        if not np.isnan(limits).all():
            rows = self._n_rows + np.arange(len(limits))
            self._row_limits.append((rows, np.fmin.reduce(limits, axis=1)))
            self.column_limits = np.fmin(self.column_limits, np.fmin.reduce(limits, axis=0))
        self.says_cycles |= marks.says_cycles
        values = marks.values(numbers)
        self.upper_limit = np.fmin.reduce(values[marks.above], initial=self.upper_limit)
        return values

    def _ambiguous(self, found: str) -> Refusal:
        detail = f"{found}, which may be a decimal or thousands. Set 'decimal' to '.' or ','."
        return self._sheet.source.refusal("ambiguous_number", detail)

    def _bad_cell(self, rows: list[Row], error: NotANumber) -> Refusal:
        row, place = divmod(error.cell, len(self._values))
        (line, cells), column = rows[row], self._values[place]
        found = (
            f"Line {line} ({listed([cells[self._texts[0]]])}), column "
            f"{listed([self._sheet.names[column]])} holds {listed([cells[column]])}"
        )
        if error.ambiguous:
            return self._ambiguous(found)
        return self._sheet.source.refusal(
            "not_numeric",
            f"{found}, which is not a finite number. Correct it, or list it in 'missing_values' "
            "or 'not_detected_values', or its column in 'annotation_columns'.",
        )
