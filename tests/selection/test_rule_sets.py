from itertools import product

import numpy as np
import pandas as pd
import pytest

from markerlab.methods.rules.mining import Criteria
from tests.support.api import expect, problem
from tests.support.cohorts import (
    PAIRED,
    SURVIVAL,
    paired_frames,
    selection_of,
    simulated_frames,
    tsv,
    upload_frames,
)
from tests.support.literal_rules import brute_force

LEVELS = ["low", "medium", "high"]


def planted_frames():
    """Late, nine times in ten, when g000 is high and g001 is low; otherwise one time in ten."""
    expression, samples = simulated_frames(300, 200, effect=0)
    share = expression.rank(axis=1, pct=True)
    fits = (share.loc["g000"] > 2 / 3) & (share.loc["g001"] <= 1 / 3)
    late = np.random.default_rng(1).random(300) < np.where(fits, 0.9, 0.1)
    return expression, samples.assign(stage=np.where(late, "late", "early"))


def rule_set(api, selection, **options):
    return api.run("rule-sets", {"selection_id": selection["id"], "seed": 1} | options)


def warning_codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_standard_finds_a_planted_rule_and_draws_it(api):
    expression, samples = planted_frames()
    dataset = upload_frames(api, expression.rename({"g001": "$x^$<b>"}), samples)
    job = rule_set(api, api.run("selections", selection_of(dataset)))
    early, late = job["result"]["by_class"]
    best = late["top_rules"][0]
    conditions = {(each["feature"], each["level"]) for each in best["antecedent"]}
    assert conditions == {("g000", "high"), ("$x^$<b>", "low")}
    assert (job["result"]["correction"], best["p_adjusted"]) == ("permutation", 1 / 200)
    assert late["top_features"][0] == "g000"
    assert len(api.table(job, "rules")) == early["n_rules"] + late["n_rules"]
    assert api.run("rule-sets", job["request"])["result"] == job["result"]
    assert len(job["plots"]) == 4
    for plot in job["plots"]:
        assert api.get(f"{plot['url']}/png").content.startswith(b"\x89PNG")
    graph = api.get(f"/v1/rule-sets/{job['id']}/plots/graph/svg", params={"rank": 2}).text
    assert "$x^$&lt;b&gt; low" in graph
    assert "rules for late" in graph


@pytest.mark.parametrize(("permutations", "correction"), [(None, "permutation"), (0, "bonferroni")])
def test_nothing_is_significant_after_a_selection_on_noise(embedded_api, permutations, correction):
    dataset = upload_frames(embedded_api, *simulated_frames(100, 1000, effect=0))
    selection = embedded_api.run("selections", selection_of(dataset))
    job = rule_set(embedded_api, selection, permutations=permutations)
    rules = embedded_api.table(job, "rules")
    assert rules["g_statistic"].max() > 15  # p < 0.0001, were it the only rule looked at
    assert (job["result"]["correction"], job["result"]["n_significant"]) == (correction, 0)
    assert rules["p_adjusted"].min() > 0.05
    assert "nothing_significant" in warning_codes(job)


def test_the_papers_rules_equal_brute_force_on_the_values_as_uploaded(embedded_api):
    api, (expression, samples) = embedded_api, simulated_frames()
    expression = (2 ** (expression * 0.6)).round().astype(float)
    expression.iloc[0, :9] = np.nan
    dataset = api.dataset(tsv(expression), tsv(samples), unit="linear")
    method = {"name": "filter", "max_features": 6}
    selection = api.run("selections", selection_of(dataset, method=method))
    job = rule_set(api, selection, preset="paper", min_support=0.2, consequents=["g001"])
    holders = {}
    for feature, level in product(selection["result"]["features"], LEVELS):
        levels = pd.cut(expression.loc[feature["id"]], 3, labels=LEVELS)
        holders[f"{feature['id']} = {level}"] = set(np.flatnonzero(levels == level))
    consequents = {
        name: set(np.flatnonzero(samples["stage"] == name)) for name in ("early", "late")
    }
    consequents |= {f"g001 = {level}": holders[f"g001 = {level}"] for level in LEVELS}
    paper, expected = Criteria(0.2, "cohort", 0, 1.1, 4, False, "lift"), set()
    for name, consequent in consequents.items():
        others = {item: rows for item, rows in holders.items() if item != name}
        for items, (hits, matches) in brute_force(others, consequent, 120, paper).items():
            lift = hits * 120 / (matches * len(consequent))
            expected.add((" & ".join(items), name, hits / 120, hits / matches, lift))
    rules, between = api.table(job, "rules"), api.table(job, "feature_rules")
    assert min(len(rules), len(between)) > 3
    columns = ["antecedent", "consequent", "support", "confidence", "lift"]
    assert {*rules[columns].itertuples(False), *between[columns].itertuples(False)} == expected
    for row in api.table(job, "repeats").itertuples():
        own = rules.loc[rules["consequent"] == row.consequent, "antecedent"]
        assert row.repeats == own.str.contains(row.feature).sum() == row.low + row.medium + row.high
    levels = api.table(job, "levels").query("feature == 'g000'")
    assert levels["n_samples"].sum() == 111
    assert levels["max"].max() == pytest.approx(expression.loc["g000"].max())


def test_a_cut_and_a_class_that_can_have_no_rule_are_reported(embedded_api):
    api = embedded_api
    selection = api.run("selections", selection_of(upload_frames(api, *simulated_frames())))
    job = rule_set(api, selection, max_rules=7, permutations=0)
    assert job["result"]["truncated"]
    assert "rules_truncated" in warning_codes(job)
    assert job["result"]["n_rules"] > len(api.table(job, "rules")) == 14
    empty = rule_set(api, selection, preset="paper", min_support=0.9)
    assert (empty["result"]["n_rules"], len(api.table(empty, "rules"))) == (0, 0)
    assert "unattainable_class" in warning_codes(empty)
    assert [api.get(f"{plot['url']}/svg").status_code for plot in empty["plots"]] == [200] * 3


def test_paired_tissues_each_give_conditions(embedded_api):
    dataset = upload_frames(embedded_api, *paired_frames(40, 6))
    selection = embedded_api.run("selections", selection_of(dataset, method="jcd", tissues=PAIRED))
    job = rule_set(embedded_api, selection, permutations=2)
    features = set(embedded_api.table(job, "repeats")["feature"])
    assert {"g002 (tumour)", "g002 (normal)"} <= features
    assert set(embedded_api.table(job, "rules")["p_adjusted"]) <= {1 / 3, 2 / 3, 1}


def test_a_selection_in_each_block_is_repeated_in_each_block(embedded_api):
    api, (expression, samples) = embedded_api, planted_frames()
    linear = api.dataset(tsv(2 ** expression[:1]), tsv(samples), unit="linear")
    logs = upload_frames(api, expression[1:], samples)
    joined = api.run("datasets", {"join": [linear["id"], logs["id"]]})
    method = {"name": "filter", "max_features": 1}
    request = selection_of(joined, method=method, candidates={"per_block": True})
    job = rule_set(api, api.run("selections", request))
    best = job["result"]["by_class"][1]["top_rules"][0]
    assert (len(best["antecedent"]), best["p_adjusted"]) == (2, 1 / 200)
    highest = api.table(job, "levels").query("level == 'high'")["max"]
    np.testing.assert_allclose(
        highest, [2 ** expression.iloc[0].max(), expression.iloc[1].max()], 1e-5
    )


def test_replicates_are_tested_only_by_permutation(embedded_api):
    expression, samples = paired_frames(40, 20)
    dataset = upload_frames(embedded_api, expression, samples.drop(columns="tissue"))
    selection = embedded_api.run("selections", selection_of(dataset))
    job = rule_set(embedded_api, selection, permutations=0)
    assert (job["result"]["correction"], job["result"]["n_significant"]) == ("none", None)
    assert embedded_api.table(job, "rules")["p_adjusted"].isna().all()


def test_refusals_and_the_forecast(embedded_api):
    api = embedded_api
    dataset = upload_frames(api, *simulated_frames(120, 1000))

    def validate(request, **options):
        body = {"selection_id": api.run("selections", request)["id"]} | options
        return api.post("/v1/rule-sets/validate", json=body)

    assert "survival" in problem(
        validate(selection_of(dataset, SURVIVAL)), 422, "unsuitable_outcome"
    )
    unknown = validate(selection_of(dataset), consequents=["G000"])
    assert "Did you mean 'g000'" in problem(unknown, 422, "unknown_feature")
    wide = selection_of(dataset, method={"name": "filter", "max_features": 1000})
    assert "rows" in problem(validate(wide, max_feature_rules=10**6), 422, "too_much_work")
    many = [f"g{number:03}" for number in range(1000)]
    assert "hours" in problem(validate(wide, consequents=many), 422, "too_much_work")
    slow = selection_of(dataset, method={"name": "pso", "preset": "paper"})
    assert expect(validate(slow, preset="quick"), 200)["request"]["permutations"] == 0


def test_significant_rules_lead_the_result_and_are_alone_in_the_report(embedded_api):
    api, (expression, samples) = embedded_api, simulated_frames(200, 1000, effect=0)
    expression.iloc[:10] += 0.6 * (samples["stage"] == "late").to_numpy()
    short = {"evaluation": {"validation": {"folds": 3}, "baselines": []}}
    short |= {"rules": {"permutations": 0}, "skip": ["model", "marker_statistics"]}
    study = api.run(
        "studies", selection_of(upload_frames(api, expression, samples), method="filter") | short
    )
    [step] = [each for each in study["result"]["steps"] if each["kind"] == "rule_set"]
    job = expect(api.get(f"/v1/rule-sets/{step['id']}"), 200)
    rules, listed = api.table(job, "rules"), 0
    # The case that matters: by G alone, rules that are not significant come before some that are.
    assert rules.query("p_adjusted <= 0.05")["rank"].max() > job["result"]["n_significant"]
    for group in job["result"]["by_class"]:
        significant = [rule["p_adjusted"] <= 0.05 for rule in group["top_rules"]]
        assert significant == [place < group["n_significant"] for place in range(5)]
        listed += sum(significant)
    section = api.get(f"{study['url']}/report").text.partition("<h2>Association rules")[2]
    assert section.partition("</table>")[0].count("<tr><td") == listed < 10


def test_rules_between_skewed_features_are_sought_where_possible_or_explained(embedded_api):
    api, (expression, samples) = embedded_api, simulated_frames(120, 14, effect=0)
    expression.iloc[:12] = 2 ** (4 * expression.iloc[:12])
    thirds = np.repeat(np.float32([1e10, 5e10, 9e10]), [70, 25, 25])
    expression.iloc[12:] = np.random.default_rng(0).permutation(thirds)
    dataset = api.dataset(tsv(expression), tsv(samples), unit="linear")
    method = {"name": "filter", "preset": "paper", "max_features": 14}
    selection = api.run("selections", selection_of(dataset, method=method))
    job = rule_set(api, selection, preset="paper")
    assert {"g012 = low", "g013 = low"} <= set(api.table(job, "consequents")["consequent"])
    barren = rule_set(api, selection, preset="paper", consequents=["g000"])
    [why] = [each["message"] for each in barren["warnings"] if each["code"] == "no_feature_rules"]
    share = api.table(barren, "levels").query("feature == 'g000'")["n_samples"].max() / 120
    assert f"'g000'. For 1 of them, one level holds at least {share:.0%}" in why
    cured = rule_set(api, selection, preset="paper", consequents=["g012"], binning="tertiles")
    assert "no_feature_rules" not in warning_codes(cured)


@pytest.mark.parametrize("permutations", [99, 0])
def test_rules_that_only_tell_the_batch_are_not_significant(embedded_api, permutations):
    api, (expression, samples) = embedded_api, simulated_frames(200, 60, effect=0)
    batch = (samples["stage"] == "late").to_numpy() ^ (np.arange(200) % 7 == 0)
    expression.iloc[:10] += 2 * batch
    dataset = upload_frames(api, expression, samples.assign(batch=np.where(batch, "b", "a")))
    results = {}
    for role in "batch", "none":
        selection = api.run("selections", selection_of(dataset, design={"roles": {"batch": role}}))
        results[role] = rule_set(api, selection, permutations=permutations)["result"]
    assert results["none"]["n_significant"] > 0 == results["batch"]["n_significant"]
    assert "within levels of batch" in results["batch"]["conclusion"]
