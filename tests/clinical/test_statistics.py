"""Each statistic against an independent implementation."""

import numpy as np
import pytest
import statsmodels.api as sm
from patsy import dmatrix
from scipy.special import expit
from scipy.stats import chi2, norm
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv

from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.clinical.added_value import adjust, interaction_p_value
from markerlab.methods.clinical.calibration import smooth_curve
from markerlab.methods.clinical.covariates import Adjustment
from markerlab.methods.clinical.decisions import cut_off_for, predictive_value
from markerlab.methods.clinical.horizons import Status, default_horizons, observed_risk
from markerlab.methods.outcomes import Survival
from tests.clinical.patients import OWN, age_and_stage, outcomes_of, patients
from tests.support.requirements import r_script

EXPRESSION, SAMPLES = patients(own_effect=0.25)
OUTCOMES, COVARIATES = outcomes_of(SAMPLES), age_and_stage(SAMPLES)
SCORE = EXPRESSION.loc[[*OWN, "g000"]].sum().to_numpy()
PER_SD, EACH_ALONE = SCORE / SCORE.std(), np.arange(len(SCORE))


def effects(adjusted):
    return np.array(
        [[t.effect.value, t.effect.low, t.effect.high, t.p_value] for t in adjusted.terms]
    )


def in_r(tmp_path, frame, code):
    frame.to_csv(tmp_path / "patients.csv")
    start = f"d <- read.csv('{tmp_path / 'patients.csv'}'); options(digits = 12)"
    return np.array(r_script(f"{start}; {code}", "survival").split(), float)


def test_cox_and_its_check_of_proportional_hazards_agree_with_r(tmp_path):
    frame = SAMPLES.assign(score=PER_SD, litter=EACH_ALONE // 2)
    code = """
    f <- coxph(Surv(days, died) ~ age + stage + score, d, ties = 'breslow'); s <- summary(f)
    cat(t(cbind(s$conf.int[, c(1, 3, 4)], s$coefficients[, 5])), '')
    cat(cox.zph(f, terms = FALSE)$table[, 'p'], '')
    k <- summary(survfit(Surv(days, died) ~ 1, d, conf.type = 'log-log'), times = 1096)
    cat(1 - c(k$surv, k$upper, k$lower), '')
    twice <- coxph(formula(f), rbind(d, d), ties = 'breslow', cluster = sample)
    cat(t(summary(twice)$conf.int[, c(1, 3, 4)]))
    """.strip().replace("\n", ";")
    terms, proportional, risk, clustered = np.split(in_r(tmp_path, frame, code), [16, 21, 24])
    outcome = OUTCOMES["survival"]
    ours = adjust(SCORE, COVARIATES, outcome, EACH_ALONE, inflation=1)
    assert effects(ours).ravel() == pytest.approx(terms, rel=1e-4)
    each = [term.proportional_p_value for term in ours.terms]
    assert [*each, ours.proportional_p_value] == pytest.approx(proportional, rel=1e-4)
    observed = observed_risk(outcome, 1096)
    assert [observed.value, observed.low, observed.high] == pytest.approx(risk)
    twice = np.tile(EACH_ALONE, 2)
    doubled = adjust(SCORE[twice], COVARIATES[twice], outcome[twice], twice, inflation=1)
    assert effects(doubled)[:, :3].ravel() == pytest.approx(clustered, rel=1e-4)


def test_a_ratio_that_fades_is_found():
    rng = np.random.default_rng(0)
    score = rng.standard_normal(400)
    early = rng.exponential(size=400) / np.exp(1.5 * score)
    time = np.where(early < 0.4, early, 0.4 + rng.exponential(size=400))
    found = adjust(score, np.empty((400, 0)), Survival(time, time > 0), np.arange(400), 1)
    assert found.proportional_p_value < 0.001


@pytest.mark.parametrize("kind", ["class", "continuous"])
def test_logistic_and_linear_terms_agree_with_statsmodels(kind):
    outcome, x = OUTCOMES[kind], sm.add_constant(np.column_stack([COVARIATES, PER_SD]))
    if kind == "class":
        fit, shown = sm.Logit(outcome.codes, x).fit(disp=0), np.exp
    else:
        fit, shown = sm.OLS(outcome.values, x).fit(), np.asarray
    expected = np.column_stack([shown(fit.params), shown(fit.conf_int()), fit.pvalues])[1:]
    ours = adjust(SCORE, COVARIATES, outcome, EACH_ALONE, inflation=1)
    assert effects(ours) == pytest.approx(expected, rel=1e-4)


def natural_spline(values, quantiles):
    knots = np.quantile(values, quantiles)
    formula = "cr(x, knots=k[1:-1], lower_bound=k[0], upper_bound=k[-1]) - 1"
    return np.asarray(dmatrix(formula, {"x": values, "k": knots}))


def test_the_test_is_the_likelihood_ratio_beside_a_natural_spline_of_age():
    outcome = OUTCOMES["class"]
    curved = natural_spline(COVARIATES[:, 0], [0.05, 0.35, 0.65, 0.95])
    without = np.column_stack([curved, COVARIATES[:, 1:]])
    null, full = (
        sm.Logit(outcome.codes, x).fit(disp=0).llf for x in (without, np.c_[without, SCORE])
    )
    for inflation in 1, 2:
        ours = adjust(SCORE, COVARIATES, outcome, EACH_ALONE, inflation)
        assert ours.p_value == pytest.approx(chi2.sf(2 * (full - null) / inflation, 1), 1e-4)
    assert adjust(-SCORE, COVARIATES, outcome, EACH_ALONE, 1).p_value == 1


def test_the_interaction_agrees_with_statsmodels():
    outcome, stages = OUTCOMES["class"], COVARIATES[:, 1:]
    alike = sm.add_constant(np.c_[SCORE, stages])
    null, full = (
        sm.Logit(outcome.codes, x).fit(disp=0).llf
        for x in (alike, np.c_[alike, stages * SCORE[:, None]])
    )
    groups = (stages @ [1, 2]).astype(int)
    ours = interaction_p_value(SCORE, groups, outcome, EACH_ALONE)
    assert ours == pytest.approx(chi2.sf(2 * (full - null), 2), rel=1e-5)


def test_terms_without_an_estimate_say_why():
    outcome = OUTCOMES["class"]
    only_the_ill = (outcome.codes == 1) & (EACH_ALONE < 30)
    columns = np.column_stack([COVARIATES[:, 0], 12 * COVARIATES[:, 0], only_the_ill])
    age, months, separating, score = adjust(SCORE, columns, outcome, EACH_ALONE, 1).terms
    assert "follows from the other terms" in months.effect.reason
    assert "separates" in separating.effect.reason
    assert age.effect.low > 1
    assert score.effect.high < 10
    constant = adjust(np.ones(len(SCORE)), COVARIATES, outcome, EACH_ALONE, 2)
    assert (constant.p_value, constant.terms[-1].effect.value) == (None, None)
    few = adjust(SCORE[:14], COVARIATES[:14], outcome[EACH_ALONE[:14]], EACH_ALONE[:14], 1)
    assert "too few" in few.terms[-1].effect.reason


@pytest.mark.parametrize("time", [365, 1096, 1826])
def test_auc_and_brier_score_at_a_horizon_agree_with_scikit_survival(time):
    # Untied, as scikit-survival counts the censoring on an event's own day against the event.
    jitter = np.random.default_rng(0).random(len(SCORE))
    outcome = Survival(OUTCOMES["survival"].time + jitter, OUTCOMES["survival"].event)
    theirs, risks = Surv.from_arrays(outcome.event, outcome.time), expit(SCORE.round() - 24)
    status = Status.at(time, outcome, EACH_ALONE)
    [auc], _ = cumulative_dynamic_auc(theirs, theirs, risks, [time])
    _, [brier] = brier_score(theirs, theirs, 1 - risks[:, None], [time])
    assert status.auc(risks, 1).value == pytest.approx(auc)
    assert status.brier(risks, 1).value == pytest.approx(brier)


def test_intervals_at_a_horizon_cover_the_truth():
    def measured(n, seed):
        expression, samples = patients(n, 14, seed=seed)
        status = Status.at(1096, outcomes_of(samples)["survival"], np.arange(n))
        risks = expit(expression.loc["g000"].to_numpy() / 2 - 4)
        return status.auc(risks, 1), status.brier(risks, 1)

    truths = [each.value for each in measured(50_000, 0)]
    covered = [
        [
            each.low <= truth <= each.high
            for each, truth in zip(measured(150, k), truths, strict=True)
        ]
        for k in range(1, 301)
    ]
    assert np.mean(covered, axis=0) == pytest.approx([0.955, 0.955], abs=0.035)


def test_horizons_are_whole_years_that_the_follow_up_supports():
    days = OUTCOMES["survival"]
    assert default_horizons(days, "days") == [365, 1096, 1826]
    assert default_horizons(Survival(days.time / 30.4, days.event), "Months") == [12, 36, 60]
    short = Survival(np.minimum(days.time, 800), days.event & (days.time < 800))
    assert default_horizons(short, "days") == [365, 730]
    quartiles = np.quantile(days.time[days.event], [0.25, 0.5, 0.75])
    assert default_horizons(days, None) == pytest.approx(quartiles, rel=0.05)


def test_the_smooth_calibration_curve_agrees_with_statsmodels():
    log_odds, truth = PER_SD - PER_SD.mean(), OUTCOMES["class"].codes == 1
    predicted, *ours = smooth_curve(expit(log_odds), truth, EACH_ALONE)
    x = natural_spline(log_odds, [0.1, 0.5, 0.9])
    theirs = sm.GLM(truth, x, sm.families.Binomial()).fit().get_prediction(x).summary_frame()
    theirs = theirs.set_index(expit(log_odds)).loc[predicted]
    expected = theirs[["mean", "mean_ci_lower", "mean_ci_upper"]].to_numpy().T
    assert np.array(ours) == pytest.approx(expected, abs=1e-4)
    assert smooth_curve(np.full(len(truth), 0.3), truth, EACH_ALONE).shape == (4, 0)
    assert smooth_curve(np.where(truth, 0.9, 0.1), truth, EACH_ALONE).shape == (4, 0)


@pytest.mark.parametrize(("code", "share"), [(1, 0.9), (0, 0.95)])
def test_a_cut_off_from_few_scores_holds_its_share_on_average(code, share):
    rng, codes = np.random.default_rng(0), np.full(24, code)
    cuts = np.array([cut_off_for(rng.standard_normal(24), codes, code, share) for _ in range(2000)])
    assert (norm.sf(cuts) if code else norm.cdf(cuts)).mean() == pytest.approx(share, abs=0.005)


def test_predictive_values_follow_bayes_and_their_intervals_cover():
    def share(count, n):
        return Estimate(count / n, *sm.stats.proportion_confint(count, n, method="wilson"))

    rng, truth = np.random.default_rng(0), 0.02 * 0.9 / (0.02 * 0.9 + 0.98 * 0.05)
    assert predictive_value(share(90, 100), share(95, 100), 0.02).value == pytest.approx(truth)
    found = [
        predictive_value(share(hits, 60), share(right, 60), 0.02)
        for hits, right in rng.binomial(60, [0.9, 0.95], (1000, 2))
    ]
    assert 0.93 < np.mean([each.low <= truth <= each.high for each in found]) < 0.99
    assert predictive_value(share(0, 60), share(60, 60), 0.02).value is None


def test_adjustment_leaves_the_residuals_of_least_squares():
    values = EXPRESSION.to_numpy(np.float32).T - 8
    residuals = Adjustment.fit(values, COVARIATES)(values, COVARIATES)
    expected = sm.OLS(values[:, 0], sm.add_constant(COVARIATES)).fit().resid + values[:, 0].mean()
    assert residuals[:, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_small_and_separated_cohorts_give_numbers_or_reasons(kind):
    rng = np.random.default_rng(0)
    for size in rng.integers(0, 60, 150):
        rows = rng.choice(len(SCORE), size, replace=False)
        outcome, groups = OUTCOMES[kind][rows], np.arange(size) // rng.integers(1, 3)
        truth = next(iter(outcome.columns([0, 1]).values())).astype(float)
        score = [truth, -truth, SCORE[rows], SCORE[rows].round(-1)][rng.integers(4)]
        covariates = np.c_[COVARIATES[rows], truth > 0.5][:, rng.random(4) < 0.5]
        found = adjust(score, covariates, outcome, groups, 2)
        assert found.p_value is None or 0 <= found.p_value <= 1
        for effect in (term.effect for term in found.terms):
            assert effect.reason or -np.inf < effect.low <= effect.value <= effect.high < np.inf
        if kind == "class" and size:
            assert np.isfinite(smooth_curve(expit(score - score.mean()), truth > 0, groups)).all()
