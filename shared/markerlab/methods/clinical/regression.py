"""Unpenalised logistic, linear and Cox regression on a few columns, for inference."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import chdtrc, expit

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.outcomes.survival import LifeTable

_MOST_STEPS, _TOLERANCE = 60, 1e-9
_JITTER = 1e-10  # keeps the information invertible while a coefficient runs off to infinity
# Per standard deviation. An error this large means that the likelihood has no maximum.
_LARGEST_ERROR = 30.0


@dataclass(frozen=True)
class Regression:
    coefficients: Floats
    covariance: Floats  # of the coefficients
    log_likelihood: float
    finite: Flags  # false where a column separates the outcomes, so that it has no estimate
    # By how much the samples of one patient, being alike, raise each coefficient's variance.
    design_effects: Floats
    freedom: float  # of Student's t for a coefficient; infinite unless the regression is linear


class _Likelihood(Protocol):
    def __call__(self, x: Floats, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """Its log, each sample's part of the gradient, and the information."""


def independent_columns(columns: Floats) -> Flags:
    """Those that are neither constant nor determined by the columns before them."""
    centred = columns - columns.mean(axis=0)
    sizes = np.linalg.norm(columns, axis=0)
    basis, kept = centred[:, :0], np.zeros(columns.shape[1], np.bool_)
    for place, column in enumerate(centred.T):
        rest = column - basis @ (basis.T @ column)
        if (length := np.linalg.norm(rest)) > 1e-6 * sizes[place]:
            basis, kept[place] = np.column_stack([basis, rest / length]), True
    return kept


def regress(columns: Floats, outcome: Outcome, patients: Integers) -> Regression:
    """`columns` are independent. Unless it is Cox's, the last coefficient is the intercept, at the
    columns' means.
    """
    spreads = columns.std(axis=0)
    x = (columns - columns.mean(axis=0)) / spreads
    if not isinstance(outcome, Survival):
        x, spreads = np.column_stack([x, np.ones(len(x))]), np.append(spreads, 1)
    freedom, dispersion = np.inf, 1.0
    match outcome:
        case Classes():
            coefficients, value, parts, information = _maximise(_Logistic(outcome), x)
        case Survival():
            coefficients, value, parts, information = _maximise(_Cox(outcome), x)
        case Continuous():
            coefficients = np.linalg.lstsq(x, outcome.values)[0]
            residuals = outcome.values - x @ coefficients
            squares, freedom = max(float(residuals @ residuals), 1e-300), len(x) - x.shape[1]
            value, dispersion = -len(x) / 2 * np.log(squares), squares / max(freedom, 1)
            parts, information = x * residuals[:, None], x.T @ x
    inverse = np.linalg.inv(information + _JITTER * np.eye(x.shape[1]))
    effects = np.ones(x.shape[1])
    if len(np.unique(patients)) < len(patients):
        sandwich = (sums_by_patient(parts @ inverse, patients) ** 2).sum(axis=0)
        effects = np.maximum(sandwich / (dispersion * inverse.diagonal()), 1)
    return Regression(
        coefficients / spreads,
        dispersion * inverse / np.outer(spreads, spreads),
        value,
        (inverse.diagonal() > 0) & (inverse.diagonal() < _LARGEST_ERROR**2),
        effects,
        freedom,
    )


def sums_by_patient(values: Floats, patients: Integers) -> Floats:
    sums = np.zeros((patients.max() + 1, *values.shape[1:]))
    np.add.at(sums, patients, values)
    return sums


def _maximise(likelihood: _Likelihood, x: Floats) -> tuple[Floats, float, Floats, Floats]:
    """Newton's method, halving any step that overshoots."""
    coefficients, jitter = np.zeros(x.shape[1]), _JITTER * np.eye(x.shape[1])
    value, parts, information = likelihood(x, coefficients)
    length = 1.0
    for _ in range(_MOST_STEPS):
        gradient = parts.sum(axis=0)
        step = np.linalg.solve(information + jitter, gradient)
        if gradient @ step < _TOLERANCE:
            break
        trial = likelihood(x, coefficients + length * step)
        if trial[0] > value:
            coefficients, (value, parts, information) = coefficients + length * step, trial
            length = 1.0
        else:
            length /= 2
    return coefficients, value, parts, information


class _Logistic:
    def __init__(self, outcome: Classes) -> None:
        self._truth = outcome.codes

    def __call__(self, x: Floats, coefficients: Floats) -> tuple[float, Floats, Floats]:
        log_odds = x @ coefficients
        chances = expit(log_odds)
        value = float((self._truth * log_odds - np.logaddexp(0, log_odds)).sum())
        return value, x * (self._truth - chances)[:, None], (x.T * chances * (1 - chances)) @ x


class _Cox:
    """With Breslow's treatment of ties."""

    def __init__(self, outcome: Survival) -> None:
        self._event = outcome.event
        self.day = np.unique(outcome.time, return_inverse=True)[1]
        self._deaths = np.bincount(self.day, outcome.event)
        self._order = np.argsort(-self.day, kind="stable")
        self._last_at_risk = np.cumsum(np.bincount(self.day)[::-1])[::-1] - 1

    def __call__(self, x: Floats, coefficients: Floats) -> tuple[float, Floats, Floats]:
        hazards, totals, means = self.risk_sets(x, coefficients)
        value = float(np.log(hazards[self._event]).sum() - self._deaths @ np.log(totals))
        steps = self._deaths / totals
        expected = x * np.cumsum(steps)[self.day, None]
        expected -= np.cumsum(steps[:, None] * means, axis=0)[self.day]
        parts = self._event[:, None] * (x - means[self.day]) - hazards[:, None] * expected
        return value, parts, self.information(x, hazards, totals, means, np.ones(len(totals)))

    def risk_sets(self, x: Floats, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Each sample's hazard; and at each time their total, and the mean of x weighted by it."""
        predictor = x @ coefficients
        hazards = np.exp(np.maximum(predictor - predictor.max(), -300))
        totals = np.cumsum(hazards[self._order])[self._last_at_risk]
        sums = np.cumsum((hazards[:, None] * x)[self._order], axis=0)[self._last_at_risk]
        return hazards, totals, sums / totals[:, None]

    def information(
        self, x: Floats, hazards: Floats, totals: Floats, means: Floats, weights: Floats
    ) -> Floats:
        """The covariance of x in each event's risk set, summed with a weight for each time."""
        deaths = weights * self._deaths
        exposure = hazards * np.cumsum(deaths / totals)[self.day]
        return np.asarray((x.T * exposure) @ x - (means.T * deaths) @ means)


def proportional_hazards(
    columns: Floats, outcome: Survival, coefficients: Floats
) -> tuple[Floats, float]:
    """The p-values of each column and of all together, that their ratios are constant in time.

    It is the score test of Grambsch and Therneau, with time on the Kaplan-Meier scale.
    """
    spreads = columns.std(axis=0)
    x, cox = (columns - columns.mean(axis=0)) / spreads, _Cox(outcome)
    hazards, totals, means = cox.risk_sets(x, coefficients * spreads)
    clock = 1 - np.append(1, LifeTable.of(outcome).survival()[:-1])
    clock -= clock[cox.day][outcome.event].mean()
    drift = (clock[cox.day] * outcome.event) @ (x - means[cox.day])
    plain, mixed, timed = (
        cox.information(x, hazards, totals, means, clock**power) for power in range(3)
    )
    variance = timed - mixed @ np.linalg.pinv(plain, hermitian=True) @ mixed
    each = drift**2 / np.maximum(variance.diagonal(), 1e-12)
    together = drift @ np.linalg.pinv(variance, hermitian=True) @ drift
    return chdtrc(1, each), float(chdtrc(len(drift), together))


def spline_columns(values: Floats, n_knots: int) -> Floats:
    """What a restricted cubic spline adds to a straight line, with Harrell's knots."""
    outer = 0.1 if n_knots == 3 else 0.05
    knots = np.unique(np.quantile(values, np.linspace(outer, 1 - outer, n_knots)))
    if len(knots) < 3:
        return np.empty((len(values), 0))
    cubes = (np.maximum(values[:, None] - knots, 0) / np.ptp(knots)) ** 3
    # Each divided by its knot's distance from the last, so that the cubic terms cancel beyond it.
    pieces = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.asarray(pieces[:, :-1] - pieces[:, -1:])
