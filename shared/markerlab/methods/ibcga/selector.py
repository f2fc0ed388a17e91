"""IBCGA as a selector: independent runs, each inheriting its population from size to size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.filters import Ranking, resolve_ranking, strengths, strongest
from markerlab.methods.folds import inner_folds
from markerlab.methods.ibcga.chromosomes import Chromosomes
from markerlab.methods.ibcga.evolution import Breeding, Evolution
from markerlab.methods.outcomes import Outcome
from markerlab.methods.selector import Selector, Signature, Step
from markerlab.methods.svm.machine import SVMSettings
from markerlab.methods.svm.sampling import (
    FINALISTS,
    SEARCH_PATIENTS,
    linear_finalists,
    search_sample,
    search_seconds,
)
from markerlab.methods.svm.subsets import SubsetScorer, check_searchable
from markerlab.methods.training import Training

_FOLDS, _EVOLUTION = range(2)  # random streams


@dataclass(frozen=True)
class Run:
    pool: Integers
    bits: Flags
    fields: Integers
    # The size-score front: a row for each size searched so far.
    front_bits: Flags
    front_fields: Integers
    front_scores: Floats
    front_scored: Integers

    @property
    def winner(self) -> Chromosomes:
        """The best over all sizes; of equals, the smallest."""
        return Chromosomes(self.front_bits, self.front_fields)[[int(self.front_scores.argmax())]]


def appearance_scores(signatures: Flags) -> Floats:
    """For each row, the mean over its features of the number of rows that hold them."""
    return np.asarray((signatures * signatures.sum(axis=0)).sum(axis=1) / signatures.sum(axis=1))


class IBCGASelector(Selector[Run]):
    """Maximises the cross-validated AUC, correlation or Harrell's C of an SVM with the RBF kernel.

    The pool is the top `filter_top` features, or all of them. `max_evaluations` is shared equally
    between runs and sizes, and what one size leaves goes to the next. Of the runs' signatures, the
    one with the highest appearance score is returned.

    In a cohort of over `search_patients`, the evolution sees a sample, and each size's finalists
    are scored on all.
    """

    max_features: int
    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "quick": {"runs": 1, "min_features": 10, "max_features": 12, "max_evaluations": 1500},
        "paper": {
            "max_features": 50,
            "filter_top": None,
            "population": 50,
            "generations": 60,
            "runs": 30,
            "folds": 10,
            "max_evaluations": None,
            "search_patients": None,
        },
    }

    def __init__(
        self,
        min_features: int = 10,
        max_features: int = 15,
        ranking: Ranking = "auto",
        filter_top: int | None = 50,
        population: int = 20,
        generations: int = 20,
        crossover: float = 0.8,
        mutation: float = 0.05,
        runs: int = 4,
        folds: int = 5,
        max_evaluations: int | None = 16_000,
        search_patients: int | None = SEARCH_PATIENTS,
        random_state: int | None = None,
    ) -> None:
        self.min_features = min_features
        self.max_features = max_features
        self.ranking = ranking
        self.filter_top = filter_top
        self.population = population
        self.generations = generations
        self.crossover = crossover
        self.mutation = mutation
        self.runs = runs
        self.folds = folds
        self.max_evaluations = max_evaluations
        self.search_patients = search_patients
        self.random_state = random_state

    def sizes(self) -> range:
        return range(min(self.min_features, self.max_features), self.max_features + 1)

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        super().check(outcome, n_features, n_required)
        check_searchable(outcome)
        resolve_ranking(self.ranking, outcome)
        least = self.runs * len(self.sizes()) * self.population
        if self.max_evaluations is not None and self.max_evaluations < least:
            raise UnusableData(
                f"max_evaluations must be at least {least:,} (runs x sizes x population) to score "
                "each population once. Raise it, or ask for fewer runs or sizes."
            )

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        subsets = 5 * self.runs * len(self.sizes()) * self.generations * self.population
        subsets = min(subsets, self.max_evaluations or subsets)
        confirmed = (FINALISTS + 1) * self.runs * len(self.sizes()) + 16
        return 2 * self.folds * search_seconds(outcome, self.search_patients, subsets, confirmed)

    def steps(self, n_samples: int, n_features: int) -> list[Step]:
        return [Step(f"evolving signatures of {size}", self.runs, Run) for size in self.sizes()]

    def run_part(self, training: Training, step: int, part: int, inputs: Sequence[Run]) -> Run:
        run = inputs[0] if inputs else self._empty_run(training)
        # Required features count towards the size, and the pool bounds it.
        size = int(np.clip(self.sizes()[step] - training.required.sum(), 1, len(run.pool)))
        rng = training.rng(_EVOLUTION, part, step)
        if not step:
            shape = len(run.pool), size, run.fields.shape[1]
            population = Chromosomes.random(self.population, *shape, rng)
        elif size > run.bits[0].sum():
            population = Chromosomes(run.bits, run.fields).inherited(rng)
        else:
            return run

        sample = search_sample(training, self.search_patients)
        scorer = self.scorer(sample, run.pool)
        evolution = Evolution(scorer, population, rng)
        share = (self.max_evaluations or np.inf) * (step + 1) / (self.runs * len(self.sizes()))
        breeding = Breeding(self.generations, self.crossover, self.mutation)
        evolution.run(breeding, budget=share - run.front_scored.sum())
        best, score = evolution.best, evolution.best_score
        if sample is not training:
            best, score = self._confirm(training, run.pool, evolution)
        return Run(
            run.pool,
            evolution.population.bits,
            evolution.population.fields,
            np.concatenate([run.front_bits, best.bits]),
            np.concatenate([run.front_fields, best.fields]),
            np.append(run.front_scores, score),
            np.append(run.front_scored, len(scorer.known)),
        )

    def combine(self, training: Training, states: Sequence[Run]) -> Signature:
        runs = states
        pool, required = runs[0].pool, np.flatnonzero(training.required)
        winners = Chromosomes.join([run.winner for run in runs])
        scores = np.array([run.front_scores.max() for run in runs])
        sizes = winners.bits.sum(axis=1) + len(required)
        appearance = appearance_scores(winners.bits)
        chosen = np.lexsort((sizes, -scores, -appearance))[0]
        parameters = winners.parameters()[chosen]
        gamma, cost, nu = parameters.tolist()
        features, effects = self.scorer(training, pool).ranked(winners.bits[chosen], parameters)

        numbers = np.arange(1, len(runs) + 1)
        counts = winners.bits.sum(axis=0)
        seen = strongest(counts, int(np.count_nonzero(counts)))
        return Signature(
            features,
            effects,
            search_score=float(scores[chosen]),
            subsets_scored=int(sum(run.front_scored.sum() for run in runs)),
            svm=SVMSettings(gamma=gamma, cost=cost, nu=nu),
            tables={
                "runs": {
                    "run": numbers,
                    "size": sizes,
                    "search_score": scores,
                    "appearance_score": appearance,
                    "selected": numbers == chosen + 1,
                },
                "front": {
                    "run": np.repeat(numbers, len(runs[0].front_scores)),
                    "size": np.concatenate([run.front_bits.sum(axis=1) for run in runs])
                    + len(required),
                    "search_score": np.concatenate([run.front_scores for run in runs]),
                },
                "appearances": {"feature": pool[seen], "runs": counts[seen]},
            },
        )

    def inner_folds(self, training: Training) -> Integers:
        """The same for every run, so that their scores can be compared."""
        return inner_folds(training.outcome, training.patients, self.folds, 1, training.rng(_FOLDS))

    def scorer(self, training: Training, pool: Integers) -> SubsetScorer:
        return SubsetScorer(training, pool, self.inner_folds(training), SVMSettings(), pooled=True)

    def _confirm(
        self, training: Training, pool: Integers, evolution: Evolution
    ) -> tuple[Chromosomes, float]:
        """Of the sample's fittest and a linear rival of their size, the best on all patients."""
        best = evolution.best
        rival = Chromosomes(linear_finalists(training, pool, [int(best.bits.sum())]), best.fields)
        finalists = Chromosomes.join([evolution.fittest(FINALISTS), rival])
        scores = self.scorer(training, pool)(finalists.bits, finalists.parameters())
        return finalists[[int(scores.argmax())]], float(scores.max())

    def _empty_run(self, training: Training) -> Run:
        pool = training.optional_features()
        if self.filter_top is not None:
            [strength] = strengths(training.values, training.outcome, self.ranking)
            pool = np.sort(pool[strongest(strength[pool], max(self.filter_top, self.max_features))])
        bits = np.empty((0, len(pool)), np.bool_)
        n_parameters = 2 if training.outcome.class_sizes().any() else 3  # a classifier has no nu
        fields = np.empty((0, n_parameters), np.int64)
        return Run(pool, bits, fields, bits, fields, np.empty(0), np.empty(0, np.int64))
