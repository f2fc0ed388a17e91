"""What each fold fits for the clinical results, and putting the folds' risks together."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.clinical import OperatingPoint
from markerlab.contracts.evaluations import COMBINED, COVARIATES, EvaluationSpec
from markerlab.evaluation.clinical.unseen import Unseen
from markerlab.methods.application.recalibration import Recalibration
from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.bootstrap import OutOfFold
from markerlab.methods.assessment.intervals import picking_inflation
from markerlab.methods.assessment.pooled import head_scores
from markerlab.methods.clinical.decisions import at_prevalences, called_above, cut_off_for
from markerlab.methods.models.predictors import Fitted
from markerlab.methods.models.scorers import Values
from markerlab.methods.outcomes import Survival
from markerlab.methods.predictions import Predictions
from markerlab.methods.training import Training


class FoldRisks(BaseModel):
    """Of one model, for a fold's held-out samples."""

    log_hazards: list[float]
    risks: list[list[float]]  # of an event, as horizons x samples


def at_operating_point(
    fitted: Fitted, unseen: Values, training: Training, point: OperatingPoint | None
) -> Predictions:
    """The cut-off comes from the inner folds of the training patients."""
    predictions = fitted.predictor.predict(unseen)
    if point is None:
        return predictions
    cut_off = cut_off_for(fitted.validation.score, training.outcome.strata(), *point.target)
    return called_above(predictions, cut_off)


def fold_risks(
    predictions: Predictions, fitted: Fitted, training: Survival, horizons: Sequence[float]
) -> FoldRisks:
    """The baseline hazard comes from the inner folds too."""
    inner = fitted.validation
    curve = Recalibration.fit(inner.score, inner.probability, training)
    # One fold may hold out the patient who was followed longest.
    times = np.minimum(horizons, curve.follow_up).tolist()
    return FoldRisks(
        log_hazards=curve.log_hazards(predictions.score).tolist(),
        risks=(1 - curve.survival(predictions.score, times)).tolist(),
    )


def out_of_fold(
    spec: EvaluationSpec,
    cohort: Cohort,
    best: str,
    contenders: Mapping[str, OutOfFold],
    by_fold: Sequence[Mapping[str, FoldRisks]],
    folds: Integers,
) -> Unseen:
    """From one repeat, so that a sample counts once. The mappings are by a model's name."""
    options, outcome = spec.options, cohort.outcome
    predictions = {name: repeats[0] for name, repeats in contenders.items()}
    place = np.argsort(np.argsort(folds, kind="stable"))
    # Evaluations that an earlier release began have no risks at horizons.
    has_risks = all(by_fold)

    def risks_of(name: str) -> Floats:
        if has_risks:
            parts = [np.array(fold[name].risks, ndmin=2) for fold in by_fold]
            return np.concatenate(parts, axis=1)[:, place]
        chances = predictions[name].probability
        if options.prevalence is None:
            return chances
        stated = np.array([1 - options.prevalence, options.prevalence])
        return at_prevalences(chances, outcome.class_sizes() / len(outcome), stated)

    log_hazards = predictions[best].score if isinstance(outcome, Survival) else np.empty(0)
    if has_risks:
        log_hazards = np.concatenate([fold[best].log_hazards for fold in by_fold])[place]
    return Unseen(
        cohort,
        predictions[best],
        head_scores(predictions[best]),
        risks_of(best),
        log_hazards,
        {name: risks_of(name) for name in (COVARIATES, COMBINED) if name in predictions},
        horizons=(options.horizons or []) if has_risks else [],
        time_unit=spec.signature.request.outcome.time_unit,
        cross_validated=True,
        inflation=outcome.variance_inflation * picking_inflation(len(options.models)),
    )
