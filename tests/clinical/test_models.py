"""Frozen models: their formula, covariates, operating point and prevalence."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from scipy.special import expit

from markerlab.errors import Refused
from tests.clinical.formula import constant, printed_tables, probability_of, score_of, survival_of
from tests.clinical.patients import DEATH, GRADE, ILL, OWN, age_and_stage, patients
from tests.support.api import expect, problem
from tests.support.cohorts import upload_frames

EXPRESSION, SAMPLES = patients()
NEW, NEW_SAMPLES = patients(400, seed=1)
COVARIATES = ["age", "stage"]


def with_gaps(values):
    """The markers are often below detection, and now and then missing."""
    values = values.copy()
    own = values.loc[OWN]
    values.loc[OWN] = own.mask(own.rank(axis=1, pct=True) < 0.1, -np.inf)
    values.iloc[12, ::70] = np.nan
    return values


def as_counts(values):
    depths = np.random.default_rng(0).uniform(0.5, 2, values.shape[1])
    return (2**values * depths).round()


PLATFORMS = {
    "log": ("log", with_gaps, {}),
    "linear": ("linear", lambda values: 2**values, {"imputation": "median", "scaling": "min_max"}),
    "counts": ("counts", as_counts, {}),
    "counts, reference genes": ("counts", as_counts, {"reference_features": ["g030", "g031"]}),
    "ct": ("ct", lambda values: 33 - values, {"reference_features": ["g030", "g031"]}),
    "proportion": ("proportion", lambda values: expit(values - 9), {}),
}


@pytest.fixture(scope="module")
def cohorts(local):
    return local.dataset(EXPRESSION, SAMPLES), local.dataset(NEW, NEW_SAMPLES)


@pytest.fixture(scope="module")
def diagnostic(local, cohorts):
    return local.freeze(local.select(cohorts[0], ILL), operating_point={"sensitivity": 0.9})


@pytest.fixture(scope="module")
def prognostic(local, cohorts):
    return local.freeze(local.select(cohorts[0], DEATH))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_tables_give_every_new_patients_score_probability_and_call(local, platform):
    unit, measure, preparation = PLATFORMS[platform]
    training = local.dataset(measure(EXPRESSION), SAMPLES, unit)
    model = local.freeze(local.select(training, ILL, preparation=preparation))
    tables, new = local.tables(model), measure(NEW)
    job = local.predict(model, local.dataset(new, NEW_SAMPLES, unit))
    told = local.table(job, "predictions").set_index("sample").query("status == 'ok'")
    assert len(told) > 390
    score = score_of(tables, new)[told.index]
    assert score.tolist() == pytest.approx(told["score"].tolist(), abs=1e-4)
    chances = probability_of(tables, score).tolist()
    assert chances == pytest.approx(told["probability"].tolist(), abs=1e-4)
    assert ((score > constant(tables, "cut_off")) == (told["predicted"] == "ill")).all()


@pytest.mark.parametrize(
    ("selecting", "freezing"),
    [
        ({}, {}),
        ({}, {"covariates": COVARIATES, "model": {"name": "cox"}}),
        ({"adjust_for": ["stage"]}, {"covariates": ["age", "sex"]}),
    ],
)
def test_the_tables_give_survival_with_covariates_too(local, cohorts, selecting, freezing):
    model = local.freeze(local.select(cohorts[0], DEATH, **selecting), **freezing)
    tables, job = local.tables(model), local.predict(model, cohorts[1], outcome=DEATH)
    told, score = local.table(job, "predictions"), score_of(tables, NEW, NEW_SAMPLES)
    assert score.tolist() == pytest.approx(told["score"].tolist(), abs=1e-4)
    survival = survival_of(tables, score, 1096).tolist()
    assert survival == pytest.approx(told["survival_at_1096"].tolist(), abs=1e-4)
    assert (score > constant(tables, "cut_off")).tolist() == (told["risk_group"] == "high").tolist()
    parts = local.table(job, "contributions").groupby("sample")["contribution"].sum()
    assert np.ptp(score - parts) < 1e-4
    claimed = model["result"]["performance"]["metrics"]["c_index"]
    assert claimed["low"] < job["result"]["metrics"]["c_index"]["value"] < claimed["high"]
    assert job["result"]["calibration"]["slope"] == pytest.approx(1, abs=0.25)


def test_three_classes_take_covariates_and_prevalences(local, cohorts):
    model = local.freeze(local.select(cohorts[0], GRADE, adjust_for=COVARIATES))
    shares = {"G1": 0.8, "G2": 0.15, "G3": 0.05}
    usual, stated = (
        local.table(local.predict(model, cohorts[1], outcome=GRADE, **more), "predictions")
        for more in ({}, {"prevalence": shares})
    )
    assert (usual["predicted"] == usual["actual"]).mean() > 0.6
    assert stated["prevalence"].tolist() == pytest.approx(stated["predicted"].map(shares).tolist())
    trained = model["result"]["prevalences"]
    odds = [table["probability_G1"] / table["probability_G3"] for table in (stated, usual)]
    assert np.allclose(odds[0] / odds[1], 16 * trained["G3"] / trained["G1"])
    for table in usual, stated:
        ratio = (1 / table["prevalence"] - 1) / (1 / table["score"] - 1)
        assert np.allclose(table["likelihood_ratio"], ratio)


def test_the_operating_point_is_frozen(local, cohorts, diagnostic):
    result, job = diagnostic["result"], local.predict(diagnostic, cohorts[1], outcome=ILL)
    told = local.table(job, "predictions")
    assert ((told["score"] > result["cut_off"]) == (told["predicted"] == "ill")).all()
    assert constant(local.tables(diagnostic), "cut_off") == pytest.approx(result["cut_off"])
    for name in "sensitivity", "specificity":
        claimed = result["performance"]["metrics"][name]
        assert claimed["low"] < job["result"]["metrics"][name]["value"] < claimed["high"]
    assert job["result"]["metrics"]["sensitivity"]["value"] == pytest.approx(0.9, abs=0.06)


def test_an_evaluation_is_frozen_at_another_operating_point(local, cohorts):
    evaluation = local.evaluate(local.select(cohorts[0], ILL))
    request = {"evaluation_id": evaluation["id"]}
    model = local.run("models", request | {"operating_point": {"specificity": 0.95}})
    specificity = model["result"]["performance"]["metrics"]["specificity"]["value"]
    assert specificity == pytest.approx(0.95, abs=0.02)
    assert evaluation["result"]["metrics"]["specificity"]["value"] < 0.85
    with pytest.raises(Refused, match="did not test the signature"):
        local.run("models", request | {"covariates": ["age"]})


def test_probabilities_follow_the_prevalence_and_the_likelihood_ratio_does_not(
    local, cohorts, diagnostic
):
    usual = local.table(local.predict(diagnostic, cohorts[1]), "predictions")
    job = local.predict(diagnostic, cohorts[1], prevalence=0.02)
    rare = local.table(job, "predictions")
    assert job["result"]["prevalences"] == pytest.approx({"well": 0.98, "ill": 0.02})
    assert np.allclose(usual["prevalence"], (SAMPLES["status"] == "ill").mean())
    odds = usual["likelihood_ratio"] * 0.02 / 0.98
    assert np.allclose(rare["probability"], odds / (1 + odds))
    for column in "likelihood_ratio", "score", "predicted":
        assert rare[column].tolist() == pytest.approx(usual[column].tolist())


def test_probabilities_follow_the_case_mix(local, diagnostic):
    expression, samples = patients(2000, seed=2)
    by_status = samples.groupby("status").groups
    chosen = [*by_status["ill"][:100], *by_status["well"][:900]]
    dataset = local.dataset(3 + 2 * expression[chosen], samples.loc[chosen])
    options = {"outcome": ILL, "rescale": True, "case_mix": {"ill": 1, "well": 9}}
    calibration = local.predict(diagnostic, dataset, **options)["result"]["calibration"]
    assert calibration["mean_predicted"] == pytest.approx(0.1, abs=0.02)


def test_subgroups_share_one_rescaling(local, diagnostic):
    shifted = local.dataset(3 + 2 * NEW, NEW_SAMPLES)
    whole, split = (
        local.predict(diagnostic, shifted, outcome=ILL, rescale=True, subgroups=columns)
        for columns in ([], ["stage"])
    )
    chances = local.table(whole, "predictions")["probability"]
    expected = chances.groupby(NEW_SAMPLES["stage"].to_numpy()).mean()
    assert local.table(split, "subgroups")["mean_predicted"].tolist() == pytest.approx([*expected])
    assert expected["III"] - expected["I"] > 0.15


def test_a_shifted_cohort_keeps_only_what_needs_no_calls(local, diagnostic):
    shifted = local.dataset(NEW + 1, NEW_SAMPLES)
    job = local.predict(diagnostic, shifted, outcome=ILL, covariates=COVARIATES, subgroups=["sex"])
    tables = local.tables(job)
    assert job["result"]["added_value"]["adds"]
    assert not {"decision_curve", "calibration_curve"} & set(tables)
    assert "sensitivity" not in tables["subgroups"]
    assert tables["predictions"]["likelihood_ratio"].isna().all()


def test_an_external_validation_agrees_with_statsmodels_and_dcurves(local, cohorts, prognostic):
    job = local.predict(prognostic, cohorts[1], outcome=DEATH, covariates=COVARIATES)
    tables = local.tables(job)
    told = tables["predictions"]
    x = np.column_stack([told["score"] / told["score"].std(ddof=0), age_and_stage(NEW_SAMPLES)])
    theirs = sm.PHReg(told["time"].to_numpy(), x, told["event"].to_numpy()).fit()
    limits = np.log(tables["adjusted"][["low", "high"]].to_numpy())
    assert limits == pytest.approx(theirs.conf_int(), rel=1e-4)

    data = pd.DataFrame({"died": told["event"].astype(int), "days": told["time"]})
    data["risk"], thresholds = 1 - told["survival_at_1096"], [0.05, 0.2, 0.4, 0.6]
    curves = dca(data, "died", ["risk"], thresholds, time=1096, time_to_outcome_col="days")
    ours = tables["decision_curve"].query("time == 1096 and threshold in @thresholds")
    for strategy, name in ("model", "risk"), ("treat_all", "all"):
        expected = curves.loc[curves["model"] == name, "net_benefit"].tolist()
        assert [*ours.loc[ours["strategy"] == strategy, "net_benefit"]] == pytest.approx(expected)


def test_a_cohort_may_count_time_in_another_unit(local, cohorts, prognostic):
    in_years = local.dataset(NEW, NEW_SAMPLES.assign(days=NEW_SAMPLES["days"] / 365.25))
    days = local.predict(prognostic, cohorts[1], outcome=DEATH)
    years = local.predict(prognostic, in_years, outcome=DEATH | {"time_unit": "years"})
    pd.testing.assert_frame_equal(local.table(days, "horizons"), local.table(years, "horizons"))


def test_a_study_freezes_covariates_that_single_samples_then_send(embedded_api):
    api = embedded_api
    request = {
        "dataset_id": upload_frames(api, EXPRESSION, SAMPLES)["id"],
        "outcome": ILL,
        "adjust_for": COVARIATES,
        "operating_point": {"sensitivity": 0.9},
        "evaluation": {"baselines": [], "subgroups": ["sex"]},
        "skip": ["marker_statistics", "rule_set"],
        "seed": 1,
    }
    study = api.run("studies", request)
    result, report = study["result"], api.get(f"{study['url']}/report").text
    assert "<h3>What it adds to age, stage</h3>" in report
    assert any("adds to 'age' and 'stage' (p = " in each for each in result["summary"])
    assert any("that 'age' and 'stage' would explain" in each for each in result["summary"])
    evaluation = expect(api.get(f"/v1/evaluations/{result['evaluation_id']}"), 200)
    plots = {plot["name"]: plot["url"] for plot in evaluation["plots"]}
    for name in "forest", "calibration_curve", "decision_curve", "subgroups":
        assert "<svg" in api.get(f"{plots[name]}/svg").text

    model = expect(api.get(f"/v1/models/{result['model_id']}"), 200)
    assert model["result"]["operating_point"]["sensitivity"] == 0.9
    body = {"model_id": model["id"], "dataset_id": upload_frames(api, NEW, NEW_SAMPLES)["id"]}
    told, printed = api.table(api.run("predictions", body), "predictions"), printed_tables(report)
    score = score_of(printed, NEW, NEW_SAMPLES)
    assert [*score] == pytest.approx([*told["score"]], abs=1e-3)
    assert [*probability_of(printed, score)] == pytest.approx([*told["probability"]], abs=1e-3)
    export = api.get(f"{model['url']}/export").content
    assert json.loads(export)["description"]["covariates"][1]["levels"] == ["I", "II", "III"]
    imported = api.run("models", {"file_id": api.upload(export)})
    given = [
        NEW_SAMPLES.iloc[0][COVARIATES].to_dict(),
        {"age": 60},
        {"age": 60, "stage": "IV"},
        {"age": "old", "stage": "I"},
        {"age": 21900, "stage": "I"},
    ]
    values = NEW.iloc[:, 0].to_dict()
    samples = [{"id": str(k), "values": values, "covariates": each} for k, each in enumerate(given)]
    body, url = (
        {"unit": "log", "samples": samples, "prevalence": 0.02},
        f"{imported['url']}/predict",
    )
    first, *others = expect(api.post(url, json=body), 200)["samples"]
    tables = {each["name"]: api.table(model, each["name"]) for each in model["tables"]}
    assert first["score"] == pytest.approx(score_of(tables, NEW, NEW_SAMPLES).iloc[0], abs=1e-4)
    odds = first["likelihood_ratio"] * 0.02 / 0.98
    assert (first["prevalence"], first["probability"]) == pytest.approx((0.02, odds / (1 + odds)))
    assert [each["status"] for each in others] == [*["unusable_covariate"] * 3, "out_of_range"]
    assert "'stage' as one of 'I', 'II'" in others[1]["detail"]
    assert all(each["score"] is None for each in others)
    misspelt = [{"id": "a", "values": values, "covariates": {"agee": 60}}]
    problem(api.post(url, json=body | {"samples": misspelt}), 422, "unknown_column")
    problem(api.post(url, json=body | {"prevalence": {"ill": 0.1}}), 422, "invalid_request")
