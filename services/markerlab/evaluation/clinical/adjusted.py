"""The signature's score in one regression with the covariates."""

from collections.abc import Sequence

import numpy as np

from markerlab.cohorts.covariates import covariate_matrix, describe_covariates, term_name, terms_of
from markerlab.contracts.clinical import AddedValue, Covariate, Measure
from markerlab.evaluation.clinical.unseen import Tables, Unseen, as_metric, table_of
from markerlab.methods.assessment.sequential import LEVEL
from markerlab.methods.clinical.added_value import Adjusted, adjust
from markerlab.methods.outcomes import Outcome

_MEASURES: dict[str, Measure] = {
    "class": "odds ratio",
    "survival": "hazard ratio",
    "continuous": "difference",
}


def added_value(unseen: Unseen, columns: Sequence[str]) -> tuple[AddedValue, Tables]:
    """Samples that lack a covariate are left out: the markers could stand in for what is missing.

    More than two classes are each taken against the rest.
    """
    cohort = unseen.cohort
    covariates = describe_covariates(cohort, columns)
    design = covariate_matrix(cohort, covariates)
    complete = np.flatnonzero(~np.isnan(design).any(axis=1))
    heads: Sequence[Outcome] = cohort.outcome.heads()
    measure = _MEASURES[cohort.outcome.type]
    patients = cohort.patients[complete]
    fits = [
        adjust(score[complete], design[complete], head[complete], patients, unseen.inflation)
        for score, head in zip(unseen.signature, heads, strict=True)
    ]
    names: Sequence[str | None] = cohort.class_names if len(heads) > 1 else [None]
    best = int(np.argmin([1 if fit.p_value is None else fit.p_value for fit in fits]))
    p_value = fits[best].p_value
    if p_value is not None:
        p_value = min(len(fits) * p_value, 1)  # Bonferroni's correction
    result = AddedValue(
        covariates=list(columns),
        n_samples=len(complete),
        measure=measure,
        per_sd=as_metric(fits[best].terms[-1].effect),
        of_class=names[best],
        p_value=p_value,
        adds=p_value is not None and p_value <= LEVEL,
        variance_factor=unseen.inflation,
        proportional_hazards_p_value=fits[best].proportional_p_value,
    )
    rows = [
        ({} if name is None else {"class": name}) | row
        for name, fit in zip(names, fits, strict=True)
        for row in _rows(fit, covariates, measure, unseen.cross_validated)
    ]
    return result, {"adjusted": table_of(rows, ["covariate", "reason"])}


def _rows(
    fit: Adjusted, covariates: Sequence[Covariate], measure: Measure, cross_validated: bool
) -> list[dict[str, object]]:
    labels: list[tuple[str, str | None, str]] = [
        (term_name(each, level), each.name, f"against {each.levels[0]}" if level else "per unit")
        for each, level in terms_of(covariates)
    ]
    labels.append(("signature", None, "per SD"))
    rows: list[dict[str, object]] = []
    for (name, covariate, unit), term in zip(labels, fit.terms, strict=True):
        row: dict[str, object] = {
            "term": name,
            "covariate": covariate,
            "measure": measure,
            "unit": unit,
            "difference" if measure == "difference" else "ratio": term.effect.value,
            "low": term.effect.low,
            "high": term.effect.high,
            "p_value": term.p_value,
        }
        if measure == "hazard ratio":
            row["proportional_p_value"] = term.proportional_p_value
        rows.append(row | {"reason": term.effect.reason})
    *others, signature = rows
    if cross_validated:
        # A useless score tends to fall below 1 in cross-validation, which Wald's test would count.
        signature["p_value"] = fit.p_value
    return [signature, *others]
