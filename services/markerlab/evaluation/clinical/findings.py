"""All the clinical results and tables that a set of unseen patients can give."""

from collections.abc import Mapping

from markerlab.contracts.clinical import ClinicalFindings, ClinicalOptions, PredictiveValues
from markerlab.evaluation.clinical.adjusted import added_value
from markerlab.evaluation.clinical.calibration import calibration_curves, calibration_of
from markerlab.evaluation.clinical.decision_curves import decision_curves
from markerlab.evaluation.clinical.horizons import at_horizons
from markerlab.evaluation.clinical.subgroups import subgroup_table
from markerlab.evaluation.clinical.unseen import Tables, Unseen, as_metric
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.clinical.decisions import predictive_value
from markerlab.methods.outcomes import Classes, Survival


def assess(
    unseen: Unseen,
    options: ClinicalOptions,
    estimates: Mapping[str, Estimate],
    prevalence: float | None,
    with_calls: bool = True,
) -> tuple[ClinicalFindings, Tables]:
    """Without `with_calls`, only what needs no calls or risks, as for a shifted cohort."""
    outcome, findings = unseen.cohort.outcome, ClinicalFindings()
    tables = subgroup_table(unseen, options.subgroups, with_calls)
    if options.covariates:
        findings.added_value, adjusted = added_value(unseen, options.covariates)
        tables |= adjusted
    if not with_calls:
        return findings, tables
    findings.calibration = calibration_of(outcome, unseen.predictions, unseen.log_hazards)
    if isinstance(outcome, Classes):
        tables |= calibration_curves(unseen, outcome)
    if isinstance(outcome, Survival):
        findings.horizons, by_horizon = at_horizons(unseen, outcome)
        tables |= by_horizon
    if prevalence is not None:
        sensitivity, specificity = estimates["sensitivity"], estimates["specificity"]
        findings.at_prevalence = PredictiveValues(
            prevalence=prevalence,
            ppv=as_metric(predictive_value(sensitivity, specificity, prevalence)),
            npv=as_metric(predictive_value(specificity, sensitivity, 1 - prevalence)),
        )
    return findings, tables | decision_curves(unseen, prevalence)
