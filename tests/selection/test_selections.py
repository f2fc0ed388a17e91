import numpy as np
import pytest

from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.outcomes import Survival
from markerlab.methods.pso import PSOSelector
from tests.support.cohorts import (
    PLANTED,
    SURVIVAL,
    selection_of,
    simulated_frames,
    upload_frames,
)
from tests.support.preparation import Preparation

EXPRESSION, SAMPLES = simulated_frames()


def chosen(selection):
    return [feature["id"] for feature in selection["result"]["features"]]


@pytest.mark.parametrize(
    ("name", "estimator", "parameters", "plots"),
    [
        ("pso", PSOSelector, {"max_features": 6, "iterations": 60, "repeats": 1}, ["convergence"]),
        (
            "ibcga",
            IBCGASelector,
            {"min_features": 4, "max_features": 6, "max_evaluations": 2500},
            ["front", "appearance"],
        ),
    ],
)
def test_tasks_on_two_slots_give_what_the_estimator_gives(
    api, dataset, name, estimator, parameters, plots
):
    selection = api.run("selections", selection_of(dataset, SURVIVAL, {"name": name} | parameters))
    outcome = Survival(SAMPLES["days"].to_numpy(), SAMPLES["died"].to_numpy(bool))
    values = Preparation().fit_transform(EXPRESSION.T)
    signature = estimator(**parameters, random_state=1).fit(values, outcome).signature_
    assert chosen(selection) == EXPRESSION.index[signature.features].tolist()
    assert selection["result"]["search_score"] == signature.search_score
    assert selection["result"]["subsets_scored"] == signature.subsets_scored
    assert set(chosen(selection)) >= PLANTED
    assert api.table(selection, "features")["feature"].tolist() == chosen(selection)
    assert [plot["name"] for plot in selection["plots"]] == plots
    for plot in selection["plots"]:
        assert api.get(f"{plot['url']}/png").content.startswith(b"\x89PNG")
        assert api.get(f"{plot['url']}/svg").headers["content-type"] == "image/svg+xml"


def test_the_order_of_rows_and_columns_changes_nothing(embedded_api):
    rng = np.random.default_rng(0)
    shuffled = EXPRESSION.iloc[rng.permutation(60), rng.permutation(120)]
    first, second = (
        embedded_api.run(
            "selections", selection_of(upload_frames(embedded_api, each, SAMPLES), method="pso")
        )
        for each in (EXPRESSION, shuffled)
    )
    assert first["result"] == second["result"]


def test_candidates_and_ties(embedded_api):
    expression = EXPRESSION.copy()
    expression.loc["a copy"] = expression.loc["g001"]
    candidates = {
        "include": ["g000", "g001", "a copy", "g040"],
        "exclude": ["g000"],
        "required": ["g050"],
    }
    request = selection_of(
        upload_frames(embedded_api, expression, SAMPLES),
        method={"name": "filter", "max_features": 3},
        candidates=candidates,
    )
    assert chosen(embedded_api.run("selections", request)) == ["a copy", "g001", "g050"]


def test_a_dataset_with_nothing_to_select_fails_with_the_cause(embedded_api):
    dataset = upload_frames(embedded_api, EXPRESSION * 0, SAMPLES)
    job = embedded_api.ended(embedded_api.submit("selections", selection_of(dataset)))
    assert job["error"]["code"] == "unusable_data"
    assert "constant" in job["error"]["detail"]
