"""Studies of truths that a panel of ten does not fit: a lone marker, and U-shaped genes."""

import numpy as np
import pytest

from tests.support.cohorts import CLASS, SURVIVAL, selection_of, simulated_frames, upload_frames

COLLECTIONS = {
    "selection": "selections",
    "evaluation": "evaluations",
    "marker_statistics": "marker-statistics",
    "rule_set": "rule-sets",
    "model": "models",
}


@pytest.mark.parametrize("outcome", [CLASS, SURVIVAL], ids=["class", "survival"])
def test_a_study_of_a_lone_marker_runs_every_step_and_draws_every_plot(embedded_api, outcome):
    api = embedded_api
    expression, samples = simulated_frames(n_samples=80, n_features=200, effect=0)
    late = samples["stage"] == "late"
    expression.loc["g000"] += np.float32(2.5) * late.to_numpy()
    samples["days"] = np.where(late, 0.05, 1) * samples["days"]
    dataset = upload_frames(api, expression, samples)
    request = selection_of(dataset, outcome, "panel", evaluation={"validation": {"folds": 3}})
    study = api.run("studies", request)
    assert "failed" not in {step["status"] for step in study["result"]["steps"]}
    jobs = {
        step["kind"]: api.get(f"/v1/{COLLECTIONS[step['kind']]}/{step['id']}").json()
        for step in study["result"]["steps"]
        if step["kind"] in COLLECTIONS and step["id"]
    }
    assert [each["id"] for each in jobs["selection"]["result"]["features"]] == ["g000"]
    assert jobs["evaluation"]["result"]["verdict"] == "signal"
    for job in jobs.values():
        for plot in job["plots"]:
            assert api.get(f"{plot['url']}/svg").status_code == 200


@pytest.mark.parametrize("u_shaped", [True, False])
def test_the_summary_says_when_a_nonlinear_model_does_clearly_better(embedded_api, u_shaped):
    expression, samples = simulated_frames(n_features=300, effect=0 if u_shaped else 2.5)
    if u_shaped:
        sides = np.random.default_rng(0).choice(np.float32([-2, 2]), (10, len(samples)))
        expression.iloc[::30] += sides * (samples["stage"] == "late").to_numpy()
    request = selection_of(upload_frames(embedded_api, expression, samples), CLASS, "panel")
    request |= {"evaluation": {"validation": {"folds": 3}}, "skip": ["model", "rule_set"]}
    summary = " ".join(embedded_api.run("studies", request)["result"]["summary"])
    assert ("A non-linear model of all features does clearly better" in summary) == u_shaped
