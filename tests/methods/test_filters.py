import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

from markerlab.errors import UnusableData
from markerlab.methods import filters
from markerlab.methods.outcomes import Classes, Survival
from markerlab.methods.simulation import simulate
from markerlab.methods.top_k import FilterSelector

COHORT = simulate(60, 8, 2, effect=1, seed=0)
VALUES = COHORT.values.astype(float)
INCLUDED = np.random.default_rng(0).random((3, 60)) < 0.8


def by_resample(oracle):
    return np.array([oracle(rows) for rows in INCLUDED])


def test_welch_agrees_with_scipy():
    late = COHORT.classes.codes == 1
    expected = by_resample(
        lambda rows: (
            stats.ttest_ind(VALUES[rows & late], VALUES[rows & ~late], equal_var=False).statistic
        )
    )
    np.testing.assert_allclose(filters.welch_t(VALUES, COHORT.classes, 1.0 * INCLUDED), expected)


def test_anova_agrees_with_scipy():
    codes = np.arange(60) % 3
    expected = by_resample(
        lambda rows: stats.f_oneway(*(VALUES[rows & (codes == k)] for k in range(3))).statistic
    )
    np.testing.assert_allclose(filters.anova_f(VALUES, Classes(codes), 1.0 * INCLUDED), expected)


def test_correlation_agrees_with_scipy():
    outcome = COHORT.continuous
    expected = by_resample(
        lambda rows: stats.pearsonr(VALUES[rows], outcome.values[rows, None]).statistic
    )
    np.testing.assert_allclose(filters.correlation(VALUES, outcome, 1.0 * INCLUDED), expected)


def test_cox_score_agrees_with_statsmodels_with_ties_and_time_zero():
    outcome = Survival(COHORT.survival.time // 200, COHORT.survival.event)
    assert (outcome.time == 0).any()

    def oracle(rows):
        models = [PHReg(outcome.time[rows], x[rows, None], outcome.event[rows]) for x in VALUES.T]
        return [(m.score(np.zeros(1)) / np.sqrt(-m.hessian(np.zeros(1))[0]))[0] for m in models]

    np.testing.assert_allclose(
        filters.cox_score(VALUES, outcome, 1.0 * INCLUDED), by_resample(oracle)
    )


@pytest.mark.parametrize("ranking", ["anova", "welch"])
def test_a_perfect_separator_is_first_a_constant_last_and_copies_in_column_order(ranking):
    strong = COHORT.classes.codes + 0.1 * VALUES[:, 5]
    values = np.column_stack([np.full(60, 0.1), strong, VALUES[:, 6], strong, COHORT.classes.codes])
    selector = FilterSelector(5, ranking).fit(values, COHORT.classes)
    assert selector.signature_.features.tolist() == [4, 1, 3, 2, 0]
    assert np.isfinite(selector.signature_.scores).all()


def test_a_ranking_for_another_outcome_is_refused():
    with pytest.raises(UnusableData, match="use cox"):
        FilterSelector(ranking="welch").fit(VALUES, COHORT.survival)
