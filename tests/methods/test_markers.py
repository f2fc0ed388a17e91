import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from statsmodels.stats.multitest import multipletests

from markerlab.errors import UnusableData
from markerlab.methods.markers import columns
from markerlab.methods.markers.correlation import CoExpression
from markerlab.methods.markers.designs import Design
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.methods.simulation import simulate

N = 90
COHORT = simulate(N, 12, 3, 2.0, seed=0)


@pytest.fixture
def values(monkeypatch):
    """With ties, zeros and gaps, and in several blocks."""
    monkeypatch.setattr(columns, "_BLOCK_CELLS", 5 * N)
    values = COHORT.values.copy()
    values[:, 1::3] = np.maximum(values[:, 1::3], 0).round(1)
    values[:, ::2][np.random.default_rng(0).random((N, 6)) < 0.2] = np.nan
    return values


def compared(values, outcome, patients=None):
    design = Design.of(outcome, np.arange(len(values)) if patients is None else patients)
    found = design.compare(design.rows(values))
    for feature, column in enumerate(values.T.astype(np.float64)):
        yield {name: cells[feature] for name, cells in found.items()}, column, ~np.isnan(column)


def expect_close(found, **expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def expect_t_test(found, test, change):
    low, high = test.confidence_interval()
    expect_close(found, t_p_value=test.pvalue, low=low, high=high, fold_change=2**change)


def test_two_classes_equal_scipy(values):
    for found, column, has in compared(values, COHORT.classes):
        late, early = (column[has & (COHORT.classes.codes == code)] for code in (1, 0))
        ranked = stats.mannwhitneyu(late, early, method="asymptotic")
        auc = ranked.statistic / len(late) / len(early)
        expect_close(found, p_value=ranked.pvalue, auc=auc, n=has.sum())
        welch = stats.ttest_ind(late, early, equal_var=False)
        expect_t_test(found, welch, late.mean() - early.mean())


def test_pairs_equal_scipy(values):
    tissue, patients = Classes(np.arange(N) % 2), np.arange(N) // 2
    for found, column, has in compared(values, tissue, patients):
        normal, tumour = column.reshape(-1, 2)[has.reshape(-1, 2).all(axis=1)].T
        ranked = stats.wilcoxon(tumour, normal, correction=True, method="approx")
        expect_close(found, p_value=ranked.pvalue, n=len(tumour), mean_positive=tumour.mean())
        expect_t_test(found, stats.ttest_rel(tumour, normal), (tumour - normal).mean())


def test_several_classes_equal_scipy(values):
    codes = COHORT.continuous.strata()
    for found, column, has in compared(values, Classes(codes)):
        groups = [column[has & (codes == code)] for code in range(4)]
        expect_close(
            found,
            p_value=stats.kruskal(*groups).pvalue,
            anova_p_value=stats.f_oneway(*groups).pvalue,
            log2_range=np.ptp([group.mean() for group in groups]),
        )


def test_a_continuous_outcome_equals_scipy(values):
    for found, column, has in compared(values, COHORT.continuous):
        rho, p = stats.spearmanr(column[has], COHORT.continuous.values[has])
        expect_close(found, correlation=rho, p_value=p)


def test_survival_equals_statsmodels(values):
    outcome = Survival(COHORT.survival.time // 50, COHORT.survival.event)
    for found, column, has in compared(values, outcome):
        time, event, x = outcome.time[has], outcome.event[has], column[has]
        model = PHReg(time, x[:, None], event, ties="breslow")
        fit = model.fit()
        [[low, high]] = np.exp(fit.conf_int())
        expect_close(
            found,
            p_value=stats.chi2.sf(2 * (fit.llf - model.loglike(np.zeros(1))), 1),
            hazard_ratio=np.exp(fit.params[0]),
            hazard_ratio_per_sd=np.exp(fit.params[0] * x.std(ddof=1)),
            low=low,
            high=high,
        )
        statistic, _ = survdiff(time, event, x > np.median(x))
        expect_close(found, log_rank_p_value=stats.chi2.sf(statistic, 1))


def test_a_likelihood_with_no_maximum_gives_a_test_but_no_hazard_ratio():
    outcome = Survival(np.arange(20.0), np.arange(20) < 8)
    [(found, _, _)] = compared(outcome.event[:, None].astype(np.float32), outcome)
    assert found["p_value"] < 1e-4
    assert np.isnan(found["hazard_ratio"])


@pytest.mark.parametrize("outcome", [COHORT.classes, COHORT.continuous, COHORT.survival])
def test_what_cannot_be_tested_is_nan_and_the_rest_is_adjusted_as_statsmodels_does(values, outcome):
    values[:, 4], values[:, 5] = 1.5, np.nan
    rows = [found for found, _, _ in compared(values, outcome)]
    p, adjusted = np.array([[row["p_value"], row["p_adjusted"]] for row in rows]).T
    assert np.flatnonzero(np.isnan(adjusted)).tolist() == [4, 5]
    expected = multipletests(p[~np.isnan(p)], method="fdr_bh")[1]
    np.testing.assert_allclose(adjusted[~np.isnan(p)], expected)


def test_co_expression_equals_scipy_and_counts_each_pair_once(values):
    markers = np.array([7, 0, 3])
    found, tests = CoExpression.of(values, markers), {}
    for place, marker in enumerate(markers):
        for feature in set(range(12)) - {marker}:
            rho, p = stats.spearmanr(values[:, marker], values[:, feature], nan_policy="omit")
            assert found.correlation[feature, place] == pytest.approx(rho)
            assert found.p_value[feature, place] == pytest.approx(p)
            tests[frozenset([marker, feature])] = p, found.p_adjusted[feature, place]
    p, adjusted = np.array(list(tests.values())).T
    np.testing.assert_allclose(adjusted, multipletests(p, method="fdr_bh")[1])


def test_a_perfect_order_of_four_patients_is_no_certainty():
    [(found, _, _)] = compared(np.arange(4, dtype=np.float32)[:, None], Continuous(np.arange(4.0)))
    assert found["p_value"] == pytest.approx(2 / 24)


@pytest.mark.parametrize("outcome", [COHORT.classes, COHORT.continuous, COHORT.survival])
def test_replicates_add_no_evidence(values, outcome):
    twice = np.tile(np.arange(N), 2)
    copies = np.vstack([values, values])
    copies[N::7] = np.nan
    once, repeated = compared(values, outcome), compared(copies, outcome[twice], twice)
    for (expected, _, _), (found, _, _) in zip(once, repeated, strict=True):
        expect_close(found, **expected)


def test_few_pairs_leave_the_test_unpaired_with_each_patient_once():
    tissue = Classes(np.repeat([0, 1], [10, 20]))
    few, most = (np.append(np.arange(10), np.arange(20) + first) for first in (7, 5))
    design = Design.of(tissue, few)
    assert (design.test, np.bincount(design.outcome.codes).tolist()) == ("mann_whitney", [10, 17])
    design = Design.of(tissue, most)
    assert most[design.samples].tolist() == [5, 6, 7, 8, 9] * 2
    assert Design.of(tissue, few, "paired").paired
    assert not Design.of(tissue, most, "unpaired").paired
    with pytest.raises(UnusableData, match="a sample of each class"):
        Design.of(tissue, np.arange(30), "paired")
