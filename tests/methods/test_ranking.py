"""The tests of a ranking's terms, against a literal reading, and their error rates."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import norm, pearsonr, rankdata

from markerlab.methods.enrichment.ranking import Collection, Responses, rank_terms, unit_rows

N, FEATURES = 40, 300
LATE = np.arange(N) % 2.0
MODULES = csr_array(np.repeat(np.eye(15), 20, axis=1))
ONE_STRATUM = np.zeros(FEATURES, np.int64)


def shuffles(rng, count=199):
    return rng.permuted(np.tile(np.arange(N), (count, 1)), axis=1)


def correlated(rng):
    return MODULES.T @ rng.standard_normal((15, N)) + rng.standard_normal((FEATURES, N))


def random_terms(rng, count):
    return csr_array((rng.random((count, FEATURES)) < 0.07).astype(float))


def ranked(values, collections, sources, strata=ONE_STRATUM):
    profiles = unit_rows(values.astype(np.float32))
    responses = Responses.of(LATE[:, None], sources)
    return rank_terms([Collection(profiles, each, strata) for each in collections], responses)


def test_both_statistics_against_a_loop_over_shuffles_and_terms():
    rng = np.random.default_rng(0)
    values = rng.random((FEATURES, N))  # uniform, so that nothing is clipped
    values[:20] += 0.15 * LATE
    sources, members = shuffles(rng), MODULES.toarray() > 0
    [found] = ranked(values, [MODULES], sources)

    outcomes = LATE[np.vstack([np.arange(N), sources])]
    scores = pearsonr(values[None], outcomes[:, None], axis=2).statistic
    scores -= scores.mean(axis=0)
    differences = np.array(
        [scores[:, term].mean(axis=1) - scores[:, ~term].mean(axis=1) for term in members]
    )
    z = differences / differences.std(axis=1, keepdims=True)
    np.testing.assert_allclose(found.outcome_z[0], z[:, 0], atol=1e-4)
    normal_scores = norm.ppf(rankdata(scores[0]) / (FEATURES + 1))
    feature_z = pearsonr(members * 1.0, normal_scores[None], axis=1).statistic * 299**0.5
    np.testing.assert_allclose(found.feature_z[0], feature_z, atol=1e-3)
    by_shuffles = (abs(z) >= abs(z[:, :1])).mean(axis=1)
    by_features = np.where(z[:, 0] * feature_z > 0, 2 * norm.sf(abs(feature_z)), 1)
    np.testing.assert_allclose(found.p_value[0], np.maximum(by_shuffles, by_features), atol=1e-3)
    assert found.p_adjusted[0, 0] == pytest.approx((abs(z).max(axis=0) >= z[0, 0]).mean())
    assert np.flatnonzero(found.p_adjusted[0] <= 0.05).tolist() == [0]


def test_correlated_noise_fools_the_test_of_features_alone_but_not_both():
    fooled, alarms = 0, 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        collections = [MODULES, random_terms(rng, 40), random_terms(rng, 5)]
        found = ranked(correlated(rng), collections, shuffles(rng))
        fooled += abs(found[0].feature_z).max() > norm.isf(0.025 / 15)
        alarms += min(each.p_adjusted.min() for each in found) <= 0.05
    assert fooled > 250
    assert alarms <= 21


def test_scattered_signal_fools_the_shuffles_alone_but_not_both():
    fooled, alarms = 0, 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        values = rng.standard_normal((FEATURES, N)) + rng.standard_normal((FEATURES, 1)) * LATE
        [found] = ranked(values, [random_terms(rng, 40)], shuffles(rng))
        fooled += abs(found.outcome_z).max() > norm.isf(0.025 / 40)
        alarms += found.p_adjusted.min() <= 0.05
    assert fooled > 150
    assert alarms <= 14


def test_a_feature_competes_only_within_its_stratum():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((FEATURES, N))
    values[:100] += LATE
    sources, upper = shuffles(rng), (np.arange(FEATURES) < 100).astype(np.int64)
    [together], [apart] = (ranked(values, [MODULES], sources, s) for s in (ONE_STRATUM, upper))
    assert (together.p_adjusted[0, :5] <= 0.05).all()
    assert (apart.p_adjusted > 0.05).all()


def test_nothing_is_found_where_no_shuffle_can_move_the_outcome():
    values = correlated(np.random.default_rng(0))
    values[:20] += 5 * LATE
    [found] = ranked(values, [MODULES], np.tile(np.arange(N), (99, 1)))
    assert (found.p_value == 1).all()
    assert not found.z().any()
