from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from markerlab.methods.design.strata import Design
from markerlab.methods.outcomes import Classes
from markerlab.methods.rules import mining
from markerlab.methods.rules.levels import items_of
from markerlab.methods.rules.mining import Criteria, mine
from markerlab.methods.rules.significance import (
    bonferroni,
    fisher_p,
    p_within_levels,
    permutation_p,
    strongest_by_chance,
)
from markerlab.methods.top_k import FilterSelector
from markerlab.methods.training import Training
from tests.support.literal_rules import brute_force

STANDARD = Criteria(0.1, "consequent", 0, 1.1, 4, True, "g_statistic")
LOOSE = Criteria(0.05, "cohort", 0, 0, 4, False, "lift")


def as_dict(rules):
    return {
        tuple(items[items >= 0].tolist()): (hits, matches)
        for items, hits, matches in zip(rules.items.T, rules.hits, rules.matches, strict=True)
    }


def random_table(seed, n):
    rng = np.random.default_rng(seed)
    return rng.random((n, 11)) < rng.uniform(0.2, 0.95, 11), rng.permutation(n) < n // 2


@pytest.mark.parametrize("improving", [False, True])
def test_rules_equal_brute_force_also_at_exactly_the_thresholds(improving):
    exact = Counter()
    for seed in range(80):
        rng = np.random.default_rng(seed)
        n = int(rng.choice([20, 60, 100, 128, 140]))
        items, consequent = random_table(seed, n)
        criteria = Criteria(
            float(rng.choice([0.1, 0.2, 0.3, 0.07])),
            ["cohort", "consequent"][seed % 2],
            float(rng.choice([0, 0.55, 0.6, 0.7])),
            float(rng.choice([0, 1, 1.1, 1.2])),
            int(rng.choice([2, 3, 4, 4])),
            improving,
            "lift",
        )
        holders = {item: set(np.flatnonzero(has)) for item, has in enumerate(items.T)}
        expected = brute_force(holders, set(np.flatnonzero(consequent)), n, criteria)
        mined = mine(items, consequent, criteria, 10**6)
        assert as_dict(mined.rules) == expected
        assert mined.n_found == len(mined.rules) == len(expected)
        assert mined.repeats.tolist() == [sum(i in rule for rule in expected) for i in range(11)]
        rules = mined.rules
        exact["support"] += np.isclose(rules.support * (1 + seed % 2), criteria.min_support).sum()
        exact["confidence"] += np.isclose(rules.confidence, criteria.min_confidence).sum()
        exact["lift"] += np.isclose(rules.lift, criteria.min_lift).sum()
    assert min(exact.values()) >= 3, exact


@pytest.mark.parametrize("rank_by", ["lift", "g_statistic"])
def test_a_cap_keeps_the_best_and_counts_them_all_in_any_number_of_batches(rank_by, monkeypatch):
    table, criteria = random_table(1, 40), replace(LOOSE, rank_by=rank_by)
    whole = mine(*table, criteria, 10**6)
    assert (np.diff(getattr(whole.rules, rank_by)) <= 0).all()
    monkeypatch.setattr(mining, "_BATCH", 0)
    capped = mine(*table, criteria, 25)
    assert capped.n_found == whole.n_found > 100
    np.testing.assert_array_equal(capped.rules.columns, whole.rules.columns[:, :25])
    np.testing.assert_array_equal(capped.repeats, whole.repeats)


def test_g_and_fisher_equal_scipy():
    items, consequent = random_table(2, 200)
    consequent |= items[:, 0]
    rules = mine(items[:, :5], consequent, replace(LOOSE, max_items=3), 100).rules
    p = bonferroni(fisher_p(rules), rules, n_candidates=50, n_classes=2, max_items=3)
    assert p.min() < 0.01
    for row, (hits, matches) in enumerate(zip(rules.hits, rules.matches, strict=True)):
        missed = consequent.sum() - hits
        table = [[hits, matches - hits], [missed, 200 - matches - missed]]
        g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        assert abs(rules.g_statistic[row]) == pytest.approx(g, abs=1e-8)
        tests = 2 * 2 * [150, 150 * 147 / 2][rules.sizes[row] - 1]
        assert p[row] == pytest.approx(min(1, tests * stats.fisher_exact(table, "greater").pvalue))


@pytest.mark.parametrize(("binning", "cut"), [("tertiles", pd.qcut), ("equal_width", pd.cut)])
def test_levels_equal_pandas_and_a_missing_value_has_none(binning, cut):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.lognormal(size=(50, 6)), np.arange(50) % 10])
    values[rng.random(values.shape) < 0.1] = np.nan
    items = items_of(values, binning).reshape(50, -1, 3)
    for column, own in zip(values.T, items.swapaxes(0, 1), strict=True):
        np.testing.assert_array_equal(own, cut(column, 3, labels=False)[:, None] == np.arange(3))


def test_ties_at_either_end_stay_together_and_apart_from_the_rest():
    mostly_absent = np.array([0.0] * 8 + [1, 2])
    items = items_of(np.column_stack([mostly_absent, -mostly_absent]), "tertiles")
    assert items.sum(axis=0).tolist() == [8, 0, 2, 2, 0, 8]


def test_only_refitting_the_selection_keeps_the_level_on_noise():
    def select_items(training):
        signature = FilterSelector(5).combine(training, [])
        return items_of(training.values[:, signature.features], "tertiles")

    false_alarms = Counter()
    for seed in range(40):
        values = np.random.default_rng(seed).standard_normal((60, 300), np.float32)
        training = Training.of(values, Classes(np.arange(60) % 2), np.arange(60), seed)
        items, design = select_items(training), Design.of(training.outcome, training.patients, [])
        found = [mine(items, np.arange(60) % 2 == code, STANDARD, 1).rules for code in (0, 1)]
        for name, select in {"refitted": select_items, "fixed": lambda _, i=items: i}.items():
            chance = [
                strongest_by_chance(training, design, select, STANDARD, each) for each in range(19)
            ]
            false_alarms[name] += min(permutation_p(rules, chance)[0] for rules in found) <= 0.05
    assert false_alarms["refitted"] <= 5
    assert false_alarms["fixed"] >= 10  # five times the level


def test_the_bound_within_levels_is_above_the_exact_chance_and_near_it():
    rng, levels = np.random.default_rng(0), np.arange(200) % 2
    consequent = rng.random(200) < 0.2 + 0.5 * levels
    items = rng.random((200, 4)) < 0.1 + 0.2 * levels[:, None]
    items[:, 0] &= consequent
    rules = mine(items, consequent, LOOSE, 100).rules
    bounds = p_within_levels(rules, items, consequent, levels)
    assert bounds.min() < 1e-3
    for conditions, hits, bound in zip(rules.items.T, rules.hits, bounds, strict=True):
        matching = items[:, conditions[conditions >= 0]].all(axis=1)
        first, second = (
            stats.hypergeom.pmf(range(101), 100, consequent[own].sum(), matching[own].sum())
            for own in (levels == 0, levels == 1)
        )
        exact = np.convolve(first, second)[hits:].sum()
        assert exact * (1 - 1e-9) <= bound <= 10 * exact**0.7
