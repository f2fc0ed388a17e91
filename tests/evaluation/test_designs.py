"""Fixed panels, folds from a column, permutations, batches, blocks and several classes."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.api import problem
from tests.support.cohorts import (
    CLASS,
    PAIRED,
    PLANTED,
    SURVIVAL,
    paired_frames,
    selection_of,
    simulated_frames,
    tsv,
    upload_frames,
    upload_real,
)

EXPRESSION, SAMPLES = simulated_frames()
QUICK = {"baselines": [], "validation": {"folds": 3}}


@pytest.fixture
def api(embedded_api):
    return embedded_api


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_the_default_is_a_panel_with_its_own_model(api, dataset):
    selection, evaluation = api.select_and_evaluate(
        {"dataset_id": dataset["id"], "outcome": CLASS, "seed": 1}
    )
    features = [feature["id"] for feature in selection["result"]["features"]]
    assert set(features) == PLANTED
    assert api.table(selection, "sizes")["feature"][:4].tolist() == features
    assert len(api.table(selection, "stand_ins")) == 20
    [model] = evaluation["result"]["models"]
    assert model["name"] == "panel"
    assert model["train"]["auc"]["value"] > model["metrics"]["auc"]["value"] > 0.85
    assert model["validation"]["auc"]["value"] == pytest.approx(
        model["metrics"]["auc"]["value"], abs=0.05
    )
    curve = api.table(evaluation, "roc")
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    pooled = api.table(evaluation, "predictions")
    assert area == pytest.approx(roc_auc_score(pooled["actual"] == "late", pooled["score"]))
    for plot in selection["plots"] + evaluation["plots"]:
        assert api.get(f"{plot['url']}/png").content.startswith(b"\x89PNG")


def test_a_panel_is_apparent_only_on_the_patients_that_chose_it(api, dataset):
    def evaluated(on, features, **more):
        body = {"dataset_id": on["id"], "outcome": CLASS, "features": features, "seed": 1}
        return api.run("evaluations", body | QUICK | more)

    assert evaluated(dataset, sorted(PLANTED))["result"]["estimate"] == "fixed_panel"
    first, second = SAMPLES.index[:60].tolist(), SAMPLES.index[60:].tolist()
    selection = api.run("selections", selection_of(dataset, exclude_samples=second))
    chosen = [feature["id"] for feature in selection["result"]["features"]]
    renamed = upload_frames(
        api, EXPRESSION.add_prefix("x", axis=1), SAMPLES.add_prefix("x", axis=0)
    )
    for job in evaluated(dataset, chosen), evaluated(renamed, [*chosen[:4], "g059"]):
        assert (job["result"]["estimate"], codes(job)) == ("apparent", {"apparent_estimate"})
        assert job["result"]["verdict"] != "signal"
    same_ids = upload_frames(api, *simulated_frames(seed=5))
    for job in evaluated(dataset, chosen, exclude_samples=first), evaluated(same_ids, chosen):
        assert (job["result"]["estimate"], job["result"]["verdict"]) == ("fixed_panel", "signal")
        assert {tuple(fold["features"]) for fold in job["result"]["folds"]} == {tuple(chosen)}


def test_a_second_selection_from_what_was_chosen_on_noise_is_no_signal(api):
    noise = upload_frames(api, *simulated_frames(100, 1000, effect=0))
    ten = {"name": "filter", "max_features": 10}
    ranked = api.run("marker-statistics", {"dataset_id": noise["id"], "outcome": CLASS})
    best = api.table(ranked, "features")["feature"][:60].tolist()
    for more in [
        {"method": ten, "candidates": {"include": best}},
        {"method": ten, "candidates": {"required": best[:8]}},
        {"method": {"name": "jcd", "preset": "quick", "pairs": [best[:2], best[2:4], best[4:6]]}},
    ]:
        selection, job = api.select_and_evaluate(selection_of(noise, **more), **QUICK)
        assert job["result"]["metrics"]["auc"]["value"] > 0.55
        assert (job["result"]["estimate"], codes(job)) == ("apparent", {"apparent_estimate"})
        assert job["result"]["verdict"] != "signal"
    assert "no evidence" in selection["result"]["screen"]["conclusion"]
    study = api.run("studies", selection_of(noise, **more, evaluation=QUICK, skip=["rule_set"]))
    assert "too high" in study["result"]["summary"][1]


def test_features_given_beforehand_stay_honest_however_often_they_are_given(api, dataset):
    given = {"required": ["g000"], "include": EXPRESSION.index[:12].tolist()}
    for _ in range(2):
        _, job = api.select_and_evaluate(selection_of(dataset, candidates=given), **QUICK)
        assert job["result"]["estimate"] == "nested"
    panel = {"dataset_id": dataset["id"], "outcome": CLASS, "features": ["g000"]}
    assert not api.submit("evaluations", panel | QUICK)["warnings"]


def test_a_panel_may_hold_a_feature_that_one_fold_lacks_but_none_that_all_do(api):
    expression = EXPRESSION.copy()
    expression.loc[["g058", "g059"]] = 0.0
    expression.loc["g058", "s0000"] = 1.0
    body = {"dataset_id": upload_frames(api, expression, SAMPLES)["id"], "outcome": CLASS} | QUICK
    job = api.run("evaluations", body | {"features": ["g000", "g058"], "seed": 1})
    assert job["result"]["models"][0]["mean_features"] == pytest.approx(5 / 3)
    error = api.ended(api.submit("evaluations", body | {"features": ["g000", "g059"]}))["error"]
    assert (error["code"], "'g059'" in error["detail"]) == ("unusable_feature", True)


def test_paired_tissues_take_the_outcomes_own_model(api):
    expression, samples = paired_frames()
    # With some noise, or the feature would only restate the outcome.
    noise = np.random.default_rng(0).normal(0, 0.3, 80)
    days = np.exp(noise - expression.loc["g005"].to_numpy()[:80])
    dataset = upload_frames(api, expression, samples.assign(days=np.tile(days, 2), died=1))
    body = {"dataset_id": dataset["id"], "outcome": SURVIVAL, "tissues": PAIRED, "seed": 1} | QUICK
    planted, unrelated = (
        api.run("evaluations", body | {"features": [name]})["result"] for name in ("g005", "g006")
    )
    assert (planted["best_model"], planted["verdict"]) == ("cox", "signal")
    assert unrelated["verdict"] != "signal"


def test_a_sample_without_its_reference_gene_is_refused_by_name(api):
    expression = EXPRESSION.copy()
    expression.loc["g059", "s0007"] = np.nan
    request = selection_of(
        upload_frames(api, expression, SAMPLES), preparation={"reference_features": ["g059"]}
    )
    error = api.ended(api.submit("selections", request))["error"]
    assert (error["code"], "'s0007'" in error["detail"]) == ("cannot_normalise", True)


def test_with_sites_as_folds_outcomes_are_shuffled_within_sites(api):
    late = SAMPLES["stage"] == "late"
    kept = SAMPLES[~late | (late.cumsum() <= 4)].sort_values("stage")
    samples = kept.assign(site=np.arange(len(kept)) % 2)
    validation = {"fold_column": "site", "permutations": 9}
    panel = {"outcome": CLASS, "features": ["g000"], "baselines": [], "seed": 1}
    panel |= {"dataset_id": upload_frames(api, EXPRESSION[samples.index], samples)["id"]}
    job = api.run("evaluations", panel | {"validation": validation})
    assert job["result"]["permutation_test"]["permutations"] == 9
    both = panel | {"validation": validation, "covariates": ["site"]}
    assert "fold column" in problem(
        api.post("/v1/evaluations", json=both), 422, "unusable_covariate"
    )


def test_the_gain_over_covariates_is_found_unless_they_say_the_same(api):
    samples = SAMPLES.assign(copy=EXPRESSION.loc["g000"], age=EXPRESSION.loc["g059"])
    panel = {"outcome": CLASS, "features": ["g000"], "seed": 1} | QUICK
    panel |= {"dataset_id": upload_frames(api, EXPRESSION, samples)["id"]}
    same, other = (
        api.run("evaluations", panel | {"covariates": [name]})["result"]["gain_over_covariates"]
        for name in ("copy", "age")
    )
    assert same["value"] == 0 < other["low"]


def test_sites_as_folds_and_a_warning_of_confounding(api):
    site = np.array(["a", "b", "c"])[np.arange(120) % 3]
    batch = np.where((SAMPLES["stage"] == "late") ^ (np.arange(120) % 5 == 0), "new", "old")
    samples = SAMPLES.assign(
        site=site, batch=batch, patient=np.arange(120) // 6 * 3 + np.arange(120) % 3
    )
    selection = api.run("selections", selection_of(upload_frames(api, EXPRESSION, samples)))
    body = {"selection_id": selection["id"], "baselines": [], "validation": {"fold_column": "site"}}
    job = api.run("evaluations", body | {"batch_column": "site", "seed": 1})
    assert [fold["level"] for fold in job["result"]["folds"]] == ["a", "b", "c"]
    assert api.table(job, "predictions")["fold"].tolist() == [1, 2, 3] * 40
    assert not codes(job)
    assert codes(api.submit("evaluations", body | {"batch_column": "batch"})) == {
        "confounded_with_batch"
    }
    for validation, cause in [
        ({"fold_column": "batch"}, "in two folds"),
        ({"fold_column": "site", "repeats": 2}, "fixes the folds"),
        ({"fold_column": "sample"}, "2 to 50 values"),
    ]:
        response = api.post("/v1/evaluations", json=body | {"validation": validation})
        assert cause in problem(response, 422, "unusable_folds")


def test_a_permutation_test_repeats_the_whole_procedure(api, dataset):
    options = {"baselines": [], "validation": {"folds": 3, "permutations": 19}}
    _, evaluation = api.select_and_evaluate(selection_of(dataset, SURVIVAL, "panel"), **options)
    test = evaluation["result"]["permutation_test"]
    assert test["p_value"] == pytest.approx(1 / 20)
    assert test["null_mean"] == pytest.approx(0.5, abs=0.04)


def test_selecting_in_each_block(api):
    samples = SAMPLES.assign(patient=SAMPLES.index)
    halves = [
        api.dataset(tsv(EXPRESSION[::2]), tsv(samples), unit="log"),
        api.dataset(tsv(2 ** EXPRESSION[1::2]), tsv(samples), unit="linear"),
    ]
    joined = api.run("datasets", {"join": [half["id"] for half in halves]})
    request = selection_of(
        joined, method={"name": "panel", "max_features": 2}, candidates={"per_block": True}
    )
    selection, evaluation = api.select_and_evaluate(request, **QUICK)
    assert set(api.table(selection, "features")["feature"]) == PLANTED
    assert evaluation["result"]["metrics"]["auc"]["value"] > 0.9
    model = api.run("models", {"evaluation_id": evaluation["id"]})["result"]
    assert [marker["unit"] for marker in model["features"]] == ["log", "linear"] * 2


def test_khan_has_four_classes(api):
    request = selection_of(upload_real(api, "khan"), {"type": "class", "column": "class"}, "panel")
    _, evaluation = api.select_and_evaluate(request)
    assert evaluation["result"]["metrics"]["balanced_accuracy"]["value"] > 0.9
    first = api.table(evaluation, "predictions").query("repeat == 1")
    assert first.filter(like="probability_").shape == (63, 4)
    assert api.table(evaluation, "confusion")["count"].sum() == 63


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "Give a 'selection_id'"),
        ({"selection_id": "x", "where": {"a": ["b"]}}, "Leave out 'where'"),
    ],
)
def test_a_subject_is_a_selection_or_a_whole_panel(api, body, cause):
    assert cause in problem(api.post("/v1/evaluations", json=body), 422, "invalid_request")
