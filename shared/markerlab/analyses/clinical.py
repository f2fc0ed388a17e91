"""Checking a request's covariates, subgroups and operating point against its cohort."""

from collections.abc import Sequence

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.covariates import describe_covariates, subgroups_of
from markerlab.contracts.clinical import OperatingPoint
from markerlab.contracts.cohorts import CohortRequest, OutcomeChoice
from markerlab.contracts.evaluations import EvaluationOptions
from markerlab.contracts.problems import Refusal, listed
from markerlab.methods.clinical.decisions import least_for_target
from markerlab.methods.clinical.horizons import default_horizons
from markerlab.methods.outcomes import Survival


def check_clinical(
    options: EvaluationOptions, request: CohortRequest, cohort: Cohort
) -> EvaluationOptions:
    """With its horizons filled in, and the covariates that the selection was adjusted for first."""
    covariates = list(dict.fromkeys([*request.adjusted_for(), *options.covariates]))
    check_columns(cohort, request.outcome, covariates, options.subgroups)
    if (column := options.validation.fold_column) in covariates:
        detail = (
            f"{listed([column])} is the fold column, so a fold's value of it is never seen in "
            "training. Leave it out of the covariates."
        )
        raise Refusal("unusable_covariate", detail)
    if options.operating_point:
        check_operating_point(options.operating_point, cohort)
    if options.prevalence:
        _require_two_classes(cohort.class_names, "prevalence")
    horizons = None
    if isinstance(cohort.outcome, Survival):
        usual = default_horizons(cohort.outcome, request.outcome.time_unit)
        horizons = sorted(set(options.horizons or usual))
    elif options.horizons:
        raise Refusal("unsuitable_outcome", "'horizons' needs a survival outcome. Leave it out.")
    return options.model_copy(update={"covariates": covariates, "horizons": horizons})


def check_columns(
    cohort: Cohort, outcome: OutcomeChoice, covariates: Sequence[str], subgroups: Sequence[str] = ()
) -> None:
    if own := sorted(set(covariates) & set(outcome.columns)):
        detail = f"{listed(own)} is the outcome, so it cannot be a covariate."
        raise Refusal("unusable_covariate", detail)
    if own := sorted(set(subgroups) & set(outcome.columns)):
        detail = f"{listed(own)} is the outcome, so it cannot make subgroups."
        raise Refusal("unusable_subgroups", detail)
    describe_covariates(cohort, covariates)
    for column in subgroups:
        subgroups_of(cohort, column)


def _require_two_classes(class_names: Sequence[str], field: str) -> None:
    if len(class_names) != 2:
        detail = f"'{field}' needs an outcome with two classes. Leave it out."
        raise Refusal("unsuitable_outcome", detail)


def check_operating_point(point: OperatingPoint, cohort: Cohort) -> None:
    _require_two_classes(cohort.class_names, "operating_point")
    code, share = point.target
    count, least = cohort.outcome.class_sizes()[code], least_for_target(share)
    if count < least:
        raise Refusal(
            "class_too_small",
            f"A cut-off for {share:g} of {listed([cohort.class_names[code]])} takes at least "
            f"{least} such samples, and there are {count}. Ask for a less extreme share.",
        )
