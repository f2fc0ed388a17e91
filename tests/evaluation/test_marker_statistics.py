import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from tests.support.api import problem
from tests.support.cohorts import (
    CLASS,
    CONTINUOUS,
    PAIRED,
    PLANTED,
    SURVIVAL,
    paired_frames,
    selection_of,
    simulated_frames,
    tsv,
    upload_frames,
)

TISSUE = {"type": "class", "column": "tissue", "positive": "tumour"}
COMMON_PLOTS = {"marker", "volcano", "heat_map", "correlation_heat_map"}


def statistics(api, dataset, outcome, **more):
    return api.run("marker-statistics", {"dataset_id": dataset["id"], "outcome": outcome} | more)


def drawn(api, job):
    for plot in job["plots"]:
        assert "<svg" in api.get(f"{plot['url']}/svg").text, plot
    return {plot["name"] for plot in job["plots"]}


def test_a_signature_is_adjusted_over_all_features_measured(api, dataset):
    expression, samples = simulated_frames()
    few = {"include": [f"g{number:03}" for number in range(12)]}
    selection = api.run("selections", selection_of(dataset, candidates=few))
    job = api.run("marker-statistics", {"selection_id": selection["id"]})
    late, early = (expression.loc[:, samples["stage"] == name] for name in ("late", "early"))
    expected = stats.false_discovery_control(stats.mannwhitneyu(late, early, axis=1).pvalue)
    result, signature = job["result"], [each["id"] for each in selection["result"]["features"]]
    assert (result["test"], result["n_tested"]) == ("mann_whitney", 60)
    assert "descriptive" in result["conclusion"]
    assert [marker["id"] for marker in result["markers"]] == signature
    for marker in result["markers"]:
        name = marker["id"]
        assert marker["p_adjusted"] == pytest.approx(expected[int(name[1:])])
        change = late.loc[name].mean() - early.loc[name].mean()
        assert marker["effect"] == pytest.approx(change, abs=1e-5)
    box = api.table(job, "groups").set_index(["feature", "group"]).loc["g000", "late"]
    assert box["median"] == pytest.approx(late.loc["g000"].median())
    rho = expression.T.corr("spearman")
    pairs, partners = api.table(job, "correlations"), api.table(job, "partners")
    assert (len(pairs), len(partners)) == (45, 100)
    for pair in *pairs.itertuples(), *partners.itertuples():
        assert pair.correlation == pytest.approx(rho.loc[pair.feature_a, pair.feature_b])
    closest = rho[signature[0]].abs().nlargest(11).index[1:]
    assert set(partners["feature_b"][:10]) == set(closest)
    assert api.run("marker-statistics", job["request"])["result"] == result


@pytest.mark.parametrize(
    ("outcome", "plots"), [(CLASS, {"box"}), (CONTINUOUS, set()), (SURVIVAL, {"kaplan_meier"})]
)
def test_every_feature_is_tested_and_the_planted_ones_lead(embedded_api, outcome, plots):
    expression, samples = simulated_frames(200)
    expression.iloc[:5, :10] = np.nan
    dataset = upload_frames(embedded_api, expression, samples)
    job = statistics(embedded_api, dataset, outcome, max_markers=4)
    effects = {marker["id"]: marker["effect"] for marker in job["result"]["markers"]}
    assert set(effects) == PLANTED
    assert effects["g000"] > (outcome == SURVIVAL) > effects["g001"]
    features = embedded_api.table(job, "features")
    assert features["p_value"].is_monotonic_increasing
    assert features["n"][:4].tolist() == [190] * 4
    assert drawn(embedded_api, job) == COMMON_PLOTS | plots


def test_curves_equal_statsmodels(embedded_api):
    expression, samples = simulated_frames()
    dataset = upload_frames(embedded_api, expression.rename({"g000": "$x^$"}), samples)
    job = statistics(embedded_api, dataset, SURVIVAL, features=["$x^$"])
    high = samples[expression.loc["g000"] > expression.loc["g000"].median()]
    curve = embedded_api.table(job, "kaplan_meier").query("group == 'high' and events > 0")
    expected = SurvfuncRight(high["days"].to_numpy(), high["died"].to_numpy()).surv_prob
    np.testing.assert_allclose(curve["survival"], expected)
    assert "marker" in drawn(embedded_api, job)


def test_tumour_against_normal_is_paired_by_patient(embedded_api):
    api, (expression, samples) = embedded_api, paired_frames()
    expression.loc["g002", samples["tissue"] == "tumour"] += 1
    dataset = upload_frames(api, expression.drop(columns="p000N"), samples.drop("p000N"))
    tumour, normal = expression.loc["g002"].to_numpy().reshape(2, -1)[:, 1:]
    expected = stats.wilcoxon(tumour, normal, correction=True, method="approx").pvalue
    job = statistics(api, dataset, TISSUE, features=["g002"])
    assert (job["result"]["test"], job["result"]["n_compared"]) == ("wilcoxon_signed_rank", 79)
    assert job["result"]["markers"][0]["p_value"] == pytest.approx(expected)
    assert job["warnings"][0]["code"] == "samples_not_compared"

    selection = api.run("selections", selection_of(dataset, method="jcd", tissues=PAIRED))
    own = api.run("marker-statistics", {"selection_id": selection["id"]})
    elsewhere = statistics(api, dataset, TISSUE, selection_id=selection["id"])
    assert own["result"]["test"] == "mann_whitney"
    for table in api.table(own, "tissue_markers"), api.table(elsewhere, "markers"):
        found = table.set_index("feature").loc["g002"]
        assert found["p_value"] == pytest.approx(expected)
        assert found["difference"] == pytest.approx((tumour - normal).mean(), rel=1e-4)
    assert drawn(api, own) == COMMON_PLOTS | {"box", "tissue_box", "tissue_volcano"}


def test_a_deeper_library_is_no_fold_change(embedded_api):
    expression, samples = simulated_frames(effect=0)
    late = samples["stage"] == "late"
    counts = 1000 * 2 ** ((expression - 8) / 20) * np.where(late, 5, 1)
    counts.loc["g000", late] *= 4
    dataset = embedded_api.dataset(tsv(counts.round()), tsv(samples), unit="counts")
    changes = embedded_api.table(statistics(embedded_api, dataset, CLASS), "features")
    expected = np.where(changes["feature"] == "g000", 4, 1)
    np.testing.assert_allclose(changes["fold_change"], expected, rtol=0.03)


def test_refusals(embedded_api):
    api, (expression, samples) = embedded_api, simulated_frames()
    expression.loc["g059"] = 1
    cohort = {"dataset_id": upload_frames(api, expression, samples)["id"], "outcome": CLASS}
    late = samples.index[samples["stage"] == "late"]
    for body, code, cause in [
        ({}, "invalid_request", "'dataset_id' and 'outcome'"),
        ({"selection_id": "x", "where": {"a": ["b"]}}, "invalid_request", "alone"),
        ({"selection_id": "x", "features": ["g000"]}, "invalid_request", "not both"),
        (cohort | {"features": ["nope"]}, "unknown_feature", "'nope'"),
        (cohort | {"pairing": "paired"}, "unusable_data", "a sample of each class"),
        (cohort | {"exclude_samples": list(late[2:])}, "unusable_data", "3 patients in each"),
    ]:
        assert cause in problem(api.post("/v1/marker-statistics", json=body), 422, code)
    failed = api.ended(api.submit("marker-statistics", cohort | {"features": ["g059"]}))
    assert failed["error"]["code"] == "unusable_feature"
