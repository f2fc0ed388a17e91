import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.api import expect, problem
from tests.support.cohorts import (
    CLASS,
    PAIRED,
    STAGE_GROUP,
    SURVIVAL,
    TUMOURS,
    joint_pair_frames,
    paired_frames,
    selection_of,
    simulated_frames,
    upload_frames,
    upload_real,
)
from tests.support.servers import embedded_server


def jcd(dataset, outcome=CLASS, **more):
    method = {"name": "jcd", "preset": "quick"} | more.pop("method", {})
    return selection_of(dataset, outcome, method, **{"tissues": PAIRED} | more)


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_a_paired_cohort_from_upload_to_a_nested_estimate(api):
    expression, samples = paired_frames()
    expression = expression.mask(np.random.default_rng(0).random(expression.shape) < 0.002)
    expression.loc["flat"], expression.loc["g002-copy"] = 1.0, expression.loc["g002"]
    samples.loc[samples["tissue"] == "normal", "stage"] = None
    lost = ["p000N", "p001T"]
    dataset = upload_frames(api, expression.drop(columns=lost), samples.drop(lost))
    models = [{"name": name} for name in ("lda", "svm", "logistic")]
    selection, evaluation = api.select_and_evaluate(jcd(dataset), models=models)

    result = selection["result"]
    assert selection["request"]["preparation"]["imputation"] == "knn"
    assert (result["n_patients"], result["screen"]["n_pairs"]) == (78, 31 * 30 // 2)
    assert codes(selection) == {"unpaired_patients"}
    excluded = api.table(selection, "excluded")
    assert excluded[["sample", "patient"]].values.tolist() == [["p000T", "p000"], ["p001N", "p001"]]
    pairs, singles = api.table(selection, "pairs"), api.table(selection, "singles")
    assert pairs.loc[0, ["feature_a", "feature_b"]].tolist() == ["g000", "g001"]
    assert pairs.loc[0, "gain_p_adjusted"] <= 0.05
    assert pairs.loc[1, ["feature_a", "feature_b"]].str.startswith("g002").any()
    assert pairs.loc[1, "gain_p_adjusted"] > 0.05
    assert singles["feature"][:2].tolist() == ["g002", "g002-copy"]
    assert set(api.table(selection, "clusters")["class"].dropna()) == {"early", "late"}

    assert evaluation["result"]["models"][0]["metrics"]["auc"]["value"] > 0.9
    assert evaluation["result"]["verdict"] == "signal"
    assert api.table(evaluation, "predictions")["patient"].nunique() == 78


def test_a_joint_effect_is_frozen_reported_and_missed_by_the_compared_methods(embedded_api):
    api = embedded_api
    compare = [{"name": "filter", "ranking": "svm_rce"}, {"name": "panel"}]
    short = {"evaluation": {"validation": {"folds": 4}, "baselines": []}, "skip": ["rule_set"]}
    request = jcd(upload_frames(api, *joint_pair_frames(n_features=30)), compare=compare)
    study = api.run("studies", request | short)
    result = study["result"]
    assert set(result["features"][:2]) == {"g000", "g001"}
    own, *others = (each["metric"]["value"] for each in result["methods"])
    assert own > 0.85 > max(others)
    report = api.get(f"{study['url']}/report").text
    assert report.count("tumour against normal") >= 2

    expression, samples = joint_pair_frames(393, 30, seed=1)
    body = {
        "model_id": result["model_id"],
        "dataset_id": upload_frames(api, expression, samples)["id"],
    }
    scores = api.table(api.run("predictions", body | {"tissues": PAIRED}), "predictions")
    late = samples.loc[scores["sample"], "stage"] == "late"
    assert roc_auc_score(late, scores["score"]) > 0.88


def test_a_compared_method_sees_a_marker_in_the_change_between_tissues(embedded_api):
    compare = [{"name": "filter", "max_features": 1}, {"name": "pso", "preset": "quick"}]
    short = {"evaluation": {"validation": {"folds": 3}, "baselines": []}, "compare": compare}
    request = jcd(upload_frames(embedded_api, *paired_frames(60, 12)))
    skip = {"skip": ["model", "marker_statistics", "rule_set"]}
    for each in embedded_api.run("studies", request | short | skip)["result"]["methods"][1:]:
        selection = expect(embedded_api.get(f"/v1/selections/{each['selection_id']}"), 200)
        assert selection["result"]["features"][0]["id"] == "g002"
        assert each["metric"]["low"] > 0.5


def test_one_tissue_finds_the_planted_pair(embedded_api):
    dataset = upload_frames(embedded_api, *paired_frames())
    selection, evaluation = embedded_api.select_and_evaluate(
        jcd(dataset, tissues=None, where=TUMOURS)
    )
    assert [feature["id"] for feature in selection["result"]["features"][:2]] == ["g000", "g001"]
    assert selection["result"]["screen"]["n_significant_gains"] >= 1
    assert evaluation["result"]["best_model"] == "lda"
    assert evaluation["result"]["metrics"]["auc"]["value"] > 0.95


def test_every_plot_is_drawn_and_names_stay_text(embedded_api):
    api, (expression, samples) = embedded_api, paired_frames(40, 8)
    dataset = upload_frames(api, expression.rename({"g000": "$x^$ <script>"}), samples)
    selection = api.run("selections", jcd(dataset))
    urls = {plot["name"]: plot["url"] for plot in selection["plots"]}
    assert len(urls) == 5
    for url in urls.values():
        assert api.get(f"{url}/png").content.startswith(b"\x89PNG")
        assert "<script" not in api.get(f"{url}/svg").text
    first, second = (api.get(f"{urls['pair']}/svg", params={"rank": k}).text for k in (1, 2))
    assert "$x^$ &lt;script&gt;" in first
    assert first != second
    assert "ranks up to" in problem(api.get(f"{urls['pair']}/svg?rank=999"), 404, "not_found")


def test_parts_give_the_same_tables_on_one_worker_and_on_two(embedded_api, tmp_path):
    def tables(api):
        method = {"permutations": 5000, "round_permutations": 20_000}
        dataset = upload_frames(api, *paired_frames(60, 600))
        selection = api.run("selections", jcd(dataset, method=method | {"listed_pairs": 500}))
        assert selection["progress"]["total"] >= 8
        return [api.table(selection, name).to_csv() for name in ("singles", "pairs", "clusters")]

    with embedded_server(tmp_path, workers=1) as single:
        assert tables(single.admin) == tables(embedded_api)


def test_what_cannot_be_paired_or_screened_is_named(embedded_api):
    api, (expression, samples) = embedded_api, paired_frames(20, 5)
    expression["p003T2"], expression.loc["flat"] = expression["p003T"], 2.0
    dataset = upload_frames(
        api, expression, pd.concat([samples, samples.loc[["p003T"]].rename({"p003T": "p003T2"})])
    )

    def refusal(code, **more):
        request = jcd(dataset, **{"exclude_samples": ["p003T2"]} | more)
        return problem(api.post("/v1/selections", json=request), 422, code)

    for tissues in {}, {"tissues": None, "where": TUMOURS}:
        detail = refusal("repeated_patient", exclude_samples=[], **tissues)
        assert "'p003': the samples 'p003T', 'p003T2'" in detail
    assert "'tumor'. Did you mean 'tumour'?" in refusal(
        "unknown_level", tissues=PAIRED | {"case": "tumor"}
    )
    assert "'normal' sample" in refusal("empty_cohort", where=TUMOURS)
    assert "both" in refusal("overlapping_levels", tissues=PAIRED | {"control": "tumour"})
    assert "'where'" in refusal("mixed_tissues", tissues=None).replace('"', "'")
    assert "'jcd'" in refusal("unsuitable_method", method={"name": "pso"})
    assert "'g9'" in refusal("unknown_feature", method={"pairs": [["g000", "g9"]]})
    assert "itself" in refusal("conflicting_candidates", method={"pairs": [["g000", "g000"]]})

    request = jcd(dataset, exclude_samples=["p003T2"], method={"pairs": [["g000", "flat"]]})
    assert len(expect(api.post("/v1/selections/validate", json=request), 200)["included"]) == 40
    assert "'flat'" in api.ended(api.submit("selections", request))["error"]["detail"]
    unpaired = upload_frames(api, *simulated_frames())
    response = api.post("/v1/selections", json=jcd(unpaired, SURVIVAL, tissues=None))
    assert "two classes" in problem(response, 422, "unusable_data")


@pytest.mark.parametrize(("cohort", "published"), [("gse67138", 0.934), ("gse67139", 0.693)])
def test_the_papers_table_2(embedded_api, cohort, published):
    outcome = {"type": "class", "column": "vascular_invasion", "positive": "yes"}
    method = {
        "preset": "paper",
        "rounds": 1,
        "max_permutations": 10_000,
        "pairs": [["hsa-mir-30c-2", "hsa-mir-210"]],
    }
    request = jcd(upload_real(embedded_api, cohort), outcome, method=method, tissues=None)
    [pair] = embedded_api.table(embedded_api.run("selections", request), "pairs").itertuples()
    print(f"{cohort}: balanced accuracy {1 - pair.error:.3f}")
    assert 1 - pair.error == pytest.approx(published, abs=0.03)
    assert pair.p_value < 0.001


def test_when_nothing_survives_correction_the_result_says_so(embedded_api):
    request = jcd(upload_real(embedded_api, "lihc_mirna"), STAGE_GROUP)
    selection = embedded_api.run("selections", request)
    assert "nothing_significant" in codes(selection)
    assert selection["result"]["screen"]["conclusion"].startswith("No single feature and no pair")
