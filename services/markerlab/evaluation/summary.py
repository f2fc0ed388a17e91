"""From every fold's predictions to the result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.evaluations import (
    DRAWS,
    BaselineScore,
    EvaluationResult,
    EvaluationSpec,
    FeatureFrequency,
    FoldScore,
    Metric,
    ModelScore,
    RiskGroups,
    Stability,
    TunedScore,
)
from markerlab.evaluation.checks import check_within_design
from markerlab.evaluation.clinical.findings import assess
from markerlab.evaluation.clinical.folds import out_of_fold
from markerlab.evaluation.diagnostics import diagnostic_tables
from markerlab.evaluation.risk_groups import compare_risk_groups
from markerlab.evaluation.scoring import FoldScores, contender_names
from markerlab.evaluation.splitting import BOOTSTRAP, folded_cohort, stream
from markerlab.evaluation.tables import metrics_of, predictions_table, stability_table
from markerlab.evaluation.verdicts import verdict_of
from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.bootstrap import Bootstrap, OutOfFold
from markerlab.methods.assessment.intervals import Estimate, picking_inflation
from markerlab.methods.assessment.stability import nogueira_index
from markerlab.methods.outcomes import Survival
from markerlab.methods.predictions import Predictions
from markerlab.runtime.jobs.context import Finished, TaskContext


class FinishedFold(BaseModel):
    repeat: int
    number: int
    signature: list[str]
    search_score: float | None
    n_candidates: int
    scores: FoldScores


class SummaryWork(BaseModel):
    spec: EvaluationSpec
    folds: list[FinishedFold]


def summarise(work: SummaryWork, context: TaskContext) -> Finished[EvaluationResult]:
    spec = work.spec
    cohort, folds = folded_cohort(context.storage, spec)
    models, baselines = contender_names(spec)
    contenders = _gather(work.folds, folds, context)
    bootstrap = Bootstrap(cohort.outcome, cohort.patients, folds, stream(spec, BOOTSTRAP))
    draws = [bootstrap.draws(contender) for contender in contenders]
    best, headline = bootstrap.winner(contenders[: len(models)], draws[: len(models)])
    estimates = bootstrap.estimates(headline)
    sizes = np.mean([fold.scores.n_features for fold in work.folds], axis=0)
    scores = [
        ModelScore(name=name, metrics=metrics_of(bootstrap.estimates(drawn)), mean_features=size)
        for name, drawn, size in zip(models + baselines, draws, sizes, strict=True)
    ]

    signatures = [fold.signature for fold in work.folds]
    chosen = Counter(feature for signature in signatures for feature in signature)
    frequencies = {feature: count / len(signatures) for feature, count in chosen.items()}
    risk_groups, tables = _describe(spec, cohort, folds, contenders, best)
    tables["stability"] = stability_table(frequencies, spec.signature.features)
    named = dict(zip(baselines, contenders[len(models) :], strict=True))
    named[models[best]] = contenders[best]
    risks = [fold.scores.risks for fold in work.folds if fold.repeat == 0]
    unseen = out_of_fold(spec, cohort, models[best], named, risks, folds[0])
    findings, clinical = assess(unseen, spec.options, estimates, spec.options.prevalence)
    tables |= clinical
    gain = bootstrap.advantage(draws[-1], draws[-2]) if spec.options.covariates else None

    estimate, column = spec.signature.estimate, spec.options.validation.fold_column
    primary = bootstrap.primary.name
    found = check_within_design(
        context.storage,
        spec,
        _pooled_scores(work.folds, folds, best),
        bootstrap.weights,
        estimates[primary],
        optimism=float(np.nan_to_num(draws[best][primary][0] - headline[primary][0])),
    )
    levels = None if column is None else cohort.groups(column)[0]
    result = EvaluationResult(
        **dict(cohort.summary()),
        **dict(found),
        **dict(findings),
        estimate=estimate,
        # Until the open checks are decided.
        verdict=verdict_of(estimate, found.checks, found.association),
        prespecified=spec.signature.request.prespecified,
        primary_metric=primary,
        metrics=metrics_of(estimates),
        best_model=models[best],
        search_score=spec.signature.search_score,
        models=[
            TunedScore(
                **dict(score),
                train=_mean_metrics([fold.scores.train[place] for fold in work.folds]),
                validation=_mean_metrics([fold.scores.validation[place] for fold in work.folds]),
            )
            for place, score in enumerate(scores[: len(models)])
        ],
        baselines=[
            BaselineScore(
                **dict(score), advantage=Metric(**asdict(bootstrap.advantage(headline, drawn)))
            )
            for score, drawn in zip(scores[len(models) :], draws[len(models) :], strict=True)
        ],
        gain_over_covariates=gain and Metric(**asdict(gain)),
        stability=Stability(
            nogueira=nogueira_index(
                signatures, max(len(chosen), *(fold.n_candidates for fold in work.folds))
            ),
            features=[
                FeatureFrequency(id=name, frequency=frequencies.get(name, 0))
                for name in spec.signature.features
            ],
        ),
        risk_groups=risk_groups,
        permutation_test=None,
        folds=[
            FoldScore(
                repeat=fold.repeat + 1,
                fold=fold.number + 1,
                level=None if levels is None else levels[fold.number],
                features=fold.signature,
                search_score=fold.search_score,
                metrics=metrics_of(metrics),
            )
            for fold, metrics in zip(
                work.folds, bootstrap.fold_estimates(contenders[best]), strict=True
            )
        ],
    )
    resampled = np.ma.masked_invalid(headline[bootstrap.primary.name]).tolist()
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    return Finished[EvaluationResult](
        result=result, tables=stored, artifacts=DRAWS.entry(resampled)
    )


def _describe(
    spec: EvaluationSpec, cohort: Cohort, folds: Integers, contenders: list[OutOfFold], best: int
) -> tuple[RiskGroups | None, dict[str, pa.Table]]:
    models, baselines = contender_names(spec)
    each = [predictions_table(cohort, folds, contender) for contender in contenders]
    labels = models + [f"baseline:{name}" for name in baselines]
    tables = {
        "predictions": each[best],
        "all_predictions": pa.concat_tables(
            table.add_column(0, "model", pa.repeat(label, len(table)))
            for label, table in zip(labels, each, strict=True)
        ),
    } | diagnostic_tables(cohort.outcome, cohort.class_names, contenders[best])
    if not isinstance(cohort.outcome, Survival):
        return None, tables
    unit, high = (
        spec.signature.request.outcome.time_unit,
        contenders[best][0].call == 1,
    )
    inflation = cohort.outcome.variance_inflation * picking_inflation(len(models))
    groups, curves = compare_risk_groups(cohort.outcome, cohort.patients, high, unit, inflation)
    return groups, tables | curves


def _gather(
    finished: Sequence[FinishedFold], folds: Integers, context: TaskContext
) -> list[OutOfFold]:
    repeats = [
        Predictions.from_folds(
            [
                context.load_state(fold.scores.key, Predictions)
                for fold in finished
                if fold.repeat == repeat
            ],
            fold_of,
        )
        for repeat, fold_of in enumerate(folds)
    ]
    return [[each[contender] for each in repeats] for contender in range(len(repeats[0].score))]


def _pooled_scores(finished: Sequence[FinishedFold], folds: Integers, model: int) -> Floats:
    """Repeats x heads x samples."""
    scores = np.empty((len(folds), len(finished[0].scores.poolable[model]), folds.shape[1]))
    for fold in finished:
        scores[fold.repeat][:, folds[fold.repeat] == fold.number] = fold.scores.poolable[model]
    return scores


def _mean_metrics(folds: Sequence[dict[str, float | None]]) -> dict[str, Metric]:
    means = {}
    for name in folds[0]:
        values = [value for fold in folds if (value := fold[name]) is not None]
        undefined = Estimate(None, reason="Undefined in every fold.")
        means[name] = Estimate(float(np.mean(values))) if values else undefined
    return metrics_of(means)
