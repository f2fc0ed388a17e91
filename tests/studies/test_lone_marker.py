"""A panel may be a single marker, and every step of a study must cope with that."""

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
    expression.loc["g007"] += np.float32(2.5) * late.to_numpy()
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
    assert [each["id"] for each in jobs["selection"]["result"]["features"]] == ["g007"]
    assert jobs["evaluation"]["result"]["verdict"] == "signal"
    for job in jobs.values():
        for plot in job["plots"]:
            assert api.get(f"{plot['url']}/svg").status_code == 200
