"""All that release 0.1.0 stored opens whole, answers as it did, and can be worked on."""

import json
from hashlib import sha256

import pytest

from tests.release.comparison import assert_kept, column_digests
from tests.release.recorded import ANSWERS, JOBS, exported
from tests.support.api import expect

# Stored values must be equal. Predictions are computed again, in float32 and on another CPU.
COMPUTED = {"tolerance": 2e-5, "ignored": ("detail", "message", "reason")}
FEW_FOLDS = {"validation": {"folds": 3}}
# For what is slow, and reads nothing from the job store that other tests do not.
on_sqlite_only = pytest.mark.parametrize("upgraded", ["sqlite"], indirect=True)


def by_name(links):
    return {link["name"]: link for link in links}


def test_every_job_has_its_result_and_tables(upgraded):
    for recorded in JOBS.values():
        old = dict(recorded["envelope"])
        new = upgraded.refreshed(old)
        for job in old, new:
            job["plots"] = by_name(job["plots"])  # there may be more today
        assert_kept(old, new, old["url"])
        tables = {table["name"]: column_digests(upgraded, table) for table in new["tables"]}
        assert_kept(recorded["tables"], tables, f"{old['url']}/tables")


def test_an_export_gains_a_digest_and_an_imported_model_loses_its_guarantee(upgraded):
    models = [job["envelope"] for job in JOBS.values() if job["envelope"]["kind"] == "model"]
    trained = {each["id"] for each in ANSWERS["models"].values()}
    assert any(model["request"].get("file_id") for model in models)
    for model in models:
        file = expect(upgraded.get(f"{model['url']}/export"), 200)
        was_imported = bool(model["request"].get("file_id"))
        assert file.pop("digest")
        assert file["description"]["performance"].pop("verified", True) != was_imported
        assert upgraded.refreshed(model)["result"]["performance"]["verified"] != was_imported
        if model["id"] in trained:
            assert file == json.loads(exported(model["id"]))


def test_reports_and_bundles_are_the_same_bytes(upgraded):
    for recorded in JOBS.values():
        for part, digest in recorded["downloads"].items():
            if part != "export":
                download = upgraded.get(f"{recorded['envelope']['url']}/{part}")
                assert sha256(download.content).hexdigest() == digest, download.url


@on_sqlite_only
def test_old_tables_are_still_drawn(upgraded):
    plots = {
        (job["envelope"]["kind"], plot["name"]): plot["url"]
        for job in JOBS.values()
        for plot in job["envelope"]["plots"]
    }
    for url in plots.values():
        assert "<svg" in upgraded.get(f"{url}/svg").text, url


@pytest.mark.parametrize("collection", ANSWERS["listings"])
def test_the_other_records_are_listed(upgraded, collection):
    listed, query = [], {"page_size": 1000}
    while query.get("page_token", "") is not None:
        page = expect(upgraded.get(f"/v1/{collection}", params=query), 200)
        listed += page["items"]
        query["page_token"] = page["next_page_token"]
    old = {item["id"]: item for item in ANSWERS["listings"][collection]}
    assert_kept(old, {item["id"]: item for item in listed}, collection)


def test_a_study_is_found_by_its_label_and_is_not_made_twice(upgraded):
    study = ANSWERS["study"]
    query = {"label": "project=liver", "external_id": "order-17"}
    [found] = expect(upgraded.get("/v1/studies", params=query), 200)["items"]
    again = upgraded.post("/v1/studies", json=study["request"], headers=study["headers"])
    assert found["id"] == expect(again, 202)["id"] == study["id"]


def assert_calls_answer_as_before(api, model_id, recorded):
    for call in recorded["calls"]:
        answer = expect(api.post(f"/v1/models/{model_id}/predict", json=call["request"]), 200)
        assert_kept(call["answer"], answer, "answer", **COMPUTED)


def assert_datasets_answer_as_before(api, model_id, recorded):
    for old in recorded["jobs"]:
        new = api.run("predictions", old["request"] | {"model_id": model_id})
        links = by_name(new["tables"])
        tables = {name: expect(api.get(links[name]["url"]), 200)["items"] for name in old["tables"]}
        assert_kept(old["tables"], tables, f"{old['request']}: tables", **COMPUTED)
        # A new validation may work out its intervals in a better way.
        ignored = (*COMPUTED["ignored"], "low", "high")
        assert_kept(old["result"], new["result"], "result", COMPUTED["tolerance"], ignored)


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_stored_model_predicts_as_it_did(upgraded, name):
    recorded = ANSWERS["models"][name]
    assert_calls_answer_as_before(upgraded, recorded["id"], recorded)
    assert_datasets_answer_as_before(upgraded, recorded["id"], recorded)


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_an_export_imports_and_predicts_as_it_did(upgraded, name):
    recorded = ANSWERS["models"][name]
    model = upgraded.run("models", {"file_id": upgraded.upload(exported(recorded["id"]))})
    assert_kept(JOBS[recorded["id"]]["envelope"]["result"], model["result"], "result")
    assert model["result"]["performance"]["verified"] is False
    assert_calls_answer_as_before(upgraded, model["id"], recorded)


def features_of(job_id):
    return [feature["id"] for feature in JOBS[job_id]["envelope"]["result"]["features"]]


@pytest.mark.parametrize("name", ["panel", "ibcga survival", "jcd paired", "ct", "joined"])
def test_an_old_selection_is_evaluated(upgraded, name):
    selection_id = ANSWERS["signatures"][name]
    evaluation = upgraded.run("evaluations", {"selection_id": selection_id} | FEW_FOLDS)["result"]
    assert evaluation["estimate"] == "nested"
    assert evaluation["metrics"][evaluation["primary_metric"]]["value"] > 0.6


@pytest.mark.parametrize(
    "name",
    ["panel survival, panel", "pso, svm", "jcd paired, lda", "neighbours, logistic"],
)
def test_an_old_evaluation_is_frozen(upgraded, name):
    recorded = ANSWERS["models"][name]
    model = upgraded.run("models", {"evaluation_id": recorded["evaluation_id"]})
    old = JOBS[recorded["id"]]["envelope"]["result"]
    assert_kept(old["features"], model["result"]["features"], "features")
    assert_kept(old["performance"], model["result"]["performance"], "performance")
    answer = upgraded.post(f"{model['url']}/predict", json=recorded["calls"][0]["request"])
    assert all(sample["score"] is not None for sample in expect(answer, 200)["samples"])


@pytest.mark.parametrize(
    "collection", ["rule-sets", "marker-statistics", "enrichments", "networks"]
)
def test_an_old_selection_is_interpreted_with_old_references(upgraded, collection):
    job = upgraded.run(collection, {"selection_id": ANSWERS["signatures"]["panel"]})
    assert any(table["n_rows"] for table in job["tables"])


def test_an_old_selection_still_counts_as_hindsight(upgraded):
    selection = JOBS[ANSWERS["signatures"]["panel"]]["envelope"]
    cohort = {name: selection["request"][name] for name in ("dataset_id", "outcome")}
    body = cohort | {"features": features_of(selection["id"])} | FEW_FOLDS
    assert upgraded.run("evaluations", body)["result"]["estimate"] == "apparent"


@on_sqlite_only
def test_an_old_studys_own_request_runs_again(upgraded):
    old = JOBS[ANSWERS["study"]["id"]]["envelope"]
    study = upgraded.run("studies", old["request"] | {"external_id": None, "labels": {}})
    assert study["result"]["verdict"] == old["result"]["verdict"] == "signal"
    assert {step["status"] for step in study["result"]["steps"]} == {"succeeded"}


def test_an_unfinished_study_finishes(upgraded):
    study = upgraded.succeeded({"url": ANSWERS["unfinished"]})
    assert study["result"]["verdict"] == "signal"
    assert "<h2>Methods</h2>" in upgraded.get(f"{study['url']}/report").text
