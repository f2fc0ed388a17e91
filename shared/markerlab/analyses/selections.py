"""Checking a selection's request, and filling in its defaults."""

from markerlab.analyses.clinical import check_columns
from markerlab.analyses.hindsight import find_hindsight
from markerlab.cohorts.design import Designed, work_out_design
from markerlab.cohorts.features import load_features
from markerlab.cohorts.tissues import refuse_replicates
from markerlab.contracts.base import seed_or_default
from markerlab.contracts.datasets import MANIFEST
from markerlab.contracts.problems import Refusal
from markerlab.contracts.selections import SelectionRequest, SelectionSpec
from markerlab.runtime.jobs.inputs import Inputs


def specify_selection(
    request: SelectionRequest,
    inputs: Inputs,
    batch_column: str | None = None,
    compared: bool = False,
) -> tuple[SelectionSpec, Designed[SelectionRequest], float]:
    """With its cohort's design, and a forecast of the CPU seconds.

    A method that is `compared` with JCD on paired tissues selects among its projections.
    """
    dataset = MANIFEST.of(inputs.job("dataset", request.dataset_id))
    seed = seed_or_default(request.seed)
    request = request.model_copy(update={"seed": seed})
    request.method.check()
    if request.tissues and not (request.method.pairs_tissues or compared):
        raise Refusal(
            "unsuitable_method",
            f"The method '{request.method.name}' does not pair 'tissues', as 'jcd' does. Choose "
            "one tissue with 'where', or put it under 'compare' in a study by 'jcd'.",
        )
    designed = work_out_design(inputs.storage, dataset, request, batch_column)
    cohort = designed.cohort
    request = designed.request.with_defaults(cohort.summary())
    check_columns(cohort, request.outcome, request.adjust_for)
    features = load_features(inputs.storage, dataset, request)
    n_candidates = int((features.candidates | features.required).sum())
    selector = request.selector()
    cohort.require_folds(
        selector.folds, "Use more samples, or fewer 'folds' if the method has them."
    )
    selector.check(cohort.outcome, n_candidates, int(features.required.sum()))
    if request.method.one_sample_per_patient:
        rule = f"The method '{request.method.name}' takes one sample"
        refuse_replicates(cohort.sample_ids, cohort.patient_ids, rule)
    seconds = selector.cpu_seconds(cohort.outcome, n_candidates)
    hindsight = find_hindsight(designed, dataset, inputs)
    spec = SelectionSpec(request=request, dataset=dataset, seed=seed, hindsight=hindsight)
    if request.candidates.per_block:
        if request.named_features():
            raise Refusal("conflicting_candidates", "Named 'pairs' cannot be tested 'per_block'.")
        for own in by_block(spec).values():
            load_features(inputs.storage, dataset, own.request)
    return spec, designed, seconds


def by_block(spec: SelectionSpec) -> dict[str, SelectionSpec]:
    choice, specs = spec.request.candidates, {}
    for name in choice.blocks or [block.name for block in spec.dataset.blocks]:
        own = choice.model_copy(update={"blocks": [name], "per_block": False})
        request = spec.request.model_copy(update={"candidates": own})
        specs[name] = spec.model_copy(update={"request": request})
    return specs
