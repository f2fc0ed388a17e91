"""Imputation by medians, or by nearest neighbours (Troyanskaya et al., Bioinformatics 17, 2001)."""

import numpy as np

from markerlab.methods.arrays import Flags, Integers, Singles
from markerlab.methods.compiled import kernel

NEIGHBOURS = 10
_BLOCK = 1024  # features at a time, so that no copy is as large as the matrix


def column_medians(values: Singles) -> Singles:
    """Ignoring NaN, which sorting puts last. It is several times as fast as np.nanmedian."""
    ordered, measured = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    middle = np.take_along_axis(ordered, np.stack([(measured - 1) // 2, measured // 2]), axis=0)
    return np.asarray(middle.mean(axis=0))


@kernel
def _fill(
    values: Singles, missing: Flags, donors: Singles, measured: Flags, nearest: Integers
) -> None:
    for sample in range(len(values)):
        for feature in np.flatnonzero(missing[sample]):
            total, count = 0.0, 0
            for donor in nearest[sample]:
                total += donors[feature, donor]
                count += measured[feature, donor]
                if count == NEIGHBOURS:
                    break
            values[sample, feature] = total / count


def _nearest(values: Singles, rows: Integers, donors: Singles) -> Integers:
    """By the mean squared difference over the features that both samples have."""
    squares, shared = np.zeros((2, len(rows), len(donors)))
    for first in range(0, values.shape[1], _BLOCK):
        blocks = values[rows, first : first + _BLOCK], donors[:, first : first + _BLOCK]
        own, theirs = (np.nan_to_num(each).astype(np.float64) for each in blocks)
        present, given = (1.0 - np.isnan(each) for each in blocks)
        squares += own**2 @ given.T + present @ theirs.T**2 - 2 * own @ theirs.T
        shared += present @ given.T
    distances = np.divide(squares, shared, out=np.full_like(shared, np.inf), where=shared > 0)
    return np.argsort(distances.astype(np.float32), axis=1, kind="stable")


def impute_by_neighbours(values: Singles, donors: Singles) -> Singles:
    """In place. A missing value becomes its mean in the nearest donors that have it; one must."""
    rows, features = (np.flatnonzero(np.isnan(values).any(axis=axis)) for axis in (1, 0))
    nearest = _nearest(values, rows, donors)
    for first in range(0, len(features), _BLOCK):
        block = features[first : first + _BLOCK]
        own = np.ascontiguousarray(values[np.ix_(rows, block)])
        theirs = np.ascontiguousarray(donors[:, block].T)
        _fill(own, np.isnan(own), np.nan_to_num(theirs), ~np.isnan(theirs), nearest)
        values[np.ix_(rows, block)] = own
    return values
