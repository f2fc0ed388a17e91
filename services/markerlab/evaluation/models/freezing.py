"""Fitting a model on the whole cohort and writing its file, or reading one from another server."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import IO

import numpy as np
from pydantic import ValidationError

from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.covariates import describe_covariates
from markerlab.cohorts.features import prepare
from markerlab.cohorts.overlap import take_fingerprints
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import FixedPanel
from markerlab.contracts.models import (
    FILE,
    TRAINING_DATASET,
    TRAINING_PATIENTS,
    Freezing,
    Importing,
    ModelMarker,
    ModelResult,
)
from markerlab.contracts.problems import Refusal
from markerlab.evaluation.fitting import fit_model
from markerlab.evaluation.models.exports import (
    DIGEST,
    Document,
    digest_of,
    mark_unverified,
    with_digest,
)
from markerlab.evaluation.models.file import ModelFile
from markerlab.evaluation.models.fitted_parts import Nested, clinical_part
from markerlab.evaluation.models.formula import formula_tables
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.evaluation.predictions.application import apply_model
from markerlab.methods.application.guard import Guard
from markerlab.methods.application.shift import Population, choose_sentinels
from markerlab.methods.clinical.horizons import default_horizons
from markerlab.methods.models.scorers import SCORERS
from markerlab.methods.outcomes import Survival
from markerlab.methods.training import side_by_side
from markerlab.preparation.normalise import Normalise
from markerlab.preparation.step import Measurements
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.storage import upload_key

_KINDS = {scorer: kind for kind, scorer in SCORERS.items()}
_DAMAGED = "The parts of this model do not fit together."
_CURE = "Upload a file from GET /v1/models/ID/export, unchanged."
_UNVERIFIED = Notice(
    code="unverified_performance",
    message="This model came from a file without a digest, so it may have been edited since its "
    "performance was measured. Export it again where it was trained, or validate it on new data.",
)


def freeze(work: Freezing, context: TaskContext) -> Finished[ModelResult]:
    signature, storage = work.evaluation.signature, context.storage
    dataset, request = signature.dataset, signature.request
    cohort = load_cohort(storage, dataset, request)
    prepared = prepare(storage, dataset, request, cohort, work.evaluation.seed)
    number = {name: place for place, name in enumerate(prepared.feature_ids)}
    features, training = np.array([number[name] for name in signature.features]), prepared.training
    fixed = isinstance(request, FixedPanel)
    fitted = fit_model(work.model, training, features, signature.svm, fixed)
    predictor, nested = fitted.predictor, Nested.read(storage, work, cohort)
    # New samples are checked as they were measured, before any covariates are taken out.
    training = prepared.unadjusted
    point, sizes = work.operating_point, cohort.outcome.class_sizes()

    block_of = prepared.fitted.features.blocks
    sentinels = choose_sentinels(
        training, np.setdiff1d(np.flatnonzero(block_of == block_of[features[0]]), features)
    )
    scaling, inputs = prepared.fitted.preparation[:-1].restrict(np.append(features, sentinels))
    imputation, _ = prepared.fitted.preparation[-1:].restrict(features)
    normalise, input_ids = scaling.step(Normalise), prepared.fitted.inputs.ids[inputs]
    owners = [dataset.blocks[block] for block in block_of[features]]
    description = ModelResult(
        model=work.model.name,
        outcome_type=request.outcome.type,
        classes=cohort.class_names,
        time_unit=request.outcome.time_unit,
        horizons=_horizons(work, cohort),
        tissues=request.tissues,
        features=[
            ModelMarker(id=name, block=block.name, unit=block.unit)
            for name, block in zip(signature.features, owners, strict=True)
        ],
        reference_features=input_ids[normalise.reference_genes()].tolist(),
        needs_size_factor=any(each.takes_size_factor for each in normalise.normalisers),
        covariates=describe_covariates(cohort, work.covariates),
        operating_point=point,
        cut_off=point and nested.cut_off(point),
        prevalences=dict(zip(cohort.class_names, sizes / sizes.sum(), strict=True)),
        n_samples=len(cohort.rows),
        performance=nested.performance_at(point, work.performance) if point else work.performance,
    )
    own = training.with_features(features).values
    population = Population.fit(own, cohort.outcome)
    missing = side_by_side(prepared.fitted.training.imputed[:, features], training.n_tissues)
    file = ModelFile(
        format="markerlab-model",
        format_version=2,
        description=description,
        sentinels=prepared.feature_ids[sentinels].tolist(),
        other_inputs=input_ids[len(features) + len(sentinels) :].tolist(),
        steps=[*scaling.steps, *imputation.steps],
        heads=[{"kind": _KINDS[type(head)], **vars(head)} for head in predictor.heads],
        decision=vars(predictor.decision),
        clinical=clinical_part(work, cohort, prepared, features, fitted),
        recalibration=vars(nested.recalibration()),
        guard=vars(Guard.fit(population.z_scores(own), missing)),
        population=vars(population),
        sentinel_population=vars(Population.fit(training.values[:, sentinels], cohort.outcome)),
        fingerprints=take_fingerprints(storage, dataset, cohort, signature.features),
    )
    finished = _store(file, json.loads(file.model_dump_json()), context)
    if work.performance.verdict != "signal":
        message = (
            f"The verdict of its evaluation is '{work.performance.verdict}', not 'signal': in new "
            "patients its calls may be no better than chance."
        )
        finished.warnings.append(Notice(code="no_evidence_of_signal", message=message))
    finished.artifacts |= TRAINING_DATASET.entry(request.dataset_id)
    finished.artifacts |= TRAINING_PATIENTS.entry(cohort.patient_ids.tolist())
    return finished


def _horizons(work: Freezing, cohort: Cohort) -> Sequence[float]:
    if not isinstance(cohort.outcome, Survival):
        return []
    unit = work.evaluation.signature.request.outcome.time_unit
    return sorted(set(work.horizons or default_horizons(cohort.outcome, unit)))


def import_file(work: Importing, context: TaskContext) -> Finished[ModelResult]:
    with context.storage.open(upload_key(work.file_id)) as upload:
        document, stated_digest, file = _read(upload)
    try:
        if stated_digest not in (None, digest_of(document)):
            detail = "This model was changed after its export: it no longer matches its digest."
            raise Refusal("digest_mismatch", f"{detail} {_CURE}")
        with np.errstate(all="raise", under="ignore"):
            _try_out(FrozenModel(file))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Refusal("invalid_model", f"{_DAMAGED} {_CURE}") from None
    if stated_digest is None:
        mark_unverified(document)
        file.description.performance.verified = False
    finished = _store(file, document, context)
    if not file.description.performance.verified:
        finished.warnings.append(_UNVERIFIED)
    return finished


def _read(upload: IO[bytes]) -> tuple[Document, object, ModelFile]:
    """The JSON without its digest, that digest if it has one, and the model."""
    try:
        document = json.load(upload)
        digest = document.pop(DIGEST, None) if isinstance(document, dict) else None
        file = ModelFile.model_validate_json(json.dumps(document, allow_nan=False))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100] or "the file"
        detail = f"This is no model that this version can read ({place}: {first['msg']})."
        raise Refusal("invalid_model", f"{detail} {_CURE}") from None
    except (LookupError, TypeError):
        raise Refusal("invalid_model", f"{_DAMAGED} {_CURE}") from None
    except (ValueError, RecursionError) as error:
        raise Refusal("invalid_model", f"This is not valid JSON ({error}). {_CURE}") from None
    return document, digest, file


def _try_out(model: FrozenModel) -> None:
    """Every part runs once, on made-up samples, so that a damaged file fails now."""
    description, n_markers = model.description, len(model.markers)
    ones = np.ones((6 * model.n_tissues, len(model.inputs)), np.float32)
    scaled = model.scale(Measurements(ones, lambda column: np.full(len(ones), "", object)))
    values = np.zeros_like(scaled.values)
    values[:, :n_markers] = model.population.means[:n_markers]
    values += np.linspace(-0.1, 0.1, len(values), dtype=np.float32)[:, None]
    values[0, 0] = np.nan
    made_up = replace(scaled, values=values, unsized=np.zeros(len(values), np.bool_))
    covariates = np.zeros((6, len(model.covariate_of_term)))
    applied = apply_model(model, made_up, covariates, description.horizons)
    predictions, is_class = applied.predictions, description.outcome_type == "class"
    formula_tables(model)
    sound = (
        np.isfinite(predictions.score).all()
        and np.isfinite(predictions.probability).all()
        and len(predictions.probability) == len(description.classes)
        and bool(description.covariates) == (model.clinical is not None)
        and (description.cut_off is None or len(description.classes) == 2)
        and is_class == (len(description.classes) >= 2)
        and len(set(model.markers)) == n_markers == values.shape[1] - len(model.file.sentinels)
        and set(model.block_of_marker) == set(model.normalisers)
    )
    if not sound:
        raise ValueError


def _store(file: ModelFile, document: Document, context: TaskContext) -> Finished[ModelResult]:
    key = f"{context.results}/model.json"
    with context.storage.create(key) as stored:
        stored.write(with_digest(document))
    formula = formula_tables(FrozenModel(file))
    tables = {name: context.save_table(name, table) for name, table in formula.items()}
    return Finished[ModelResult](result=file.description, tables=tables, artifacts=FILE.entry(key))
