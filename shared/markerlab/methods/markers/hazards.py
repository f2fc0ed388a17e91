"""Each feature against survival: Cox's model, and the log-rank test of its upper half."""

import numpy as np
from scipy.special import chdtrc

from markerlab.methods.arrays import Flags, Floats
from markerlab.methods.markers.columns import Columns, count, mean, squares
from markerlab.methods.outcomes import Survival
from markerlab.methods.outcomes.metric import Z

_MOST_STEPS = 30
_TOLERANCE = 1e-7
# Per standard deviation. A fit that goes further has a likelihood with no maximum.
_LARGEST_EFFECT = 10.0


class _RiskSets:
    """Sums over the patients at risk, and over those with an event, at each time of an event."""

    def __init__(self, outcome: Survival) -> None:
        self.order = np.argsort(-outcome.time, kind="stable")
        earlier, self.event = -outcome.time[self.order], outcome.event[self.order]
        times, self._first_event = np.unique(earlier[self.event], return_index=True)
        self._last = np.searchsorted(earlier, times, side="right") - 1

    def at_risk(self, values: Floats | Flags) -> Floats:
        return np.cumsum(values, axis=0, dtype=np.float64)[self._last]

    def events(self, values: Floats | Flags) -> Floats:
        return np.add.reduceat(values[self.event], self._first_event, axis=0, dtype=np.float64)


def upper_half(values: Floats) -> Flags:
    """Above the median or, where ties leave nobody there, at it."""
    ordered, middle = np.sort(values, axis=0), np.maximum(count(values) - 1, 0) // 2
    median = np.take_along_axis(ordered, middle[None], axis=0)
    return np.asarray((values > median) | (values == np.fmax.reduce(values)))


def against_survival(values: Floats, outcome: Survival) -> Columns:
    risk = _RiskSets(outcome)
    values = np.asfortranarray(values[risk.order])
    n, present = count(values), ~np.isnan(values)
    deviation = np.sqrt(squares(values) / (n - 1))
    effect, error, ratio = _cox(np.nan_to_num((values - mean(values)) / deviation), present, risk)
    return {
        "n": n,
        "p_value": chdtrc(1, ratio),
        "hazard_ratio": np.exp(effect / deviation),
        "low": np.exp((effect - Z * error) / deviation),
        "high": np.exp((effect + Z * error) / deviation),
        "hazard_ratio_per_sd": np.exp(effect),
        "log_rank_p_value": _log_rank(upper_half(values), present, risk),
    }


def _cox(scores: Floats, present: Flags, risk: _RiskSets) -> tuple[Floats, Floats, Floats]:
    """Newton's method with Breslow's ties: coefficient, standard error and likelihood ratio."""
    events, observed = risk.events(present), scores[risk.event].sum(axis=0)

    def derivatives(effect: Floats, columns: Flags) -> Floats:
        """The log likelihood, its slope and the information."""
        x, deaths = scores[:, columns], events[:, columns]
        weights = np.exp(effect * x) * present[:, columns]
        total = np.maximum(risk.at_risk(weights), 1e-300)
        first, second = risk.at_risk(weights * x) / total, risk.at_risk(weights * x * x) / total
        terms = np.log(total), first, second - first**2
        logs, expected, information = ((deaths * term).sum(axis=0) for term in terms)
        return np.array(
            [effect * observed[columns] - logs, observed[columns] - expected, information]
        )

    effect = np.zeros(scores.shape[1])
    fit = derivatives(effect, np.ones(len(effect), np.bool_))
    null, informative = fit[0].copy(), fit[2] > 1e-9
    step = np.where(informative, fit[1] / fit[2], 0).clip(-1, 1)
    for _ in range(_MOST_STEPS):
        moving = (np.abs(step) > _TOLERANCE) & (np.abs(effect) < _LARGEST_EFFECT)
        if not moving.any():
            break
        trial = derivatives((effect + step)[moving], moving)
        gained = trial[0] >= fit[0, moving] - 1e-9
        better = np.flatnonzero(moving)[gained]
        effect[better] += step[better]
        fit[:, better] = trial[:, gained]
        step /= 2  # where it overshot
        step[better] = (fit[1, better] / fit[2, better]).clip(-1, 1)
        step[~moving] = 0
    finite = informative & (np.abs(effect) < _LARGEST_EFFECT) & (fit[2] > 1e-6)
    ratio = np.where(informative, np.maximum(2 * (fit[0] - null), 0), np.nan)
    return np.where(finite, effect, np.nan), 1 / np.sqrt(fit[2]), ratio


def _log_rank(high: Flags, present: Flags, risk: _RiskSets) -> Floats:
    at_risk, events = risk.at_risk(present), risk.events(present)
    share = risk.at_risk(high) / np.maximum(at_risk, 1)
    untied = (at_risk - events) / np.maximum(at_risk - 1, 1)
    variance = (events * share * (1 - share) * untied).sum(axis=0)
    excess = (risk.events(high) - events * share).sum(axis=0)
    return np.where(variance > 0, chdtrc(1, excess**2 / variance), np.nan)
