"""A task's view of storage, and the record of what a finished job leaves there."""

from dataclasses import dataclass, fields
from io import BytesIO
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue

from markerlab.contracts.base import Notice
from markerlab.runtime.storage import Storage

Result = TypeVar("Result", bound=BaseModel)
Arrays = TypeVar("Arrays")


def column_type(arrow_type: pa.DataType) -> str:
    """What the API calls a column's type."""
    if pa.types.is_floating(arrow_type):
        return "number"
    if pa.types.is_integer(arrow_type):
        return "integer"
    return "boolean" if pa.types.is_boolean(arrow_type) else "string"


class StoredTable(BaseModel):
    key: str
    n_rows: int


class Finished(BaseModel, Generic[Result]):
    result: Result
    tables: dict[str, StoredTable] = {}
    # What other jobs need of this one, and clients do not see.
    artifacts: dict[str, JsonValue] = {}
    warnings: list[Notice] = []


@dataclass(frozen=True)
class TaskContext:
    """Both folders belong to one attempt, so a worker that lost its lease overwrites nothing."""

    storage: Storage
    results: str
    scratch: str

    def save_table(self, name: str, table: pa.Table, folder: str | None = None) -> StoredTable:
        key = f"{folder or self.results}/{name}.parquet"
        with self.storage.create(key) as file:
            pq.write_table(table, file)
        return StoredTable(key=key, n_rows=table.num_rows)

    def save_array(self, key: str, array: NDArray[Any]) -> str:
        with self.storage.create(key) as file:
            np.save(file, array, allow_pickle=False)
        return key

    def save_state(self, state: Any) -> str:
        """Keep a dataclass of arrays for a later task."""
        key, content = f"{self.scratch}/state.npz", BytesIO()
        arrays = {field.name: getattr(state, field.name) for field in fields(state)}
        np.savez(content, allow_pickle=False, **arrays)
        with self.storage.create(key) as file:
            file.write(content.getbuffer())
        return key

    def load_state(self, key: str, state_type: type[Arrays]) -> Arrays:
        with self.storage.open(key) as file, np.load(file) as arrays:
            return state_type(**arrays)
