"""What JCD finds in planted signals, in noise and in awkward features."""

import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from markerlab.errors import UnusableData
from markerlab.methods.jcd import screen
from markerlab.methods.jcd.selector import JCDSelector
from markerlab.methods.simulation import simulate
from tests.support.cohorts import joint_pair_frames, paired_frames


def fitted(values, classes, seed=0, **parameters):
    selector = JCDSelector(**JCDSelector.presets["quick"] | parameters, random_state=seed)
    return selector.fit(values, classes).signature_


@pytest.fixture(scope="module")
def planted():
    expression, samples = paired_frames(n_features=100)
    tumour, normal = np.split(expression.to_numpy().T, 2)
    return tumour, normal, samples["stage"].to_numpy()[: len(tumour)] == "late"


def test_a_pair_of_useless_members_ranks_first(planted):
    tumour, _, late = planted
    assert ttest_ind(tumour[late, :2], tumour[~late, :2]).pvalue.min() > 0.05
    signature = fitted(tumour, late)
    best = {name: column[0] for name, column in signature.tables["pairs"].items()}
    assert (best["feature_a"], best["feature_b"], best["votes"]) == (0, 1, 20 * 40)
    assert best["p_adjusted"] == best["gain_p_adjusted"] == 1 / 201
    assert best["gain"] > 0.3
    assert signature.features[:2].tolist() == [0, 1]


def test_a_marker_seen_only_against_normal_tissue_is_found(planted):
    tumour, normal, late = planted
    alone = fitted(tumour, late).tables["singles"]
    assert alone["p_value"][alone["feature"] == 2] > 0.05
    singles = fitted(np.hstack([tumour, normal]), late, paired=True).tables["singles"]
    assert (singles["feature"][0], singles["p_adjusted"][0]) == (2, 1 / 201)
    weights = singles["case_weight"][0], singles["control_weight"][0]
    assert weights == pytest.approx((0.707, -0.707), abs=0.02)


def joint_pair(seed, n_features=60):
    expression, samples = joint_pair_frames(n_features=n_features, seed=seed)
    return np.hstack(np.split(expression.to_numpy().T, 2)), samples["stage"][:131] == "late"


def test_a_pair_whose_changes_are_useless_alone_needs_the_joint_projection():
    firsts, sizes = {"joint": 0, "stepwise": 0}, []
    for seed in range(20):
        for projection in "stepwise", "joint":
            signature = fitted(
                *joint_pair(seed), seed, paired=True, projection=projection, rounds=5
            )
            firsts[projection] += set(signature.features[:2]) == {0, 1}
        sizes.append(len(signature.features))
    assert firsts["joint"] >= 18 > firsts["stepwise"]
    assert np.median(sizes) <= 3
    weights = signature.tables["tissue_weights"]
    assert weights["feature_partner"][:2].tolist() == weights["feature"][1::-1].tolist()
    assert weights["case_weight"][:2] == pytest.approx(0.707, abs=0.03)
    assert weights["control_weight"][:2] == pytest.approx(-0.707, abs=0.03)


def test_the_pairs_of_a_strong_feature_crowd_out_no_joint_effect(planted):
    tumour, _, late = planted
    values = np.column_stack([tumour, np.random.default_rng(0).normal(10 * late)])
    few = {"shortlist": 20, "listed_pairs": 20}
    signature = fitted(values, late, **few)
    assert set(signature.features[:3]) == {0, 1, 100}
    assert set(fitted(values, late, signature_only=True, **few).features[:3]) == {0, 1, 100}
    assert not {0, 1} <= set(fitted(values, late, survivors_first=False, **few).features[:3])


def test_survivors_come_first_unless_the_papers_order_is_asked_for():
    rng, late = np.random.default_rng(0), np.arange(80) < 40
    values = rng.standard_normal((80, 200))
    values[:, :30] += 0.8 * late[:, None]
    signature = fitted(values, late)
    for name in "singles", "pairs":
        survives = signature.tables[name]["p_adjusted"] <= 0.05
        assert survives.tolist() == sorted(survives, reverse=True)
    # Weak features that do not survive alone still fill the signature.
    assert (signature.features < 30).sum() >= 18
    by_votes = fitted(values, late, survivors_first=False).tables["pairs"]["votes"]
    assert by_votes.tolist() == sorted(by_votes, reverse=True)


def test_the_mirror_image_of_three_against_three_ties_with_it():
    """Two of the twenty divisions are the real one, so no p-value can be far below a tenth."""
    for seed in range(10):
        values = np.random.default_rng(seed).standard_normal((6, 16))
        tables = fitted(values, np.arange(6) < 3, seed, paired=True, rounds=1).tables
        assert tables["pairs"]["p_value"].min() > 0.05


def test_permutations_rise_tenfold_only_for_the_shortlisted_that_none_reaches(planted):
    tumour, _, late = planted
    pairs = fitted(tumour, late, permutations=50, max_permutations=5000).tables["pairs"]
    assert (pairs["permutations"][0], pairs["p_value"][0]) == (5000, 1 / 5001)
    assert set(pairs["permutations"]) == {50, 500, 5000}
    assert (pairs["permutations"] > 50).sum() <= 100
    assert (pairs["p_value"][pairs["permutations"] == 500] >= 2 / 501).all()


def test_skipping_the_tests_or_listing_few_pairs_changes_no_signature(planted, monkeypatch):
    tumour, _, late = planted
    monkeypatch.setattr(screen, "TILE", 32)
    whole, few = (fitted(tumour, late, listed_pairs=count) for count in (10_000, 150))
    assert len(whole.tables["pairs"]["t"]) == 4950
    strongest = np.sort(whole.tables["pairs"]["t"])[-150:]
    np.testing.assert_array_equal(np.sort(few.tables["pairs"]["t"]), strongest)
    for other in few, fitted(tumour, late, signature_only=True):
        np.testing.assert_array_equal(other.features, whole.features)
        np.testing.assert_array_equal(other.scores, whole.scores)


@pytest.mark.parametrize("paired", [False, True])
def test_on_skewed_noise_the_p_values_hold_their_level(paired):
    plain, family, rng = [], [], np.random.default_rng(0)
    for seed in range(200):
        values = np.exp(rng.standard_normal((40, 24 if paired else 12)))
        tables = fitted(values, np.arange(40) < 12, seed, paired=paired, rounds=1, splits=1).tables
        plain.append(np.mean(tables["pairs"]["p_value"] <= 0.05))
        family.append(
            min(tables[kind]["p_adjusted"].min() for kind in ("singles", "pairs")) <= 0.05
        )
    assert np.mean(plain) == pytest.approx(0.05, abs=0.015)
    assert 0.01 <= np.mean(family) <= 0.08  # two standard errors above 5%


@pytest.mark.parametrize("paired", [False, True])
def test_a_strong_member_makes_its_pairs_significant_but_not_their_gains(paired):
    plain, family, rng, late = [], [], np.random.default_rng(0), np.arange(60) < 24
    for seed in range(200):
        values = rng.standard_normal((60, 24 if paired else 12))
        values[:, 0] += 2.5 * late
        pairs = fitted(values, late, seed, paired=paired, rounds=1, splits=1).tables["pairs"]
        with_it = pairs["feature_a"] == 0
        assert (pairs["p_adjusted"][with_it] <= 0.05).all()
        plain.append(np.mean(pairs["gain_p_value"][with_it] <= 0.05))
        family.append(pairs["gain_p_adjusted"].min() <= 0.05)
    assert 0.02 <= np.mean(plain) <= 0.065
    assert np.mean(family) <= 0.05


@pytest.mark.parametrize(
    ("paired", "projection"), [(False, "joint"), (True, "joint"), (True, "stepwise")]
)
def test_constant_copied_and_perfect_features_get_the_right_statistics(paired, projection):
    late, rng = np.arange(30) < 12, np.random.default_rng(0)
    values = rng.standard_normal((1 + paired, 30, 6))
    values[:, :, 1] = values[:, :, 0]
    values[:, :, 2] = 5 - 3 * values[:, :, 0]
    values[:, :, 3] = 0.1
    values[:, :, 4] = late
    tables = fitted(np.hstack(values), late, paired=paired, projection=projection).tables
    singles, pairs = tables["singles"], tables["pairs"]
    alone = {
        name: singles[name][np.argsort(singles["feature"])] for name in ("t", "error", "p_value")
    }
    assert (alone["t"][3], alone["error"][3], alone["p_value"][3]) == (0, 0.5, 1)
    assert (singles["feature"][0], alone["error"][4], alone["p_value"][4]) == (4, 0, 1 / 201)
    adds_nothing = (pairs["feature_a"] == 0) & (pairs["feature_b"] <= 3)
    for name, column in alone.items():
        np.testing.assert_allclose(pairs[name][adds_nothing], abs(column[0]), rtol=1e-3)
    assert all(np.isfinite(table["value"]).all() for table in tables.values() if "value" in table)


def test_a_noisier_small_class_is_no_finding_in_a_large_cohort():
    alarms, rng, late = 0, np.random.default_rng(0), np.arange(600) < 120
    for seed in range(40):
        values = rng.standard_normal((600, 20)) * (1 + late[:, None])
        tables = fitted(values, late, seed, rounds=1, splits=1).tables
        alarms += tables["pairs"]["p_adjusted"].min() <= 0.05
    assert alarms <= 5


def test_cliques_are_the_planted_modules_and_pairs_across_them_bridge():
    rng, late = np.random.default_rng(0), np.arange(100) < 40
    module = np.repeat(range(3), 4)
    values = rng.standard_normal((100, 3))[:, module] + 0.5 * rng.standard_normal((100, 12))
    tables = fitted(values + late[:, None] * np.array([1, 0, -1])[module] / 2, late).tables
    singles, pairs, clusters = tables["singles"], tables["pairs"], tables["clusters"]
    assert adjusted_rand_score(singles["clique"], module[singles["feature"]]) == 1
    across = module[pairs["feature_a"]] != module[pairs["feature_b"]]
    np.testing.assert_array_equal(pairs["bridges"], across)

    projections = tables["projections"]["value"].reshape(12, 100)
    cells = tables["correlations"]
    expected = np.corrcoef(projections)[cells["feature_a"], cells["feature_b"]]
    np.testing.assert_allclose(cells["correlation"], expected, atol=1e-6)
    scores = (projections.T - projections.mean(axis=1)) / projections.std(axis=1)
    oracle = AgglomerativeClustering(2, metric="correlation", linkage="complete").fit_predict(
        scores
    )
    samples = clusters["clustering"] == "samples_by_features"
    assert (
        adjusted_rand_score(clusters["cluster"][samples], oracle[clusters["sample"][samples]]) == 1
    )


def test_what_it_cannot_take_is_refused():
    cohort = simulate(20, 5, 1, 1, 0)
    for values, outcome, cause in [
        (cohort.values, cohort.survival, "two classes"),
        (cohort.values, np.arange(20) % 3, "two classes"),
        (cohort.values, np.arange(20) < 2, "needs 3 patients"),
        (cohort.values[:, :1], cohort.classes, "two features"),
    ]:
        with pytest.raises(UnusableData, match=cause):
            JCDSelector().fit(values, outcome)
    with pytest.raises(UnusableData, match="one row for each patient"):
        JCDSelector().fit(cohort.values, cohort.classes, groups=np.arange(20) // 2)
