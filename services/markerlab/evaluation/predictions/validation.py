"""External validation: a frozen model against the outcomes of patients that it never saw."""

import numpy as np
import pyarrow as pa
from scipy.special import logit

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.problems import Refusal
from markerlab.evaluation.diagnostics import diagnostic_tables
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.evaluation.predictions.application import Applied
from markerlab.evaluation.predictions.schemas import Calibration, PredictionResult
from markerlab.evaluation.risk_groups import compare_risk_groups
from markerlab.evaluation.tables import metrics_of
from markerlab.methods.assessment.bootstrap import Bootstrap
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.models.calibration import regression_line
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.predictions import Predictions

# These need only the order of the scores, which a shift leaves much as it was.
_RANK_METRICS = ("auc", "correlation", "c_index", "uno_c")
_WITHHELD = Estimate(None, reason="The cohort is shifted, so calls are withheld. See 'rescale'.")


def validate(
    model: FrozenModel,
    whole: Cohort,
    time_unit: str | None,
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
    tables = diagnostic_tables(outcome, model.description.classes, [predictions], folds)
    if applied.withheld:
        estimates |= {name: _WITHHELD for name in estimates if name not in _RANK_METRICS}
        tables = {name: table for name, table in tables.items() if name == "roc"}
        return result.model_copy(update={"metrics": metrics_of(estimates)}), tables
    groups = None
    if isinstance(outcome, Survival):
        unit = time_unit or model.description.time_unit
        groups, tables = compare_risk_groups(
            outcome, cohort.patients, predictions.call == 1, unit, 1
        )
    calibration = _calibration(model, outcome, predictions)
    update = {"metrics": metrics_of(estimates), "calibration": calibration, "risk_groups": groups}
    return result.model_copy(update=update), tables


def _calibration(model: FrozenModel, outcome: Outcome, predictions: Predictions) -> Calibration:
    score = predictions.score
    match outcome:
        case Survival():
            slope, _ = regression_line(model.recalibration.log_hazards(score), outcome)
            return Calibration(slope=slope, mean_predicted=None, mean_observed=None)
        case Continuous():
            slope, observed = regression_line(score, outcome)[0], outcome.values.mean()
            return Calibration(slope=slope, mean_predicted=score.mean(), mean_observed=observed)
        case Classes():
            return _class_calibration(outcome, predictions)


def _class_calibration(outcome: Classes, predictions: Predictions) -> Calibration:
    # With more than two classes, the event is that the call is right.
    several = outcome.n_classes > 2
    chances = predictions.score if several else predictions.probability[1]
    happened = outcome.codes == (predictions.call if several else 1)
    log_odds, varies = logit(chances.clip(1e-9, 1 - 1e-9)), 0 < happened.mean() < 1
    return Calibration(
        slope=regression_line(log_odds, Classes(1 * happened))[0] if varies else None,
        mean_predicted=chances.mean(),
        mean_observed=happened.mean(),
    )
