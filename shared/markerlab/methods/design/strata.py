"""The sets of samples within which an outcome is compared and shuffled.

Each `Strata` is a null hypothesis: within its levels, the profiles say nothing of the outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import rankdata

from markerlab.methods.arrays import Floats, Integers, Reals
from markerlab.methods.design.shuffles import numbered, shuffle_groups, varies_within
from markerlab.methods.outcomes import Classes, Outcome

# Generous, since a missed confounder flatters, while a needless check costs a little power.
_CONFOUNDER_P = 0.1
CLEAR_P = 0.05
_SHUFFLES = 499
_FEWEST_IN_A_BIN = 5


@dataclass(frozen=True)
class Variable:
    """Something known of each sample, besides its profile and its outcome."""

    name: str
    levels: Integers
    amounts: Floats | None = None  # of a quantity, whose levels are narrow ranges
    technical: bool = False  # whether it was worked out from the profiles themselves

    @classmethod
    def of_amounts(cls, name: str, amounts: Floats, technical: bool = False) -> Self:
        """Equal amounts share a level, and so do the missing ones, which are NaN."""
        known = ~np.isnan(amounts)
        size = max(_FEWEST_IN_A_BIN, np.sqrt(known.sum()) / 2)
        n_bins = max(int(known.sum() / size), 2)
        levels = np.full(len(amounts), n_bins)
        levels[known] = (rankdata(amounts[known]) - 0.5) * n_bins // known.sum()
        filled = np.where(known, amounts, amounts[known].mean())
        return cls(name, numbered(levels), filled, technical)


def level_means(values: Reals, levels: Integers) -> Reals:
    """Levels x columns, from samples x columns."""
    sizes = np.bincount(levels)
    shares = csr_array((1 / sizes[levels], (levels, np.arange(len(levels)))))
    return np.asarray(shares.astype(values.dtype) @ values)


def centred_within(values: Reals, levels: Integers, amounts: Floats | None = None) -> Reals:
    """Samples x columns, less their level's mean and what `amounts` explain within the levels."""
    centred = values - level_means(values, levels)[levels]
    if amounts is not None:
        trend = centred_within(amounts[:, None], levels).astype(values.dtype)
        centred -= trend @ (trend.T @ centred) / max(float((trend**2).sum()), 1e-30)
    return centred


@dataclass(frozen=True)
class Strata:
    names: tuple[str, ...]  # of the variables that are held fixed
    levels: Integers  # only samples of one level are compared
    amounts: Floats | None
    # What `shuffle_groups` takes.
    outcomes: Integers
    groups: Integers
    blocks: Integers

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        groups: Integers,
        variable: Variable | None = None,
        sites: Integers | None = None,
    ) -> Self:
        """`sites` are levels that every check holds fixed: those that are left out in turn."""
        labels = numbered(*vars(outcome).values())
        blocks = np.zeros_like(groups) if sites is None else sites
        matched = varies_within(groups, labels) & isinstance(outcome, Classes)
        if variable is None:
            levels = numbered(blocks, np.where(matched, groups, -1))
            return cls((), levels, None, labels, groups, blocks)
        blocks = numbered(blocks, variable.levels)
        # A matched set that spans levels cannot be shuffled within itself, so it is taken apart.
        apart = matched & varies_within(groups, blocks)
        groups = numbered(groups, np.where(apart, labels, -1))
        return cls((variable.name,), blocks, variable.amounts, labels, groups, blocks)

    def shuffles(self, count: int, rng: np.random.Generator) -> Integers:
        """Shuffles x samples: for each sample, the one whose outcome it takes."""
        return shuffle_groups(self.outcomes, self.groups, self.blocks, count, rng)

    def centred(self, values: Reals) -> Reals:
        return centred_within(values, self.levels, self.amounts)

    def can_compare(self) -> bool:
        """Whether any level holds two outcomes."""
        return bool(varies_within(self.levels, self.outcomes).any())


class OutcomeTest:
    """Whether variables go with the outcome, by shuffling whole groups."""

    def __init__(self, outcome: Outcome, groups: Integers) -> None:
        # One stream for every request, so that `validate` and each job find the same design.
        shuffles = Strata.of(outcome, groups).shuffles(_SHUFFLES, np.random.default_rng(0))
        sources = np.vstack([np.arange(len(groups)), shuffles])
        responses = outcome.response()[sources.T]  # samples x shuffles x heads
        responses -= responses.mean(axis=0)
        self._responses = responses.reshape(len(groups), -1)

    def p_value(self, variable: Variable) -> float:
        """From the variance between its levels or, for a quantity, from its trend too."""
        means = level_means(self._responses, variable.levels)
        p_value = self._rank(np.bincount(variable.levels) @ means**2)
        if variable.amounts is None:
            return p_value
        trend = self._rank((rankdata(variable.amounts) @ self._responses) ** 2)
        # Weighted Bonferroni: a trend is by far the likelier.
        return min(trend / 0.9, p_value / 0.1, 1.0)

    def _rank(self, by_head: Floats) -> float:
        totals = by_head.reshape(1 + _SHUFFLES, -1).sum(axis=1)
        return float(np.mean(totals >= totals[0] * (1 - 1e-9) - 1e-12))


@dataclass(frozen=True)
class Design:
    variables: Sequence[Variable]  # those that go with the outcome, the most clearly first
    p_values: dict[str, float]  # of their doing so
    overall: Strata
    # One for each of the variables, and last one for several of them together.
    within: Sequence[Strata]

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        groups: Integers,
        variables: Sequence[Variable],
        sites: Integers | None = None,
    ) -> Self:
        overall = Strata.of(outcome, groups, None, sites)
        if not variables:
            return cls([], {}, overall, [])
        test = OutcomeTest(outcome, groups)
        p_values = {each.name: test.p_value(each) for each in variables}
        ranked = sorted(variables, key=lambda each: p_values[each.name])
        kept = [each for each in ranked if p_values[each.name] <= _CONFOUNDER_P]
        within = [Strata.of(outcome, groups, each, sites) for each in kept]
        clear = [each for each in kept if p_values[each.name] <= CLEAR_P]
        if len(clear) > 1:
            # Otherwise each of two confounders would carry a signature through the other's check.
            together = Strata.of(outcome, groups, _propensity(outcome, clear), sites)
            within.append(replace(together, names=tuple(each.name for each in clear)))
        return cls(kept, {each.name: p_values[each.name] for each in kept}, overall, within)

    @property
    def checks(self) -> list[Strata]:
        return [self.overall, *self.within]

    @property
    def strictest(self) -> Strata:
        """The one that holds most variables fixed."""
        return max(self.checks, key=lambda strata: len(strata.names))

    @property
    def confounders(self) -> list[str]:
        """The variables that `shuffles` holds fixed."""
        return list(self.strictest.names)

    def shuffles(self, count: int, rng: np.random.Generator) -> Integers:
        """Shuffles x samples: for each sample, the one whose outcome it takes."""
        return self.strictest.shuffles(count, rng)


def _propensity(outcome: Outcome, variables: Sequence[Variable]) -> Variable:
    """What the variables together predict of the outcome (Rosenbaum and Rubin 1983)."""
    columns = []
    for variable in variables:
        if variable.amounts is None:
            shared = np.flatnonzero(np.bincount(variable.levels) > 1)
            columns.append(variable.levels[:, None] == shared)
        else:
            columns.append(variable.amounts[:, None] / variable.amounts.std())
    design = np.hstack(columns).astype(np.float64)
    design -= design.mean(axis=0)
    # The penalty shrinks a level as would this many more samples with an average outcome.
    system = design.T @ design + _FEWEST_IN_A_BIN * np.eye(design.shape[1])
    fitted = design @ np.linalg.solve(system, design.T @ outcome.response())
    leading = fitted @ np.linalg.svd(fitted, full_matrices=False)[2][0]
    return Variable.of_amounts("", leading.round(9))
