"""Shuffles of an outcome that keep a cohort's design.

A shuffle gives, for each sample, the sample whose outcome it takes.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from markerlab.methods.arrays import Flags, Floats, Integers


def numbered(*labels: Integers | Floats | Flags) -> Integers:
    """Numbers the distinct combinations of the labels, from 0."""
    numbers = np.zeros(len(labels[0]), np.int64)
    for each in labels:
        own = np.unique(each, return_inverse=True)[1]
        numbers = np.unique(numbers * len(own) + own, return_inverse=True)[1]
    return numbers


def merged(groups: Integers, labels: Integers) -> Integers:
    """The groups, with those that share a label made one."""
    _, firsts, label_of = np.unique(labels, return_index=True, return_inverse=True)
    return joined_pairs(groups, np.arange(len(groups)), firsts[label_of])


def joined_sets(groups: Integers, sets: Sequence[Sequence[int]]) -> Integers:
    """The groups, with those of each set of samples made one."""
    pairs = [(members[0], other) for members in sets for other in members[1:]]
    return joined_pairs(groups, *np.array(pairs).T) if pairs else groups


def joined_pairs(groups: Integers, first: Integers, second: Integers) -> Integers:
    """The groups, with those of each `first` and `second` sample made one."""
    size = groups.max() + 1
    links = coo_array((np.ones(len(first)), (groups[first], groups[second])), (size, size))
    return numbered(connected_components(links, directed=False)[1][groups])


def varies_within(groups: Integers, labels: Integers) -> Flags:
    """For each sample, whether its group has more than one label."""
    first = np.unique(numbered(groups, labels), return_index=True)[1]
    return np.asarray(np.bincount(groups[first])[groups] > 1)


def shuffle_groups(
    outcomes: Integers, groups: Integers, levels: Integers, count: int, rng: np.random.Generator
) -> Integers:
    """Shuffles x samples. `outcomes` are equal where two samples have the same outcome.

    Groups swap outcomes only with groups of their own level. One whose samples differ in outcome,
    such as a matched pair, swaps with a group as large, and is shuffled within itself too.
    """
    sources = np.empty((count, len(groups)), np.int64)
    levels = _middle_levels(groups, levels)
    sizes = np.where(varies_within(groups, outcomes), np.bincount(groups)[groups], 0)
    blocks = numbered(levels, sizes)
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        _, first, group_of = np.unique(groups[rows], return_index=True, return_inverse=True)
        swaps = rng.permuted(np.tile(np.arange(len(first)), (count, 1)), axis=1)
        if sizes[rows[0]]:
            members = rows.reshape(len(first), -1)
            sources[:, rows] = rng.permuted(members[swaps], axis=2).reshape(count, len(rows))
        else:
            sources[:, rows] = rows[first][swaps][:, group_of]
    return sources


def _middle_levels(groups: Integers, levels: Integers) -> Integers:
    """A group that spans levels moves as one, in the level of its middle sample."""
    sizes = np.bincount(groups)
    middles = np.cumsum(sizes) - sizes + (sizes - 1) // 2
    return np.asarray(levels[np.lexsort((levels, groups))][middles[groups]])
