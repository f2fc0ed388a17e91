import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sksurv.metrics import concordance_index_censored

from tests.support.api import expect, problem
from tests.support.cohorts import (
    CLASS,
    CONTINUOUS,
    SURVIVAL,
    selection_of,
    simulated_frames,
    upload_frames,
    with_shuffles,
)

EXPRESSION, SAMPLES = simulated_frames()


@pytest.fixture
def api(embedded_api):
    return embedded_api


def named(*names):
    return [{"name": name} for name in names]


def test_every_prediction_is_that_of_a_scikit_learn_pipeline_fitted_without_it(api, dataset):
    options = {
        "models": [{"name": "svm", "cost": 1, "gamma": 0.1}],
        "validation": {"folds": 4, "repeats": 2},
    }
    _, evaluation = api.select_and_evaluate(selection_of(dataset), **options)
    predictions, result = api.table(evaluation, "predictions"), evaluation["result"]
    assert predictions["sample"].tolist() == 2 * SAMPLES.index.tolist()
    pipeline = make_pipeline(
        StandardScaler(), SelectKBest(k=10), SVC(gamma="auto", class_weight="balanced")
    )
    aucs = []
    for fold, (_, rows) in zip(
        result["folds"], predictions.groupby(["repeat", "fold"]), strict=True
    ):
        seen = SAMPLES.index.difference(rows["sample"])
        pipeline.fit(EXPRESSION[seen].T, SAMPLES["stage"][seen])
        assert set(fold["features"]) == set(pipeline[:-1].get_feature_names_out())
        np.testing.assert_allclose(
            rows["score"], pipeline.decision_function(EXPRESSION[rows["sample"]].T), atol=3e-3
        )
        aucs.append(roc_auc_score(rows["actual"] == "late", rows["score"]))
    assert [fold["metrics"]["auc"]["value"] for fold in result["folds"]] == pytest.approx(aucs)
    assert result["metrics"]["auc"]["value"] == pytest.approx(np.mean(aucs))
    assert (result["estimate"], result["verdict"]) == ("nested", "signal")


@pytest.mark.parametrize(
    ("method", "outcome"),
    [("pso", CLASS), ("ibcga", SURVIVAL), ("panel", CLASS), ("panel", SURVIVAL)],
)
def test_one_held_out_sample_has_no_effect_on_the_rest_of_its_fold(api, method, outcome):
    # The folds are given, since drawn ones would change with the label.
    samples = SAMPLES.assign(age=np.arange(120.0), part=np.arange(120) % 3)
    altered = EXPRESSION.copy()
    altered["s0000"] = 30 - 3 * altered["s0000"]
    relabelled = samples.copy()
    other_stage = "early" if samples.loc["s0000", "stage"] == "late" else "late"
    relabelled.loc["s0000", ["stage", "days", "age"]] = other_stage, 1, 1000
    before, after = (
        api.table(
            api.select_and_evaluate(
                selection_of(upload_frames(api, *frames), outcome, method),
                validation={"fold_column": "part"},
                covariates=["age"],
            )[1],
            "all_predictions",
        ).query("sample != 's0000' or model in ('svm', 'panel')")
        for frames in [(EXPRESSION, samples), (altered, relabelled)]
    )
    same_fold = before["fold"] == before["fold"].iloc[0]
    mates = same_fold & (before["sample"] != "s0000")
    pd.testing.assert_frame_equal(before[mates], after[mates], rtol=1e-5)
    assert not np.allclose(before["score"][~same_fold], after["score"][~same_fold], atol=0.01)


def test_replicates_of_noise_stay_together_and_show_no_signal(api):
    expression, samples = simulated_frames(60, 200, effect=0)
    twins = {name: f"{name}b" for name in samples.index}
    samples = samples.assign(patient=samples.index)
    dataset = upload_frames(
        api,
        pd.concat([expression, expression.rename(columns=twins) + 0.01], axis=1),
        pd.concat([samples, samples.rename(index=twins)]),
    )
    _, evaluation = api.select_and_evaluate(selection_of(dataset), models=named("svm"))
    folds = api.table(evaluation, "predictions").groupby(["repeat", "patient"])["fold"]
    assert (folds.nunique() == 1).all()
    assert (evaluation["result"]["n_patients"], evaluation["result"]["verdict"]) == (
        60,
        "no evidence of signal",
    )


def test_shuffled_labels_are_at_chance_while_the_search_score_is_not(api):
    expression, samples = simulated_frames(100, 400)
    dataset = upload_frames(api, expression, with_shuffles(samples, ["stage"], 20))
    results = [
        api.select_and_evaluate(
            selection_of(dataset, CLASS | {"column": f"stage_{number}"}, "pso", seed=number),
            validation={"folds": 4},
            baselines=[],
        )[1]["result"]
        for number in range(20)
    ]
    assert np.mean([each["metrics"]["auc"]["value"] for each in results]) == pytest.approx(
        0.5, abs=0.05
    )
    assert min(each["search_score"] for each in results) > 0.8
    assert sum(each["verdict"] == "signal" for each in results) <= 1


def test_several_models_baselines_and_stability(api, dataset):
    models = [*named("logistic", "svm"), {"name": "svm", "kernel": "linear"}]
    selection, evaluation = api.select_and_evaluate(selection_of(dataset), models=models)
    result = evaluation["result"]
    aucs = {model["name"]: model["metrics"]["auc"]["value"] for model in result["models"]}
    assert list(aucs) == ["logistic", "svm", "svm_2"]
    assert (
        0.8 < result["metrics"]["auc"]["value"] < aucs[result["best_model"]] == max(aucs.values())
    )
    nothing, lasso, top_k, nonlinear = result["baselines"]
    assert nonlinear["metrics"]["auc"]["value"] > 0.8
    assert nothing["metrics"]["auc"]["value"] == 0.5
    assert nothing["advantage"]["low"] > 0 > lasso["advantage"]["low"]
    assert top_k["mean_features"] == 10
    best = selection["result"]["features"][0]["id"]
    assert result["stability"]["features"][0] == {"id": best, "frequency": 1}
    assert 0.4 < result["stability"]["nogueira"] < 1
    assert [job["kind"] for job in expect(api.get("/v1/jobs"), 200)["items"]] == [
        "evaluation",
        "selection",
        "dataset",
    ]


def test_a_continuous_outcome_is_predicted_in_its_own_unit(api, dataset):
    models = named("svm", "ridge", "lasso", "elastic_net")
    _, evaluation = api.select_and_evaluate(selection_of(dataset, CONTINUOUS, "pso"), models=models)
    result = evaluation["result"]
    nothing = result["baselines"][0]["metrics"]
    assert nothing["correlation"]["value"] == 0
    for model in result["models"]:
        assert model["metrics"]["correlation"]["value"] > 0.7
        assert model["metrics"]["mae"]["high"] < nothing["mae"]["value"]


def test_survival_gives_concordance_covariates_and_risk_groups(api):
    rng = np.random.default_rng(0)
    samples = SAMPLES.assign(
        sex=rng.choice(["f", "m", None], 120), age=60 + 5 * EXPRESSION.loc["g000"]
    )
    request = selection_of(
        upload_frames(api, EXPRESSION, samples), SURVIVAL | {"time_unit": "$x^$"}
    )
    options = {"models": named("cox", "svm", "lasso", "elastic_net"), "covariates": ["age", "sex"]}
    _, evaluation = api.select_and_evaluate(request, **options)
    result, predictions = evaluation["result"], api.table(evaluation, "predictions")
    expected = [
        concordance_index_censored(rows["event"], rows["time"], rows["score"])[0]
        for _, rows in predictions.groupby("fold")
    ]
    assert [fold["metrics"]["c_index"]["value"] for fold in result["folds"]] == pytest.approx(
        expected
    )
    assert set(result["metrics"]) == {"c_index", "uno_c"}
    baseline = {each["name"]: each["metrics"]["c_index"]["value"] for each in result["baselines"]}
    assert 0.55 < baseline["covariates"] < baseline["covariates_and_signature"] - 0.1

    groups, curves = (
        result["risk_groups"],
        api.table(evaluation, "kaplan_meier").groupby("risk_group"),
    )
    assert groups["p_value"] < 1e-3 < 1 < groups["hazard_ratio"]["low"]
    counts = predictions["risk_group"].value_counts().to_dict()
    assert (
        curves["at_risk"].first().to_dict()
        == counts
        == {"low": groups["n_low"], "high": groups["n_high"]}
    )
    assert "Time ($x^$)" in api.get(f"{evaluation['plots'][0]['url']}/svg").text


def test_folds_default_to_the_smallest_class_and_the_search_makes_do(api):
    samples = SAMPLES.assign(stage=["late"] * 5 + ["early"] * 115)
    _, evaluation = api.select_and_evaluate(
        selection_of(upload_frames(api, EXPRESSION, samples), method="pso")
    )
    assert evaluation["request"]["validation"]["folds"] == 5
    assert evaluation["request"]["models"][0]["name"] == "svm"


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"validation": {"folds": 49}}, "class_too_small", "'late' has only 48"),
        ({"models": named("cox")}, "unsuitable_model", "use 'logistic'"),
        ({"covariates": ["stage"]}, "unusable_covariate", "is the outcome"),
        ({"covariates": ["sample"]}, "unusable_covariate", "over 20 levels"),
        ({"covariates": ["age"]}, "unknown_column", "'age'"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_by_name(api, dataset, options, code, cause):
    body = {"selection_id": api.run("selections", selection_of(dataset))["id"]} | options
    assert cause in problem(api.post("/v1/evaluations", json=body), 422, code)
