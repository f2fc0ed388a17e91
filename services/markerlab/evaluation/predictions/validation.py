"""External validation: a frozen model against the outcomes of patients that it never saw."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.problems import Refusal
from markerlab.evaluation.clinical.findings import assess
from markerlab.evaluation.clinical.unseen import Unseen
from markerlab.evaluation.diagnostics import diagnostic_tables
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.evaluation.predictions.application import Applied
from markerlab.evaluation.predictions.schemas import (
    PredictionRequest,
    PredictionResult,
)
from markerlab.evaluation.risk_groups import compare_risk_groups
from markerlab.evaluation.tables import metrics_of
from markerlab.methods.arrays import Floats
from markerlab.methods.assessment.bootstrap import Bootstrap
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.clinical.horizons import units_per_year
from markerlab.methods.outcomes import Survival

# These need only the order of the scores, which a shift leaves much as it was.
_RANK_METRICS = ("auc", "correlation", "c_index", "uno_c")
_WITHHELD = Estimate(None, reason="The cohort is shifted, so calls are withheld. See 'rescale'.")


def validate(
    model: FrozenModel,
    whole: Cohort,
    request: PredictionRequest,
    applied: Applied,
    result: PredictionResult,
) -> tuple[PredictionResult, dict[str, pa.Table]]:
    cohort = whole.without(whole.sample_ids[~applied.scored].tolist())
    outcome, predictions = cohort.outcome, applied.predictions.of_samples(applied.scored)
    if not cohort.scarcest():
        raise Refusal(
            "too_few_patients",
            f"Too few samples have a score to validate the model; their statuses are "
            f"{result.statuses}. Predict without 'outcome' to see why, or use 'rescale'.",
        )
    folds = np.zeros((1, len(outcome)), np.int64)
    bootstrap = Bootstrap(
        outcome, cohort.patients, folds, np.random.default_rng(0), cross_validated=False
    )
    estimates = bootstrap.estimates(bootstrap.draws([predictions]))
    tables = diagnostic_tables(outcome, model.description.classes, [predictions])
    time_unit = request.outcome.time_unit if request.outcome else None
    unseen = _unseen(model, cohort, applied, request.horizons or [], time_unit)
    is_stated = len(applied.prevalences) == 2 and request.prevalence is not None
    prevalence = float(applied.prevalences[1]) if is_stated else None
    findings, clinical = assess(unseen, request, estimates, prevalence, not applied.withheld)
    result = result.model_copy(update=dict(findings))
    if applied.withheld:
        estimates |= {name: _WITHHELD for name in estimates if name not in _RANK_METRICS}
        tables = {name: table for name, table in tables.items() if name == "roc"}
        return result.model_copy(update={"metrics": metrics_of(estimates)}), tables | clinical
    groups = None
    if isinstance(outcome, Survival):
        unit = time_unit or model.description.time_unit
        groups, tables = compare_risk_groups(
            outcome, cohort.patients, predictions.call == 1, unit, 1
        )
    update = {"metrics": metrics_of(estimates), "risk_groups": groups}
    return result.model_copy(update=update), tables | clinical


def _unseen(
    model: FrozenModel, cohort: Cohort, applied: Applied, horizons: list[float], unit: str | None
) -> Unseen:
    predictions = applied.predictions.of_samples(applied.scored)
    risks: Floats = predictions.probability
    log_hazards, models_unit = np.empty(0), model.description.time_unit
    if isinstance(cohort.outcome, Survival):
        risks = 1 - applied.survival[:, applied.scored]
        log_hazards = model.recalibration.log_hazards(predictions.score)
        time = cohort.outcome.time * _time_factor(unit, models_unit)
        cohort = replace(cohort, outcome=replace(cohort.outcome, time=time))
    return Unseen(
        replace(cohort, class_names=model.description.classes),
        predictions,
        applied.signature[:, applied.scored],
        risks,
        log_hazards,
        rivals={},
        horizons=horizons,
        time_unit=models_unit or unit,
        cross_validated=False,
        inflation=1,
    )


def _time_factor(unit: str | None, models_unit: str | None) -> float:
    """From a cohort's unit of time to the model's. Unless both are known, they count as one."""
    theirs, ours = units_per_year(unit), units_per_year(models_unit)
    return ours / theirs if ours and theirs else 1.0
