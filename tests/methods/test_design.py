"""Groups, shuffles, technical summaries and preselection, on arrays."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare, f_oneway

from markerlab.methods.design.copying import Findings, taken_from
from markerlab.methods.design.grouping import labels_of_groups
from markerlab.methods.design.likeness import Likeness
from markerlab.methods.design.preselection import feature_p_values, looks_preselected
from markerlab.methods.design.profiles import standardised
from markerlab.methods.design.shifts import acts_as_batch
from markerlab.methods.design.shuffles import merged, numbered, varies_within
from markerlab.methods.design.strata import Design, OutcomeTest, Strata, Variable
from markerlab.methods.design.technical import detection_rates, sample_levels
from markerlab.methods.outcomes import Classes, Continuous
from tests.support.designs import halves, mostly, noise


def classes(flags):
    return Classes(flags.astype(np.int64))


def same_partition(one, other):
    return not varies_within(one, other).any() and not varies_within(other, one).any()


@given(st.lists(st.integers(1, 3), min_size=4, max_size=20), st.integers(0, 99))
def test_a_shuffle_moves_whole_groups_within_their_level(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values, levels = rng.random(len(sizes)), rng.integers(2, size=len(sizes))
    variable = Variable("batch", numbered(levels[groups]))
    for sources in Strata.of(Continuous(values[groups]), groups, variable).shuffles(5, rng):
        assert not varies_within(groups, groups[sources]).any()
        assert set(groups[sources]) == set(groups)
        assert (levels[groups[sources]] == levels[groups]).all()


def test_matched_sets_keep_their_make_up_and_every_order_is_as_likely():
    outcome, groups = Classes(np.array([1, 0, 0, 1, 0, 0, 1])), np.array([0, 0, 0, 1, 1, 2, 2])
    shuffles = Strata.of(outcome, groups).shuffles(2400, np.random.default_rng(0))
    seen = Counter(tuple(outcome.codes[sources]) for sources in shuffles)
    assert all((np.bincount(groups, codes) == 1).all() for codes in seen)
    assert len(seen) == 3 * 2 * 2
    assert chisquare(list(seen.values())).pvalue > 0.01


def test_merging_follows_chains():
    joined = merged(np.array([0, 0, 1, 1, 2, 3]), np.array([0, 1, 1, 2, 2, 3]))
    assert joined.tolist() == [0, 0, 0, 0, 0, 1]


def test_a_variable_goes_with_the_outcome_as_often_as_chance_says_even_with_replicates():
    rng, groups = np.random.default_rng(0), np.arange(120) // 3
    test = OutcomeTest(classes(halves(rng, 40)[groups]), groups)
    p_values = [
        test.p_value(Variable("", numbered(rng.integers(4, size=40))[groups])) for _ in range(1500)
    ]
    assert 0.05 < np.mean(np.array(p_values) <= 0.1) < 0.14


def test_two_confounders_are_also_held_fixed_together():
    rng = np.random.default_rng(0)
    case = halves(rng, 100)
    flags = {"plate": mostly(rng, case), "sex": mostly(rng, case), "lane": mostly(rng, case, 0.5)}
    variables = [Variable(name, numbered(own)) for name, own in flags.items()]
    design = Design.of(classes(case), np.arange(100), variables)
    assert [check.names for check in design.checks] == [(), ("plate",), ("sex",), ("plate", "sex")]
    odds = np.sum([flags["plate"], flags["sex"]], axis=0)
    for sources in design.shuffles(20, rng):
        assert (odds[sources] == odds).all()
        assert (case[sources] != case).any()


@pytest.mark.parametrize("size", [1, 2, 3])
def test_replicates_are_found_by_likeness_alone_and_classes_are_not(size):
    rng, patient = np.random.default_rng(size), np.arange(60) // size
    case = patient % 2 == 1
    values = noise(rng, 60, 400)[patient] + 0.7 * noise(rng, 60, 400)
    values[:, :100] += 4 * case[:, None]
    found = Likeness(standardised(values), classes(case), []).outlying_groups(np.arange(60))
    assert not varies_within(patient, found).any()
    assert found.max() >= patient.max() - 2


def test_one_duplicate_is_found_among_subtypes():
    rng = np.random.default_rng(0)
    values = noise(rng, 150, 300) + noise(rng, 4, 300)[np.arange(150) % 4]
    values[7] = values[3] + 0.5 * noise(rng, 1, 300)
    likeness = Likeness(standardised(values), classes(halves(rng, 150)), [])
    found = likeness.outlying_groups(np.arange(150))
    assert (found[3], found.max()) == (found[7], 148)


def test_of_the_columns_that_replicates_share_only_their_own_is_taken():
    rng, patient = np.random.default_rng(0), np.arange(90) // 3
    outcome = classes(patient % 2 == 1)
    likeness = Likeness(standardised(0.5 * noise(rng, 30)[patient] + noise(rng, 90)), outcome, [])
    candidates = {"age": patient // 2, "code": patient, "shelf": rng.permutation(patient)}
    assert labels_of_groups(candidates, np.arange(90), likeness, outcome) == ["code"]


def test_a_column_acts_as_a_batch_only_if_it_moves_the_profiles_itself():
    rng = np.random.default_rng(0)
    case = halves(rng, 80)
    column, shift = mostly(rng, case), rng.normal(0, 0.8, 200)

    def acts(cause):
        profiles = standardised(noise(rng, 80) + np.outer(cause, shift))
        return acts_as_batch(profiles, numbered(column), classes(case), np.arange(80))

    assert (acts(column), acts(case), acts(0 * case)) == (True, False, False)


def test_markers_cannot_drive_a_technical_summary():
    rng = np.random.default_rng(0)
    case, amounts = halves(rng, 200), rng.normal(0, 0.5, 200)
    values = noise(rng, 200, 300)
    values[:, :75] += 4 * case[:, None]
    for truth in 0.5 * amounts, amounts + case:
        found = sample_levels((values + truth[:, None]).astype(np.float32), classes(case))
        error = found - truth
        assert error.std() < 0.2
        assert abs(error[case].mean() - error[~case].mean()) < 0.05
    unrelated = rng.standard_normal((200, 300), np.float32)
    assert sample_levels(unrelated, classes(case)) is None
    detected = rng.random((200, 300)) < 0.85
    detected[:, :30] = case[:, None]
    rates = detection_rates(detected, classes(case))
    assert abs(rates[case].mean() - rates[~case].mean()) < 0.01


def test_feature_p_values_are_anovas():
    rng, codes = np.random.default_rng(0), np.arange(45) % 3
    values = rng.standard_normal((45, 20))
    expected = f_oneway(*(values[codes == code] for code in range(3))).pvalue
    assert feature_p_values(values, Classes(codes), np.arange(45)) == pytest.approx(expected)


def test_a_cut_matrix_is_told_from_strong_biology_and_from_a_shift_of_everything():
    rng = np.random.default_rng(0)
    case, values = halves(rng, 60), rng.standard_normal((60, 5000))
    ranked = values[:, np.argsort(-np.abs((case - 0.5) @ values))]
    second = mostly(rng, case)

    def looks_cut(own, *variables):
        return looks_preselected(standardised(own), classes(case), np.arange(60), variables)

    assert all(looks_cut(ranked[:, :count]) for count in (8, 50, 1000))
    assert looks_cut(ranked[:, :50], Variable("batch", numbered(second)))
    assert not looks_cut(values[:, :50])
    assert not looks_cut(values[:, :300] + np.outer(case, rng.normal(0, 3, 300)))
    assert not looks_cut(values[:, :300] + 2 * second[:, None], Variable("batch", numbered(second)))


def test_a_list_is_copied_only_beyond_what_true_markers_share():
    ids = [f"g{number}" for number in range(1000)]
    findings = Findings(set(ids[:10]), ids[:500], set(ids))

    def copied(given, established=()):
        return bool(taken_from(findings, set(given), set(established)))

    assert all(map(copied, [ids[:1], ids[:10], ids[:60], ids[:600], ids[:10] + ids[900:940]]))
    assert not any(map(copied, [ids[::10], ids[:990], ids[:1] + ids[900:904], ids[500:]]))
    assert not copied(ids[:4], established=ids[:4])
    assert not copied(ids[:5], established=ids[:4])
    assert copied(ids[:10], established=ids[:10])
