"""Predicting a few samples at once, and exporting a model."""

from collections import Counter

import numpy as np
from fastapi import APIRouter, Response

from markerlab.contracts.models import FILE
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.evaluation.models.frozen import FrozenModel, open_model
from markerlab.evaluation.predictions.application import Applied, apply_model
from markerlab.evaluation.predictions.markers import other_names, require_unit, shown_matches
from markerlab.evaluation.predictions.schemas import (
    PredictRequest,
    PredictResponse,
    SamplePrediction,
    SurvivalAt,
)
from markerlab.preparation.step import Measurements
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.outputs import documented_download, stored_download
from markerlab.runtime.jobs.inputs import StoredInputs

router = APIRouter(prefix="/v1/models/{id}", tags=["models"], responses=problem_responses(404, 409))


@router.get("/export", **documented_download("application/octet-stream"))
def export_model(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Response:
    """One JSON file, with no code and no patient ids. To import it, give its `file_id`."""
    inputs = StoredInputs(backend.database, backend.storage, backend.settings, workspace_id)
    job = inputs.job("model", id)
    return stored_download(
        backend.storage, FILE.of(job), "application/octet-stream", f"model-{job.id}.json"
    )


@router.post("/predict", responses=problem_responses(400, 413))
def predict_samples(
    id: PathId, body: PredictRequest, backend: TheBackend, workspace_id: WorkspaceId
) -> PredictResponse:
    """Answers at once and stores nothing. Each sample has its own status."""
    inputs = StoredInputs(backend.database, backend.storage, backend.settings, workspace_id)
    model = open_model(backend.storage, FILE.of(inputs.job("model", id)))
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
    measured = np.array([[*map(row.get, names)] for row in rows], np.float32)
    absent = np.array([[name not in row for name in names[: len(model.markers)]] for row in rows])
    horizons = model.description.horizons if body.horizons is None else body.horizons
    scaled = model.scale(Measurements(measured, size_factors=np.array(factors, np.float64)))
    applied = apply_model(model, scaled, horizons, absent)
    return PredictResponse(
        samples=[
            _describe(model, applied, row, sample.id, horizons)
            for row, sample in enumerate(body.samples)
        ],
        matches=shown_matches(model, matches),
        warnings=applied.warnings(),
    )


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


def _describe(
    model: FrozenModel, applied: Applied, row: int, name: str, horizons: list[float]
) -> SamplePrediction:
    sample = SamplePrediction(
        id=name,
        status=applied.statuses[row],
        detail=applied.details[row],
        imputed=applied.imputed[row],
    )
    if not applied.scored[row]:
        return sample
    predictions, classes = applied.predictions, model.description.classes
    sample.score, call = float(predictions.score[row]), predictions.call[row]
    if applied.contributions is not None:
        sample.contributions = dict(
            zip(model.markers, applied.contributions[row].tolist(), strict=True)
        )
    if applied.withheld:
        return sample
    if classes:
        chances = predictions.probability[:, row].tolist()
        sample.predicted, sample.probabilities = (
            classes[call],
            dict(zip(classes, chances, strict=True)),
        )
        sample.probability = chances[call if len(classes) > 2 else 1]
    elif model.description.outcome_type == "survival":
        sample.risk_group = "high" if call else "low"
        sample.survival = [
            SurvivalAt(time=time, probability=None if np.isnan(chance) else chance)
            for time, chance in zip(horizons, applied.survival[:, row], strict=True)
        ]
    return sample
