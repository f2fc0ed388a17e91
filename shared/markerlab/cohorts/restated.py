"""Features that are the outcome itself, left in the matrix under its name or another."""

from collections.abc import Sequence

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles, Texts
from markerlab.methods.outcomes import Outcome

_FIRST_LOOK = 12  # samples, which rule out nearly every feature


def restating_features(
    measured: Singles, ids: Texts, outcome: Outcome, columns: Sequence[str]
) -> Flags:
    """`measured` begins with a row for each sample of `outcome`."""
    names = {column.casefold() for column in columns}
    restating = np.array([name.casefold() in names for name in ids], np.bool_)
    for truth in vars(outcome).values():
        order = np.argsort(truth, kind="stable")
        few = order[np.unique(np.linspace(0, len(order) - 1, _FIRST_LOOK).astype(np.int64))]
        suspects = np.flatnonzero(_follows(measured[few], truth[few]))
        values = measured[np.ix_(order, suspects)]
        # A feature that is nearly constant follows anything by chance.
        off_the_ends = np.minimum((values != values[0]).sum(0), (values != values[-1]).sum(0))
        least = len(order) / 5 if truth.dtype.kind == "f" else 1
        telling = (values != values[0]).any(axis=0) & (off_the_ends >= least)
        restating[suspects[_follows(values, truth[order]) & telling]] = True
    return restating


def _follows(values: Singles, truth: Floats | Integers) -> Flags:
    """Whether a column is constant within classes, or in a number's order. `truth` is sorted."""
    earlier, later = values[:-1], values[1:]
    follows = (earlier == later)[truth[:-1] == truth[1:]].all(axis=0)
    if truth.dtype.kind == "f":
        follows &= (earlier <= later).all(axis=0) | (earlier >= later).all(axis=0)
    return np.asarray(follows)
