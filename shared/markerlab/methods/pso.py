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
from markerlab.methods.svm.subsets import SubsetScorer, check_searchable, seconds_per_fold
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
        """The best subset so far; of equals, the smallest."""
        order = np.lexsort((self.best_positions.sum(axis=1), -self.best_scores))
        return np.asarray(self.best_positions[order[0]])


class PSOSelector(Selector[Swarm]):
    """Maximises the mean minus the standard deviation of an SVM's score over inner folds.

    The score is AUC, correlation or Harrell's C, as fits the outcome. The pool is the union of the
    top `filter_top` features over `filter_repeats` x 5 resamples.

    With inertia below 1, velocities decay wherever a particle agrees with its bests, and the bit
    goes back to a coin toss: the `paper` swarm never converges. The other presets keep inertia at 1
    and clamp the velocity, so agreement lasts and a bit still flips now and then.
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
        self.random_state = random_state

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        super().check(outcome, n_features, n_required)
        check_searchable(outcome)
        resolve_ranking(self.ranking, outcome)

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        fits = self.particles * self.iterations * self.folds * self.repeats
        return fits * seconds_per_fold(outcome) + 5e-8 * len(outcome) * n_features

    def steps(self, n_samples: int, n_features: int) -> list[Step]:
        return [
            Step("searching", 1, Swarm) for _ in range(0, self.iterations, _ITERATIONS_PER_STEP)
        ]

    def run_part(self, training: Training, step: int, part: int, inputs: Sequence[Swarm]) -> Swarm:
        swarm = inputs[0] if inputs else self._start(training)
        scorer = self.scorer(training, swarm.pool)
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
        features, effects = self.scorer(training, swarm.pool).ranked(swarm.leader)
        best, mean, size, diversity = swarm.history.T
        return Signature(
            features,
            effects,
            search_score=float(swarm.best_scores.max()),
            subsets_scored=len(swarm.known_keys),
            svm=self._svm(),
            tables={
                "pool": {"feature": swarm.pool, "selected": swarm.leader},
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
