"""Statistics that rank features one at a time, for many resamples at once.

Each takes `values` (samples x features) and `included` (resamples x samples, 0 or 1), and returns
resamples x features. A perfect separator gets a huge value and a constant feature gets 0.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.compiled import kernel
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival

Ranking = Literal["auto", "anova", "welch", "correlation", "cox"]

# Of a feature's mean square: less variance than this is rounding error.
_LEAST_VARIANCE = 1e-12
_BLOCK_CELLS = 2**16  # which keeps the float64 copies in the cache


def _moments(values: Floats, included: Floats) -> tuple[Floats, Floats, Floats]:
    """Count, mean and sum of squared deviations."""
    count = included.sum(axis=1, keepdims=True)
    mean = included @ values / count
    return count, mean, np.maximum(included @ values**2 - count * mean**2, 0)


def _floored(variance: Floats, values: Floats) -> Floats:
    return np.asarray(np.maximum(variance, _LEAST_VARIANCE * (values**2).mean(axis=0) + 1e-300))


def welch_t(values: Floats, outcome: Classes, included: Floats) -> Floats:
    (n0, mean0, squares0), (n1, mean1, squares1) = (
        _moments(values, included * (outcome.codes == code)) for code in (0, 1)
    )
    variance = squares0 / (n0 * np.maximum(n0 - 1, 1)) + squares1 / (n1 * np.maximum(n1 - 1, 1))
    return np.asarray((mean1 - mean0) / np.sqrt(_floored(variance, values)))


def anova_f(values: Floats, outcome: Classes, included: Floats) -> Floats:
    k = outcome.n_classes
    classes = [_moments(values, included * (outcome.codes == code)) for code in range(k)]
    n = included.sum(axis=1, keepdims=True)
    grand_mean = sum(count * mean for count, mean, _ in classes) / n
    between = sum(count * (mean - grand_mean) ** 2 for count, mean, _ in classes) / (k - 1)
    within = sum(squares for _, _, squares in classes) / np.maximum(n - k, 1)
    return np.asarray(between / _floored(within, values))


def correlation(values: Floats, outcome: Continuous, included: Floats) -> Floats:
    n, _, squares = _moments(values, included)
    deviations = included * (outcome.values - (included @ outcome.values)[:, None] / n)
    spread = np.maximum((deviations**2).sum(axis=1, keepdims=True), 1e-30)
    return np.asarray(deviations @ values / np.sqrt(_floored(squares, values)) / np.sqrt(spread))


@kernel
def _cox_sums(values: Floats, time: Floats, event: Flags, included: Floats) -> Floats:
    """Score and information at beta = 0, with Breslow's ties, for samples in descending time."""
    n, p = values.shape
    sums = np.zeros((2, len(included), p))
    for resample in range(len(included)):
        score, information = sums[0, resample], sums[1, resample]
        total, squares = np.zeros(p), np.zeros(p)
        at_risk = deaths = 0
        for i in range(n):
            if included[resample, i]:
                died = 1 if event[i] else 0
                at_risk, deaths = at_risk + 1, deaths + died
                for k in range(p):
                    total[k] += values[i, k]
                    squares[k] += values[i, k] ** 2
                    score[k] += died * values[i, k]
            if deaths and (i == n - 1 or time[i + 1] != time[i]):
                for k in range(p):
                    mean = total[k] / at_risk
                    score[k] -= deaths * mean
                    information[k] += deaths * (squares[k] / at_risk - mean**2)
                deaths = 0
    return sums


def cox_score(values: Floats, outcome: Survival, included: Floats) -> Floats:
    """The score test's z; positive when high values go with early events."""
    order = np.argsort(-outcome.time, kind="stable")
    score, information = _cox_sums(
        np.ascontiguousarray(values[order]),
        outcome.time[order],
        outcome.event[order],
        np.ascontiguousarray(included[:, order]),
    )
    return np.asarray(score / np.sqrt(_floored(information, values)))


_STATISTICS: dict[type[Outcome], dict[str, Callable[[Floats, Any, Floats], Floats]]] = {
    Classes: {"anova": anova_f, "welch": welch_t},
    Continuous: {"correlation": correlation},
    Survival: {"cox": cox_score},
}


def resolve_ranking(ranking: Ranking, outcome: Outcome) -> str:
    fitting = list(_STATISTICS[type(outcome)])
    if len(outcome.heads()) > 1:
        fitting.remove("welch")
    if ranking != "auto" and ranking not in fitting:
        raise UnusableData(
            f"The ranking '{ranking}' does not fit this outcome; use {' or '.join(fitting)}."
        )
    return fitting[0] if ranking == "auto" else ranking


def strengths(
    values: Singles, outcome: Outcome, ranking: Ranking = "auto", included: Flags | None = None
) -> Floats:
    """The size of each feature's statistic, as resamples x features."""
    statistic = _STATISTICS[type(outcome)][resolve_ranking(ranking, outcome)]
    weights = np.ones((1, len(values))) if included is None else included.astype(np.float64)
    blocks, width = [], max(_BLOCK_CELLS // len(values), 64)
    for first in range(0, values.shape[1], width):
        block = values[:, first : first + width].astype(np.float64)
        blocks.append(statistic(block - block.mean(axis=0), outcome, weights))
    return np.abs(np.hstack(blocks))


def strongest(strength: Floats, count: int) -> Integers:
    """The top columns of each row, best first. Ties go to the earlier column."""
    # In float32, so that copies of a feature tie whatever order BLAS summed them in.
    return np.argsort(-strength.astype(np.float32), axis=-1, kind="stable")[..., :count]
