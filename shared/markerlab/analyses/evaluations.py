"""The outer folds and the models of an evaluation, and all that can be checked of them at once."""

import numpy as np
from pydantic import TypeAdapter

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.covariates import covariate_matrix
from markerlab.cohorts.samples import MISSING
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.evaluations import (
    DEFAULT_FOLDS,
    Classifier,
    EvaluationOptions,
    ModelChoice,
    SVMModel,
    Validation,
)
from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.selections import SelectionRequest
from markerlab.methods.arrays import Integers
from markerlab.methods.assessment.confounding import batch_effect
from markerlab.methods.folds import assign_folds
from markerlab.methods.outcomes import OUTCOME_TYPES, Classes
from markerlab.methods.svm.subsets import check_searchable

_MOST_FOLDS = 50
_MODEL = TypeAdapter[ModelChoice](ModelChoice)
_SECONDS_PER_CELL = 2e-7  # for one fold's preparation and baselines
_SECONDS_PER_FIT = {"random_forest": 4.0, "xgboost": 1.0, "autoencoder": 1.0}


def outer_folds(cohort: Cohort, validation: Validation, rng: np.random.Generator) -> Integers:
    """Repeats x samples."""
    if validation.fold_column is not None:
        return cohort.groups(validation.fold_column)[1][None]
    return assign_folds(
        cohort.outcome, cohort.patients, validation.n_folds, validation.repeats, rng
    )


def check_evaluation(
    options: EvaluationOptions, request: CohortRequest, cohort: Cohort, n_features: int
) -> tuple[EvaluationOptions, float]:
    """With every default filled in, and a forecast of the CPU seconds."""
    validation = options.validation
    validation = validation.model_copy(update={"folds": _count_folds(cohort, validation)})
    models = _choose_models(options.models, request)
    if any(isinstance(model, SVMModel) for model in models):
        check_searchable(cohort.outcome.heads()[0])
    if own := sorted(set(options.covariates) & set(request.outcome.columns)):
        detail = f"{listed(own)} is the outcome, so it cannot be a covariate."
        raise Refusal("unusable_covariate", detail)
    if validation.fold_column in options.covariates:
        detail = (
            f"{listed([validation.fold_column])} is the fold column, so a fold's value of it is "
            "never seen in training. Leave it out of 'covariates'."
        )
        raise Refusal("unusable_covariate", detail)
    if options.covariates:
        covariate_matrix(cohort, options.covariates)

    # Whatever the seed, the folds hold about the same numbers of each class.
    folds = outer_folds(cohort, validation, np.random.default_rng(0))
    per_fold = _SECONDS_PER_CELL * len(cohort.rows) * n_features
    per_fold += sum(_SECONDS_PER_FIT.get(model.name, 0.05) for model in models)
    if isinstance(request, SelectionRequest):
        selector = request.selector(signature_only=True)
        for fold in np.unique(folds):
            selector.check(cohort.outcome[folds[0] != fold], n_features, 0)
        per_fold += selector.cpu_seconds(cohort.outcome, n_features)
    filled = EvaluationOptions(
        **{name: getattr(options, name) for name in EvaluationOptions.model_fields}
        | {"models": models, "validation": validation}
    )
    return filled, per_fold * (folds.max() + 1) * len(folds) * (1 + validation.permutations)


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
    if validation.repeats > 1 or validation.folds not in (None, len(levels)):
        raise refusal("fixes the folds. Leave out 'folds' and 'repeats'.")
    first = np.unique(cohort.patients, return_index=True)[1]
    if (split := folds != folds[first][cohort.patients]).any():
        patients = listed(dict.fromkeys(cohort.patient_ids[split]))
        raise refusal(f"puts the patients {patients} in two folds. Keep each in one.")
    for fold, level in enumerate(levels):
        if cohort.without(cohort.sample_ids[folds == fold].tolist()).scarcest() < 2:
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


def batch_warning(cohort: Cohort, column: str | None) -> Notice | None:
    if column is None:
        return None
    # Replicates are no further evidence, unless they differ in outcome or batch.
    batches = cohort.groups(column)[1]
    cells = np.column_stack([cohort.patients, batches, cohort.outcome.strata()])
    first = np.unique(cells, axis=0, return_index=True)[1]
    share, p_value = batch_effect(cohort.outcome[first], batches[first])
    message = (
        f"The outcome is confounded with {listed([column])}, which explains {share:.0%} of its "
        f"variance (p = {p_value:.1g}), so markers of the batch would score as markers of the "
        "outcome. Evaluate within one batch, or give that column as 'validation.fold_column'."
    )
    return Notice(code="confounded_with_batch", message=message) if p_value < 0.05 else None
