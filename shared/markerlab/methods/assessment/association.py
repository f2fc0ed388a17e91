"""An exact test of whether the profiles hold any association with the outcome.

It fits no model, so it costs the same for every method, and has more power than a nested score.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import rankdata

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.design.profiles import unit_length
from markerlab.methods.design.shuffles import numbered
from markerlab.methods.design.strata import Strata, centred_within
from markerlab.methods.outcomes import Outcome

Pattern = Literal["sum", "maximum", "top_ten", "non_linear"]

SHUFFLES = 499
_TOP = 10
_BLOCK_FEATURES = 2048
_MOST_IN_KERNEL = 2000  # samples, since it grows with their square
_CLIP = 3.0


@dataclass(frozen=True)
class Association:
    p_value: float  # allowing for having tried every pattern
    patterns: dict[Pattern, float]  # each one's own p-value


def global_test(
    values: Singles, outcome: Outcome, strata: Strata, rng: np.random.Generator
) -> Association:
    """`values` is samples x features, prepared without the outcome."""
    n = len(values)
    sources = np.vstack([np.arange(n), strata.shuffles(SHUFFLES, rng)])
    responses = outcome.response()[sources.T].reshape(n, -1)
    responses = unit_length(strata.centred(responses), axis=0).astype(np.float32)
    straight, bent = _Tally(responses), _Tally(responses)
    some = np.arange(0, n, -(-n // _MOST_IN_KERNEL))
    products = np.zeros((len(some), len(some)), np.float32)
    for start in range(0, values.shape[1], _BLOCK_FEATURES):
        block = values[:, start : start + _BLOCK_FEATURES]
        block = unit_length(block - block.mean(axis=0), axis=0) * np.float32(np.sqrt(n))
        block = strata.centred(block.clip(-_CLIP, _CLIP))
        straight.add(block)
        # The distance from the middle, which shows a U shape or a difference in spread.
        bent.add(strata.centred(np.abs(block)))
        products += block[some] @ block[some].T
    statistics = np.stack(
        [
            straight.total,
            straight.top.max(axis=1),
            straight.top.sum(axis=1),
            bent.top.sum(axis=1),
            _gaussian_kernel_statistic(products, responses[some], numbered(strata.levels[some])),
        ]
    )
    # Each shuffle's own p-value under each statistic, and then the rank of the least (min-P).
    scales = np.maximum(np.abs(statistics).max(axis=1, keepdims=True), 1e-30)
    scaled = _with_ties(statistics / scales)
    p_values = rankdata(-scaled, "max", axis=1) / len(sources)
    total, maximum, top_ten, *others = p_values[:, 0].tolist()
    least = p_values.min(axis=0)
    return Association(
        float(np.mean(least <= least[0])),
        {
            "sum": total,
            "maximum": maximum,
            "top_ten": top_ten,
            "non_linear": min(2 * min(others), 1),
        },
    )


class _Tally:
    """The sum and the largest of the features' squared correlations, under each shuffle."""

    def __init__(self, responses: Singles) -> None:
        self._responses = responses
        self.total = np.zeros(1 + SHUFFLES)
        self.top = np.zeros((1 + SHUFFLES, _TOP))

    def add(self, features: Singles) -> None:
        correlations = self._responses.T @ unit_length(features, axis=0)
        squares = np.square(correlations).reshape(1 + SHUFFLES, -1, features.shape[1]).sum(axis=1)
        self.total += squares.sum(axis=1, dtype=np.float64)
        self.top = np.partition(np.hstack([self.top, squares]), -_TOP, axis=1)[:, -_TOP:]


def _gaussian_kernel_statistic(products: Singles, responses: Singles, levels: Integers) -> Floats:
    """HSIC (Gretton and others 2005), with the median squared distance as the kernel's width."""
    lengths = np.diag(products)
    distances = lengths[:, None] + lengths - 2 * products
    kernel = np.exp(-distances / max(float(np.median(distances)), 1e-6))
    kernel = centred_within(centred_within(kernel, levels).T, levels)
    by_head = ((kernel @ responses) * responses).sum(axis=0, dtype=np.float64)
    return np.asarray(by_head.reshape(1 + SHUFFLES, -1).sum(axis=1))


def _with_ties(statistics: Floats) -> Floats:
    """Shuffles that repeat the observed outcome must tie with it, whatever the rounding."""
    observed = statistics[:, :1]
    return np.where(np.abs(statistics - observed) < 1e-5, observed, statistics)
