"""The evaluation kind: a selection in each outer fold, then models on what each chose."""

from markerlab.analyses.evaluations import check_evaluation
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.base import seed_or_default
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.evaluations import (
    EvaluationOptions,
    EvaluationRequest,
    EvaluationResult,
    EvaluationSpec,
    Subject,
)
from markerlab.contracts.selections import SelectionRequest, SelectionResult, SelectionSpec
from markerlab.evaluation.scoring import FoldSignature, FoldWork, score_fold
from markerlab.evaluation.splitting import split
from markerlab.evaluation.subjects import find_signature
from markerlab.evaluation.summary import FinishedFold, SummaryWork, summarise
from markerlab.evaluation.verdicts import finish_checks
from markerlab.figures.catalogue import PLOTS
from markerlab.methods.warm_up import compile_kernels
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_children, run_tasks


def check(request: EvaluationRequest, inputs: Inputs) -> tuple[EvaluationSpec, CohortPreview]:
    spec, preview = specify(request, request, seed_or_default(request.seed), inputs)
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
    request, n = signature.request, validation.n_folds * validation.n_repeats
    n_children = n if _selects_apart(request) else 0
    [outer] = yield from run_tasks("drawing folds", split, [spec], later + n_children + n + 1)
    signatures: list[FoldSignature | None]
    if not isinstance(request, SelectionRequest):
        signatures = [FoldSignature(features=signature.features)] * n
    elif n_children:
        children = [
            SelectionSpec(
                request=request, dataset=signature.dataset, seed=fold.seed, held_out=fold.held_out
            )
            for fold in outer.folds
        ]
        selections = yield from run_children(
            "selecting in each fold", "selection", children, SelectionResult, later + n + 1
        )
        signatures = [_fold_signature(each) for each in selections]
    else:
        signatures = [None] * n
    work = [
        FoldWork(spec=spec, fold=fold, signature=chosen)
        for fold, chosen in zip(outer.folds, signatures, strict=True)
    ]
    scores = yield from run_tasks("scoring held-out patients", score_fold, work, later + 1)
    folds = [
        FinishedFold(
            repeat=fold.repeat,
            number=fold.number,
            signature=scored.signature.features,
            search_score=scored.signature.search_score,
            n_candidates=scored.signature.n_candidates,
            scores=scored,
        )
        for fold, scored in zip(outer.folds, scores, strict=True)
    ]
    summary = SummaryWork(spec=spec, folds=folds)
    [finished] = yield from run_tasks("summarising", summarise, [summary], later)
    finished.result = yield from finish_checks(spec, finished.result, later)
    return finished


def _selects_apart(request: CohortRequest) -> bool:
    """A selection of several steps or blocks is a child job. Any other is made by the task that
    scores its fold, which saves preparing the fold twice.
    """
    if not isinstance(request, SelectionRequest):
        return False
    return request.candidates.per_block or request.selector().has_steps


def _fold_signature(selection: SelectionResult) -> FoldSignature:
    return FoldSignature(
        features=[feature.id for feature in selection.features],
        svm=selection.svm,
        search_score=selection.search_score,
        n_candidates=selection.n_candidates,
    )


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
