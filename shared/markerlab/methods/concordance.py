"""AUC, Harrell's C and Uno's C are all the weighted share of comparable pairs ranked rightly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.compiled import kernel


@kernel
def _count_pairs(level: Integers, lead: Floats, scores: Floats) -> Floats:
    """The concordant weight, for many scores of a few samples."""
    concordant = np.zeros(scores.shape[1])
    for i in range(len(level)):
        if lead[i] == 0:
            continue
        for j in range(len(level)):
            if level[i] > level[j]:
                for k in range(scores.shape[1]):
                    margin = scores[i, k] - scores[j, k]
                    concordant[k] += lead[i] * (1.0 if margin > 0 else 0.0 if margin < 0 else 0.5)
    return concordant


@kernel
def _count_ranked(
    order: Integers, level: Integers, lead: Floats, ranks: Integers, weights: Floats
) -> Floats:
    """For one score under many weights, in n log n.

    Samples come in `order` of level, and a Fenwick tree by rank sums the weights of lower levels.
    """
    n, width = weights.shape
    counts, tree, lower = np.zeros((2, width)), np.zeros((n + 1, width)), np.zeros(width)
    entered = 0
    for i in order:
        while level[order[entered]] < level[i]:
            j, entered = order[entered], entered + 1
            node = ranks[j] + 1
            while node <= n:
                for k in range(width):
                    tree[node, k] += weights[j, k]
                node += node & -node
            for k in range(width):
                lower[k] += weights[j, k]
        # Half of those below, and half of those not above: so a tie counts half.
        for end in ranks[i], ranks[i] + 1:
            node = end if lead[i] else 0
            while node:
                for k in range(width):
                    counts[0, k] += 0.5 * lead[i] * weights[i, k] * tree[node, k]
                node -= node & -node
        for k in range(width):
            counts[1, k] += lead[i] * weights[i, k] * lower[k]
    return counts


@dataclass(frozen=True)
class Pairs:
    """Sample i should outscore j when level[i] > level[j]; the pair then weighs lead[i]."""

    level: Integers
    lead: Floats

    def __getitem__(self, rows: Flags | Integers) -> Self:
        return type(self)(self.level[rows], self.lead[rows])

    @cached_property
    def comparable(self) -> float:
        return float(self.lead @ np.searchsorted(np.sort(self.level), self.level))

    def concordances(self, scores: Floats) -> Floats:
        """Of each column of samples x columns; 0.5 if no pair is comparable."""
        concordant = _count_pairs(self.level, self.lead, np.array(scores, np.float64, order="C"))
        return concordant / self.comparable if self.comparable else concordant + 0.5

    def count_weighted(self, score: Floats, weights: Floats) -> Floats:
        """Concordant and comparable weight (2 x columns), for samples x columns of weights."""
        order, ranks = np.argsort(self.level), np.unique(score, return_inverse=True)[1]
        return _count_ranked(order, self.level, self.lead, ranks, np.ascontiguousarray(weights))
