"""The evaluation kind: a child selection for each outer fold, then models on what each chose."""

from markerlab.analyses.evaluations import check_evaluation
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.base import seed_or_random
from markerlab.contracts.evaluations import (
    EvaluationOptions,
    EvaluationRequest,
    EvaluationResult,
    EvaluationSpec,
    Subject,
)
from markerlab.contracts.selections import SelectionRequest, SelectionResult, SelectionSpec
from markerlab.evaluation.scoring import FoldWork, score_fold
from markerlab.evaluation.splitting import split
from markerlab.evaluation.subjects import find_signature
from markerlab.evaluation.summary import FinishedFold, SummaryWork, summarise
from markerlab.evaluation.verdicts import settle_checks
from markerlab.figures.catalogue import PLOTS
from markerlab.methods.warm_up import compile_kernels
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_children, run_tasks


def check(request: EvaluationRequest, inputs: Inputs) -> tuple[EvaluationSpec, CohortPreview]:
    spec, preview = specify(request, request, seed_or_random(request.seed), inputs)
    filled = request.model_copy(
        update={"seed": spec.seed, "design": spec.signature.request.design, **dict(spec.options)}
    )
    return spec, preview.model_copy(update={"request": filled.model_dump(mode="json")})


def specify(
    subject: Subject, options: EvaluationOptions, seed: int, inputs: Inputs
) -> tuple[EvaluationSpec, CohortPreview]:
    signature, designed, hindsight = find_signature(subject, options.batch_column, inputs)
    request, cohort = signature.request, designed.cohort
    n_features = len(request.candidates.include or range(signature.dataset.n_features))
    options, shuffles, seconds = check_evaluation(options, request, cohort, n_features)
    spec = EvaluationSpec(signature=signature, options=options, seed=seed, shuffles=shuffles)
    return spec, CohortPreview.with_design(designed, subject, seconds, hindsight)


def plan(spec: EvaluationSpec, later: int = 0) -> Plan[Finished[EvaluationResult]]:
    signature, validation = spec.signature, spec.options.validation
    n = validation.n_folds * validation.n_repeats
    request = signature.request
    nested = isinstance(request, SelectionRequest)
    [outer] = yield from run_tasks("drawing folds", split, [spec], later + n * (1 + nested) + 1)
    selections: list[SelectionResult | None] = [None] * n
    if isinstance(request, SelectionRequest):
        children = [
            SelectionSpec(
                request=request,
                dataset=signature.dataset,
                seed=fold.seed,
                held_out=fold.held_out,
            )
            for fold in outer.folds
        ]
        selections[:] = yield from run_children(
            "selecting in each fold", "selection", children, SelectionResult, later + n + 1
        )
    work = [
        FoldWork(
            spec=spec,
            fold=fold,
            signature=[each.id for each in chosen.features] if chosen else signature.features,
            svm=chosen and chosen.svm,
        )
        for fold, chosen in zip(outer.folds, selections, strict=True)
    ]
    scores = yield from run_tasks("scoring held-out patients", score_fold, work, later + 1)
    folds = [
        FinishedFold(
            repeat=each.fold.repeat,
            number=each.fold.number,
            signature=each.signature,
            search_score=chosen and chosen.search_score,
            n_candidates=chosen.n_candidates if chosen else 0,
            scores=scored,
        )
        for each, chosen, scored in zip(work, selections, scores, strict=True)
    ]
    summary = SummaryWork(spec=spec, folds=folds)
    [finished] = yield from run_tasks("summarising", summarise, [summary], later)
    finished.result = yield from settle_checks(spec, finished.result, later)
    return finished


EVALUATION = Kind(
    name="evaluation",
    service="evaluation",
    summary="Estimate how well a selection works, by repeating all of it inside each fold.",
    request_type=EvaluationRequest,
    preview_type=CohortPreview,
    spec_type=EvaluationSpec,
    result_type=EvaluationResult,
    check=check,
    plan=plan,
    warm_up=compile_kernels,
    plots=PLOTS["evaluation"],
)
