"""Added value and decisions, for held-out patients."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from sklearn.metrics import precision_score, roc_auc_score

from markerlab.errors import Refused
from tests.clinical.patients import (
    BURDEN,
    DEATH,
    FOLLOWING_AGE,
    FOLLOWING_STAGE,
    GRADE,
    ILL,
    OWN,
    age_and_stage,
    patients,
)

EXPRESSION, SAMPLES = patients()
COVARIATES = ["age", "stage"]


@pytest.fixture(scope="module")
def dataset(local):
    return local.dataset(EXPRESSION, SAMPLES)


@pytest.fixture(scope="module")
def diagnosis(local, dataset):
    options = {"covariates": COVARIATES, "subgroups": ["sex", "age"]}
    job = local.evaluate(
        local.select(dataset, ILL), **options, operating_point={"sensitivity": 0.9}
    )
    return job["result"], local.tables(job)


@pytest.fixture(scope="module")
def prognosis(local, dataset):
    job = local.evaluate(local.select(dataset, DEATH), covariates=COVARIATES)
    return job["result"], local.tables(job)


def test_the_adjusted_table_is_a_regression_on_held_out_scores_with_twice_the_variance(prognosis):
    result, tables = prognosis
    score, adjusted = tables["predictions"]["score"], tables["adjusted"].set_index("term")
    x = np.column_stack([score / score.std(ddof=0), age_and_stage(SAMPLES)])
    theirs = sm.PHReg(SAMPLES["days"].to_numpy(), x, SAMPLES["died"].to_numpy()).fit()
    assert adjusted.index.tolist() == ["signature", "age", "stage: II", "stage: III"]
    assert adjusted["unit"].tolist() == ["per SD", "per unit", "against I", "against I"]
    assert np.log(adjusted["ratio"]).tolist() == pytest.approx(theirs.params, rel=1e-4)
    errors = np.log(adjusted["high"] / adjusted["ratio"]) / 1.959964
    assert errors.tolist() == pytest.approx(theirs.bse * np.sqrt([2, 1, 1, 1]), rel=1e-4)
    added = result["added_value"]
    assert (added["adds"], added["measure"]) == (True, "hazard ratio")
    assert added["variance_factor"] == result["risk_groups"]["variance_factor"] == 2
    assert result["gain_over_covariates"]["value"] > 0.02


@pytest.mark.parametrize(("outcome", "column"), [(GRADE, "ratio"), (BURDEN, "difference")])
def test_other_outcomes_have_added_value_too(local, dataset, outcome, column):
    job = local.evaluate(local.select(dataset, outcome), covariates=COVARIATES, subgroups=["sex"])
    tables = local.tables(job)
    assert job["result"]["added_value"]["adds"]
    assert len(tables["adjusted"].dropna(subset=column)) == (12 if outcome is GRADE else 4)
    assert (tables["subgroups"]["low"] > 0.5).all()


def test_patients_without_a_covariate_are_left_out_of_the_test(local):
    expression, samples = patients(300, own_effect=0)
    samples.loc[samples.index[::2], ["age", "stage"]] = None
    selection = local.select(local.dataset(expression, samples), DEATH)
    result = local.evaluate(selection, covariates=COVARIATES)["result"]
    assert result["verdict"] == "signal"
    assert (result["added_value"]["n_samples"], result["added_value"]["adds"]) == (150, False)


def test_adjusting_steers_the_selection_to_markers_that_add(local, dataset):
    def chosen(**more):
        selection = local.select(dataset, BURDEN, method=method, **more)
        return {feature["id"] for feature in selection["result"]["features"]}

    method = {"name": "filter", "max_features": 2}
    assert chosen() & {*FOLLOWING_AGE, *FOLLOWING_STAGE}
    assert chosen(adjust_for=COVARIATES) == set(OWN)


def test_markers_that_only_follow_the_covariates_are_no_signal_once_adjusted(local):
    dataset = local.dataset(*patients(own_effect=0))
    result = local.evaluate(local.select(dataset, DEATH, adjust_for=COVARIATES))["result"]
    assert result["verdict"] == "no evidence of signal"
    assert result["added_value"]["covariates"] == COVARIATES
    assert not result["added_value"]["adds"]


def test_the_operating_point_moves_the_calls_and_gives_predictive_values(diagnosis):
    result, tables = diagnosis
    metrics, predictions = result["metrics"], tables["predictions"]
    assert metrics["sensitivity"]["value"] == pytest.approx(0.9, abs=0.04)
    for name, label in ("ppv", "ill"), ("npv", "well"):
        expected = precision_score(predictions["actual"], predictions["predicted"], pos_label=label)
        assert metrics[name]["value"] == pytest.approx(expected)


def test_no_fold_sets_its_cut_off_or_its_risks_by_its_own_outcomes(local):
    def first_site(samples):
        selection = local.select(local.dataset(EXPRESSION, samples), ILL, adjust_for=COVARIATES)
        options = {"operating_point": {"specificity": 0.9}, "validation": {"fold_column": "site"}}
        table = local.table(local.evaluate(selection, **options), "all_predictions")
        return table.query("fold == 1").drop(columns="actual")

    samples = SAMPLES.assign(site=np.arange(len(SAMPLES)) % 4)
    reversed_there = samples["status"].map({"ill": "well", "well": "ill"})
    changed = samples.assign(status=samples["status"].where(samples["site"] > 0, reversed_there))
    pd.testing.assert_frame_equal(first_site(samples), first_site(changed))


def test_each_threshold_of_the_roc_table_gives_its_row(diagnosis):
    _, tables = diagnosis
    roc, score = tables["roc"], tables["predictions"]["score"]
    ill = tables["predictions"]["actual"] == "ill"
    area = np.trapezoid(roc["sensitivity"], roc["false_positive_rate"])
    assert area == pytest.approx(roc_auc_score(ill, score))
    for row in roc.iloc[1:-1:20].itertuples():
        called = score >= row.threshold
        expected = called[ill].mean(), called[~ill].mean(), ill[called].mean(), ill[~called].mean()
        found = row.sensitivity, row.false_positive_rate, row.ppv, 1 - row.npv
        assert found == pytest.approx(expected)


def test_subgroups_judge_the_same_predictions(diagnosis):
    _, tables = diagnosis
    table, predictions = tables["subgroups"].set_index("level"), tables["predictions"]
    median = SAMPLES["age"].quantile(0.5, "lower")
    assert table.index.tolist() == ["female", "male", f"≤ {median:g}", f"> {median:g}"]
    own = predictions[(SAMPLES["age"] > median).to_numpy()]
    older = table.iloc[-1]
    assert older["value"] == pytest.approx(roc_auc_score(own["actual"] == "ill", own["score"]))
    assert older["mean_predicted"] == pytest.approx(own["probability"].mean())


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_decision_curves_agree_with_dcurves(local, dataset, prevalence):
    job = local.evaluate(local.select(dataset, ILL), prevalence=prevalence)
    ours, predictions = local.table(job, "decision_curve"), local.table(job, "predictions")
    ill, odds = predictions["actual"] == "ill", 1 / (1 / predictions["probability"] - 1)
    if prevalence:
        odds *= prevalence / (1 - prevalence) * (~ill).sum() / ill.sum()
        metrics = job["result"]["metrics"]
        hits = prevalence * metrics["sensitivity"]["value"]
        slips = (1 - prevalence) * (1 - metrics["specificity"]["value"])
        assert job["result"]["at_prevalence"]["ppv"]["value"] == pytest.approx(
            hits / (hits + slips)
        )
    data = pd.DataFrame({"ill": ill.astype(int), "risk": odds / (1 + odds)})
    thresholds = ours["threshold"].unique().tolist()
    theirs = dca(data, "ill", ["risk"], thresholds=thresholds, prevalence=prevalence)
    for strategy, name in ("model", "risk"), ("treat_all", "all"):
        expected = theirs.loc[theirs["model"] == name, "net_benefit"].tolist()
        assert [*ours.loc[ours["strategy"] == strategy, "net_benefit"]] == pytest.approx(expected)


def test_survival_is_judged_at_whole_years(prognosis):
    result, tables = prognosis
    assert [each["time"] for each in result["horizons"]] == [365, 1096, 1826]
    for each in result["horizons"]:
        assert each["auc"]["low"] > 0.7
        assert each["brier"]["high"] < each["null_brier"]
        assert each["predicted_risk"] == pytest.approx(each["observed_risk"]["value"], abs=0.03)
    groups = tables["survival_calibration"]
    assert groups["predicted"].between(groups["low"], groups["high"]).mean() > 0.8
    benefit = tables["decision_curve"].groupby("strategy")["net_benefit"].mean()
    assert benefit["covariates_and_signature"] > benefit["covariates"] > benefit["treat_all"]


def test_a_horizon_past_the_follow_up_says_so(local, dataset):
    job = local.evaluate(local.select(dataset, DEATH), horizons=[1e6])
    [horizon] = job["result"]["horizons"]
    assert "follow-up" in horizon["auc"]["reason"]
    assert not {"horizons", "decision_curve"} & set(local.tables(job))


@pytest.mark.parametrize(
    ("outcome", "options", "code"),
    [
        (ILL, {"operating_point": {"sensitivity": 0.999}}, "class_too_small"),
        (ILL, {"operating_point": {"sensitivity": 0.9, "specificity": 0.9}}, "invalid_request"),
        (DEATH, {"operating_point": {"sensitivity": 0.9}}, "unsuitable_outcome"),
        (GRADE, {"prevalence": 0.1}, "unsuitable_outcome"),
        (ILL, {"horizons": [365]}, "unsuitable_outcome"),
        (ILL, {"subgroups": ["status"]}, "unusable_subgroups"),
        (ILL, {"subgroups": ["sample"]}, "unusable_subgroups"),
        (ILL, {"subgroups": ["weight"]}, "unknown_column"),
    ],
)
def test_what_cannot_be_done_is_refused(local, dataset, outcome, options, code):
    with pytest.raises(Refused) as refusal:
        local.evaluate(local.select(dataset, outcome), **options)
    assert refusal.value.code == code


def test_a_selection_cannot_be_adjusted_for_its_outcome(local, dataset):
    with pytest.raises(Refused, match="is the outcome"):
        local.select(dataset, DEATH, adjust_for=["days"])
