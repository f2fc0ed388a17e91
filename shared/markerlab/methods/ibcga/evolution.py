"""The genetic algorithm at one signature size."""

from dataclasses import dataclass

import numpy as np

from markerlab.methods.arrays import Floats
from markerlab.methods.ibcga.chromosomes import Chromosomes
from markerlab.methods.ibcga.crossover import Cross
from markerlab.methods.svm.subsets import SubsetScorer


@dataclass(frozen=True)
class Breeding:
    generations: int
    crossover: float
    mutation: float


class Evolution:
    """Breeds a population, and remembers the best chromosome ever scored, trials included."""

    def __init__(
        self, scorer: SubsetScorer, population: Chromosomes, rng: np.random.Generator
    ) -> None:
        self._scorer, self._rng = scorer, rng
        self.best, self.best_score = population[:1], -np.inf
        self.population, self._scores = population, self._score(population)

    def run(self, breeding: Breeding, budget: float) -> None:
        """Stop after the generations, or when another cross could take the count past `budget`."""
        for _ in range(breeding.generations):
            # Scoring the offspring must stay affordable, whatever their trials cost.
            allowance = budget - len(self._scorer.known) - len(self.population)
            if allowance < 0:
                return
            offspring = self._cross(self._mating_pool(), breeding.crossover, allowance)
            offspring = offspring.mutated(breeding.mutation, self._rng)
            scores = self._score(offspring)
            survivors = np.argsort(-scores, kind="stable")[:-1]
            self.population = Chromosomes.join([self.best, offspring[survivors]])
            self._scores = np.append(self.best_score, scores[survivors])

    def fittest(self, count: int) -> Chromosomes:
        return self.population[np.argsort(-self._scores, kind="stable")[:count]]

    def _mating_pool(self) -> Chromosomes:
        """The winners of tournaments of two."""
        first, second = self._rng.integers(len(self._scores), size=(2, len(self._scores)))
        return self.population[np.where(self._scores[first] >= self._scores[second], first, second)]

    def _cross(self, mates: Chromosomes, rate: float, allowance: float) -> Chromosomes:
        crosses, trials, unchanged = [], [], []
        for first in range(0, len(mates), 2):
            couple = mates[first : first + 2]
            if len(couple) == 2 and self._rng.random() < rate:
                cross = Cross(couple, self._rng)
                mixes = cross.trials()
                if len(mixes) <= allowance:
                    allowance -= len(mixes)
                    crosses.append(cross)
                    trials.append(mixes)
                    continue
            unchanged.append(couple)
        if not crosses:
            return mates
        ends = np.cumsum([len(mixes) for mixes in trials])
        scores = np.split(self._score(Chromosomes.join(trials)), ends[:-1])
        return Chromosomes.join([*map(Cross.children, crosses, scores), *unchanged])

    def _score(self, chromosomes: Chromosomes) -> Floats:
        scores = self._scorer(chromosomes.bits, chromosomes.parameters())
        if scores.max() > self.best_score:
            self.best, self.best_score = chromosomes[[int(scores.argmax())]], float(scores.max())
        return scores
