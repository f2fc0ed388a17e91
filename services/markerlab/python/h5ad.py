"""The parts of an AnnData that a dataset is read from, in the layout of an .h5ad file.

anndata's own writer changes the user's object, and fails on what else the object may hold.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype


def write_h5ad(data: Any, path: Path) -> None:
    data = data.to_memory() if data.isbacked else data
    matrices = {"X": data.X} | {f"layers/{name}": each for name, each in data.layers.items()}
    frames = {"obs": data.obs, "var": data.var}
    if data.raw is not None:
        matrices["raw/X"], frames["raw/var"] = data.raw.X, data.raw.var
    with h5py.File(path, "w") as file:
        for name, matrix in matrices.items():
            if matrix is not None:
                _write_matrix(file, name, matrix)
        for name, frame in frames.items():
            _write_frame(file.create_group(name), frame)


def as_text(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Booleans are spelt as in a request, so that `positive=True` names a class."""
    texts = cells.astype("string")
    return texts.str.lower() if infer_dtype(cells.astype(object)) == "boolean" else texts


def _write_matrix(file: Any, name: str, matrix: Any) -> None:
    if not hasattr(matrix, "tocsr"):
        file[name] = np.asarray(matrix, np.float32)
        return
    group, rows = file.create_group(name), matrix.tocsr()
    group.attrs.update({"encoding-type": "csr_matrix", "shape": rows.shape})
    for part in "data", "indices", "indptr":
        group[part] = getattr(rows, part)


def _write_frame(group: Any, frame: pd.DataFrame) -> None:
    columns = {str(name): cells for name, cells in frame.items()}
    group.attrs["_index"] = "_index"
    group.attrs.create("column-order", list(columns), dtype=h5py.string_dtype())
    for name, cells in (columns | {"_index": frame.index.to_series()}).items():
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
            group[name] = cells.to_numpy()
        else:
            texts = as_text(cells).fillna("").tolist()
            group.create_dataset(name, data=texts, dtype=h5py.string_dtype())
