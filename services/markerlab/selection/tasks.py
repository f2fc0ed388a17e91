"""Any method's steps, as tasks."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, JsonValue

from markerlab.cohorts.abundance import abundances
from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.features import prepare
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CHOICE, Choice
from markerlab.contracts.datasets import FEATURE_ID
from markerlab.contracts.problems import listed
from markerlab.contracts.selections import (
    PREPARATION,
    MachineSettings,
    SelectedFeature,
    SelectionResult,
    SelectionSpec,
)
from markerlab.methods.arrays import Texts
from markerlab.methods.selector import Step
from markerlab.methods.training import Training
from markerlab.methods.warm_up import compile_kernels
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.selection.tables import excluded_table, features_table, named_table


class PreparedKeys(BaseModel):
    values: str
    features: str
    n_samples: int
    n_features: int
    reference_features: list[str]
    restating: list[str]
    sentences: list[str]


class StateKey(BaseModel):
    key: str
    step: int


class Part(BaseModel):
    spec: SelectionSpec
    prepared: PreparedKeys
    inputs: list[StateKey]
    step: int = 0
    part: int = 0


def warm_up() -> None:
    pa.table({"imports what Arrow loads lazily": np.zeros(1)})
    compile_kernels()


def prepare_cohort(spec: SelectionSpec, context: TaskContext) -> PreparedKeys:
    prepared = prepare(
        context.storage,
        spec.dataset,
        spec.request,
        _cohort(spec, context),
        spec.seed,
        in_fold=spec.signature_only,
    )
    # Here, since the plan asks for the same steps but cannot refuse.
    spec.request.selector().steps(len(prepared.training.values), len(prepared.feature_ids))
    features = pa.table(
        {
            FEATURE_ID: prepared.feature_ids,
            "required": prepared.training.required,
            "completeness": prepared.training.completeness,
        }
    )
    # Column by column, since later tasks read only a few of them from the memory map.
    values = np.asfortranarray(prepared.training.values)
    return PreparedKeys(
        values=context.save_array(f"{context.scratch}/values.npy", values),
        features=context.save_table("features", features, context.scratch).key,
        n_samples=len(values),
        n_features=len(features),
        reference_features=prepared.fitted.reference_genes(),
        restating=prepared.fitted.inputs.ids[prepared.fitted.inputs.restating].tolist(),
        sentences=prepared.fitted.sentences,
    )


def steps_of(spec: SelectionSpec, prepared: PreparedKeys) -> list[Step]:
    selector = spec.request.selector(spec.signature_only)
    return selector.steps(prepared.n_samples, prepared.n_features)


def run_part(work: Part, context: TaskContext) -> StateKey:
    _, ids, training = _load(work, context)
    selector = work.spec.request.selector(work.spec.signature_only, ids)
    state = selector.run_part(training, work.step, work.part, _states(work, context))
    return StateKey(key=context.save_state(state), step=work.step)


def combine(work: Part, context: TaskContext) -> Finished[SelectionResult]:
    cohort, ids, training = _load(work, context)
    selector = work.spec.request.selector(work.spec.signature_only, ids)
    signature = selector.combine(training, _states(work, context))
    chosen = zip(ids[signature.features], signature.scores, strict=True)
    result = SelectionResult(
        **dict(cohort.summary()),
        features=[
            SelectedFeature(id=name, rank=rank, score=score)
            for rank, (name, score) in enumerate(chosen, 1)
        ],
        n_candidates=len(ids),
        search_score=signature.search_score,
        subsets_scored=signature.subsets_scored,
        svm=signature.svm and MachineSettings.model_validate(signature.svm, from_attributes=True),
        reference_features=work.prepared.reference_features,
        screen=None,
    )
    if work.spec.signature_only:
        return Finished[SelectionResult](result=result)
    hindsight = work.spec.hindsight is not None
    result.screen, warnings = work.spec.request.method.summarise(signature, hindsight)
    if restating := work.prepared.restating:
        message = f"{listed(restating)} restates the outcome, so it is no candidate."
        warnings.append(Notice(code="outcome_in_matrix", message=message))
    found = abundances(context.storage, work.spec.dataset, cohort, ids[signature.features])
    result.features = [
        feature.model_copy(update=abundance._asdict())
        for feature, abundance in zip(result.features, found, strict=True)
    ]
    tables = {"features": features_table(result.features)}
    tables |= {name: named_table(each, ids, cohort) for name, each in signature.tables.items()}
    tables["excluded"] = excluded_table(cohort, work.spec.dataset)
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    ranking = tables["ranking"]["feature"].to_pylist() if "ranking" in tables else []
    artifacts = _choice(work.spec, result, ranking) | PREPARATION.entry(work.prepared.sentences)
    return Finished[SelectionResult](
        result=result, tables=stored, artifacts=artifacts, warnings=warnings
    )


def _states(work: Part, context: TaskContext) -> list[object]:
    steps = steps_of(work.spec, work.prepared)
    return [context.load_state(state.key, steps[state.step].state_type) for state in work.inputs]


def _choice(
    spec: SelectionSpec, result: SelectionResult, ranking: Sequence[str] = ()
) -> dict[str, JsonValue]:
    candidates = spec.request.candidates
    given = {*candidates.required, *spec.request.named_features()}
    chosen = [feature.id for feature in result.features if feature.id not in given]
    return CHOICE.entry(Choice.of(chosen, ranking, candidates.include))


class Blocks(BaseModel):
    spec: SelectionSpec
    selections: dict[str, Finished[SelectionResult]]  # by the block's name


def concatenate(blocks: Blocks, context: TaskContext) -> Finished[SelectionResult]:
    """Each block's best marker comes first, then each one's second best, and so on."""
    results = [each.result for each in blocks.selections.values()]
    chosen = sorted((each for result in results for each in result.features), key=lambda f: f.rank)
    features = [each.model_copy(update={"rank": rank}) for rank, each in enumerate(chosen, 1)]
    result = results[0].model_copy(
        update={
            "features": features,
            "n_candidates": sum(each.n_candidates for each in results),
            "subsets_scored": sum(each.subsets_scored for each in results),
            **dict.fromkeys(["search_score", "svm", "screen"]),  # each is one block's alone
        }
    )
    tables = {"features": context.save_table("features", features_table(features))}
    for number, finished in enumerate(blocks.selections.values(), 1):
        for name, table in finished.tables.items():
            tables[name if name == "excluded" else f"block_{number}_{name}"] = table
    warnings = [
        Notice(code=notice.code, message=f"In {listed([name])}: {notice.message}")
        for name, finished in blocks.selections.items()
        for notice in finished.warnings
    ]
    # Every block's selection had the same preparation.
    artifacts = next(iter(blocks.selections.values())).artifacts | _choice(blocks.spec, result)
    return Finished[SelectionResult](
        result=result, tables=tables, artifacts=artifacts, warnings=warnings
    )


def _cohort(spec: SelectionSpec, context: TaskContext) -> Cohort:
    whole = load_cohort(context.storage, spec.dataset, spec.request)
    return whole.without(spec.held_out)


def _load(work: Part, context: TaskContext) -> tuple[Cohort, Texts, Training]:
    cohort, features = (
        _cohort(work.spec, context),
        context.storage.read_table(work.prepared.features),
    )
    training = Training(
        context.storage.read_array(work.prepared.values),
        cohort.outcome,
        cohort.patients,
        features["required"].to_numpy(),
        work.spec.seed,
        len(cohort.tissue_rows),
        features["completeness"].to_numpy(),
    )
    return cohort, features[FEATURE_ID].to_numpy(), training
