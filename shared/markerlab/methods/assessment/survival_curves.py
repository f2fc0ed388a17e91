"""The log-rank test and hazard ratio between two groups."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from markerlab.methods.arrays import Flags
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.outcomes import Survival
from markerlab.methods.outcomes.metric import Z
from markerlab.methods.outcomes.survival import LifeTable


@dataclass(frozen=True)
class GroupComparison:
    z: float | None  # the plain log-rank statistic; positive when the high group fares worse
    p_value: float | None
    hazard_ratio: Estimate


def compare_groups(outcome: Survival, high: Flags, inflation: float = 1.0) -> GroupComparison:
    """The log-rank test and Cox's hazard ratio (Breslow's ties), variances times `inflation`."""
    both = LifeTable.of(outcome)
    upper = LifeTable.of(outcome[high], both.time)
    share = upper.at_risk / both.at_risk
    untied = (both.at_risk - both.events) / np.maximum(both.at_risk - 1, 1)
    variance = (both.events * share * (1 - share) * untied).sum()
    if variance == 0:
        reason = "No event happens while both groups are under observation."
        return GroupComparison(None, None, Estimate(None, reason=reason))
    z = float((upper.events - both.events * share).sum() / np.sqrt(variance))
    p_value = float(2 * ndtr(-abs(z) / np.sqrt(inflation)))

    mixed = (share > 0) & (share < 1)
    events, observed = both.events[mixed], upper.events[mixed].sum()
    if observed in (0, events.sum()):
        return GroupComparison(z, p_value, Estimate(None, reason="One group has all the events."))
    log_odds = np.log(share[mixed] / (1 - share[mixed]))
    log_ratio = brentq(lambda b: events @ expit(log_odds + b) - observed, -50, 50)
    chance = expit(log_odds + log_ratio)
    margin = Z * np.sqrt(inflation / (events @ (chance * (1 - chance))))
    ratio = Estimate(*np.exp([log_ratio, log_ratio - margin, log_ratio + margin]).tolist())
    return GroupComparison(z, p_value, ratio)
