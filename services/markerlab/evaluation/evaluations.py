"""The evaluation kind: a child selection for each outer fold, then models on what each chose."""

import numpy as np

from markerlab.analyses.evaluations import batch_warning, check_evaluation
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.base import seed_or_random
from markerlab.contracts.cohorts import Shuffle
from markerlab.contracts.evaluations import (
    EvaluationOptions,
    EvaluationRequest,
    EvaluationResult,
    EvaluationSpec,
    PermutationTest,
    Subject,
)
from markerlab.contracts.selections import SelectionRequest, SelectionResult, SelectionSpec
from markerlab.evaluation.scoring import FoldWork, score_fold
from markerlab.evaluation.splitting import SHUFFLES, split, stream
from markerlab.evaluation.subjects import find_signature
from markerlab.evaluation.summary import FinishedFold, SummaryWork, summarise
from markerlab.figures.catalogue import PLOTS
from markerlab.methods.warm_up import compile_kernels
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_children, run_tasks


def check(request: EvaluationRequest, inputs: Inputs) -> tuple[EvaluationSpec, CohortPreview]:
    spec, preview = specify(request, request, seed_or_random(request.seed), inputs)
    filled = request.model_copy(update={"seed": spec.seed, **dict(spec.options)})
    return spec, preview.model_copy(update={"request": filled.model_dump(mode="json")})


def specify(
    subject: Subject, options: EvaluationOptions, seed: int, inputs: Inputs
) -> tuple[EvaluationSpec, CohortPreview]:
    signature, cohort, hindsight = find_signature(subject, inputs)
    n_features = len(signature.request.candidates.include or range(signature.dataset.n_features))
    options, seconds = check_evaluation(options, signature.request, cohort, n_features)
    preview = CohortPreview.of(
        cohort, subject, seconds, hindsight, batch_warning(cohort, options.batch_column)
    )
    return EvaluationSpec(signature=signature, options=options, seed=seed), preview


def plan(spec: EvaluationSpec, later: int = 0) -> Plan[Finished[EvaluationResult]]:
    signature, validation = spec.signature, spec.options.validation
    n, later = validation.n_folds * validation.repeats, later + validation.permutations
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
                shuffle=spec.shuffle,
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
    if validation.permutations:
        finished.result = yield from _permutation_test(spec, finished.result)
    return finished


def _permutation_test(spec: EvaluationSpec, result: EvaluationResult) -> Plan[EvaluationResult]:
    validation = spec.options.validation
    options = EvaluationOptions(
        models=spec.options.models,
        baselines=[],
        validation=validation.model_copy(update={"permutations": 0}),
    )
    seeds = stream(spec, SHUFFLES).integers(2**31, size=validation.permutations).tolist()
    shuffled = [
        spec.model_copy(
            update={
                "options": options,
                "shuffle": Shuffle(seed=seed, within=validation.fold_column),
            }
        )
        for seed in seeds
    ]
    nulls = yield from run_children("shuffling outcomes", "evaluation", shuffled, EvaluationResult)
    values = [each.metrics[each.primary_metric].value for each in (result, *nulls)]
    scores = np.array(values, np.float64)
    # An undefined score counts against the result.
    p_value, defined = 1 - np.mean(scores < scores[0]), scores[1:][~np.isnan(scores[1:])]
    test = PermutationTest(
        permutations=len(nulls), p_value=p_value, null_mean=defined.mean() if len(defined) else None
    )
    return result.model_copy(update={"permutation_test": test})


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
