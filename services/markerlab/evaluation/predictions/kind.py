"""The prediction kind: a model applied to a dataset and, given outcomes, validated on it."""

import numpy as np

from markerlab.analyses.clinical import check_columns
from markerlab.cohorts.cohort import Cohort, Members
from markerlab.cohorts.covariates import covariate_matrix
from markerlab.cohorts.features import block_of_rows, feature_ids
from markerlab.cohorts.overlap import seen_in_training
from markerlab.cohorts.samples import among
from markerlab.contracts.base import Notice
from markerlab.contracts.datasets import MANIFEST, StoredDataset
from markerlab.contracts.models import FILE, TRAINING_DATASET, TRAINING_PATIENTS
from markerlab.contracts.problems import Refusal, listed
from markerlab.evaluation.models.frozen import FrozenModel, open_model
from markerlab.evaluation.predictions import tasks
from markerlab.evaluation.predictions.markers import (
    essential,
    other_names,
    require_unit,
    shown_matches,
)
from markerlab.evaluation.predictions.patients import stated_prevalences
from markerlab.evaluation.predictions.schemas import (
    PredictionPreview,
    PredictionRequest,
    PredictionResult,
    PredictionSpec,
)
from markerlab.evaluation.registry.names import find_model, state_warnings
from markerlab.evaluation.registry.records import record_prediction
from markerlab.figures.catalogue import PLOTS
from markerlab.methods.warm_up import compile_kernels
from markerlab.preparation.normalisers import LEAST_REFERENCES
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks

LEAST_RESCALED = 10  # samples
_LEAST_FEATURES_TO_SIZE = 100


def check(request: PredictionRequest, inputs: Inputs) -> tuple[PredictionSpec, PredictionPreview]:
    storage = inputs.storage
    job, identity = find_model(inputs, request.model_name, request.model_id)
    model = open_model(storage, FILE.of(job))
    dataset = MANIFEST.of(inputs.job("dataset", request.dataset_id))
    request = _with_defaults(request, model).model_copy(update={"model_id": job.id})
    matches = other_names(model, feature_ids(storage, dataset).tolist(), request.matches, inputs)
    spec = PredictionSpec(
        request=request, model=identity, model_key=FILE.of(job), dataset=dataset, matches=matches
    )
    row_of, members = tasks.rows_by_name(storage, spec), tasks.members_of(storage, spec, model)
    _check_features(model, spec, row_of)
    covariate_matrix(members, model.description.covariates)
    if request.outcome and isinstance(members, Cohort):
        check_columns(members, request.outcome, request.covariates, request.subgroups)
    if request.rescale and len(members.rows) < LEAST_RESCALED:
        detail = f"Rescaling needs a cohort of at least {LEAST_RESCALED}, not {len(members.rows)}."
        raise Refusal("too_few_patients", detail)

    seen = seen_in_training(storage, dataset, members, model.file.fingerprints, row_of)
    if TRAINING_DATASET.get(job) == request.dataset_id:
        seen = among(members.patient_ids, TRAINING_PATIENTS.of(job))
    warnings = _tissue_warnings(members, dataset, model) if request.outcome is None else []
    warnings += state_warnings(identity)
    if seen.any():
        fault = f"{seen.sum()} of these samples come from patients that the model was trained on"
        names = listed(members.sample_ids[seen], 20)
        if request.outcome is not None:
            cure = "Leave them out with 'where' or 'exclude_samples'."
            raise Refusal(
                "overlaps_training", f"{fault}, so they cannot validate it: {names}. {cure}"
            )
        message = f"{fault}, so their predictions look better than new ones will: {names}."
        warnings.append(Notice(code="overlaps_training", message=message))
    return spec, PredictionPreview(
        request=request.model_dump(mode="json"),
        cpu_seconds=0.1,
        warnings=warnings,
        included=members.sample_ids.tolist(),
        matches=shown_matches(model, matches),
    )


def _with_defaults(request: PredictionRequest, model: FrozenModel) -> PredictionRequest:
    description = model.description
    if request.tissues and not description.tissues:
        raise Refusal("invalid_request", "The model takes one tissue. Leave out 'tissues'.")
    if request.outcome and request.outcome.type != description.outcome_type:
        detail = (
            f"The model predicts a '{description.outcome_type}' outcome. Give one of that type."
        )
        raise Refusal("unsuitable_outcome", detail)
    if request.case_mix and not (request.rescale and {*request.case_mix} == {*description.classes}):
        detail = (
            f"'case_mix' goes with 'rescale', and names each class: {listed(description.classes)}."
        )
        raise Refusal("invalid_request", detail)
    if (request.covariates or request.subgroups) and not request.outcome:
        detail = "'covariates' and 'subgroups' are for a validation, so they need an 'outcome'."
        raise Refusal("invalid_request", detail)
    stated_prevalences(model, request.prevalence)
    horizons = description.horizons if request.horizons is None else request.horizons
    return request.model_copy(
        update={
            "tissues": request.tissues or description.tissues,
            "horizons": sorted(set(horizons)),
        }
    )


def _check_features(model: FrozenModel, spec: PredictionSpec, row_of: dict[str, int]) -> None:
    if absent := [name for name in essential(model) if name not in row_of]:
        raise Refusal(
            "absent_marker",
            f"The dataset lacks {listed(absent, 20)}, which the model needs. If it names them "
            "otherwise, load name tables as references, or give the names in 'matches'.",
        )
    block_of = block_of_rows(spec.dataset)
    for name, normaliser in model.normalisers.items():
        genes = normaliser.genes
        own = [model.inputs[k] for k in (*np.flatnonzero(model.block_of_marker == name), *genes)]
        blocks = [
            spec.dataset.blocks[k] for k in np.unique(block_of[[row_of[each] for each in own]])
        ]
        if len(blocks) > 1:
            detail = (
                f"{listed(own)} were measured together, but lie in several blocks of this dataset."
            )
            raise Refusal("wrong_unit", detail)
        [block] = blocks
        if spec.request.rescale:
            sizeable = block.n_features >= _LEAST_FEATURES_TO_SIZE
        else:
            require_unit(model, name, block.unit)
            found = sum(model.inputs[k] in row_of for k in normaliser.references)
            sizeable = found >= LEAST_REFERENCES * len(normaliser.references)
        if block.unit == "counts" and not (sizeable or len(genes)):
            raise Refusal(
                "cannot_normalise",
                f"Counts of these {block.n_features:,} features cannot be normalised as the "
                "model's were. Give the whole matrix, or build the model on reference genes "
                "with 'preparation.reference_count'.",
            )


def _tissue_warnings(members: Members, dataset: StoredDataset, model: FrozenModel) -> list[Notice]:
    if dataset.tissue_column is None or model.n_tissues == 2:
        return []
    tissues = members.table.present(dataset.tissue_column)
    message = (
        f"The samples mix the tissues {listed(tissues)}. Unless the model tells tissues apart, "
        "keep its own with 'where'."
    )
    return [Notice(code="mixed_tissues", message=message)] if len(tissues) > 1 else []


def plan(spec: PredictionSpec) -> Plan[Finished[PredictionResult]]:
    [finished] = yield from run_tasks("predicting", tasks.predict, [spec])
    return finished


PREDICTION = Kind(
    name="prediction",
    service="evaluation",
    summary="Apply a model to a dataset. With an outcome, it is an external validation.",
    request_type=PredictionRequest,
    preview_type=PredictionPreview,
    spec_type=PredictionSpec,
    result_type=PredictionResult,
    check=check,
    plan=plan,
    warm_up=compile_kernels,
    on_success=record_prediction,
    plots=PLOTS["prediction"],
)
