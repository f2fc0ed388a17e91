"""Survival as a yes or no at one time, with censoring allowed for by weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.assessment.intervals import Estimate, normal_interval, wilson_interval
from markerlab.methods.clinical.regression import sums_by_patient
from markerlab.methods.outcomes import Survival
from markerlab.methods.outcomes.survival import LifeTable

_PER_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12.0, "year": 1.0}
# A default horizon has this many events before it, and as many patients, and a tenth, after it.
_LEAST_PATIENTS, _LEAST_SHARE = 5, 0.1


def units_per_year(unit: str | None) -> float | None:
    return _PER_YEAR.get((unit or "").strip().lower().removesuffix("s"))


def default_horizons(outcome: Survival, unit: str | None) -> list[float]:
    """Whole years that the follow-up supports, or else the quartiles of the times of events."""
    if per_year := units_per_year(unit):
        least_followed = max(_LEAST_PATIENTS, _LEAST_SHARE * len(outcome))
        supported = {
            years: float(time)
            for years in (1, 2, 3, 5, 10)
            if (outcome.time > (time := round(years * per_year))).sum() >= least_followed
            and (outcome.event & (outcome.time <= time)).sum() >= _LEAST_PATIENTS
        }
        if {1, 3, 5} <= set(supported):
            supported.pop(2)
        if supported:
            return list(supported.values())
    quartiles = np.quantile(outcome.time[outcome.event], [0.25, 0.5, 0.75])
    return sorted({float(f"{time:.2g}") for time in quartiles})


def observed_risk(outcome: Survival, time: float) -> Estimate:
    """One minus the Kaplan-Meier estimate, which stays level after the last patient."""
    table = LifeTable.of(outcome)
    place = np.searchsorted(table.time, time, "right")
    survival, low, high = (
        float(np.append(1, each)[place]) for each in (table.survival(), *table.survival_band())
    )
    if 0 < survival < 1:
        return Estimate(1 - survival, 1 - high, 1 - low)
    # Greenwood's variance is then zero, though the risk is far from certain.
    known = int(((outcome.time > time) | outcome.event).sum())
    return wilson_interval(1 - survival, 0, (0, 1), max(known, 1), inflation=1)


def risks_above(outcome: Survival, time: float, risks: Floats, thresholds: Floats) -> Floats:
    """The Kaplan-Meier risk of those at or above each threshold; NaN if they are not followed."""
    # Within a tie the censored leave last, and events taken one at a time multiply out the same.
    order = np.lexsort((outcome.event, -outcome.time))
    outcome, chosen = outcome[order], risks[order] >= thresholds[:, None]
    happened = outcome.event & (outcome.time <= time)
    at_risk = np.cumsum(chosen, axis=1)[:, happened]
    survival = np.prod(1 - chosen[:, happened] / np.maximum(at_risk, 1), axis=1)
    followed = chosen[:, outcome.time >= time].any(axis=1) | (survival == 0)
    return np.where(followed, 1 - survival, np.nan)


@dataclass(frozen=True)
class Status:
    """Who has had the event by some time. Each stands for those like them who were censored."""

    happened: Flags
    survived: Flags
    weights: Floats  # 0 for the censored
    patients: Integers

    @classmethod
    def at(cls, time: float, outcome: Survival, patients: Integers) -> Self:
        table = LifeTable.of(outcome)
        staying = 1 - table.censored / np.maximum(table.at_risk - table.events, 1)
        followed = np.append(1, np.cumprod(staying))
        happened, survived = outcome.event & (outcome.time <= time), outcome.time > time
        # An event comes before any censoring on its day.
        chances = np.where(
            happened,
            followed[np.searchsorted(table.time, outcome.time)],
            followed[np.searchsorted(table.time, time, "right")],
        )
        return cls(happened, survived, (happened | survived) / np.maximum(chances, 1e-12), patients)

    def auc(self, score: Floats, inflation: float) -> Estimate:
        """The chance that one with the event outranks one without (Uno and others, 2007)."""
        cases, controls = (self.weights * own for own in (self.happened, self.survived))
        cases, controls = cases / cases.sum(), controls / controls.sum()
        rank = np.unique(score, return_inverse=True)[1]

        def share_below(weights: Floats) -> Floats:
            tied = np.bincount(rank, weights)
            return np.asarray((np.cumsum(tied) - tied / 2)[rank])

        value = float(cases @ share_below(controls))
        influence = cases * (share_below(controls) - value)
        influence += controls * (1 - share_below(cases) - value)
        support = 2 * min(self.happened.sum(), self.survived.sum())
        return wilson_interval(value, self._variance(influence), (0, 1), support, inflation)

    def brier(self, risks: Floats, inflation: float) -> Estimate:
        """Graf's weighted mean of the squared errors."""
        errors = self.weights * (self.happened - risks) ** 2
        variance = self._variance((errors - errors.mean()) / len(errors))
        return normal_interval(float(errors.mean()), variance, (0, 1), inflation)

    def _variance(self, influence: Floats) -> float:
        """It takes the weights as known, which errs on the wide side."""
        return float((sums_by_patient(influence, self.patients) ** 2).sum())


def can_score(outcome: Survival, time: float, risks: Floats) -> bool:
    happened = outcome.event & (outcome.time <= time)
    return bool(happened.any() and (outcome.time > time).any() and np.isfinite(risks).all())
