"""The outer folds and the models of an evaluation, and all that can be checked of them at once."""

import numpy as np
from pydantic import TypeAdapter

from markerlab.analyses.clinical import check_clinical
from markerlab.cohorts.cohort import Cohort, own_where_missing
from markerlab.cohorts.samples import MISSING
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.evaluations import (
    DEFAULT_FOLDS,
    Classifier,
    EvaluationOptions,
    ModelChoice,
    ShuffleCost,
    SVMModel,
    Validation,
)
from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.selections import SelectionRequest
from markerlab.methods.arrays import Integers
from markerlab.methods.design.shuffles import varies_within
from markerlab.methods.folds import assign_folds
from markerlab.methods.outcomes import OUTCOME_TYPES, Classes, Outcome
from markerlab.methods.svm.subsets import check_searchable, seconds_per_fold

_MOST_FOLDS = 50
_SMALL_COHORT = 100  # patients
_MODEL = TypeAdapter[ModelChoice](ModelChoice)
_SECONDS_PER_CELL = 2e-7  # for one fold's preparation and baselines
_SECONDS_PER_FIT = {"random_forest": 4.0, "xgboost": 1.0, "autoencoder": 1.0}
_FAST_SECONDS_PER_CELL = 2e-9
_FITS_PER_SHUFFLE, _USUAL_SHUFFLES = 10, 20
_AFFORDABLE_FIT_SECONDS = 0.1  # so that a verdict's shuffles take a few minutes at worst


def outer_folds(cohort: Cohort, validation: Validation, rng: np.random.Generator) -> Integers:
    """Repeats x samples."""
    if validation.fold_column is not None:
        return site_folds(cohort, validation.fold_column)[None]
    return assign_folds(
        cohort.outcome, cohort.patients, validation.n_folds, validation.n_repeats, rng
    )


def site_folds(cohort: Cohort, column: str) -> Integers:
    """A fold for each of the column's values. A group goes whole with its first sample."""
    first = np.unique(cohort.patients, return_index=True)[1]
    return np.asarray(cohort.groups(column)[1][first][cohort.patients])


def has_fast_shuffles(request: CohortRequest, models: list[ModelChoice]) -> bool:
    """Whether the panel's procedure can take a batch of outcomes at once."""
    if not isinstance(request, SelectionRequest) or request.candidates.per_block or request.tissues:
        return False
    return request.method.name == "panel" and [model.name for model in models] == ["panel"]


def _shuffle_cost(
    models: list[ModelChoice], request: CohortRequest, cohort: Cohort, n_features: int
) -> ShuffleCost:
    if has_fast_shuffles(request, models):
        per_fit = 3e-4 + _FAST_SECONDS_PER_CELL * len(cohort.rows) * n_features
        return ShuffleCost(seconds=_FITS_PER_SHUFFLE * per_fit, affordable=True)
    tuned = [model for model in models if model.name != cohort.outcome.ridge_model]
    per_fit = 5e-4 + _fitting_seconds(tuned, cohort.outcome)
    if isinstance(request, SelectionRequest):
        per_fit += request.selector(signature_only=True).cpu_seconds(cohort.outcome, n_features)
    affordable = per_fit <= _AFFORDABLE_FIT_SECONDS and not _is_search(request, cohort, n_features)
    return ShuffleCost(seconds=_FITS_PER_SHUFFLE * per_fit, affordable=affordable)


def _fitting_seconds(models: list[ModelChoice], outcome: Outcome) -> float:
    return sum(
        max(_SECONDS_PER_FIT.get(model.name, 0.05), _pairwise_seconds(model, outcome))
        for model in models
    )


def _pairwise_seconds(model: ModelChoice, outcome: Outcome) -> float:
    """For the models that compare every pair of samples, as multiples of one fold of a search."""
    if isinstance(model, SVMModel):
        # The linear kernel converges slowly at the highest cost that tuning tries.
        multiple = 250 if model.kernel == "linear" and model.cost is None else 45
    elif model.name == "knn":
        multiple = 300
    else:
        return 0.0
    n_training = round(len(outcome) * (1 - 1 / DEFAULT_FOLDS))
    return multiple * sum(seconds_per_fold(head, n_training) for head in outcome.heads())


def _is_search(request: CohortRequest, cohort: Cohort, n_features: int) -> bool:
    """Whether the method is dear enough to run as many tasks."""
    if not isinstance(request, SelectionRequest):
        return False
    return bool(request.selector(signature_only=True).steps(len(cohort.rows), n_features))


def check_evaluation(
    options: EvaluationOptions, request: CohortRequest, cohort: Cohort, n_features: int
) -> tuple[EvaluationOptions, ShuffleCost, float]:
    """With every default filled in, the cost of a shuffle, and a forecast of the CPU seconds."""
    validation = options.validation
    repeats = _count_repeats(validation, request, cohort, n_features)
    folds_and_repeats = {"folds": _count_folds(cohort, validation), "repeats": repeats}
    validation = validation.model_copy(update=folds_and_repeats)
    models = _choose_models(options.models, request)
    if any(isinstance(model, SVMModel) for model in models):
        check_searchable(cohort.outcome.heads()[0])
    options = check_clinical(options, request, cohort)

    # Whatever the seed, the folds hold about the same numbers of each class.
    folds = outer_folds(cohort, validation, np.random.default_rng(0))
    per_fold = _SECONDS_PER_CELL * len(cohort.rows) * n_features
    per_fold += _fitting_seconds(models, cohort.outcome)
    if isinstance(request, SelectionRequest):
        selector = request.selector(signature_only=True)
        for fold in np.unique(folds):
            selector.check(cohort.outcome[folds[0] != fold], n_features, 0)
        per_fold += selector.cpu_seconds(cohort.outcome, n_features)
    filled = EvaluationOptions(
        **{name: getattr(options, name) for name in EvaluationOptions.model_fields}
        | {"models": models, "validation": validation}
    )
    cost = _shuffle_cost(models, request, cohort, n_features)
    shuffles = validation.permutations or (_USUAL_SHUFFLES if cost.affordable else 0)
    return filled, cost, per_fold * (folds.max() + 1) * len(folds) + shuffles * cost.seconds


def _count_repeats(
    validation: Validation, request: CohortRequest, cohort: Cohort, n_features: int
) -> int:
    """In a small cohort, much of an estimate is the luck of one way of folding it."""
    chosen = validation.repeats or validation.folds or validation.fold_column
    if chosen or _is_search(request, cohort, n_features):
        return validation.n_repeats
    return 2 if cohort.patients.max() + 1 < _SMALL_COHORT else 1


def _count_folds(cohort: Cohort, validation: Validation) -> int:
    if validation.fold_column is not None:
        return _check_fold_column(cohort, validation.fold_column, validation)
    scarcest = cohort.scarcest()
    n_folds = validation.folds or max(min(DEFAULT_FOLDS, scarcest), 3)
    cohort.require_folds(n_folds, "Use more samples, or fewer 'validation.folds'.")
    if n_folds == 2:  # each training half must still split in two
        cohort.require_folds(4, "Two outer folds, each with two inner ones, need as many.")
    return n_folds


def _check_fold_column(cohort: Cohort, column: str, validation: Validation) -> int:
    levels, folds = cohort.groups(column)

    def refusal(fault: str) -> Refusal:
        return Refusal("unusable_folds", f"The fold column {listed([column])} {fault}")

    if levels[0] == MISSING:
        samples = listed(cohort.sample_ids[folds == 0])
        raise refusal(f"is empty for the samples {samples}. Fill it in, or leave them out.")
    if not 2 <= len(levels) <= _MOST_FOLDS:
        raise refusal(f"must have 2 to {_MOST_FOLDS} values, but has {listed(levels)}.")
    if validation.n_repeats > 1 or validation.folds not in (None, len(levels)):
        raise refusal("fixes the folds. Leave out 'folds' and 'repeats'.")
    # A few samples may follow their look-alikes into another fold, but no patient spans two.
    whole = site_folds(cohort, column)
    split = varies_within(own_where_missing(cohort.patient_ids), folds)
    if np.mean(whole != folds) > 0.05 or len(np.unique(whole)) < len(levels):
        split = whole != folds
    if split.any():
        patients = listed(dict.fromkeys(cohort.patient_ids[split]))
        raise refusal(f"puts the patients {patients} in two folds. Keep each in one.")
    for fold, level in enumerate(levels):
        if cohort.without(cohort.sample_ids[whole == fold].tolist()).scarcest() < 2:
            raise refusal(
                f"leaves too few patients of a class, or events, without {listed([level])}."
            )
    return len(levels)


def _choose_models(asked: list[ModelChoice], request: CohortRequest) -> list[ModelChoice]:
    outcome = OUTCOME_TYPES[request.outcome.type]
    other_ridges = {each.ridge_model for each in OUTCOME_TYPES.values()} - {outcome.ridge_model}
    for model in asked:
        if model.name in other_ridges or (isinstance(model, Classifier) and outcome is not Classes):
            detail = f"The model '{model.name}' does not fit a {outcome.type} outcome"
            raise Refusal("unsuitable_model", f"{detail}; use '{outcome.ridge_model}'.")
    if isinstance(request, SelectionRequest):
        name = request.method.default_model
    else:  # a fixed panel
        name = "lda" if request.tissues and outcome is Classes else None
    return asked or [_MODEL.validate_python({"name": name or outcome.ridge_model})]
