"""Whether a score of unseen patients says more than their covariates do."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, stdtr, stdtrit

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.clinical.regression import (
    independent_columns,
    proportional_hazards,
    regress,
    spline_columns,
)
from markerlab.methods.outcomes import Continuous, Outcome, Survival

# Events, or patients of the smaller class, for each term: with fewer, no test holds its level.
_LEAST_PER_TERM = 3
_PER_TERM_WITH_CURVES = 5
_KNOTS = 4


@dataclass(frozen=True)
class Term:
    effect: Estimate  # a hazard or odds ratio; for a continuous outcome, a difference
    p_value: float | None = None
    proportional_p_value: float | None = None


@dataclass(frozen=True)
class Adjusted:
    terms: list[Term]  # each covariate's column, and last the score, per standard deviation
    p_value: float | None = None  # that the score adds
    proportional_p_value: float | None = None


def adjust(
    score: Floats, covariates: Floats, outcome: Outcome, patients: Integers, inflation: float
) -> Adjusted:
    """The score's variance is multiplied by `inflation`.

    A cross-validated score depends on the other patients' outcomes, so that the plain test rejects
    too often (Höfling and Tibshirani 2008).
    """
    n_terms = covariates.shape[1] + 1
    if not _can_fit(outcome, patients, n_terms):
        reason = f"There are too few patients, or events, for {n_terms} terms."
        return Adjusted([Term(Estimate(None, reason=reason))] * n_terms)
    columns = np.column_stack([covariates, score / (score.std() or 1)])
    kept = independent_columns(columns)
    reason = "It is constant, or follows from the other terms."
    terms = [Term(Estimate(None, reason=reason))] * len(kept)
    if not kept[-1]:
        inflation = 1
    if not kept.any():
        return Adjusted(terms)

    fit, width = regress(columns[:, kept], outcome, patients), int(kept.sum())
    variances = (fit.covariance.diagonal() * fit.design_effects)[:width]
    variances[-1] *= inflation
    each, together = [None] * width, None
    if isinstance(outcome, Survival) and fit.finite.all():
        p_values, together = proportional_hazards(columns[:, kept], outcome, fit.coefficients)
        each = p_values.tolist()
    for place, column in enumerate(np.flatnonzero(kept)):
        if not fit.finite[place]:
            reason = "It separates the outcomes completely, so it has no finite ratio."
            terms[column] = Term(Estimate(None, reason=reason))
            continue
        value, error = fit.coefficients[place], np.sqrt(variances[place])
        limits = value + stdtrit(fit.freedom, 0.975) * error * np.array([0, -1, 1])
        if not isinstance(outcome, Continuous):
            limits = np.exp(limits.clip(-700, 700))
        p_value = 2 * stdtr(fit.freedom, -abs(value) / error)
        terms[column] = Term(Estimate(*limits.tolist()), float(p_value), each[place])
    if not kept[-1]:
        return Adjusted(terms, None, together)
    usable = covariates[:, kept[:-1]]
    return Adjusted(terms, _test(score, usable, outcome, patients, inflation), together)


def _can_fit(outcome: Outcome, patients: Integers, n_terms: int) -> bool:
    if not len(outcome) or len(outcome.class_sizes()) == 1:
        return False
    return outcome.n_informative(patients) >= _LEAST_PER_TERM * n_terms


def _test(
    score: Floats, covariates: Floats, outcome: Outcome, patients: Integers, inflation: float
) -> float | None:
    """By the likelihood ratio, two-sided; but 1 if the score points the wrong way."""
    columns = np.column_stack([_with_curves(covariates, outcome, patients), score])
    kept = independent_columns(columns)
    if not kept[-1]:
        return None
    columns = columns[:, kept]
    full, last = regress(columns, outcome, patients), columns.shape[1] - 1
    gain = 2 * (full.log_likelihood - regress(columns[:, :last], outcome, patients).log_likelihood)
    if isinstance(outcome, Continuous):
        gain = full.freedom * np.expm1(min(gain / len(score), 700))  # the square of Student's t
    statistic = np.sqrt(max(gain, 0) / (inflation * full.design_effects[last]))
    return float(2 * stdtr(full.freedom, -statistic)) if full.coefficients[last] > 0 else 1.0


def _with_curves(covariates: Floats, outcome: Outcome, patients: Integers) -> Floats:
    """Otherwise markers that follow age would seem to add whenever risk is not linear in age."""
    affordable = outcome.n_informative(patients) / _PER_TERM_WITH_CURVES - 1
    for n_knots in range(_KNOTS, 2, -1):
        curves = [
            spline_columns(column, n_knots) for column in covariates.T if len(set(column)) > 2
        ]
        if (columns := np.column_stack([covariates, *curves])).shape[1] <= affordable:
            return columns
    return covariates


def interaction_p_value(
    score: Floats, groups: Integers, outcome: Outcome, patients: Integers
) -> float | None:
    """By the likelihood ratio, that the score's slope is the same in every group."""
    members = np.eye(groups.max() + 1)[groups, 1:]
    columns = np.column_stack([score, members, members * score[:, None]])
    kept = independent_columns(columns)
    width = int(kept[: 1 + members.shape[1]].sum())
    freedom, columns = int(kept.sum()) - width, columns[:, kept]
    if not freedom or not _can_fit(outcome, patients, columns.shape[1]):
        return None
    apart, alike = (regress(own, outcome, patients) for own in (columns, columns[:, :width]))
    gain = max(2 * (apart.log_likelihood - alike.log_likelihood), 0)
    return float(chdtrc(freedom, gain / apart.design_effects[width : width + freedom].mean()))
