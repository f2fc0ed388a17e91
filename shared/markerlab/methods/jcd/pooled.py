"""Student's t on the best projection of a pair (Hotelling's T²), for permutations of one tissue.

It needs only the gaps between the class means and the pair's correlation over all samples, which no
permutation changes. So a pair costs the same however many patients there are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import float32

from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.compiled import inner_kernel, kernel
from markerlab.methods.jcd.projections import standardised
from markerlab.methods.jcd.resampling import Resamples


@dataclass(frozen=True)
class Permuted:
    """Products of `columns` are correlations between features; `links` are those with the class."""

    columns: Singles  # features x samples
    links: Singles  # permutations x features

    @classmethod
    def of(cls, values: Singles, permutations: Resamples) -> Self:
        """From 1 x samples x features."""
        members, (n0, n1) = np.sort(permutations.orders[0]), permutations.sizes[:2]
        n = len(members)
        unit = standardised(values[:, members])[0][0] / float32(np.sqrt(n))
        classes = np.full((len(permutations.orders), n), -np.sqrt(n1 / (n0 * n)), float32)
        in_class_1 = np.searchsorted(members, permutations.orders[:, n0:])
        np.put_along_axis(classes, in_class_1, np.sqrt(n0 / (n1 * n)), axis=1)
        return cls(np.ascontiguousarray(unit.T), classes @ unit)


@inner_kernel
def _t_square(link_a: float32, link_b: float32, r: float32, freedom: float32) -> float32:
    """From the share of the class's variance that the pair explains."""
    added = link_b - r * link_a
    explained = link_a * link_a + added * added / max(float32(1) - r * r, float32(2e-4))
    return freedom * explained / max(float32(1) - explained, float32(1e-6))


@kernel
def listed_t_squares(columns: Singles, links: Singles, pairs: Integers) -> Singles:
    """Permutations x pairs."""
    squares, freedom = np.empty((len(links), len(pairs)), float32), float32(columns.shape[1] - 2)
    for k in range(len(pairs)):
        a, b = pairs[k, 0], pairs[k, 1]
        r = float32(1) if a == b else np.dot(columns[a], columns[b])
        for resample, own in enumerate(links):
            squares[resample, k] = _t_square(own[a], own[b], r, freedom)
    return squares


@kernel
def tile_t_squares(
    rows: Singles, columns: Singles, correlations: Singles, n_samples: int, squares: Singles
) -> tuple[Singles, Singles]:
    """From one permutation's links, write the pairs' to `squares`, and return the singles'."""
    freedom = float32(n_samples - 2)
    for a, link in enumerate(rows):
        r, written = correlations[a], squares[a]
        for b in range(len(columns)):
            written[b] = _t_square(link, columns[b], r[b], freedom)
    return _alone(rows, freedom), _alone(columns, freedom)


@kernel
def _alone(links: Singles, freedom: float32) -> Singles:
    squares = np.empty(len(links), float32)
    for k, link in enumerate(links):
        squares[k] = _t_square(link, link, float32(1), freedom)
    return squares
