"""95% intervals for cross-validated estimates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from markerlab.methods.arrays import Floats
from markerlab.methods.outcomes.metric import Z


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None  # why there is no value


def picking_inflation(n_candidates: int) -> float:
    """Bonferroni's correction at the 5% level for picking the best, as a factor of the variance."""
    return float((ndtri(0.025 / n_candidates) / ndtri(0.025)) ** 2)


def normal_interval(
    value: float, variance: float, bounds: tuple[float, float], inflation: float
) -> Estimate:
    margin = Z * np.sqrt(inflation * variance)
    return Estimate(value, *np.clip([value - margin, value + margin], *bounds).tolist())


def variance_of(draws: Floats) -> float:
    return float(draws[~np.isnan(draws)].var())


def difference_interval(draws: Floats, inflation: float) -> Estimate:
    """From a difference on all patients (first) and on each resample."""
    if np.isnan(draws[0]):
        return Estimate(None, reason="One of the two scores is undefined.")
    return normal_interval(float(draws[0]), variance_of(draws), (-np.inf, np.inf), inflation)


def wilson_interval(
    value: float, variance: float, bounds: tuple[float, float], support: float, inflation: float
) -> Estimate:
    """Wilson's interval, for the number of trials that would give this variance.

    A perfect score has no bootstrap variance; it then counts as `support` trials.
    """
    floor, span = bounds[0], bounds[1] - bounds[0]
    share = min(max((value - floor) / span, 0.0), 1.0)
    trials = (share * (1 - share) + 1 / support) / (variance / span**2 + 1 / support**2)
    pull = Z**2 * inflation / trials
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = floor + span * np.clip([centre - margin, centre + margin], 0, 1)
    return Estimate(value, min(float(low), value), max(float(high), value))
