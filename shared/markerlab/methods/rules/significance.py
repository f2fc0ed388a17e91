"""P-values that allow for the search for rules, and for the selection of features before it."""

from collections.abc import Callable
from dataclasses import replace
from math import comb

import numpy as np
from scipy.special import rel_entr
from scipy.stats import hypergeom

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.design.strata import Design, level_means
from markerlab.methods.outcomes import Classes
from markerlab.methods.rules.kernels import NO_ITEM
from markerlab.methods.rules.levels import LEVELS
from markerlab.methods.rules.mining import Criteria, Rules, mine
from markerlab.methods.training import Training

LEVEL = 0.05
_CELLS_AT_ONCE = 2**22


def strongest_by_chance(
    training: Training,
    design: Design,
    select_items: Callable[[Training], Flags],
    criteria: Criteria,
    permutation: int,
) -> float:
    """The largest G statistic of any class's rules, when all is done again on shuffled classes."""
    rng = training.rng(permutation)
    [source] = design.shuffles(1, rng)
    codes = training.outcome.strata()[source]
    items = select_items(replace(training, outcome=Classes(codes), seed=int(rng.integers(2**31))))
    criteria = replace(criteria, rank_by="g_statistic")
    strongest = [mine(items, codes == code, criteria, 1).rules for code in np.unique(codes)]
    return max(float(rules.g_statistic.max(initial=0)) for rules in strongest)


def permutation_p(rules: Rules, by_chance: Floats) -> Floats:
    """Westfall and Young's max-T. A tie, to within rounding, counts against the rule."""
    weaker = np.searchsorted(np.sort(by_chance), rules.g_statistic - 1e-7)
    return np.asarray((len(by_chance) - weaker + 1) / (len(by_chance) + 1))


def fisher_p(rules: Rules) -> Floats:
    width = np.int64(rules.n_samples + 1)
    tables, table_of = np.unique(rules.matches * width + rules.hits, return_inverse=True)
    matches, hits = np.divmod(tables, width)
    return np.asarray(
        hypergeom.sf(hits - 1, rules.n_samples, rules.n_consequent, matches)[table_of]
    )


def p_within_levels(rules: Rules, items: Flags, consequent: Flags, levels: Integers) -> Floats:
    """A bound on the chance of so many hits, were the class shuffled within the levels.

    It is Hoeffding's (1963, theorems 1 and 4), for samples that each have their level's share.
    """
    shares = level_means(consequent[:, None].astype(np.float64), levels)[levels, 0]
    holders = np.ones((items.shape[1] + 1, len(items)), np.bool_)  # the last is for NO_ITEM
    holders[:-1] = items.T
    conditions = np.where(rules.items == NO_ITEM, items.shape[1], rules.items)
    expected, step = np.empty(len(rules)), max(_CELLS_AT_ONCE // len(items), 1)
    for first in range(0, len(rules), step):
        own = slice(first, first + step)
        expected[own] = holders[conditions[:, own]].all(axis=0) @ shares / rules.matches[own]
    expected, seen = expected.clip(0, 1), rules.confidence
    divergence = rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected)
    return np.where(seen > expected, np.exp(-rules.matches * divergence), 1.0)


def bonferroni(
    p_values: Floats, rules: Rules, n_candidates: int, n_classes: int, max_items: int
) -> Floats:
    """Corrected for every rule that any selection could have led to.

    Each size of antecedent gets an equal share of the error, so that short rules do not pay for
    the many long ones.
    """
    possible = [
        float(comb(n_candidates, size) * len(LEVELS) ** size * n_classes * (max_items - 1))
        for size in range(max_items)
    ]
    return np.asarray(np.minimum(p_values * np.take(possible, rules.sizes), 1))
