"""Predicting a dataset."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from markerlab.cohorts.cohort import Cohort, Members, load_cohort, load_members
from markerlab.cohorts.covariates import covariate_matrix
from markerlab.cohorts.features import feature_ids, measurements
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CohortRequest, SampleChoice
from markerlab.contracts.problems import Refusal, listed
from markerlab.evaluation.models.frozen import FrozenModel, open_model
from markerlab.evaluation.predictions.answers import answers
from markerlab.evaluation.predictions.application import Applied, apply_model
from markerlab.evaluation.predictions.markers import shown_matches
from markerlab.evaluation.predictions.patients import stated_prevalences
from markerlab.evaluation.predictions.rescaling import rescaled
from markerlab.evaluation.predictions.schemas import (
    CohortShift,
    Predicted,
    PredictionResult,
    PredictionSpec,
)
from markerlab.evaluation.predictions.validation import validate
from markerlab.evaluation.tables import prediction_columns
from markerlab.methods.application.shift import LEAST_COHORT
from markerlab.methods.outcomes import Classes
from markerlab.runtime.jobs.context import TaskContext
from markerlab.runtime.storage import Storage

_RESCALED = Notice(
    code="rescaled",
    message="Each marker was rescaled over this cohort. Calls and probabilities hold only if its "
    "case mix is the training cohort's or 'case_mix', and each depends on the other samples. "
    "To judge a part of it, give 'subgroups': 'where' would rescale that part on its own.",
)
_TRAINING_PREVALENCE = Notice(
    code="training_prevalence",
    message="This model has format version 1, so its probabilities assume its training prevalence, "
    "whatever the 'case_mix'. Give the same shares as 'prevalence' to correct them.",
)


def rows_by_name(storage: Storage, spec: PredictionSpec) -> dict[str, int]:
    """Of the matrix, under the model's names too."""
    rows = {name: row for row, name in enumerate(feature_ids(storage, spec.dataset))}
    return rows | {name: rows[feature] for name, feature in spec.matches.items()}


def members_of(storage: Storage, spec: PredictionSpec, model: FrozenModel) -> Members:
    """Given an outcome, a cohort whose class codes are the model's."""
    request = spec.request
    if request.outcome is None:
        return load_members(storage, spec.dataset, request)
    shared = {
        name: getattr(request, name)
        for name in [*SampleChoice.model_fields, "dataset_id", "outcome"]
    }
    cohort, classes = (
        load_cohort(storage, spec.dataset, CohortRequest(**shared)),
        model.description.classes,
    )
    names = cohort.class_names
    if sorted(names) == sorted(classes) and isinstance(cohort.outcome, Classes):
        codes = np.array([classes.index(name) for name in names])[cohort.outcome.codes]
        return replace(cohort, outcome=Classes(codes), class_names=classes)
    # Two classes may go by other names: the positive one is then the model's positive one.
    if names and not (
        len(names) == len(classes) == 2 and names[0] != classes[1] and names[1] != classes[0]
    ):
        detail = (
            f"The model's classes are {listed(classes, 20)}, and the cohort's {listed(names, 20)}."
        )
        raise Refusal("unsuitable_outcome", f"{detail} Match them with the outcome's 'groups'.")
    return cohort


def predict(spec: PredictionSpec, context: TaskContext) -> Predicted:
    storage, request = context.storage, spec.request
    model = open_model(storage, spec.model_key)
    members, row_of = members_of(storage, spec, model), rows_by_name(storage, spec)
    matrix = storage.read_array(spec.dataset.matrix)
    rows = np.array([row_of.get(name, -1) for name in model.inputs])
    measured = measurements(matrix, rows, members)
    measured.values[:, rows < 0] = np.nan
    empty = np.isnan(measured.values[:, : len(model.markers)]).all(axis=0)
    if empty.any() and len(members.rows) >= LEAST_COHORT:
        detail = (
            f"The markers {listed(np.array(model.markers)[empty])} have no value in any sample."
        )
        raise Refusal("absent_marker", detail)
    if request.rescale:
        scaled = rescaled(model, spec, matrix, rows, members)
    else:
        scaled = model.scale(measured)
    horizons = request.horizons or []
    covariates = covariate_matrix(members, model.description.covariates)
    prevalence = request.prevalence
    if prevalence is None and request.case_mix and model.file.follows_case_mix:
        prevalence = request.case_mix
    applied = apply_model(
        model, scaled, covariates, horizons, stated_prevalences(model, prevalence)
    )
    if (
        len(members.rows) >= LEAST_COHORT
        and applied.statuses.count("out_of_range") > len(members.rows) / 2
    ):
        applied = applied.withholding()  # the rest are as likely to be off, only less so

    shift, elsewhere = applied.shift, applied.sentinel_shift
    tables = _tables(model, members, applied, horizons)
    result = PredictionResult(
        model=spec.model,
        n_samples=len(members.rows),
        statuses=Counter(applied.statuses),
        rescaled=request.rescale,
        prevalences=dict(zip(model.description.classes, applied.prevalences, strict=True)),
        shift=shift
        and CohortShift(
            found=applied.withheld,
            size=shift.size,
            p_value=shift.p_value,
            sentinel_size=elsewhere and elsewhere.size,
            sentinel_p_value=elsewhere and elsewhere.p_value,
        ),
        matches=shown_matches(model, spec.matches),
        metrics=None,
        risk_groups=None,
    )
    if isinstance(members, Cohort):
        result, more = validate(model, members, request, applied, result)
        tables |= more
    warnings = applied.warnings()
    if request.rescale:
        warnings.append(_RESCALED)
    if request.case_mix and prevalence is None:
        warnings.append(_TRAINING_PREVALENCE)
    is_named = spec.model is not None and spec.model.name is not None
    return Predicted(
        answers=answers(model, applied, members.sample_ids, horizons) if is_named else [],
        result=result,
        tables={name: context.save_table(name, table) for name, table in tables.items()},
        warnings=warnings,
    )


def _tables(
    model: FrozenModel, members: Members, applied: Applied, horizons: list[float]
) -> dict[str, pa.Table]:
    description = model.description
    said = prediction_columns(applied.predictions, description.classes, description.outcome_type)
    if description.classes:
        own = applied.predictions.call if len(description.classes) > 2 else 1
        said["prevalence"] = np.broadcast_to(applied.prevalences[own], len(members.rows))
        said["likelihood_ratio"] = applied.likelihood_ratios
    if description.covariates and len(applied.signature) == 1:
        said["signature"] = applied.signature[0]
    said |= {
        f"survival_at_{time:.10g}": row
        for time, row in zip(horizons, applied.survival, strict=False)
    }
    predictions = {
        "sample": members.sample_ids,
        "patient": members.patient_ids,
        "status": applied.statuses,
        **{
            name: pa.array(
                cells,
                mask=~(applied.scored if name in ("score", "signature") else applied.called),
                from_pandas=True,
                type=pa.float64() if cells.dtype.kind == "f" else pa.string(),
            )
            for name, cells in said.items()
        },
        **(members.outcome.columns(members.class_names) if isinstance(members, Cohort) else {}),
        "imputed": pa.array([", ".join(names) or None for names in applied.imputed], pa.string()),
        "detail": pa.array(applied.details, pa.string()),
    }
    tables = {"predictions": pa.table(predictions)}
    if applied.contributions is not None:
        names, parts = list(applied.contributions), np.array([*applied.contributions.values()])
        tables["contributions"] = pa.table(
            {
                "sample": pa.array(
                    members.sample_ids[applied.scored].repeat(len(names)), pa.string()
                ),
                "feature": pa.array(names * int(applied.scored.sum()), pa.string()),
                "contribution": parts.T[applied.scored].ravel(),
            }
        )
    if applied.shift is not None:
        sizes = applied.shift.by_column.reshape(model.n_tissues, -1)
        shifts = dict(zip(["shift", "control_shift"], sizes, strict=False))
        tables["shifts"] = pa.table({"feature": model.markers} | shifts)
    return tables
