"""Binary particle swarm optimisation (Kennedy and Eberhart 1997) over a filtered pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.filters import Ranking, resolve_ranking, strengths, strongest
from markerlab.methods.folds import inner_folds
from markerlab.methods.outcomes import Outcome
from markerlab.methods.selector import Selector, Signature, Step
from markerlab.methods.svm.machine import KernelName, SVMSettings
from markerlab.methods.svm.sampling import (
    FINALISTS,
    SEARCH_PATIENTS,
    linear_finalists,
    search_sample,
    search_seconds,
)
from markerlab.methods.svm.subsets import SubsetScorer, check_searchable
from markerlab.methods.training import Training

_ITERATIONS_PER_STEP = 50
_POOL, _FOLDS, _START, _MOVE = range(4)  # random streams


@dataclass(frozen=True)
class Swarm:
    pool: Integers
    positions: Flags  # particles x pool
    velocities: Floats
    best_positions: Flags
    best_scores: Floats
    # A row per iteration: best score, mean score, mean size, share of bits unlike the leader's.
    history: Floats
    known_keys: Integers
    known_scores: Floats

    @property
    def leader(self) -> Flags:
        return np.asarray(self.best_positions[best_subset(self.best_positions, self.best_scores)])


def best_subset(subsets: Flags, scores: Floats) -> int:
    """Of equals, the smallest."""
    return int(np.lexsort((subsets.sum(axis=1), -scores))[0])


class PSOSelector(Selector[Swarm]):
    """Maximises the mean minus the standard deviation of an SVM's score over inner folds.

    The score is AUC, correlation or Harrell's C, as fits the outcome. The pool is the union of the
    top `filter_top` features over `filter_repeats` x 5 resamples.

    With inertia below 1, velocities decay wherever a particle agrees with its bests, and the bit
    goes back to a coin toss: the `paper` swarm never converges. The other presets keep inertia at 1
    and clamp the velocity, so agreement lasts and a bit still flips now and then.

    In a cohort of over `search_patients`, the swarm sees a sample, and finalists are scored on all.
    """

    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "quick": {"particles": 20, "iterations": 50, "repeats": 1, "patience": 20},
        "paper": {
            "max_features": None,
            "particles": 35,
            "iterations": 100,
            "inertia": 0.9,
            "max_velocity": None,
            "patience": None,
            "repeats": 1,
            "balanced": False,
            "search_patients": None,
        },
    }

    def __init__(
        self,
        max_features: int | None = 30,
        ranking: Ranking = "auto",
        filter_top: int = 25,
        filter_repeats: int = 10,
        particles: int = 35,
        iterations: int = 200,
        inertia: float = 1.0,
        cognitive: float = 2.0,
        social: float = 2.0,
        max_velocity: float | None = 5.0,
        patience: int | None = 40,
        folds: int = 5,
        repeats: int = 3,
        kernel: KernelName = "rbf",
        cost: float = 1.0,
        balanced: bool = True,
        search_patients: int | None = SEARCH_PATIENTS,
        random_state: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.ranking = ranking
        self.filter_top = filter_top
        self.filter_repeats = filter_repeats
        self.particles = particles
        self.iterations = iterations
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.max_velocity = max_velocity
        self.patience = patience
        self.folds = folds
        self.repeats = repeats
        self.kernel = kernel
        self.cost = cost
        self.balanced = balanced
        self.search_patients = search_patients
        self.random_state = random_state

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        super().check(outcome, n_features, n_required)
        check_searchable(outcome)
        resolve_ranking(self.ranking, outcome)

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        folds = self.folds * self.repeats
        searched, confirmed = self.particles * self.iterations * folds, 40 * folds
        searching = search_seconds(outcome, self.search_patients, searched, confirmed)
        return searching + 5e-8 * len(outcome) * n_features

    def steps(self, n_samples: int, n_features: int) -> list[Step]:
        return [
            Step("searching", 1, Swarm) for _ in range(0, self.iterations, _ITERATIONS_PER_STEP)
        ]

    def run_part(self, training: Training, step: int, part: int, inputs: Sequence[Swarm]) -> Swarm:
        swarm = inputs[0] if inputs else self._start(training)
        scorer = self.scorer(search_sample(training, self.search_patients), swarm.pool)
        scorer.known.update(
            zip(swarm.known_keys.tolist(), swarm.known_scores.tolist(), strict=True)
        )
        last = min((step + 1) * _ITERATIONS_PER_STEP, self.iterations)
        while len(swarm.history) < last and not self._stalled(swarm):
            if iteration := len(swarm.history):
                swarm = self._move(swarm, self._room(training), training.rng(_MOVE, iteration))
            swarm = self._remember(swarm, scorer(swarm.positions))
        return replace(
            swarm,
            known_keys=np.array(list(scorer.known), np.int64),
            known_scores=np.array(list(scorer.known.values())),
        )

    def combine(self, training: Training, states: Sequence[Swarm]) -> Signature:
        [swarm] = states
        scorer = self.scorer(training, swarm.pool)
        winner, score = swarm.leader, swarm.best_scores.max()
        if search_sample(training, self.search_patients) is not training:
            finalists = self._finalists(training, swarm)
            scores = scorer(finalists)
            winner, score = finalists[best_subset(finalists, scores)], scores.max()
        features, effects = scorer.ranked(winner)
        best, mean, size, diversity = swarm.history.T
        return Signature(
            features,
            effects,
            search_score=float(score),
            subsets_scored=len(swarm.known_keys),
            svm=self._svm(),
            tables={
                "pool": {"feature": swarm.pool, "selected": winner},
                "convergence": {
                    "iteration": np.arange(1, len(best) + 1),
                    "best_score": best,
                    "mean_score": mean,
                    "mean_size": size + training.required.sum(),
                    "diversity": diversity,
                },
            },
        )

    def inner_folds(self, training: Training) -> Integers:
        rng = training.rng(_FOLDS)
        return inner_folds(training.outcome, training.patients, self.folds, self.repeats, rng)

    def scorer(self, training: Training, pool: Integers) -> SubsetScorer:
        return SubsetScorer(training, pool, self.inner_folds(training), self._svm(), pooled=False)

    def _finalists(self, training: Training, swarm: Swarm) -> Flags:
        """The best that the particles found in the sample, and linear rivals of several sizes."""
        subsets, first = np.unique(swarm.best_positions, axis=0, return_index=True)
        found = subsets[strongest(swarm.best_scores[first], FINALISTS)]
        largest = min(self._room(training), len(swarm.pool))
        sizes = np.unique(np.geomspace(min(3, largest), largest, 7).round().astype(int)).tolist()
        return np.concatenate([found, linear_finalists(training, swarm.pool, sizes)])

    def _svm(self) -> SVMSettings:
        return SVMSettings(self.kernel, cost=self.cost, balanced=self.balanced)

    def _filter(self, training: Training) -> Integers:
        free = training.optional_features()
        folds = inner_folds(
            training.outcome, training.patients, 5, self.filter_repeats, training.rng(_POOL)
        )
        included = np.concatenate([folds != fold for fold in range(folds.max() + 1)])
        strength = strengths(training.values, training.outcome, self.ranking, included)
        return np.asarray(free[np.unique(strongest(strength[:, free], self.filter_top))])

    def _room(self, training: Training) -> int:
        return (self.max_features or len(training.required)) - int(training.required.sum())

    def _start(self, training: Training) -> Swarm:
        pool, room, rng = self._filter(training), self._room(training), training.rng(_START)
        share = min(0.5, 0.75 * room / len(pool))
        velocities = np.full((self.particles, len(pool)), logit(share))
        positions = draw_positions(velocities, room, rng)
        return Swarm(
            pool,
            positions,
            velocities,
            best_positions=positions,
            best_scores=np.full(self.particles, -np.inf),
            history=np.empty((0, 4)),
            known_keys=np.empty(0, np.int64),
            known_scores=np.empty(0),
        )

    def _move(self, swarm: Swarm, room: int, rng: np.random.Generator) -> Swarm:
        here = swarm.positions.astype(np.float64)
        own, shared = rng.random((2, *here.shape))
        velocities = (
            self.inertia * swarm.velocities
            + self.cognitive * own * (swarm.best_positions - here)
            + self.social * shared * (swarm.leader - here)
        )
        if self.max_velocity is not None:
            velocities = velocities.clip(-self.max_velocity, self.max_velocity)
        return replace(
            swarm, velocities=velocities, positions=draw_positions(velocities, room, rng)
        )

    def _remember(self, swarm: Swarm, scores: Floats) -> Swarm:
        sizes = swarm.positions.sum(axis=1)
        leaner = (scores == swarm.best_scores) & (sizes < swarm.best_positions.sum(axis=1))
        better = (scores > swarm.best_scores) | leaner
        swarm = replace(
            swarm,
            best_positions=np.where(better[:, None], swarm.positions, swarm.best_positions),
            best_scores=np.where(better, scores, swarm.best_scores),
        )
        diversity = (swarm.positions != swarm.leader).mean()
        row = [swarm.best_scores.max(), scores.mean(), sizes.mean(), diversity]
        return replace(swarm, history=np.vstack([swarm.history, row]))

    def _stalled(self, swarm: Swarm) -> bool:
        best = swarm.history[:, 0]
        if self.patience is None or len(best) <= self.patience:
            return False
        return bool(best[-1] == best[-1 - self.patience])


def draw_positions(velocities: Floats, room: int, rng: np.random.Generator) -> Flags:
    """Set each bit with probability sigmoid(velocity), but at least one and at most `room`."""
    luck = rng.random(velocities.shape) / np.maximum(expit(velocities), 1e-300)
    place = luck.argsort(axis=1, kind="stable").argsort(axis=1, kind="stable")
    return np.asarray(((luck < 1) & (place < room)) | (place == 0))
