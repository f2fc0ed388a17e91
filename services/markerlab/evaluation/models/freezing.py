"""Fitting a model on the whole cohort and writing its file, or reading one from another server."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.features import Prepared, prepare
from markerlab.cohorts.overlap import take_fingerprints
from markerlab.contracts.base import Notice
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.models import (
    FILE,
    TRAINING_DATASET,
    TRAINING_PATIENTS,
    Freezing,
    FrozenBlock,
    FrozenHead,
    Importing,
    ModelFile,
    ModelMarker,
    ModelResult,
)
from markerlab.contracts.problems import Refusal
from markerlab.evaluation.fitting import fit_model
from markerlab.evaluation.models.frozen import FrozenModel, encode
from markerlab.evaluation.predictions.application import apply_model
from markerlab.evaluation.tables import probability_columns
from markerlab.methods.application.guard import Guard
from markerlab.methods.application.recalibration import Recalibration
from markerlab.methods.application.shift import Population, choose_sentinels
from markerlab.methods.arrays import Integers
from markerlab.methods.models.scorers import SCORERS, Linear
from markerlab.methods.outcomes import Survival
from markerlab.methods.training import side_by_side
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.storage import upload_key

_KINDS = {scorer: kind for kind, scorer in SCORERS.items()}


def freeze(work: Freezing, context: TaskContext) -> Finished[ModelResult]:
    signature, storage = work.evaluation.signature, context.storage
    dataset, request = signature.dataset, signature.request
    cohort = load_cohort(storage, dataset, request)
    prepared = prepare(storage, dataset, request, cohort, work.evaluation.seed)
    number = {name: place for place, name in enumerate(prepared.feature_ids)}
    features, training = np.array([number[name] for name in signature.features]), prepared.training
    predictor = fit_model(work.model, training, features, signature.svm).predictor

    columns = prepared.preparation.kept_[features]
    measured = storage.read_array(dataset.matrix)[prepared.features.rows[columns]]
    missing = side_by_side(np.isnan(measured[:, cohort.tissue_rows.ravel()].T), training.n_tissues)
    blocks = _blocks(dataset, prepared, np.unique(prepared.features.blocks[columns]))
    owners = [dataset.blocks[block] for block in prepared.features.blocks[columns]]
    description = ModelResult(
        model=work.model.name,
        outcome_type=request.outcome.type,
        classes=cohort.class_names,
        time_unit=getattr(request.outcome, "time_unit", None),
        horizons=_horizons(cohort),
        tissues=request.tissues,
        features=[
            ModelMarker(id=name, block=block.name, unit=block.unit)
            for name, block in zip(signature.features, owners, strict=True)
        ],
        reference_features=[
            name for each in blocks if each.by_reference_genes for name in each.references
        ],
        needs_size_factor=any(each.references and not each.by_reference_genes for each in blocks),
        n_samples=len(cohort.rows),
        performance=work.performance,
    )
    own, standardiser = training.with_features(features).values, prepared.preparation.standardiser_
    population, block_of = (
        Population.fit(own, cohort.outcome),
        prepared.features.blocks[prepared.preparation.kept_],
    )
    sentinels = choose_sentinels(
        training, np.setdiff1d(np.flatnonzero(block_of == block_of[features[0]]), features)
    )
    logged = (
        standardiser.centres[sentinels]
        + standardiser.scales[sentinels] * training.values[:, sentinels]
    )
    file = ModelFile(
        format="markerlab-model",
        format_version=1,
        description=description,
        blocks=blocks,
        standardiser=encode(standardiser[features]),
        heads=[
            FrozenHead(kind=_KINDS[type(head)], arrays=encode(head)) for head in predictor.heads
        ],
        decision=encode(predictor.decision),
        recalibration=encode(_recalibration(storage.read_table(work.predictions), cohort)),
        guard=encode(Guard.fit(population.z_scores(own), missing)),
        population=encode(population),
        sentinels=prepared.feature_ids[sentinels].tolist(),
        sentinel_population=encode(Population.fit(logged, cohort.outcome)),
        fingerprints=take_fingerprints(storage, dataset, cohort, signature.features),
    )
    finished = _store(file, context)
    if work.performance.verdict != "signal":
        message = (
            "Its evaluation found no evidence of signal: its calls may be no better than chance."
        )
        finished.warnings.append(Notice(code="no_evidence_of_signal", message=message))
    finished.artifacts |= TRAINING_DATASET.entry(request.dataset_id)
    finished.artifacts |= TRAINING_PATIENTS.entry(cohort.patient_ids.tolist())
    return finished


def _blocks(dataset: StoredDataset, prepared: Prepared, used: Integers) -> list[FrozenBlock]:
    preparation = prepared.preparation
    return [
        FrozenBlock(
            name=dataset.blocks[block].name,
            unit=own.unit,
            references=prepared.features.ids[preparation.columns_[block][own.references]].tolist(),
            levels=own.levels.tolist(),
            by_reference_genes=own.by_reference_genes,
        )
        for block in used
        for own in [preparation.normalisers_[block]]
    ]


def _horizons(cohort: Cohort) -> Sequence[float]:
    """The quartiles of the event times, to two digits."""
    if not isinstance(outcome := cohort.outcome, Survival):
        return []
    quartiles = np.quantile(outcome.time[outcome.event], [0.25, 0.5, 0.75])
    return sorted({float(f"{time:.2g}") for time in quartiles})


def _recalibration(predictions: pa.Table, cohort: Cohort) -> Recalibration:
    first = predictions.slice(0, len(cohort.rows))  # one repeat, in the cohort's order
    chances = np.array([first[name] for name in probability_columns(cohort.class_names) if name])
    if len(chances) == 1:
        chances = np.vstack([1 - chances, chances])
    return Recalibration.fit(np.asarray(first["score"]), chances, cohort.outcome)


def import_file(work: Importing, context: TaskContext) -> Finished[ModelResult]:
    cure = "Upload a file from GET /v1/models/ID/export, unchanged."
    with context.storage.open(upload_key(work.file_id)) as upload:
        try:
            file = ModelFile.model_validate_json(json.dumps(json.load(upload), allow_nan=False))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:100] or "the file"
            detail = f"This is no model that this version can read ({place}: {first['msg']})."
            raise Refusal("invalid_model", f"{detail} {cure}") from None
        except (ValueError, RecursionError) as error:
            raise Refusal("invalid_model", f"This is not valid JSON ({error}). {cure}") from None
    try:
        with np.errstate(all="raise", under="ignore"):
            _try_out(FrozenModel(file))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Refusal(
            "invalid_model", f"The parts of this model do not fit together. {cure}"
        ) from None
    return _store(file, context)


def _try_out(model: FrozenModel) -> None:
    """Every part runs once, on made-up samples, so that a damaged file fails now."""
    description, standardiser = model.description, model.standardiser
    model.to_log_scale(np.ones((1, len(model.inputs)), np.float32))
    steps = np.linspace(-0.1, 0.1, 6 * model.n_tissues, dtype=np.float32)[:, None]
    logged = standardiser.centres + standardiser.scales * (standardiser.medians + steps)
    logged[0, 0] = np.nan
    logged = np.hstack([logged, steps.repeat(len(model.file.sentinels), axis=1)])
    applied = apply_model(model, logged, np.zeros(len(logged), np.bool_), description.horizons)
    predictions, is_class = applied.predictions, description.outcome_type == "class"
    _coefficients(model)
    sound = (
        np.isfinite(predictions.score).all()
        and np.isfinite(predictions.probability).all()
        and len(predictions.probability) == len(description.classes)
        and is_class == (len(description.classes) >= 2)
        and len(set(model.markers)) == len(model.markers) == len(standardiser.centres)
        and set(model.block_of_marker) == set(model.normalisers)
    )
    if not sound:
        raise ValueError


def _coefficients(model: FrozenModel) -> pa.Table | None:
    heads = [head for head in model.predictor.heads if isinstance(head, Linear)]
    if not heads:
        return None
    tissues, scales = model.description.tissues, np.tile(model.standardiser.scales, model.n_tissues)
    names = {"feature": model.markers * model.n_tissues}
    if tissues:
        names["tissue"] = np.repeat([tissues.case, tissues.control], len(model.markers)).tolist()
    return pa.concat_tables(
        pa.table(
            (
                {"class": pa.repeat(model.description.classes[code], len(scales))}
                if len(heads) > 1
                else {}
            )
            | names
            | {
                "per_sd": head.weights * model.population.spreads,
                "per_log_unit": head.weights / scales,
            }
        )
        for code, head in enumerate(heads)
    )


def _store(file: ModelFile, context: TaskContext) -> Finished[ModelResult]:
    key = f"{context.results}/model.json"
    with context.storage.create(key) as stored:
        stored.write(file.model_dump_json().encode())
    coefficients = _coefficients(FrozenModel(file))
    tables = (
        {}
        if coefficients is None
        else {"coefficients": context.save_table("coefficients", coefficients)}
    )
    return Finished[ModelResult](result=file.description, tables=tables, artifacts=FILE.entry(key))
