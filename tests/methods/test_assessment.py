import numpy as np
import pytest
from sklearn import metrics as sk
from sksurv.metrics import concordance_index_censored, concordance_index_ipcw
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from statsmodels.stats.inter_rater import fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from markerlab.methods.assessment.bootstrap import Bootstrap
from markerlab.methods.assessment.intervals import wilson_interval
from markerlab.methods.assessment.stability import nogueira_index
from markerlab.methods.assessment.survival_curves import compare_groups
from markerlab.methods.outcomes import Classes, Survival
from markerlab.methods.outcomes.survival import LifeTable
from markerlab.methods.predictions import Predictions
from markerlab.methods.simulation import simulate

N = 150
COHORT = simulate(N, 3, n_markers=1, effect=1, seed=0)
SCORE = COHORT.values[:, 0].astype(float).round(1)  # with ties
CHANCE, CALLED = 1 / (1 + np.exp(-SCORE)), SCORE > 0.2
PREDICTIONS = Predictions(SCORE, np.stack([1 - CHANCE, CHANCE]), 1 * CALLED)
FOLDS = np.arange(N) % 3
# Many ties, events at time 0, and follow-up that ends for all at once.
TIED = Survival(
    np.minimum(COHORT.survival.time // 100, 8), COHORT.survival.event & (COHORT.survival.time < 800)
)


def bootstrap_of(outcome, folds=FOLDS, patients=None):
    patients = np.arange(len(outcome)) if patients is None else patients
    return Bootstrap(outcome, patients, folds[None], np.random.default_rng(0))


def estimates(outcome, predictions=PREDICTIONS, **options):
    bootstrap = bootstrap_of(outcome, **options)
    return bootstrap.estimates(bootstrap.draws([predictions]))


def values_of(estimated):
    assert all(each.low <= each.value <= each.high for each in estimated.values())
    return {name: each.value for name, each in estimated.items()}


def mean_over_folds(metric):
    return np.mean([metric(fold == FOLDS) for fold in range(3)])


def test_class_metrics_agree_with_scikit_learn():
    y, called = COHORT.classes.codes, CALLED
    assert values_of(estimates(COHORT.classes)) == pytest.approx(
        {
            "auc": mean_over_folds(lambda rows: sk.roc_auc_score(y[rows], SCORE[rows])),
            "accuracy": sk.accuracy_score(y, called),
            "balanced_accuracy": sk.balanced_accuracy_score(y, called),
            "sensitivity": sk.recall_score(y, called),
            "specificity": sk.recall_score(y, called, pos_label=0),
            "ppv": sk.precision_score(y, called),
            "npv": sk.precision_score(y, called, pos_label=0),
            "f1": sk.f1_score(y, called),
            "mcc": sk.matthews_corrcoef(y, called),
            "brier": sk.brier_score_loss(y, CHANCE),
        }
    )


def test_regression_metrics_agree_with_scikit_learn():
    y, predicted = COHORT.continuous.values, 50 + 10 * SCORE
    centred = [
        x - np.array([x[fold == FOLDS].mean() for fold in range(3)])[FOLDS] for x in (y, predicted)
    ]
    assert values_of(
        estimates(COHORT.continuous, Predictions(predicted, SCORE, SCORE > 0))
    ) == pytest.approx(
        {
            "correlation": np.corrcoef(*centred)[0, 1],
            "mae": sk.mean_absolute_error(y, predicted),
            "r2": sk.r2_score(y, predicted),
        }
    )


def test_concordances_agree_with_scikit_survival():
    record = Surv.from_arrays(TIED.event, TIED.time)
    assert TIED.event[TIED.time == 0].sum() > 1
    assert values_of(estimates(TIED)) == pytest.approx(
        {
            "c_index": mean_over_folds(
                lambda rows: concordance_index_censored(
                    TIED.event[rows], TIED.time[rows], SCORE[rows]
                )[0]
            ),
            "uno_c": mean_over_folds(
                lambda rows: concordance_index_ipcw(record, record[rows], SCORE[rows], tau=8)[0]
            ),
        }
    )


def test_kaplan_meier_agrees_with_scikit_survival():
    table = LifeTable.of(TIED)
    time, survival, band = kaplan_meier_estimator(TIED.event, TIED.time, conf_type="log-log")
    np.testing.assert_allclose(
        [table.time, table.survival(), *table.survival_band()], [time, survival, *band], rtol=1e-6
    )
    assert table.at_risk.tolist() == [(each <= TIED.time).sum() for each in time]


def test_log_rank_and_hazard_ratio_agree_with_statsmodels():
    ours = compare_groups(TIED, CALLED)
    chi_square, p_value = survdiff(TIED.time, TIED.event, CALLED)
    cox = PHReg(TIED.time, 1.0 * CALLED[:, None], TIED.event, ties="breslow").fit()
    assert (ours.z**2, ours.p_value) == pytest.approx((chi_square, p_value))
    ratio = ours.hazard_ratio
    assert [ratio.value, ratio.low, ratio.high] == pytest.approx(
        np.exp([*cox.params, *cox.conf_int()[0]])
    )


def test_degenerate_groups_give_a_reason_and_no_ratio():
    assert compare_groups(TIED, np.zeros(N, bool)).p_value is None
    assert compare_groups(TIED, TIED.event).hazard_ratio.reason == "One group has all the events."


def test_a_fold_with_one_class_has_no_auc_and_does_not_count():
    codes = np.where(FOLDS == 0, 0, COHORT.classes.codes)
    first, *others = bootstrap_of(Classes(codes)).fold_estimates([PREDICTIONS])
    assert first["auc"].value is None
    assert "a class is absent" in first["auc"].reason
    assert estimates(Classes(codes))["auc"].value == pytest.approx(
        np.mean([fold["auc"].value for fold in others])
    )


def test_metrics_of_three_classes_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.choice(3, N, p=[0.5, 0.3, 0.2])
    chances = rng.dirichlet(np.ones(3), N) + 0.3 * np.eye(3)[y]
    chances, called = chances / 1.3, chances.argmax(axis=1)
    ours = values_of(estimates(Classes(y), Predictions(chances.max(axis=1), chances.T, called)))
    assert ours == pytest.approx(
        {
            "auc": mean_over_folds(
                lambda rows: sk.roc_auc_score(y[rows], chances[rows], multi_class="ovr")
            ),
            "accuracy": sk.accuracy_score(y, called),
            "balanced_accuracy": sk.balanced_accuracy_score(y, called),
            "sensitivity": sk.recall_score(y, called, average="macro"),
            "specificity": np.mean([sk.recall_score(y != k, called != k) for k in range(3)]),
            "ppv": sk.precision_score(y, called, average="macro"),
            "npv": np.mean([sk.precision_score(y != k, called != k) for k in range(3)]),
            "f1": sk.f1_score(y, called, average="macro"),
            "mcc": sk.matthews_corrcoef(y, called),
            "brier": sk.brier_score_loss(y, chances),
        }
    )


def test_replicates_do_not_narrow_an_interval():
    rows = np.repeat(np.arange(N), 4)
    repeated = PREDICTIONS.of_samples(rows)
    copied = estimates(COHORT.classes[rows], repeated, folds=FOLDS[rows], patients=rows)["auc"]
    assert (copied.low, copied.high) == pytest.approx(
        (estimates(COHORT.classes)["auc"].low, estimates(COHORT.classes)["auc"].high)
    )


def test_the_interval_of_a_share_is_wilsons_on_half_the_trials():
    ours = wilson_interval(0.8, 0.8 * 0.2 / 200, (0, 1), support=200, inflation=2)
    assert (ours.low, ours.high) == pytest.approx(proportion_confint(80, 100, method="wilson"))
    assert wilson_interval(1.0, 0.0, (0, 1), support=40, inflation=2).low == pytest.approx(
        proportion_confint(20, 20, method="wilson")[0]
    )


def test_the_best_of_many_useless_models_is_corrected_to_chance():
    rng, bootstrap = np.random.default_rng(0), bootstrap_of(COHORT.classes)
    best, corrected = [], []
    for _ in range(30):
        models = [
            [Predictions(score, np.stack([1 - score, score]), 1 * (score > 0.5))]
            for score in rng.random((10, N))
        ]
        draws = [bootstrap.draws(model) for model in models]
        winner, headline = bootstrap.winner(models, draws)
        best.append(draws[winner]["auc"][0])
        corrected.append(headline["auc"][0])
    assert np.mean(best) > 0.56
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_nogueiras_index_is_fleiss_kappa():
    chosen = np.random.default_rng(0).random((8, 30)) < np.linspace(0, 0.9, 30)
    votes = np.column_stack([chosen.sum(axis=0), (~chosen).sum(axis=0)])
    assert nogueira_index([np.flatnonzero(row) for row in chosen], 30) == pytest.approx(
        fleiss_kappa(votes)
    )
    assert nogueira_index([["a"], ["a"]], 1) is None


@pytest.mark.parametrize("seed", range(5))
def test_weighted_pairs_count_as_repeated_samples_would(seed):
    rng = np.random.default_rng(seed)
    time, score, copies = rng.integers(4, size=(3, 30))  # so that there are many ties
    pairs = Survival(1.0 * time, rng.random(30) < 0.6).pairs()
    rows = np.arange(30).repeat(copies)
    comparable = pairs[rows].comparable
    concordant = pairs[rows].concordances(1.0 * score[rows, None]) * comparable
    np.testing.assert_allclose(
        pairs.count_weighted(1.0 * score, 1.0 * copies[:, None]), [concordant, [comparable]]
    )
