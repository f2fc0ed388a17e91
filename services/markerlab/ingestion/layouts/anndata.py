"""AnnData's .h5ad, as written since version 0.7: samples in `obs`, features in `var`."""

from typing import Any

import numpy as np

from markerlab.contracts.datasets import NOT_DETECTED
from markerlab.contracts.problems import listed
from markerlab.ingestion.matrix import Axis, Matrix
from markerlab.ingestion.readers.numbers import LARGEST
from markerlab.ingestion.readers.source import Source
from markerlab.methods.arrays import Singles
from markerlab.uploads.workbooks import cell_text

HDF5 = b"\x89HDF"


def read_anndata(source: Source) -> Matrix:
    import h5py  # a tenth of a second that most processes are spared

    try:
        with h5py.File(source.content, "r") as file:
            _require_self_contained(source, file)
            layers = {"X": "X"} if "X" in file else {}
            layers |= {name: f"layers/{name}" for name in file.get("layers", [])}
            if "raw/X" in file:
                layers["raw"] = "raw/X"
            if "obs" not in file:
                raise KeyError
            layer = source.options.layer or "X"
            source.require("layer", layer, layers, "layer")
            if source.options.layer is None and len(layers) > 1:
                source.decide("layer", f"The values are X, of {listed(layers)} (option 'layer').")
            values = _values(source, file[layers[layer]])
            samples = _axis(source, file["obs"])
            features = _axis(source, file["raw/var" if layers[layer] == "raw/X" else "var"])
            if values.shape != (len(samples.ids), len(features.ids)) or not values.size:
                raise ValueError
    except (OSError, KeyError, ValueError, TypeError, IndexError, AttributeError, RuntimeError):
        detail = "This HDF5 file is cut short, or is not AnnData 0.7 or later. Write it again."
        raise source.refusal("malformed_file", detail) from None
    matrix = Matrix(samples, features, values, "anndata", titles=(layer,)).transposed()
    require_numbers(source, matrix)
    return matrix


def require_numbers(source: Source, matrix: Matrix) -> None:
    """Of a matrix that came as binary numbers. The log of zero passes, as not detected."""
    values = matrix.values
    if max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) <= LARGEST:
        return
    if len(wrong := np.argwhere((np.abs(values) > LARGEST) & (values != NOT_DETECTED))):
        row, column = wrong[0]
        found = f"{listed([matrix.rows.ids[row]])} in {listed([matrix.columns.ids[column]])}"
        raise source.refusal("not_numeric", f"{found} is not a finite number. Make it NaN.")


def _require_self_contained(source: Source, file: Any) -> None:
    """HDF5 can point into other files, which here would be the server's."""
    import h5py

    def points_outside(name: str, link: object) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        node = file[name]
        return (
            name if isinstance(node, h5py.Dataset) and (node.external or node.is_virtual) else None
        )

    if name := file.visititems_links(points_outside):
        detail = f"{listed([name])} is a link. Write the file again with all its data inside."
        raise source.refusal("unsupported_format", detail)


def _array(source: Source, dataset: Any) -> Any:
    source.require_cells(dataset.size)
    source.spend("expanded_bytes", dataset.nbytes)
    return dataset.asstr("utf-8")[()] if dataset.dtype.kind in "OS" else dataset[()]


def _values(source: Source, node: Any) -> Singles:
    from scipy import sparse

    if hasattr(node, "dtype"):
        source.spend("cells", node.size)
        source.spend("expanded_bytes", node.nbytes)
        return np.asarray(node.astype(np.float32)[()])
    n_rows, n_columns = map(int, node.attrs["shape"])
    source.spend("cells", abs(n_rows * n_columns))
    kind = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}
    parts = tuple(_array(source, node[name]) for name in ("data", "indices", "indptr"))
    matrix = kind[node.attrs["encoding-type"]](parts, shape=(n_rows, n_columns))
    matrix.check_format(full_check=True)
    with np.errstate(over="ignore"):
        return np.asarray(matrix.astype(np.float32).toarray())


def _axis(source: Source, frame: Any) -> Axis:
    ids = _column(source, frame, frame.attrs["_index"])
    labels = {str(name): _column(source, frame, name) for name in frame.attrs["column-order"]}
    if any(len(cells) != len(ids) for cells in labels.values()) or not all(ids):
        raise ValueError
    return Axis(ids, labels)


def _column(source: Source, frame: Any, name: str) -> list[str]:
    node = frame[name]
    if hasattr(node, "dtype") and f"__categories/{name}" not in frame:
        return [cell_text(cell, None).strip() for cell in _array(source, node).tolist()]
    if hasattr(node, "dtype"):  # a categorical of version 0.7
        codes, levels = node, _column(source, frame["__categories"], name)
    elif "codes" in node:
        codes, levels = node["codes"], _column(source, node, "categories")
    else:
        cells = zip(_column(source, node, "values"), _array(source, node["mask"]), strict=True)
        return ["" if is_missing else cell for cell, is_missing in cells]
    return [levels[code] if code >= 0 else "" for code in _array(source, codes)]
