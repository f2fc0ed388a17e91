"""The order of singles and pairs once the votes are in, and the signature that follows from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from markerlab.methods.arrays import Flags, Integers
from markerlab.methods.jcd.blocks import Features
from markerlab.methods.jcd.resampling import FEWEST_PERMUTATIONS, Resampler
from markerlab.methods.jcd.screen import Screen
from markerlab.methods.jcd.statistics import PairList, is_single, threshold

# Of the singles, and of the pairs: as many as can earn votes in a round.
_MOST_SURVIVORS = 20
_DISCOVERY_RATE = 0.25


@dataclass(frozen=True)
class Standing:
    """Of the rows of a ranked screen."""

    votes: Integers
    candidate: Flags
    on_merit: Flags  # it survives correction, and does not owe that to one member
    order: Integers  # best first

    @classmethod
    def by_votes(cls, screen: Screen, votes: Integers, voted_in: Flags) -> Self:
        """The paper's."""
        return cls(
            votes, voted_in, np.zeros_like(voted_in), np.lexsort((-screen.t_squares, -votes))
        )

    @classmethod
    def survivors_first(
        cls, screen: Screen, votes: Integers, voted_in: Flags, shortlisted: Flags
    ) -> Self:
        """What survives correction leads, since noise wins votes too: they go by rank alone.

        Among the survivors, a pair comes last if it may owe that to one member.
        """
        single, significant = is_single(screen.pairs), screen.significant()
        carried = np.isin(screen.pairs, screen.pairs[single & significant]).any(axis=1) & ~single
        on_merit = (significant & ~carried) | screen.significant_gains()
        candidate = voted_in.copy()
        for kind in single, ~single:
            candidate[np.flatnonzero(kind & on_merit & shortlisted)[:_MOST_SURVIVORS]] = True
        order = np.lexsort((-screen.t_squares, -votes, ~on_merit, ~candidate, ~significant))
        return cls(votes, candidate, on_merit, order)

    def sources(
        self, screen: Screen, required: Integers, most: int, admitted: Flags
    ) -> dict[int, int]:
        """The signature's features, best first, with the row that brought each in.

        Candidates enter whole or not at all. Unless one survives on its merit, all its new members
        must be `admitted`. If no candidate fits, the best row that does is taken.
        """
        sources: dict[int, int] = {}
        candidates_first = self.order[np.argsort(~self.candidate[self.order], kind="stable")]
        for row in candidates_first.tolist():
            if sources and not self.candidate[row]:
                break
            members = screen.pairs[row].tolist()
            new = [member for member in members if member not in sources]
            if sources and not (self.on_merit[row] or admitted[new].all()):
                continue
            if len({*required.tolist(), *sources, *members}) <= most:
                for member in members:
                    sources.setdefault(member, row)
        return sources


def likely_real(screen: Screen, features: Features) -> Flags:
    """The features that survive alone, and of the others those with a false discovery rate of at
    most a quarter, as estimated by permutations."""
    single = is_single(screen.pairs)
    likely = np.zeros(len(features), np.bool_)
    likely[screen.pairs[single & screen.significant(), 0]] = True
    others = screen[np.flatnonzero(single & ~screen.significant())]  # by falling |t|
    if not len(others.pairs):
        return likely
    [batch] = Resampler.of(features.training).permutations(FEWEST_PERMUTATIONS)
    null = np.sort(PairList(features, others.pairs).t_squares(batch), axis=None)
    by_chance = len(null) - np.searchsorted(null, threshold(others.t_squares))
    n_found = np.arange(1, len(others.pairs) + 1)
    passing = n_found[by_chance / FEWEST_PERMUTATIONS <= _DISCOVERY_RATE * n_found]
    likely[others.pairs[: passing.max(initial=0), 0]] = True
    return likely
