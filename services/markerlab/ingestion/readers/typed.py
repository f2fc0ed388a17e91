"""Tables of typed columns, such as Parquet files. The column names are line 1."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from markerlab.ingestion.readers.grid import Batch, Grid, Row, Wanted, regular_batch
from markerlab.ingestion.readers.numbers import NumberReader
from markerlab.ingestion.readers.source import Source
from markerlab.uploads.workbooks import cell_text

_BATCH_CELLS = 2_000_000
_FEWEST_ROWS = 64
_UNNAMED_INDEX = "__index_level_0__"


class TypedGrid(Grid):
    def __init__(self, source: Source, header: list[str]) -> None:
        super().__init__(source)
        self._header = header

    @abstractmethod
    def _record_batches(self, n_rows: int) -> Iterator[pa.RecordBatch]: ...

    def rows(self) -> Iterator[Row]:
        yield Row(1, self._header)
        yield from self._head
        for line, batch in self._batches(2 + len(self._head)):
            yield from self._as_rows(line, batch)

    @cached_property
    def _head(self) -> list[Row]:
        """Recognising a layout reads these more than once."""
        first = (self._as_rows(line, batch) for line, batch in islice(self._batches(2), 1))
        return list(islice(chain.from_iterable(first), _FEWEST_ROWS))

    def pieces(self, wanted: Wanted, numbers: NumberReader) -> Iterator[Batch | Iterator[Row]]:
        for line, batch in self._batches(wanted.first_line):
            parsed = None if numbers.missing else self._parsed(batch, wanted)
            yield parsed or self._as_rows(line, batch)

    def _parsed(self, batch: pa.RecordBatch, wanted: Wanted) -> Batch | None:
        values = batch.select(wanted.values)
        kinds = values.schema.types
        if not all(
            kind in (pa.float32(), pa.float64()) or pa.types.is_integer(kind) for kind in kinds
        ):
            return None
        texts = [self._texts(batch.column(place)) for place in wanted.texts]
        numbers = np.asarray(values.to_tensor(null_to_nan=True))
        return regular_batch([pa.array(cells, pa.string()) for cells in texts], numbers)

    def _texts(self, cells: pa.Array) -> list[str]:
        decimal = self.source.options.decimal
        with self._naming_damage():
            return [cell_text(cell, decimal) for cell in cells.to_pylist()]

    def _as_rows(self, line: int, batch: pa.RecordBatch) -> Iterator[Row]:
        for start in range(0, len(batch), _FEWEST_ROWS):
            columns = map(self._texts, batch.slice(start, _FEWEST_ROWS).columns)
            for number, cells in enumerate(zip(*columns, strict=True), line + start):
                yield Row(number, list(cells))

    def _batches(self, first_line: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        line, size = 2, max(_FEWEST_ROWS, _BATCH_CELLS // max(len(self._header), 1))
        with self._naming_damage():
            for batch in self._record_batches(size):
                if (skipped := max(first_line - line, 0)) < len(batch):
                    yield line + skipped, batch.slice(skipped)
                line += len(batch)

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError, OverflowError, pa.ArrowNotImplementedError):
            raise self.source.damaged("The file") from None


class ParquetGrid(TypedGrid):
    format = "parquet"

    def __init__(self, source: Source) -> None:
        super().__init__(source, [])
        with self._naming_damage():
            self._file = pq.ParquetFile(source.content, arrow_extensions_enabled=False)
            schema, metadata = self._file.schema_arrow, self._file.metadata
            index = (schema.pandas_metadata or {}).get("index_columns", [])
        source.require_cells(metadata.num_rows * metadata.num_columns)
        for group in range(metadata.num_row_groups):
            source.spend("expanded_bytes", metadata.row_group(group).total_byte_size)
        names = schema.names
        # pandas writes its index last.
        self._order = sorted(range(len(names)), key=lambda place: names[place] not in index)
        self._header = [
            "" if names[at] == _UNNAMED_INDEX else cell_text(names[at]) for at in self._order
        ]

    def _record_batches(self, n_rows: int) -> Iterator[pa.RecordBatch]:
        for batch in self._file.iter_batches(n_rows, use_threads=False):
            yield batch.select(self._order)


class TableGrid(TypedGrid):
    """A table that a library has read whole."""

    def __init__(self, source: Source, table: pa.Table, format: str, name: str = "") -> None:
        super().__init__(source, table.column_names)
        self._table, self.format, self.sheet_name = table, format, name

    def _record_batches(self, n_rows: int) -> Iterator[pa.RecordBatch]:
        yield from self._table.to_batches(n_rows)
