"""Fitting every model and baseline on one fold's training samples, and scoring the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.covariates import covariate_matrix
from markerlab.cohorts.features import Prepared, prepare
from markerlab.cohorts.samples import among
from markerlab.contracts.cohorts import FixedPanel
from markerlab.contracts.evaluations import EvaluationSpec, LinearModel, ModelChoice
from markerlab.contracts.selections import MachineSettings
from markerlab.errors import UnusableData
from markerlab.evaluation.fitting import LEARNERS, fit_model
from markerlab.evaluation.splitting import Fold
from markerlab.methods.arrays import Flags, Integers, Singles
from markerlab.methods.assessment.pooled import poolable_scores
from markerlab.methods.filters import strengths, strongest
from markerlab.methods.models.predictors import Fitted, constant, fit
from markerlab.methods.predictions import Predictions
from markerlab.methods.training import Training
from markerlab.preparation.pipeline import fit_preparation
from markerlab.preparation.step import Measurements, Recipe
from markerlab.runtime.jobs.context import TaskContext

# Beside markers, covariates are scaled up, which cuts their penalty to a tenth: they were not
# selected on these outcomes, so they need less shrinking.
_COVARIATE_SCALE = np.float32(np.sqrt(10))


class FoldWork(BaseModel):
    spec: EvaluationSpec
    fold: Fold
    signature: list[str]
    svm: MachineSettings | None


class FoldScores(BaseModel):
    key: str  # of Predictions whose arrays are contenders x held-out samples
    n_features: list[int]
    # Of the models, not the baselines.
    poolable: list[list[list[float]]]  # heads x held-out samples
    train: list[dict[str, float | None]]
    validation: list[dict[str, float | None]]


@dataclass(frozen=True)
class _Contender:
    fitted: Fitted
    training: Training
    unseen: Singles


def contender_names(spec: EvaluationSpec) -> tuple[list[str], list[str]]:
    """Of the models and of the baselines, in the order in which `score_fold` stacks them."""
    seen: Counter[str] = Counter()
    models = []
    for model in spec.options.models:
        seen[model.name] += 1
        models.append(model.name if seen[model.name] == 1 else f"{model.name}_{seen[model.name]}")
    clinical = ["covariates", "covariates_and_signature"] if spec.options.covariates else []
    return models, [*spec.options.baselines, *clinical]


def score_fold(work: FoldWork, context: TaskContext) -> FoldScores:
    dataset, request = work.spec.signature.dataset, work.spec.signature.request
    cohort = load_cohort(context.storage, dataset, request)
    held_out = among(cohort.sample_ids, work.fold.held_out)
    prepared = prepare(
        context.storage, dataset, request, cohort, work.fold.seed, held_out, in_fold=True
    )
    contenders = list(_contenders(work, cohort, prepared, held_out))
    predictions = [each.fitted.predictor.predict(each.unseen) for each in contenders]
    if not all(np.isfinite(each.score).all() for each in predictions):
        # The compiled metrics would count such a score as right.
        raise UnusableData("A model gave no finite score. Look for extreme values in the data.")
    outcome, models = prepared.training.outcome, contenders[: len(work.spec.options.models)]
    whole = np.zeros(len(outcome), np.int64)
    seen = [each.fitted.predictor.predict(each.training.values) for each in models]
    return FoldScores(
        key=context.save_state(Predictions.stack(predictions)),
        n_features=[each.fitted.predictor.count_used(each.training) for each in contenders],
        poolable=[poolable_scores(*each).tolist() for each in zip(predictions, seen, strict=False)],
        train=[outcome.point_values(each, whole) for each in seen],
        validation=[
            outcome.point_values(each.fitted.validation, each.fitted.folds) for each in models
        ],
    )


def _contenders(
    work: FoldWork, cohort: Cohort, prepared: Prepared, held_out: Flags
) -> Iterator[_Contender]:
    options, training = work.spec.options, prepared.training

    def on_features(model: ModelChoice, features: Integers, fixed: bool = False) -> _Contender:
        fitted = fit_model(model, training, features, work.svm, fixed)
        return _Contender(fitted, training.with_features(features), prepared.held_out_of(features))

    signature = prepared.numbers(work.signature)
    for model in options.models:
        yield on_features(model, signature, isinstance(work.spec.signature.request, FixedPanel))
    for baseline in options.baselines:
        if baseline == "top_k":
            [by_column] = strengths(training.values, training.outcome)
            strength = by_column.reshape(training.n_tissues, -1).max(axis=0)
            top = np.sort(strongest(np.where(training.required, np.inf, strength), len(signature)))
            # The panel's own model would borrow from all the other features.
            model = options.models[0]
            yield on_features(LinearModel(name="ridge") if model.name == "panel" else model, top)
        else:
            learner = constant if baseline == "no_features" else LEARNERS[baseline]
            yield _Contender(fit(training, learner), training, prepared.held_out)
    if options.covariates:
        seen, new = _prepared_covariates(covariate_matrix(cohort, options.covariates), held_out)
        with_signature = (
            np.hstack([seen, training.with_features(signature).values]),
            np.hstack([new, prepared.held_out_of(signature)]),
        )
        for values, unseen in (seen, new), with_signature:
            own = Training.of(values, training.outcome, training.patients, training.seed)
            yield _Contender(fit(own, LEARNERS["ridge"]), own, unseen)


def _prepared_covariates(design: Singles, held_out: Flags) -> tuple[Singles, Singles]:
    recipe = Recipe.plain(design.shape[1], max_missing=0.999999, min_expressed=0)
    fitted = fit_preparation(Measurements(design[~held_out]), recipe)
    new = fitted.preparation(Measurements(design[held_out]))
    return _COVARIATE_SCALE * fitted.training.values, _COVARIATE_SCALE * new.values
