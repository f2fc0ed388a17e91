"""Products of a wide matrix with some vectors, which cost as much as reading the matrix does."""

import numpy as np

from markerlab.methods.arrays import Singles
from markerlab.methods.compiled import kernel

# BLAS first copies the matrix into a layout of its own, which pays only for more vectors than this.
_FEW_VECTORS = 12


@kernel
def _in_one_reading(vectors: Singles, columns: Singles) -> Singles:
    products = np.empty((len(vectors), len(columns)), np.float32)
    for j in range(len(columns)):
        for k in range(len(vectors)):
            total = np.float32(0)
            for i in range(columns.shape[1]):
                total += vectors[k, i] * columns[j, i]
            products[k, j] = total
    return products


def column_products(vectors: Singles, columns: Singles) -> Singles:
    """Vectors x columns, from vectors x samples and columns x samples."""
    if len(vectors) <= _FEW_VECTORS:
        return _in_one_reading(vectors, columns)
    return vectors @ columns.T
