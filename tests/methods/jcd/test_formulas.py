"""The kernels against a literal reading of the paper, on the same resamples."""

from itertools import combinations

import numpy as np
import pytest

from markerlab.methods.jcd import screen
from markerlab.methods.jcd.resampling import Resampler
from markerlab.methods.jcd.selector import JCDSelector
from markerlab.methods.outcomes import Classes
from markerlab.methods.training import Training
from tests.support import literal_jcd as literal

N, FEATURES, SEED = 37, 8, 5
SMALL = {"permutations": 19, "max_permutations": 19, "splits": 12, "random_state": SEED}
ROUNDS = {"rounds": 3, "round_permutations": 9, "round_splits": 6}
SINGLES = [(feature, feature) for feature in range(FEATURES)]
PAIRS = list(combinations(range(FEATURES), 2))
DESIGNS = [(1, "paper"), (2, "paper"), (2, "quick")]


def members(batches):
    for batch in batches:
        for order in batch.orders:
            yield [part for part in np.split(order, np.cumsum(batch.sizes)[:-1]) if len(part)]


class Case:
    """Unequal classes, with unequal spreads, on correlated features of several scales."""

    def __init__(self, n_tissues, preset, spread=2, **parameters):
        rng = np.random.default_rng(n_tissues)
        codes = rng.permutation(np.arange(N) < 12).astype(np.int64)
        noise = rng.standard_normal((n_tissues, N, FEATURES)) + rng.standard_normal((N, 1))
        signal = codes[:, None] * rng.normal(0, 0.7, (n_tissues, 1, FEATURES))
        scales = rng.uniform(0.1, 10, (n_tissues, 1, FEATURES))
        self.values = ((noise * spread ** codes[:, None] + signal) * scales + 7).astype(np.float32)
        matrix = np.hstack(self.values)
        self.preset, self.scores = preset, literal.stepwise if preset == "paper" else literal.joint
        parameters = JCDSelector.presets[preset] | SMALL | ROUNDS | parameters
        selector = JCDSelector(paired=n_tissues == 2, **parameters)
        self.tables = selector.fit(matrix, codes).signature_.tables
        self.resampler = Resampler.of(Training.of(matrix, Classes(codes), np.arange(N), SEED))

    def column(self, name, items):
        singles, pairs = self.tables["singles"], self.tables["pairs"]
        rows = {(a, a): value for a, value in zip(singles["feature"], singles[name], strict=True)}
        both = zip(pairs["feature_a"], pairs["feature_b"], strict=True)
        rows |= dict(zip(both, pairs[name], strict=True))
        return np.array([rows[item] for item in items])

    def measured(self, formula, items, batches):
        parts = list(members(batches))
        return np.array(
            [[formula(self.scores, self.values, item, *each) for item in items] for each in parts]
        )

    def expected(self, items, resampler, n_permutations, n_splits):
        [t] = self.measured(literal.welch_t, items, [resampler.observed()])
        null = self.measured(literal.welch_t, items, resampler.permutations(n_permutations))
        errors = self.measured(literal.balanced_error, items, resampler.splits(n_splits, 0.3))
        return t, null, errors.mean(axis=0)


@pytest.fixture(scope="module", params=DESIGNS, ids=["one tissue", "stepwise", "joint"])
def case(request):
    return Case(*request.param)


def assert_screened_literally(case, items):
    t, null, errors = case.expected(items, case.resampler, 19, 12)
    np.testing.assert_allclose(np.abs(case.column("t", items)), t, rtol=1e-4)
    np.testing.assert_allclose(case.column("error", items), errors, atol=1e-12)
    np.testing.assert_allclose(case.column("p_value", items), ((null >= t).sum(axis=0) + 1) / 20)
    largest = null.max(axis=1, keepdims=True)
    adjusted = ((largest >= t).sum(axis=0) + 1) / 20
    np.testing.assert_allclose(case.column("p_adjusted", items), adjusted)


def test_t_errors_and_p_values_of_every_single_and_pair(case):
    assert_screened_literally(case, SINGLES + PAIRS)


@pytest.mark.parametrize(("n_tissues", "preset"), DESIGNS)
def test_named_pairs_are_corrected_for_themselves_alone(n_tissues, preset):
    case = Case(n_tissues, preset, pairs=[[5, 1], [1, 2], [1, 5]])
    assert len(case.tables["pairs"]["t"]) == 2
    assert_screened_literally(case, [(1, 1), (2, 2), (5, 5), (1, 2), (1, 5)])


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_the_answer_does_not_depend_on_tiles_or_parts(monkeypatch, preset):
    parameters = {"permutations": 350, "splits": 250}
    whole = Case(2, preset, **parameters)
    monkeypatch.setattr(screen, "TILE", 3)
    monkeypatch.setattr(screen, "_SECONDS_PER_PART", 1e-9)
    divided = Case(2, preset, **parameters)
    for name in "t", "error", "p_value", "p_adjusted", "votes":
        np.testing.assert_allclose(*(each.column(name, PAIRS) for each in (whole, divided)), 1e-5)


def test_a_large_cohort_is_permuted_with_students_t_and_split_less_often():
    # A small class with the smaller spread is where Student's t is below Welch's.
    case, items = Case(1, "quick", spread=0.8, large_cohort=N // 2), SINGLES + PAIRS
    welch, _, errors = case.expected(items, case.resampler, 19, 6)

    def students(batches):
        return np.array(
            [
                [literal.hotelling(case.values, item, *each) for item in items]
                for each in members(batches)
            ]
        )

    t = np.minimum(welch, students([case.resampler.observed()])[0])
    assert 0 < (t < welch).sum() < len(t)
    null = students(case.resampler.permutations(19))
    np.testing.assert_allclose(np.abs(case.column("t", items)), t, rtol=1e-3)
    np.testing.assert_allclose(case.column("error", items), errors, atol=1e-12)
    np.testing.assert_allclose(case.column("p_value", items), ((null >= t).sum(axis=0) + 1) / 20)
    adjusted = ((null.max(axis=1, keepdims=True) >= t).sum(axis=0) + 1) / 20
    np.testing.assert_allclose(case.column("p_adjusted", items), adjusted)


def test_votes(case):
    for items in SINGLES, PAIRS:
        votes = 0
        for number in 1, 2, 3:
            sample = case.resampler.subsample(number, 0.9)
            assert [*map(len, sample.classes)] == [23, 11]
            t, null, errors = case.expected(items, sample, 9, 6)
            votes += literal.round_votes((null >= t).sum(axis=0), errors, t)
        np.testing.assert_array_equal(case.column("votes", items), votes)
        candidate = case.column("candidate", items)
        significant = case.column("p_adjusted", items) <= 0.05
        exempt = significant & (votes <= 6) & (case.preset != "paper")
        np.testing.assert_array_equal(candidate[~exempt], (votes > 6)[~exempt])


def test_both_projections(case):
    classes, tables = case.resampler.classes, case.tables
    first, second = tables["projections"], tables["pair_projections"]
    for feature in np.unique(first["feature"]):
        expected = literal.combined(case.values, feature, *classes)
        np.testing.assert_allclose(first["value"][first["feature"] == feature], expected, atol=1e-3)
    for row in range(0, len(second["value"]), N):
        pair = second["feature_a"][row], second["feature_b"][row]
        expected = case.scores(case.values, pair, *classes)
        np.testing.assert_allclose(second["value"][row : row + N], expected, atol=1e-3)


def test_a_singles_t_has_the_sign_of_its_projection(case):
    low, high = case.resampler.classes
    projections = [literal.combined(case.values, feature, low, high) for feature in range(FEATURES)]
    signs = [np.sign(each[high].mean() - each[low].mean()) for each in projections]
    np.testing.assert_array_equal(np.sign(case.column("t", SINGLES)), signs)


def test_the_gain_is_the_fall_in_error_from_the_better_member(case):
    pairs, alone = case.tables["pairs"], case.column("error", SINGLES)
    better = np.minimum(alone[pairs["feature_a"]], alone[pairs["feature_b"]])
    np.testing.assert_allclose(pairs["gain"], better - pairs["error"])


def test_splits_are_stratified_and_hold_every_patient_once(case):
    low, high = case.resampler.classes
    for parts in members(case.resampler.splits(5, 0.3)):
        assert [*map(len, parts)] == [17, 8, 8, 4]
        assert sorted([*parts[0], *parts[2]]) == low.tolist()
        assert sorted([*parts[1], *parts[3]]) == high.tolist()
