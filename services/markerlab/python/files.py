"""A user's objects as files, so that the readers of uploads read them too."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from markerlab.errors import Refused
from markerlab.python.h5ad import as_text, write_h5ad

# A DataFrame, a Series, an AnnData or a path; or a list of them.
Data: TypeAlias = Any


def is_anndata(data: object) -> bool:
    """Without importing anndata, which is no dependency."""
    return any(each.__name__ == "AnnData" for each in type(data).__mro__)


def as_files(data: Data, name: str, folder: Path) -> list[Path]:
    """`name` is what messages will call them. Objects are written into `folder`."""
    if data is None:
        return []
    if isinstance(data, list | tuple):
        return [_as_file(each, f"{name}-{number}", folder) for number, each in enumerate(data, 1)]
    return [_as_file(data, name, folder)]


def as_reference_files(data: Data, name: str, folder: Path) -> list[Path]:
    """The readers of references take text, and no column of row numbers."""
    if not isinstance(data, pd.DataFrame):
        return as_files(data, name, folder)
    data.to_csv(folder / name, sep="\t", index=data.index.name is not None)
    return [folder / name]


def _as_file(data: Data, name: str, folder: Path) -> Path:
    if isinstance(data, str | PathLike):
        path = Path(data).expanduser()
        path.open("rb").close()  # so that a wrong path fails before any work
        return path
    path = folder / name
    if is_anndata(data):
        write_h5ad(data, path)
    elif isinstance(data, pd.DataFrame | pd.Series):
        table = _table_of(pd.DataFrame(data), name)
        pq.write_table(table, path, compression=None, use_dictionary=False, write_statistics=False)
    else:
        raise TypeError(
            f"'{name}' must be a DataFrame, an AnnData or a path, not {type(data).__name__}. "
            "Samples and features are known by their names."
        )
    return path


def _table_of(frame: pd.DataFrame, name: str) -> pa.Table:
    """The columns that `to_csv` would write, with their exact values."""
    if frame.empty:
        raise Refused(f"'{name}' is empty: its shape is {frame.shape}.", "empty_file")
    if frame.columns.nlevels > 1:
        detail = f"The columns of '{name}' have several levels. Keep one, with droplevel()."
        raise Refused(detail, "ambiguous_columns")
    index = frame.index
    levels = [index.get_level_values(number) for number in range(index.nlevels)]
    columns: list[tuple[object, Any]] = [(level.name or "", level) for level in levels]
    if _counts_rows(frame):
        columns = []
    columns += frame.items()
    return pa.table([_cells(cells) for _, cells in columns], [str(each) for each, _ in columns])


def _counts_rows(frame: pd.DataFrame) -> bool:
    """Whether its index is only what pandas numbered the rows with, and ids come first."""
    first = frame.iloc[:, 0]
    is_numbering = frame.index.name is None and is_integer_dtype(frame.index)
    has_ids = frame.shape[1] > 1 and not is_numeric_dtype(first) and first.is_unique
    return is_numbering and has_ids


def _cells(column: "pd.Series[Any] | pd.Index[Any]") -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        return pa.array(column.to_numpy(), from_pandas=True)
    if is_numeric_dtype(column) and not is_bool_dtype(column):
        return pa.array(column, from_pandas=True)
    return pa.array(as_text(pd.Series(column)), from_pandas=True)


def stated_orientation(rows_fit: bool, columns_fit: bool) -> dict[str, str]:
    """The dataset's option, from which of a frame's axes can be its samples."""
    if rows_fit == columns_fit:
        raise Refused(
            "The rows and the columns have the same labels, so either could be the samples. "
            "Give orientation='samples_in_rows' or 'features_in_rows'.",
            "ambiguous_orientation",
        )
    return {"orientation": "samples_in_rows" if rows_fit else "features_in_rows"}


def sample_labels(data: Data, orientation: str | None) -> Sequence[Any]:
    """In the user's own order and type, if the data is an object. Otherwise none."""
    if is_anndata(data):
        return list(data.obs_names)
    if not isinstance(data, pd.DataFrame):
        return []
    if orientation != "samples_in_rows":
        return list(data.columns)
    return list(data.iloc[:, 0] if _counts_rows(data) else data.index.get_level_values(0))
