"""Features or samples that share an id."""

from dataclasses import replace

import numpy as np

from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.matrix import Matrix, numbered, repeated
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.schemas import MergeRule
from markerlab.methods.arrays import Integers, Singles


def merge_repeated_rows(reading: Reading, matrix: Matrix, what: str) -> Matrix:
    """`what` the rows are: 'feature' or 'sample'."""
    if not (names := repeated(matrix.rows.ids)):
        return matrix
    option = f"duplicate_{what}s"
    if (rule := getattr(reading.options, option)) is None:
        raise Refusal(
            "duplicate_id",
            f"More than one {what} is called {listed(names)}. Set '{option}' to 'keep' to number "
            "them, or to 'mean', 'median', 'sum', 'highest_mean' or 'first' to make one of them.",
        )
    reading.decisions.add(option, f"The rule '{rule}' was applied to {listed(names, 20)}.")
    return merge_rows(matrix, rule)


def merge_rows(matrix: Matrix, rule: MergeRule) -> Matrix:
    if rule == "keep":
        return replace(matrix, rows=replace(matrix.rows, ids=numbered(matrix.rows.ids)))
    codes: dict[str, int] = {}
    groups = np.array([codes.setdefault(name, len(codes)) for name in matrix.rows.ids])
    values, leaders = merge_groups(matrix.values, groups, rule)
    rows = matrix.rows.take(leaders.tolist())
    if rule not in ("first", "highest_mean"):
        # A blend of rows has only the labels that they all have.
        for name, cells in matrix.rows.labels.items():
            for group, cell in zip(groups.tolist(), cells, strict=True):
                if rows.labels[name][group] != cell:
                    rows.labels[name][group] = ""
    return replace(matrix, rows=rows, values=values)


def merge_groups(values: Singles, groups: Integers, rule: MergeRule) -> tuple[Singles, Integers]:
    """A row for each group 0, 1, ..., and the row that led it. Missing values are passed over."""
    rank: Singles = np.zeros(len(values), np.float32)
    if rule == "highest_mean":
        rank = -np.nan_to_num(_blend(values.T, "mean"), nan=-np.inf)
    order = np.lexsort(np.stack([rank, groups]))
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    merged = values[order[starts]]
    if rule not in ("first", "highest_mean"):
        for size in np.unique(sizes[sizes > 1]):
            alike = np.flatnonzero(sizes == size)
            merged[alike] = _blend(values[order[starts[alike] + np.arange(size)[:, None]]], rule)
    return merged, order[starts]


def _blend(values: Singles, rule: MergeRule) -> Singles:
    """Along the first axis, of the numbers. Without any, it is not detected or else missing."""
    present = np.isfinite(values)
    counts = present.sum(axis=0)
    if rule == "median":
        ordered = np.sort(np.where(present, values, np.nan), axis=0)
        middle = np.stack([(counts - 1) // 2, counts // 2])
        blend = np.take_along_axis(ordered, middle, axis=0).mean(axis=0)
    else:
        sums = values.sum(axis=0, where=present, dtype=np.float64)
        blend = sums if rule == "sum" else sums / np.maximum(counts, 1)
    return np.asarray(np.where(counts > 0, blend, np.fmin.reduce(values, axis=0)), np.float32)
