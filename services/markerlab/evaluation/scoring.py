"""Fitting every model and baseline on one fold's training samples, and scoring the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from markerlab.cohorts.cohort import load_cohort
from markerlab.cohorts.covariates import named_covariates
from markerlab.cohorts.features import Prepared, prepare
from markerlab.cohorts.samples import among
from markerlab.contracts.cohorts import FixedPanel
from markerlab.contracts.evaluations import (
    COMBINED,
    COVARIATES,
    EvaluationSpec,
    LinearModel,
    ModelChoice,
)
from markerlab.contracts.selections import MachineSettings, SelectionRequest
from markerlab.errors import UnusableData
from markerlab.evaluation.clinical.folds import FoldRisks, at_operating_point, fold_risks
from markerlab.evaluation.fitting import LEARNERS, fit_model
from markerlab.evaluation.splitting import Fold
from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.assessment.pooled import head_scores, poolable_scores
from markerlab.methods.clinical.covariates import filled, fit_clinical, means_of
from markerlab.methods.filters import strengths, strongest
from markerlab.methods.models.predictors import Fitted, constant, fit
from markerlab.methods.models.scorers import Values
from markerlab.methods.outcomes import Survival
from markerlab.methods.predictions import Predictions
from markerlab.methods.training import Training
from markerlab.runtime.jobs.context import TaskContext


class FoldSignature(BaseModel):
    features: list[str]
    svm: MachineSettings | None = None
    search_score: float | None = None
    n_candidates: int = 0


class FoldWork(BaseModel):
    spec: EvaluationSpec
    fold: Fold
    signature: FoldSignature | None  # None: it is selected here


class FoldScores(BaseModel):
    signature: FoldSignature
    key: str  # of Predictions whose arrays are contenders x held-out samples
    n_features: list[int]
    # Of the models, not the baselines.
    poolable: list[list[list[float]]]  # heads x held-out samples
    train: list[dict[str, float | None]]
    validation: list[dict[str, float | None]]
    risks: dict[str, FoldRisks] = {}  # for survival; of the covariates' baselines too


@dataclass(frozen=True)
class _Contender:
    fitted: Fitted
    training: Training
    unseen: Values
    n_features: int

    @classmethod
    def of(cls, fitted: Fitted, training: Training, unseen: Singles) -> Self:
        return cls(fitted, training, unseen, fitted.predictor.count_used(training))


def contender_names(spec: EvaluationSpec) -> tuple[list[str], list[str]]:
    """Of the models and of the baselines, in the order in which `score_fold` stacks them."""
    seen: Counter[str] = Counter()
    models = []
    for model in spec.options.models:
        seen[model.name] += 1
        models.append(model.name if seen[model.name] == 1 else f"{model.name}_{seen[model.name]}")
    clinical = [COVARIATES, COMBINED] if spec.options.covariates else []
    return models, [*spec.options.baselines, *clinical]


def score_fold(work: FoldWork, context: TaskContext) -> FoldScores:
    dataset, request = work.spec.signature.dataset, work.spec.signature.request
    cohort = load_cohort(context.storage, dataset, request)
    held_out = among(cohort.sample_ids, work.fold.held_out)
    prepared = prepare(
        context.storage, dataset, request, cohort, work.fold.seed, held_out, in_fold=True
    )
    signature = work.signature or _select(work.spec, prepared)
    options, contenders = work.spec.options, list(_contenders(work.spec, signature, prepared))
    if options.covariates:
        covariates = named_covariates(cohort, options.covariates)
        contenders += _with_covariates(contenders[0], covariates, held_out)
    predictions = [
        at_operating_point(each.fitted, each.unseen, each.training, options.operating_point)
        for each in contenders
    ]
    if not all(np.isfinite(each.score).all() for each in predictions):
        # The compiled metrics would count such a score as right.
        raise UnusableData("A model gave no finite score. Look for extreme values in the data.")
    outcome, models = prepared.training.outcome, contenders[: len(work.spec.options.models)]
    whole = np.zeros(len(outcome), np.int64)
    seen = [each.fitted.predictor.predict(each.training.values) for each in models]
    return FoldScores(
        signature=signature,
        key=context.save_state(Predictions.stack(predictions)),
        n_features=[each.n_features for each in contenders],
        poolable=[poolable_scores(*each).tolist() for each in zip(predictions, seen, strict=False)],
        risks=_risks(work.spec, contenders, predictions),
        train=[outcome.point_values(each, whole) for each in seen],
        validation=[
            outcome.point_values(each.fitted.validation, each.fitted.folds) for each in models
        ],
    )


def _risks(
    spec: EvaluationSpec, contenders: list[_Contender], predictions: list[Predictions]
) -> dict[str, FoldRisks]:
    models, baselines = contender_names(spec)
    outcome, horizons = contenders[0].training.outcome, spec.options.horizons
    if not (isinstance(outcome, Survival) and horizons):
        return {}
    risks: dict[str, FoldRisks] = {}
    for name, each, own in zip(models + baselines, contenders, predictions, strict=True):
        # A baseline may share a model's name.
        if name in (*models, COVARIATES, COMBINED) and name not in risks:
            risks[name] = fold_risks(own, each.fitted, outcome, horizons)
    return risks


def _select(spec: EvaluationSpec, prepared: Prepared) -> FoldSignature:
    request, ids = spec.signature.request, prepared.feature_ids
    assert isinstance(request, SelectionRequest)
    chosen = request.selector(signature_only=True, feature_ids=ids).select(prepared.training)
    return FoldSignature(
        features=ids[chosen.features].tolist(),
        search_score=chosen.search_score,
        n_candidates=len(ids),
    )


def _contenders(
    spec: EvaluationSpec, chosen: FoldSignature, prepared: Prepared
) -> Iterator[_Contender]:
    options, training = spec.options, prepared.training

    def on_features(model: ModelChoice, features: Integers, fixed: bool = False) -> _Contender:
        fitted = fit_model(model, training, features, chosen.svm, fixed)
        return _Contender.of(
            fitted, training.with_features(features), prepared.held_out_of(features)
        )

    signature = prepared.numbers(chosen.features)
    for model in options.models:
        yield on_features(model, signature, isinstance(spec.signature.request, FixedPanel))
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
            yield _Contender.of(fit(training, learner), training, prepared.held_out)


def _with_covariates(model: _Contender, covariates: Floats, held_out: Flags) -> list[_Contender]:
    """The covariates alone, and beside the model's score."""
    covariates = filled(covariates, means_of(covariates[~held_out]))
    seen, new, training = covariates[~held_out], covariates[held_out], model.training
    inner = head_scores(model.fitted.validation).T
    outer = head_scores(model.fitted.predictor.predict(model.unseen)).T
    alone, both = fit_clinical(training, seen), fit_clinical(training, seen, inner)
    return [
        _Contender(alone, training, new, seen.shape[1]),
        _Contender(both, training, np.hstack([new, outer]), seen.shape[1] + model.n_features),
    ]
