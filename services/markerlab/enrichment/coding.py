"""Between columns of names and the sparse matrices that the references are held as."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from markerlab.methods.arrays import Integers


def coded(column: pa.ChunkedArray) -> tuple[Integers, list[str]]:
    """Each row's place among the different values, and those values."""
    array = column.dictionary_encode().unify_dictionaries().combine_chunks()
    return array.indices.to_numpy().astype(np.int64), array.dictionary.to_pylist()


def coded_pairs(
    first: pa.ChunkedArray, second: pa.ChunkedArray
) -> tuple[Integers, list[str], list[str]]:
    """As `coded`, for the different pairs of values."""
    (left, left_values), (right, right_values) = coded(first), coded(second)
    pairs = pa.array(left * len(right_values) + right).dictionary_encode()
    left, right = np.divmod(pairs.dictionary.to_numpy(), len(right_values))
    return (
        pairs.indices.to_numpy().astype(np.int64),
        [left_values[code] for code in left],
        [right_values[code] for code in right],
    )


def places(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def ones_at(
    rows: Sequence[int] | Integers, columns: Sequence[int] | Integers, shape: tuple[int, int]
) -> csr_array:
    where = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    return ones_of(csr_array((np.ones(len(rows), np.int32), where), shape))


def ones_of(matrix: csr_array) -> csr_array:
    """Wide enough that products of such matrices count without overflow."""
    return csr_array(matrix > 0, dtype=np.int32)


def with_columns(matrix: csr_array, names: Sequence[str], wanted: dict[str, int]) -> csr_array:
    """From columns that are `names` to the `wanted` ones. Those that it lacks are empty."""
    shared = [place for place, name in enumerate(names) if name in wanted]
    columns = [wanted[names[place]] for place in shared]
    return matrix @ ones_at(shared, columns, (len(names), len(wanted)))


def joined(matrix: csr_array, names: pa.Array) -> pa.Array:
    """For each row, the names of its columns that are set."""
    matrix = matrix.tocsr().sorted_indices()
    lists = pa.ListArray.from_arrays(matrix.indptr.astype(np.int32), names.take(matrix.indices))
    return pc.binary_join(lists, ";")
