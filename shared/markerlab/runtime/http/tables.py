"""A result table as pages of JSON, or whole as CSV."""

import math
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from pydantic import BaseModel, Field

from markerlab.runtime.jobs.context import column_type
from markerlab.runtime.jobs.kinds import Rows

MAX_PAGE_CELLS = 200_000
_FORMULA_START = r"^([=+\-@\t\r])"


class TableColumn(BaseModel):
    name: str
    type: str = Field(description="string, number, integer or boolean.")


class TablePage(BaseModel):
    columns: list[TableColumn]
    items: list[dict[str, Any]] = Field(
        description="A row each, by column name. NaN and -inf are null."
    )
    next_page_token: str | None


def _cells(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_float32(column.type):
        # Through text, so that 0.1 is not served as 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    cells: list[Any] = column.to_pylist()
    if pa.types.is_floating(column.type):
        return [cell if cell is not None and math.isfinite(cell) else None for cell in cells]
    return cells


def _most_rows(table: Rows) -> int:
    return max(1, MAX_PAGE_CELLS // len(table.schema))


def table_page(table: Rows, offset: int, page_size: int) -> TablePage:
    part = table.slice(min(offset, table.num_rows), min(page_size, _most_rows(table)))
    end, names = offset + part.num_rows, part.column_names
    rows = zip(*map(_cells, part.columns), strict=True)
    return TablePage.model_construct(
        columns=[
            TableColumn(name=field.name, type=column_type(field.type)) for field in part.schema
        ],
        items=[dict(zip(names, row, strict=True)) for row in rows],
        next_page_token=str(end) if end < table.num_rows else None,
    )


def _for_csv(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A leading apostrophe stops a spreadsheet from running a user's text as a formula."""
    if pa.types.is_float32(column.type):  # a matrix, where -inf is 'not detected'
        return pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None)
    if column_type(column.type) != "string":
        return column
    return pc.replace_substring_regex(column.cast(pa.string()), _FORMULA_START, r"'\1")


def table_csv(table: Rows) -> Iterator[bytes]:
    names = _for_csv(pa.array(table.schema.names, pa.string())).to_pylist()
    for offset in range(0, max(table.num_rows, 1), _most_rows(table)):
        columns, lines = table.slice(offset, _most_rows(table)).columns, BytesIO()
        options = csv.WriteOptions(include_header=offset == 0)
        csv.write_csv(pa.table([*map(_for_csv, columns)], names), lines, options)
        yield lines.getvalue()
