"""What the methods reach on real cohorts, and that they reach nothing on shuffled outcomes."""

import time

import numpy as np
import pytest

from tests.support.cohorts import (
    OVERALL_SURVIVAL,
    STAGE_GROUP,
    TUMOURS,
    real_samples,
    selection_of,
    upload_real,
    with_shuffles,
)

pytestmark = pytest.mark.slow

MISMATCH_REPAIR = {"type": "class", "column": "Mutation_Phenotype", "positive": "MSI-H"}


def headline(evaluation):
    return evaluation["result"]["metrics"][evaluation["result"]["primary_metric"]]


def tumours_with(name, columns):
    return real_samples(name).query("tissue == 'tumour'").dropna(subset=columns)


def evaluate_all(api, requests):
    """Submitted together, so that no slot idles."""
    selections = [api.submit("selections", request) for request in requests]
    bodies = [
        {"selection_id": api.succeeded(selection)["id"], "seed": seed, "baselines": []}
        for seed, selection in enumerate(selections)
    ]
    return [api.succeeded(job) for job in [api.submit("evaluations", body) for body in bodies]]


def summarise_shuffles(title, evaluations):
    nested = np.mean([headline(each)["value"] for each in evaluations])
    searched = np.mean([each["result"]["search_score"] or np.nan for each in evaluations])
    signals = sum(each["result"]["verdict"] == "signal" for each in evaluations)
    print(f"\n{title}: nested {nested:.3f}, search {searched:.3f}, 'signal' {signals} times")
    return nested, searched, signals


@pytest.mark.parametrize(
    ("cohort", "outcome", "method", "least"),
    [
        ("kirc_mirna", STAGE_GROUP, "pso", 0.70),
        ("kirc_mirna", OVERALL_SURVIVAL, "ibcga", 0.64),
        ("colon_mrna", MISMATCH_REPAIR, "pso", 0.90),
        ("lihc_mirna", OVERALL_SURVIVAL, "ibcga", 0.58),
    ],
    ids=["kidney-stage", "kidney-survival", "colon-mismatch-repair", "liver-survival"],
)
def test_the_standard_preset_finds_real_signal(embedded_api, cohort, outcome, method, least):
    dataset = upload_real(embedded_api, cohort)
    where = TUMOURS if "tissue" in real_samples(cohort) else {}
    request = selection_of(dataset, outcome, {"name": method}, where=where)
    started = time.perf_counter()
    selection, evaluation = embedded_api.select_and_evaluate(request)
    result, size = evaluation["result"], len(selection["result"]["features"])
    lasso = result["baselines"][1]
    print(
        f"\n{cohort}, {method}: {headline(evaluation)}, search {result['search_score']:.3f}, "
        f"{size} features, {result['verdict']}, {time.perf_counter() - started:.0f} s; lasso "
        f"{lasso['metrics'][result['primary_metric']]['value']:.3f} ({lasso['mean_features']:.0f})"
    )
    assert size <= 30
    assert headline(evaluation)["value"] >= least
    assert headline(evaluation)["low"] > 0.5


def shuffled_stage(api, cohort, method, count):
    samples = with_shuffles(tumours_with(cohort, ["stage_group"]), ["stage_group"], count)
    dataset = upload_real(api, cohort, samples)
    return [
        selection_of(dataset, STAGE_GROUP | {"column": f"stage_group_{k}"}, method, seed=k)
        for k in range(count)
    ]


def shuffled_survival(api, cohort, method, count):
    columns = ["os_days", "os_event"]
    dataset = upload_real(api, cohort, with_shuffles(tumours_with(cohort, columns), columns, count))
    return [
        selection_of(
            dataset,
            OVERALL_SURVIVAL | {"time_column": f"os_days_{k}", "event_column": f"os_event_{k}"},
            method,
            seed=k,
        )
        for k in range(count)
    ]


@pytest.mark.parametrize(
    ("shuffled", "cohort", "method"),
    [(shuffled_stage, "lihc_mirna", "pso"), (shuffled_survival, "hnsc_mirna", "ibcga")],
)
def test_shuffles_fool_the_search_but_not_the_nested_estimate(
    embedded_api, shuffled, cohort, method
):
    evaluations = evaluate_all(embedded_api, shuffled(embedded_api, cohort, method, 20))
    nested, searched, signals = summarise_shuffles(f"{cohort}, {method}", evaluations)
    assert nested == pytest.approx(0.5, abs=0.05)
    assert searched > 0.6
    assert signals <= 1


def test_the_test_between_risk_groups_holds_its_level(embedded_api):
    requests = shuffled_survival(embedded_api, "hnsc_mirna", "filter", 200)
    evaluations = evaluate_all(embedded_api, requests)
    groups = [each["result"]["risk_groups"] for each in evaluations]
    rejected = np.mean([group["p_value"] < 0.05 for group in groups])
    ratios = [group["hazard_ratio"] for group in groups]
    covered = np.mean([ratio["low"] <= 1 <= ratio["high"] for ratio in ratios])
    _, _, signals = summarise_shuffles("hnsc_mirna, filter", evaluations)
    print(f"log-rank p < 0.05: {rejected:.1%}; the hazard ratio's interval holds 1: {covered:.1%}")
    assert rejected <= 0.05
    assert covered >= 0.95
    assert signals <= 14  # a test at 5%, so 7% as for the simulated traps


def test_the_ibcga_papers_protocol_scores_as_high_on_shuffled_times(embedded_api):
    """One run of the paper's thirty, on a budget: more of either could only raise the score."""
    deaths = tumours_with("hnsc_mirna", ["os_days"]).query("os_event == 1")
    assert len(deaths) == 221
    method = {"name": "ibcga", "preset": "paper", "runs": 1, "max_evaluations": 20_000}
    real, shuffled = [], []
    for seed in range(5):
        drawn = with_shuffles(deaths.sample(133, random_state=seed), ["os_days"], 1)
        dataset = upload_real(embedded_api, "hnsc_mirna", drawn)
        for requests, column in (real, "os_days"), (shuffled, "os_days_0"):
            outcome = {"type": "continuous", "column": column}
            requests.append(selection_of(dataset, outcome, method, seed))
    on_noise = [embedded_api.submit("selections", request) for request in shuffled]
    nested, searched, _ = summarise_shuffles("133 deaths", evaluate_all(embedded_api, real))
    noise = np.mean([embedded_api.succeeded(job)["result"]["search_score"] for job in on_noise])
    print(f"search score with shuffled times: {noise:.3f}")
    assert searched >= 0.8
    assert noise >= 0.75
    assert nested < searched - 0.3
