"""Scores within levels, early stopping and the global test."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, linregress, norm, rankdata, t

from markerlab.methods.assessment.association import global_test
from markerlab.methods.assessment.detectable import detectable_score
from markerlab.methods.assessment.pooled import agreement, pooled_metric
from markerlab.methods.assessment.sequential import LEVEL, LOOKS, next_look, p_value
from markerlab.methods.design.shuffles import numbered
from markerlab.methods.design.strata import Strata, Variable
from markerlab.methods.markers.within import within_levels
from markerlab.methods.outcomes import Classes, Continuous, Survival
from tests.support.designs import halves, mostly, noise

N = 60
EACH = np.arange(N)


def residuals(values, levels):
    design = np.eye(levels.max() + 1)[levels]
    return values - design @ np.linalg.lstsq(design, values)[0]


@pytest.mark.parametrize("survival", [False, True])
def test_concordance_within_levels_counts_the_pairs_of_one_level(survival):
    rng = np.random.default_rng(0)
    levels, score = rng.integers(5, size=N), rng.standard_normal(N).round(1)
    flags, time = halves(rng, N), rng.random(N)
    right = total = 0
    for i, j in product(EACH, EACH):
        ahead = time[i] < time[j] if survival else not flags[j]
        if levels[i] == levels[j] and flags[i] and ahead:
            weight = 1 / (levels == levels[i]).sum()
            right += weight * (np.sign(score[i] - score[j]) + 1) / 2
            total += weight
    outcome = Survival(time, flags) if survival else Classes(flags.astype(np.int64))
    strata = Strata.of(outcome, EACH, Variable("site", levels))
    assert pooled_metric(score[None], outcome, strata, np.ones((N, 1))) == pytest.approx(
        right / total
    )


def test_correlation_within_levels_is_partial_correlation():
    rng = np.random.default_rng(0)
    levels = rng.integers(4, size=N)
    score, values = rng.standard_normal((2, N)) + levels
    outcome, variable = Continuous(values), Variable("site", levels)
    strata = Strata.of(outcome, EACH, variable)
    expected = np.corrcoef(residuals(score, levels), residuals(values, levels))[0, 1]
    assert pooled_metric(score[None], outcome, strata, np.ones((N, 1))) == pytest.approx(expected)
    assert agreement(score[None, None], outcome, EACH[None], strata) == pytest.approx(expected)


def test_a_score_that_is_only_the_quantity_held_fixed_shows_nothing():
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, N)
    outcome = Continuous(age + rng.standard_normal(N))
    strata = Strata.of(outcome, EACH, Variable.of_amounts("age", age))
    assert agreement(age[None, None], outcome, EACH[None], strata) == pytest.approx(0)


def test_a_features_test_within_levels_is_the_regressions():
    rng = np.random.default_rng(0)
    levels, values, response = rng.integers(4, size=N), noise(rng, N, 5), rng.standard_normal(N)
    found = within_levels(values, response[:, None], levels, None)["p_within"]
    for column, own in zip(values.T, found, strict=True):
        r = linregress(residuals(rankdata(column), levels), residuals(response, levels)).rvalue
        assert own == pytest.approx(2 * t.sf(abs(r) * np.sqrt((N - 5) / (1 - r**2)), N - 5))


def test_stopping_early_keeps_the_level_and_saves_most_shuffles():
    """Summed exactly over every path, for a true p-value that is uniform."""
    truth = (np.arange(4000) + 0.5) / 4000
    running, passed, spent = {(0, 0, LOOKS[0]): np.ones(len(truth))}, 0, 0
    while running:
        (as_good, done, look), chance = running.popitem()
        spent += (look - done) * chance.mean()
        for more in range(look - done + 1):
            reached = chance * binom.pmf(more, look - done, truth)
            if (later := next_look(as_good + more, look)) is not None:
                running[as_good + more, look, later] = (
                    running.get((as_good + more, look, later), 0) + reached
                )
            elif p_value(as_good + more, look) <= LEVEL:
                passed += reached
    assert 0.045 < passed.mean() <= 0.0505
    assert passed[truth < 0.015].min() > 0.97
    assert spent < 45


def test_the_global_test_is_exact_within_levels_and_fooled_without_them():
    rng, plain, within = np.random.default_rng(0), [], []
    for _ in range(100):
        case = halves(rng, 40)
        second, outcome = mostly(rng, case, 0.8), Classes(case.astype(np.int64))
        values = (noise(rng, 40, 30) + np.outer(second, rng.normal(0, 2, 30))).astype(np.float32)
        for found, variable in (plain, None), (within, Variable("batch", numbered(second))):
            strata = Strata.of(outcome, EACH[:40], variable)
            found.append(global_test(values, outcome, strata, rng).p_value)
    assert np.mean(np.array(plain) <= LEVEL) > 0.9
    assert np.mean(np.array(within) <= LEVEL) <= 0.09
    assert 0.42 < np.mean(within) < 0.58


@pytest.mark.parametrize(
    ("pattern", "count", "shift"), [("sum", 200, 0.3), ("maximum", 1, 1.6), ("non_linear", 10, 0)]
)
def test_the_global_test_finds_each_pattern(pattern, count, shift):
    rng = np.random.default_rng(0)
    case, values = halves(rng, 100), rng.standard_normal((100, 3000))
    values[:, -count:] += case[:, None] * (shift or rng.choice([-2, 2], (100, count)))
    outcome = Classes(case.astype(np.int64))
    found = global_test(values.astype(np.float32), outcome, Strata.of(outcome, np.arange(100)), rng)
    assert max(found.p_value, found.patterns[pattern]) <= LEVEL


def test_the_detectable_auc_follows_mann_and_whitneys_variance():
    outcome, rng = Classes(EACH % 2), np.random.default_rng(0)
    expected = 0.5 + (norm.ppf(0.95) + norm.ppf(0.8)) * np.sqrt(2 * (N + 1) / (12 * 30 * 30))
    assert detectable_score(outcome, Strata.of(outcome, EACH), rng) == pytest.approx(
        expected, abs=0.03
    )
    assert detectable_score(outcome[:8], Strata.of(outcome[:8], EACH[:8]), rng) is None
