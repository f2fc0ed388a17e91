"""A time to an event, perhaps censored. A higher score means a shorter life."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.concordance import Pairs
from markerlab.methods.outcomes.base import (
    Agreement,
    Boxes,
    Loss,
    OutcomeBase,
    Target,
    regression_boxes,
)
from markerlab.methods.outcomes.metric import Metric, Z, rank_metric

# Uno's C stops where fewer than this share would still be under observation: later events would
# carry more than a hundred times the weight of early ones.
_LEAST_FOLLOWED = 0.1


@dataclass(frozen=True)
class Survival(OutcomeBase):
    time: Floats
    event: Flags

    type = "survival"
    ridge_model = "cox"

    def n_events(self) -> int:
        return int(self.event.sum())

    def strata(self) -> Integers:
        return self.event.astype(np.int64)

    def scarcest(self, patients: Integers) -> int:
        """Patients with an event, but at most half of all: concordance needs pairs."""
        return min(len(np.unique(patients[self.event])), len(np.unique(patients)) // 2)

    def shortage(self, patients: Integers, class_names: Sequence[str]) -> tuple[str, str]:
        events, n_patients = len(np.unique(patients[self.event])), len(np.unique(patients))
        return "too_few_events", f"{events} of {n_patients} patients had an event"

    def loss(self) -> Loss:
        return CoxLoss(self.time, self.event)

    def pairs(self) -> Pairs:
        # A patient censored on the day of another's event is known to have outlived them.
        day = np.unique(self.time, return_inverse=True)[1]
        return Pairs(self.event - 2 * day, self.event.astype(np.float64))

    def metrics(self) -> list[Metric]:
        pairs, no_pairs = self.pairs(), "no patient is known to outlive another"
        return [
            rank_metric("c_index", pairs, no_pairs),
            rank_metric("uno_c", replace(pairs, lead=censoring_weights(self) ** 2), no_pairs),
        ]

    def agreement(self) -> Agreement:
        return self.pairs().concordances

    def log_time(self) -> Floats:
        """Time 0 counts as half the smallest positive time."""
        positive = self.time[self.time > 0]
        return np.log(np.maximum(self.time, positive.min() / 2 if len(positive) else 1.0))

    def svm_target(self) -> Target:
        return Target.standardised(self.log_time(), sign=-1)

    def svm_boxes(self, fitted: Flags, balanced: bool) -> Boxes:
        return regression_boxes(fitted, exact=fitted & self.event)

    def columns(self, class_names: Sequence[str]) -> dict[str, NDArray[Any]]:
        return {"time": self.time, "event": self.event}


class CoxLoss:
    """Cox's partial likelihood, with Breslow's treatment of ties."""

    intercept = 0.0

    def __init__(self, time: Floats, event: Flags) -> None:
        self._event = event
        self._day = np.unique(time, return_inverse=True)[1]
        self._deaths = np.bincount(self._day, event)

    def _hazards(self, predictor: Floats) -> tuple[Floats, Floats]:
        """Each sample's relative hazard, and their total over those at risk at each time."""
        hazard = np.exp(np.maximum(predictor - predictor.max(), -300))
        return hazard, np.cumsum(np.bincount(self._day, hazard)[::-1], dtype=np.float64)[::-1]

    def value(self, predictor: Floats) -> float:
        hazard, at_risk = self._hazards(predictor)
        return float(self._deaths @ np.log(at_risk) - np.log(hazard[self._event]).sum())

    def residual_and_curvature(self, predictor: Floats) -> tuple[Floats, Floats]:
        # Expected events bound the Hessian from above, which keeps the steps safe.
        hazard, at_risk = self._hazards(predictor)
        expected = hazard * np.cumsum(self._deaths / at_risk)[self._day]
        return self._event - expected, np.maximum(expected, 1e-5)


@dataclass(frozen=True)
class LifeTable:
    time: Floats
    at_risk: Integers
    events: Integers
    censored: Integers

    @classmethod
    def of(cls, outcome: Survival, times: Floats | None = None) -> "LifeTable":
        """At the outcome's own times, or at `times`, which must include them."""
        times = np.unique(outcome.time) if times is None else times
        day = np.searchsorted(times, outcome.time)
        leaving = np.bincount(day, minlength=len(times))
        events = np.bincount(day[outcome.event], minlength=len(times))
        return cls(times, np.cumsum(leaving[::-1])[::-1], events, leaving - events)

    def survival(self) -> Floats:
        return np.cumprod(1 - self.events / self.at_risk, dtype=np.float64)

    def survival_band(self) -> tuple[Floats, Floats]:
        """Pointwise 95% limits from Greenwood's variance, on the log-log scale."""
        survival = self.survival()
        inside = (survival > 0) & (survival < 1)
        variance = np.cumsum(
            self.events / np.maximum(self.at_risk * (self.at_risk - self.events), 1)
        )
        power = np.exp(Z * np.sqrt(variance) / -np.log(np.where(inside, survival, 0.5)))
        return survival**power, survival ** (1 / power)


def censoring_weights(outcome: Survival) -> Floats:
    """For an event, 1 / the chance of not having been censored by then; otherwise 0."""
    table = LifeTable.of(outcome)
    followed = np.cumprod(1 - table.censored / np.maximum(table.at_risk - table.events, 1))
    chance = followed[np.searchsorted(table.time, outcome.time)]
    return np.asarray(
        outcome.event * (chance >= _LEAST_FOLLOWED) / np.maximum(chance, _LEAST_FOLLOWED)
    )
