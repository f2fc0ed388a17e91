"""The whole procedure on batches of shuffled outcomes. A batch prepares each fold once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel

from markerlab.analyses.evaluations import has_fast_shuffles
from markerlab.analyses.selections import by_block
from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.features import Prepared, prepare
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.evaluations import EvaluationSpec
from markerlab.contracts.selections import MachineSettings, SelectionRequest, SelectionSpec
from markerlab.evaluation.fitting import fit_model
from markerlab.evaluation.splitting import SHUFFLES, TEST_FOLDS, designed_cohort, stream
from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.assessment.pooled import agreement, poolable_scores, pooled_metric
from markerlab.methods.folds import blind_folds
from markerlab.methods.models.ridge import ridge_scores
from markerlab.methods.outcomes import Outcome
from markerlab.methods.panel.procedure import PanelProcedure
from markerlab.runtime.jobs.context import TaskContext
from markerlab.runtime.storage import Storage

_FOLDS = 5
_SMALL_COHORT = 200  # groups; below it, the folds are drawn twice


class ShuffleBatch(BaseModel):
    spec: EvaluationSpec
    check: int  # among the design's
    # The numbers of the shuffles. Number 0 is the true outcome.
    start: int
    stop: int


class ShuffleScores(BaseModel):
    statistics: list[float]
    metrics: list[float | None]  # of the overall check: the primary one, pooled over the folds

    def __add__(self, later: Self) -> Self:
        return type(self)(
            statistics=self.statistics + later.statistics, metrics=self.metrics + later.metrics
        )


def score_shuffles(batch: ShuffleBatch, context: TaskContext) -> ShuffleScores:
    spec = batch.spec
    cohort, design, sites = designed_cohort(context.storage, spec)
    strata, outcome, n = design.checks[batch.check], cohort.outcome, len(cohort.rows)
    # A stream for each shuffle, so that how they are batched changes nothing.
    sources = np.array(
        [
            strata.shuffles(1, stream(spec, SHUFFLES, number))[0] if number else np.arange(n)
            for number in range(batch.start, batch.stop)
        ]
    )
    # These folds ignore the outcome, so they suit every shuffle as well as they suit the truth.
    repeats = 2 if cohort.patients.max() < _SMALL_COHORT else 1
    rng = stream(spec, TEST_FOLDS)
    folds = blind_folds(cohort.patients, _FOLDS, repeats, rng) if sites is None else sites[None]
    scores = np.zeros((len(spec.options.models), len(sources), len(outcome.heads()), n))
    for repeat in folds:
        for fold in np.unique(repeat):
            held_out = repeat == fold
            outcomes = [outcome[each] for each in sources[:, ~held_out]]
            # A fold that cannot be learnt from gives no opinion.
            usable = np.flatnonzero([_can_learn(each, cohort, ~held_out) for each in outcomes])
            seed = int(rng.integers(2**31))
            if len(usable):
                learnt = [outcomes[each] for each in usable]
                found = _Fold(context.storage, spec, cohort, held_out, seed).scores(learnt)
                for place, own in zip(usable, found.swapaxes(0, 1), strict=True):
                    scores[:, place][..., held_out] += own
    # The best model's, so that having picked it is allowed for.
    statistics = np.array([agreement(own, outcome, sources, strata) for own in scores])
    metrics = [
        pooled_metric(scores[best, place], outcome[sources[place]], strata, np.ones((n, 1)))[0]
        for place, best in enumerate(statistics.argmax(axis=0))
        if batch.check == 0
    ]
    return ShuffleScores(
        statistics=statistics.max(axis=0).tolist(),
        metrics=[None if np.isnan(metric) else metric for metric in metrics],
    )


def _can_learn(outcome: Outcome, cohort: Cohort, rows: Flags) -> bool:
    """Whether those rows, with that outcome, have enough of every class, or events, to tune on."""
    has_all_classes = len(outcome.class_sizes()) == len(cohort.class_names)
    return has_all_classes and outcome.scarcest(cohort.patients[rows]) >= 2


class _Fold:
    """Its samples are prepared once, which needs no outcome."""

    def __init__(
        self, storage: Storage, spec: EvaluationSpec, cohort: Cohort, held_out: Flags, seed: int
    ) -> None:
        def prepared(request: CohortRequest) -> Prepared:
            return prepare(storage, dataset, request, cohort, seed, held_out, in_fold=True)

        dataset, request = spec.signature.dataset, spec.signature.request
        self._spec, self._prepared = spec, prepared(request)
        # What selections are made from.
        self._parts: list[tuple[SelectionRequest, Prepared]] = []
        if isinstance(request, SelectionRequest) and request.candidates.per_block:
            blocks = by_block(SelectionSpec(request=request, dataset=dataset, seed=seed))
            self._parts = [(each.request, prepared(each.request)) for each in blocks.values()]
        elif isinstance(request, SelectionRequest):
            self._parts = [(request, self._prepared)]

    def scores(self, outcomes: Sequence[Outcome]) -> Floats:
        """Models x outcomes x heads x held-out samples."""
        request, models = self._spec.signature.request, self._spec.options.models
        if has_fast_shuffles(request, models):
            max_features = self._parts[0][0].selector().max_features
            assert max_features is not None
            procedure = PanelProcedure(self._prepared.training, max_features)
            return procedure.scores(outcomes, self._prepared.held_out)[None]
        return np.stack([self._refitted(outcome) for outcome in outcomes], axis=1)

    def _refitted(self, outcome: Outcome) -> Floats:
        features, searched = self._select(outcome)
        training = replace(self._prepared.training, outcome=outcome)
        seen, unseen = training.with_features(features).values, self._prepared.held_out_of(features)
        scores = []
        for model in self._spec.options.models:
            if model.name == outcome.ridge_model:
                # Tuning its penalty would be nearly all of the work, and hardly moves a ranking.
                scores.append(ridge_scores(seen, outcome, unseen))
            else:
                fixed = not self._parts
                predictor = fit_model(model, training, features, searched, fixed).predictor
                scores.append(poolable_scores(predictor.predict(unseen), predictor.predict(seen)))
        return np.array(scores)

    def _select(self, outcome: Outcome) -> tuple[Integers, MachineSettings | None]:
        if not self._parts:
            return self._prepared.numbers(self._spec.signature.features), None
        ids, searched = [], None
        for request, prepared in self._parts:
            selector = request.selector(signature_only=True, feature_ids=prepared.feature_ids)
            signature = selector.select(replace(prepared.training, outcome=outcome))
            ids += prepared.feature_ids[signature.features].tolist()
            if signature.svm and len(self._parts) == 1:
                searched = MachineSettings.model_validate(signature.svm, from_attributes=True)
        return self._prepared.numbers(ids), searched
