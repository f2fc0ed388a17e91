"""Predicting a few samples at once, and exporting a model."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from fastapi import APIRouter, Response

from markerlab.contracts.datasets import NOT_DETECTED
from markerlab.contracts.models import FILE
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.evaluation.models.exports import export
from markerlab.evaluation.models.frozen import FrozenModel, open_model
from markerlab.evaluation.predictions.answers import answers
from markerlab.evaluation.predictions.application import apply_model
from markerlab.evaluation.predictions.markers import other_names, require_unit, shown_matches
from markerlab.evaluation.predictions.patients import covariates_of_samples, stated_prevalences
from markerlab.evaluation.predictions.schemas import (
    NOT_DETECTED_WORD,
    Measurement,
    PredictRequest,
    PredictResponse,
)
from markerlab.evaluation.registry.names import find_model, state_warnings
from markerlab.evaluation.registry.records import record_call
from markerlab.methods.arrays import Singles
from markerlab.preparation.step import Measurements
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.access import PathId, TheBackend, TheCaller, WorkspaceId
from markerlab.runtime.http.bodies import JsonRoute
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.outputs import documented_download
from markerlab.runtime.jobs.inputs import StoredInputs
from markerlab.runtime.keys import Caller

router = APIRouter(prefix="/v1", responses=problem_responses(404, 409), route_class=JsonRoute)


@router.get(
    "/models/{id}/export", tags=["models"], **documented_download("application/octet-stream")
)
def export_model(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Response:
    """One JSON file, with no code and no patient ids. To import it, give its `file_id`."""
    inputs = StoredInputs(backend.database, backend.storage, backend.settings, workspace_id)
    job = inputs.job("model", id)
    headers = {"Content-Disposition": f'attachment; filename="model-{job.id}.json"'}
    content = export(backend.storage, job)
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post("/models/{id}/predict", tags=["models"], responses=problem_responses(400, 413))
def predict_samples(
    id: PathId, body: PredictRequest, backend: TheBackend, caller: TheCaller
) -> PredictResponse:
    """Answers at once, with a status for each sample. Only a named model's answers are stored."""
    return _predict(backend, caller, body, model_id=id)


@router.post(
    "/named-models/{name}/predict", tags=["named-models"], responses=problem_responses(400, 413)
)
def predict_by_name(
    name: PathId, body: PredictRequest, backend: TheBackend, caller: TheCaller
) -> PredictResponse:
    """The name's approved version answers at once, and each sample's answer is recorded."""
    return _predict(backend, caller, body, model_name=name)


def _predict(
    backend: Backend,
    caller: Caller,
    body: PredictRequest,
    model_name: str | None = None,
    model_id: str | None = None,
) -> PredictResponse:
    inputs = StoredInputs(backend.database, backend.storage, backend.settings, caller.workspace_id)
    job, identity = find_model(inputs, model_name, model_id)
    model = open_model(backend.storage, FILE.of(job))
    _check(model, body)
    rows = [sample.values for sample in body.samples]
    factors = [sample.size_factor for sample in body.samples]
    if model.n_tissues == 2:
        rows += [sample.control_values for sample in body.samples]
        factors += [sample.control_size_factor for sample in body.samples]
    matches = other_names(
        model, list({name: None for row in rows for name in row}), body.matches, inputs
    )
    names = [matches.get(name, name) for name in model.inputs]
    measured = _measured(rows, names)
    absent = np.array([[name not in row for name in names[: len(model.markers)]] for row in rows])
    horizons = model.description.horizons if body.horizons is None else body.horizons
    scaled = model.scale(Measurements(measured, size_factors=np.array(factors, np.float64)))
    covariates = covariates_of_samples(model, body.samples)
    prevalences = stated_prevalences(model, body.prevalence)
    applied = apply_model(model, scaled, covariates, horizons, prevalences, absent)
    response = PredictResponse(
        model=identity,
        samples=answers(model, applied, [sample.id for sample in body.samples], horizons),
        matches=shown_matches(model, matches),
        warnings=applied.warnings() + state_warnings(identity),
    )
    if identity.name is not None:
        record_call(backend, caller, response)
    return response


def _measured(rows: Sequence[Mapping[str, Measurement | None]], names: Sequence[str]) -> Singles:
    """Null and absent values become NaN."""
    values = np.empty((len(rows), len(names)), np.float32)
    for place, row in enumerate(rows):
        given = map(row.get, names)
        values[place] = [NOT_DETECTED if each == NOT_DETECTED_WORD else each for each in given]
    return values


def _check(model: FrozenModel, body: PredictRequest) -> None:
    for name in set(body.block_units) - set(model.normalisers):
        detail = f"The model has no block {listed([name])}. {choices(name, model.normalisers)}"
        raise Refusal("unknown_block", detail)
    for block in model.normalisers:
        require_unit(model, block, body.block_units.get(block, body.unit))
    if model.n_tissues == 1 and any(sample.control_values for sample in body.samples):
        raise Refusal("invalid_request", "The model takes one tissue. Leave out 'control_values'.")
    if not model.description.needs_size_factor and any(each.size_factor for each in body.samples):
        raise Refusal("invalid_request", "The model takes no 'size_factor'. Leave it out.")
    counts = Counter(sample.id for sample in body.samples)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise Refusal("duplicate_ids", f"More than one sample has the id {listed(repeated)}.")
