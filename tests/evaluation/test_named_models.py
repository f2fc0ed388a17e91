"""Models with a name, versions and a state, and the record of what they told each sample."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import expect, problem
from tests.support.cohorts import selection_of, upload_frames
from tests.support.named_models import (
    NEW,
    NEW_SAMPLES,
    add_version,
    approve,
    client_with_role,
    plate,
    two_models,
)

TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture(scope="module")
def lab(server):
    with server.admin.new_workspace() as api:
        yield api, *two_models(api)


def copy_of(api, model):
    return api.run("models", {"file_id": api.upload(api.get(f"{model['url']}/export").content)})


def call(api, name, *sample_ids, **options):
    return api.post(f"/v1/named-models/{name}/predict", json=plate(*sample_ids), **options)


def listed(api, collection, **filters):
    return expect(api.get(f"/v1/{collection}", params=filters), 200)["items"]


def states(api, name):
    return {each["version"]: each["state"] for each in listed(api, "model-versions", name=name)}


def test_a_name_is_answered_by_its_approved_version(server, lab):
    api, _, *models = lab
    versions = [add_version(api, "stage", model) for model in models]
    assert states(api, "stage") == {1: "draft", 2: "draft"}
    assert "No approved model" in problem(call(api, "stage", "a"), 404, "not_found")
    for number, expected in [
        (1, {1: "approved", 2: "draft"}),
        (2, {1: "retired", 2: "approved"}),
        (1, {1: "approved", 2: "retired"}),
    ]:
        model, version = models[number - 1], approve(api, versions[number - 1])
        assert states(api, "stage") == expected
        assert expect(api.get("/v1/named-models/stage"), 200) == version
        assert version["description"] == model["result"]
        answer = expect(call(api, "stage", "a"), 200)
        assert answer == expect(api.post(f"{model['url']}/predict", json=plate("a")), 200)
        assert answer["model"] == {
            "id": model["id"],
            "digest": api.get(f"{model['url']}/export").json()["digest"],
            "name": "stage",
            "version": number,
            "state": "approved",
        }
    by_id = expect(api.post(f"{models[1]['url']}/predict", json=plate("a")), 200)
    assert [each["code"] for each in by_id["warnings"]] == ["not_approved"]
    with server.admin.new_workspace() as other:
        problem(call(other, "stage", "a"), 404, "not_found")

    expect(api.post(f"/v1/model-versions/{versions[0]['id']}/retire"), 200)
    problem(call(api, "stage", "a"), 404, "not_found")
    events = listed(api, "audit-events", resource_id=versions[0]["id"])
    actions = [each["action"] for each in reversed(events)]
    assert actions == ["create", "approve", "retire", "approve", "retire"]


def test_concurrent_changes_leave_distinct_numbers_and_one_approved_version(lab):
    api, _, model, _ = lab
    model = copy_of(api, model)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: approve(api, add_version(api, "raced", model)), range(8)))
    found = states(api, "raced")
    assert sorted(found) == list(range(1, 9))
    assert sorted(found.values()) == ["approved"] + ["retired"] * 7


def test_an_approved_model_cannot_be_deleted_by_any_route(api, dataset):
    short = {"evaluation": {"validation": {"folds": 3}}, "skip": ["marker_statistics", "rule_set"]}
    study = api.run("studies", selection_of(dataset) | short)
    of_study = {"id": study["result"]["model_id"]}
    of_study["url"] = f"/v1/models/{of_study['id']}"
    alone = copy_of(api, of_study)
    first = approve(api, add_version(api, "kept", of_study))
    upload = f"/v1/files/{dataset['provenance']['inputs'][0]['id']}"
    problem(api.delete(study["url"]), 409, "model_approved")
    for url in of_study["url"], study["url"], dataset["url"]:
        assert "version 1 of 'kept'" in problem(
            api.delete(url, params={"cascade": True}), 409, "model_approved"
        )
    api.delete(upload, params={"cascade": True})
    expect(call(api, "kept", "a"), 200)

    approve(api, add_version(api, "kept", alone))
    problem(api.delete(alone["url"]), 409, "model_approved")
    add_version(api, "kept", of_study)
    expect(api.delete(dataset["url"], params={"cascade": True}), 204)
    assert states(api, "kept") == {1: "retired", 2: "approved", 3: "retired"}
    problem(api.post(f"/v1/model-versions/{first['id']}/approve"), 409, "model_deleted")
    assert add_version(api, "kept", alone)["version"] == 4
    assert expect(call(api, "kept", "a"), 200)["model"]["digest"] == first["digest"]
    records = listed(api, "prediction-records", sample_id="a")
    assert [each["model"]["version"] for each in records] == [2, 1]


def test_every_answer_of_a_named_model_is_on_record_until_it_is_deleted(server, lab):
    api, _, model, _ = lab
    model, sample = copy_of(api, model), NEW.columns[0]
    expect(api.post(f"{model['url']}/predict", json=plate(sample)), 200)
    assert listed(api, "prediction-records", sample_id=sample) == []

    approve(api, add_version(api, "recorded", model))
    headers = {"X-Request-Id": "order-7", "traceparent": TRACEPARENT}
    single = expect(call(api, "recorded", sample, "other", headers=headers), 200)
    dataset = upload_frames(api, NEW, NEW_SAMPLES)
    body = {"model_name": "recorded", "dataset_id": dataset["id"]}
    job = api.post("/v1/predictions", json=body, headers={"X-Request-Id": "order-8"})
    job = api.succeeded(expect(job, 202))
    table = api.table(job, "predictions").set_index("sample")
    assert job["result"]["model"] == single["model"]
    expect(api.delete(dataset["url"], params={"cascade": True}), 204)

    of_job, of_call = listed(api, "prediction-records", sample_id=sample)
    assert (of_call["answer"], of_call["model"]) == (single["samples"][0], single["model"])
    assert (of_call["request_id"], of_call["traceparent"]) == ("order-7", TRACEPARENT)
    assert (of_job["prediction_id"], of_job["request_id"]) == (job["id"], "order-8")
    assert (of_job["key_id"], of_job["model"]) == (of_call["key_id"], single["model"])
    told = listed(api, "prediction-records", prediction_id=job["id"])
    assert {each["sample_id"]: each["answer"]["probability"] for each in told} == dict(
        table["probability"]
    )
    assert listed(api, "prediction-records", sample_id=sample, since=of_job["created_at"]) == [
        of_job
    ]

    def delete(client, **choice):
        return client.delete("/v1/prediction-records", params=choice)

    problem(delete(api), 422, "invalid_request")
    problem(delete(api, sample=sample, model_name="recorded"), 422, "invalid_request")
    with server.admin.new_workspace() as other:
        assert expect(delete(other, sample_id=sample), 200) == {"deleted": 0}
    assert expect(delete(api, sample_id=""), 200) == {"deleted": 0}
    assert expect(delete(api, sample_id=sample), 200) == {"deleted": 2}
    assert expect(delete(api, prediction_id=job["id"]), 200) == {"deleted": len(table) - 1}
    [last] = listed(api, "prediction-records", model_name="recorded")
    expect(api.delete(f"/v1/prediction-records/{last['id']}"), 204)
    problem(api.get(f"/v1/prediction-records/{last['id']}"), 404, "not_found")
    assert sample not in api.get("/v1/audit-events", params={"page_size": 1000}).text


def test_a_deleted_record_leaves_no_trace_in_the_embedded_database(embedded, embedded_api):
    api, sample = embedded_api, "a-patient-who-withdrew"
    approve(api, add_version(api, "erased", two_models(api)[1]))

    def is_stored():
        files = embedded.settings["data_dir"].glob("markerlab.db*")
        return any(sample.encode() in path.read_bytes() for path in files)

    expect(call(api, "erased", sample), 200)
    assert is_stored()
    expect(api.delete("/v1/prediction-records", params={"sample_id": sample}), 200)
    assert not is_stored()


def test_a_predict_key_calls_models_and_reads_no_patient(server, lab):
    api, dataset, model, _ = lab
    model = copy_of(api, model)
    version = approve(api, add_version(api, "instrument", model))
    with client_with_role(server, api, "predict") as instrument:
        assert expect(instrument.get("/v1/named-models/instrument"), 200) == version
        assert expect(call(instrument, "instrument", "a"), 200)["samples"][0]["status"] == "ok"
        for path in f"{dataset['url']}/tables/samples", "/v1/prediction-records":
            problem(instrument.get(path), 403, "forbidden")
