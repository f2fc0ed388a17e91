"""The study kind: a parent of ordinary jobs, which ends in a report."""

from pydantic import BaseModel, JsonValue

from markerlab.analyses.evaluations import check_evaluation
from markerlab.analyses.selections import specify_selection
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.base import seed_or_default
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.enrichments import EnrichmentSpec, NetworkSpec
from markerlab.contracts.evaluations import (
    EvaluationOptions,
    EvaluationSpec,
    SignatureSpec,
)
from markerlab.contracts.marker_statistics import MarkerOptions, MarkerStatisticsSpec
from markerlab.contracts.models import Freezing, ModelSpec
from markerlab.contracts.problems import Refusal
from markerlab.contracts.ranked_enrichments import RankedEnrichmentSpec
from markerlab.contracts.references import NAME_TYPES, StoredReference
from markerlab.contracts.rule_sets import RuleSetSpec
from markerlab.contracts.selections import SelectionRequest
from markerlab.references.loaded import loaded_references
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, StepJob, run_steps, run_tasks
from markerlab.runtime.jobs.submission import versions
from markerlab.studies.report import tasks
from markerlab.studies.report.findings import Evaluated, Findings, Selected
from markerlab.studies.schemas import Arm, StudyRequest, StudyResult, StudySpec

_REPORT_SECONDS = 10
_LOAD = "Load some with 'markerlab references fetch'."


def check(request: StudyRequest, inputs: Inputs) -> tuple[StudySpec, CohortPreview]:
    own = {name: getattr(request, name) for name in SelectionRequest.model_fields}
    own |= {"seed": seed_or_default(request.seed), "external_id": None, "labels": {}}
    arms, seconds = list[Arm](), float(_REPORT_SECONDS)
    for method in request.method, *request.compare:
        selection, designed, selecting = specify_selection(
            SelectionRequest(**own | {"method": method}),
            inputs,
            request.evaluation.batch_column,
            compared=bool(arms),
        )
        # The baselines and the permutation test belong to the study's own method.
        options = _evaluation_options(request)
        if arms:
            validation = arms[0].evaluation.validation.model_copy(update={"permutations": 0})
            # On paired tissues every method gets JCD's model, as in its paper's Table 1.
            models = arms[0].evaluation.models if request.tissues else options.models
            options = EvaluationOptions(models=models, baselines=[], validation=validation)
        options, shuffles, evaluating = check_evaluation(
            options, selection.request, designed.cohort, selection.dataset.n_features
        )
        arms.append(Arm(selection=selection, evaluation=options, shuffles=shuffles))
        seconds += selecting + evaluating

    first = arms[0].selection.request
    # Left empty, `models` gives each of the compared methods its own.
    models = request.evaluation.models if request.compare else arms[0].evaluation.models
    filled = request.model_copy(
        update={
            "seed": first.seed,
            "method": first.method,
            "design": first.design,
            "preparation": request.preparation if request.compare else first.preparation,
            "evaluation": arms[0].evaluation.model_copy(update={"models": models}),
            "compare": [arm.selection.request.method for arm in arms[1:]],
        }
    )
    references = []
    if not {"enrichment", "network"} <= set(request.skip):
        references = loaded_references(inputs, "targets", "gene_sets", "diseases", *NAME_TYPES)
    preview = CohortPreview.with_design(designed, filled, seconds, arms[0].selection.hindsight)
    spec = StudySpec(
        request=filled,
        arms=arms,
        references=references,
        skipped=_skipped(request, references),
        warnings=[notice.message for notice in preview.warnings],
        provenance=versions(),
    )
    return spec, preview


def _evaluation_options(request: StudyRequest) -> EvaluationOptions:
    options = request.evaluation
    if request.model_covariates and not (options.covariates or request.adjust_for):
        raise Refusal("invalid_request", "'model_covariates' needs 'evaluation.covariates'.")
    point = request.operating_point or options.operating_point
    if options.operating_point not in (None, point):
        raise Refusal("invalid_request", "Give one 'operating_point', not two that differ.")
    return options.model_copy(update={"operating_point": point})


def _skipped(request: StudyRequest, references: list[StoredReference]) -> dict[str, str]:
    loaded, reasons = {reference.type for reference in references}, {}
    if request.outcome.type != "class":
        reasons["rule_set"] = f"Rules describe classes, not a {request.outcome.type} outcome."
    if "gene_sets" not in loaded:
        reasons["ranked_enrichment"] = reasons["enrichment"] = f"No gene sets are loaded. {_LOAD}"
    if "targets" not in loaded:
        reasons["network"] = f"No miRNA targets are loaded. {_LOAD}"
    skipped = [*request.skip, "ranked_enrichment"] if "enrichment" in request.skip else request.skip
    return reasons | dict.fromkeys(skipped, "The request skips it.")


def plan(spec: StudySpec) -> Plan[Finished[StudyResult]]:
    n = len(spec.arms)
    selecting = [
        StepJob("selection", arm.selection, arm.selection.request.model_dump(mode="json"))
        for arm in spec.arms
    ]
    ended = yield from run_steps("selecting", selecting, later=n + 8)
    selections = [Selected(**dict(each)) for each in ended]
    specs = [
        _evaluation(arm, selection) for arm, selection in zip(spec.arms, selections, strict=True)
    ]
    evaluating = [
        _step("evaluation", own, own.options, selection, seed=own.seed)
        for own, selection in zip(specs, selections, strict=True)
    ]
    others = [
        step for step in _interpretations(spec, selections[0]) if step.kind not in spec.skipped
    ]
    ended = yield from run_steps("evaluating and interpreting", evaluating + others, later=3)
    evaluations, rest = [Evaluated(**dict(each)) for each in ended[:n]], ended[n:]
    if "model" not in spec.skipped:
        keys = {name: table.key for name, table in evaluations[0].tables.items()}
        work = Freezing.of(specs[0], evaluations[0].result, keys, spec.request.model_covariates)
        request: dict[str, JsonValue] = {"evaluation_id": evaluations[0].id}
        if work.covariates:
            request["covariates"] = [*work.covariates]
        freezing = StepJob("model", ModelSpec(work=work), request, optional=True)
        rest += yield from run_steps("freezing the model", [freezing], later=2)
    findings = Findings(spec=spec, selections=selections, evaluations=evaluations, others=rest)
    drawings = yield from run_tasks("drawing", tasks.draw, tasks.sketches(findings), later=1)
    writing = tasks.Writing(findings=findings, drawings=drawings)
    [finished] = yield from run_tasks("writing the report", tasks.write, [writing])
    return finished


def _step(
    kind: str, spec: BaseModel, options: BaseModel, selection: Selected, **more: JsonValue
) -> StepJob:
    """With the request that would have made the same job."""
    request = {"selection_id": selection.id, **options.model_dump(mode="json"), **more}
    return StepJob(kind, spec, request, optional=kind != "evaluation")


def _evaluation(arm: Arm, selection: Selected) -> EvaluationSpec:
    """Folds depend on the cohort and the seed alone, so every arm gets the same."""
    return EvaluationSpec(
        signature=SignatureSpec.of(arm.selection, selection.result),
        options=arm.evaluation,
        seed=arm.selection.seed,
        shuffles=arm.shuffles,
    )


def _interpretations(spec: StudySpec, selection: Selected) -> list[StepJob]:
    request, own, selected = spec.request, spec.arms[0].selection, selection.result
    features, seed, markers = [each.id for each in selected.features], own.seed, MarkerOptions()
    subject = {"features": features, "selection": own, "references": spec.references}
    rules = RuleSetSpec(options=request.rules, selection=own, selected=selected, seed=seed)
    enrichment = EnrichmentSpec(**subject, options=request.enrichment, seed=seed)
    return [
        _step(
            "marker_statistics",
            MarkerStatisticsSpec.of_selection(own, selected, markers),
            markers,
            selection,
        ),
        _step("rule_set", rules, request.rules, selection, seed=seed),
        _ranking(spec),
        _step("enrichment", enrichment, request.enrichment, selection, seed=seed),
        _step(
            "network", NetworkSpec(**subject, options=request.network), request.network, selection
        ),
    ]


def _ranking(spec: StudySpec) -> StepJob:
    """Of all measured features: a list of candidates would rob the terms of their competitors."""
    own, options = spec.arms[0].selection, spec.request.ranked_enrichment
    fields = own.request.model_dump(mode="json", include=set(CohortRequest.model_fields))
    fields["candidates"] = {"blocks": own.request.candidates.blocks}
    # Nothing here is to be assayed, and imputing by neighbours would cost more than all the rest.
    fields["preparation"] |= {"min_abundant": 0.0, "imputation": "median"}
    ranking = RankedEnrichmentSpec(
        cohort=CohortRequest(**fields),
        dataset=own.dataset,
        references=spec.references,
        options=options,
        seed=own.seed,
    )
    request = fields | options.model_dump(mode="json") | {"seed": own.seed}
    return StepJob("ranked_enrichment", ranking, request, optional=True)


STUDY = Kind(
    name="study",
    plural="studies",
    service="studies",
    summary="Select, evaluate, freeze and interpret a signature, and write a report.",
    request_type=StudyRequest,
    preview_type=CohortPreview,
    spec_type=StudySpec,
    result_type=StudyResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
)
