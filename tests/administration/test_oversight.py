"""What an admin sees and stops in every workspace; keys that expire; callers' request ids."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import Api, expect, problem
from tests.support.cohorts import SURVIVAL, selection_of
from tests.support.named_models import workspace_of
from tests.support.processes import eventually

TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def listed(client, collection, **filters):
    return expect(client.get(f"/v1/{collection}", params=filters), 200)["items"]


def test_an_admin_lists_and_cancels_another_workspaces_job(server, api, dataset):
    admin, workspace = server.admin, workspace_of(api)
    long = selection_of(dataset, SURVIVAL, {"name": "ibcga", "preset": "paper"})
    job = api.submit("selections", long)
    found = listed(admin, "all-jobs", workspace_id=workspace)
    assert [each["id"] for each in found] == [job["id"], dataset["id"]]
    assert listed(admin, "all-jobs", kind="selection")[0]["workspace_id"] == workspace
    problem(api.get("/v1/all-jobs"), 403, "forbidden")
    problem(api.post(f"/v1/all-jobs/{job['id']}/cancel"), 403, "forbidden")

    assert expect(admin.post(f"/v1/all-jobs/{job['id']}/cancel"), 200)["status"] == "cancelled"
    assert api.refreshed(job)["status"] == "cancelled"
    [event] = listed(api, "audit-events", action="cancel")
    assert (event["resource_id"], event["key_name"]) == (job["id"], "first")


def test_usage_adds_up_and_outlasts_deletion(server, api, dataset):
    def usage(**period):
        found = listed(server.admin, "usage", **period)
        return next(each for each in found if each["id"] == workspace_of(api))

    between = datetime.now(UTC).isoformat()
    selection = api.run("selections", selection_of(dataset))
    seconds = [job["provenance"]["cpu_seconds"] for job in (dataset, selection)]
    stored = sum(each["size"] for each in listed(api, "files"))
    assert (usage()["upload_bytes"], usage()["unfinished_jobs"]) == (stored, 0)
    for _ in range(2):
        assert (usage()["jobs"], usage()["cpu_seconds"]) == (2, pytest.approx(sum(seconds)))
        assert usage(since=between)["cpu_seconds"] == pytest.approx(seconds[1])
        assert usage(until=between)["cpu_seconds"] == pytest.approx(seconds[0])
        api.delete(dataset["url"], params={"cascade": True})
    assert listed(api, "jobs") == []
    problem(api.get("/v1/usage"), 403, "forbidden")


def test_jobs_are_filtered_by_when_they_were_made(api, dataset):
    job = api.submit("selections", selection_of(dataset))
    for collection, filters, expected in [
        ("jobs", {"since": job["created_at"]}, [job]),
        ("jobs", {"until": job["created_at"]}, [dataset]),
        ("datasets", {"since": job["created_at"]}, []),
        ("jobs", {"since": "2001-01-01T09:00:00+09:00"}, [job, dataset]),
    ]:
        found = listed(api, collection, **filters)
        assert [each["id"] for each in found] == [each["id"] for each in expected]


def test_a_key_expires_and_its_successor_has_the_same_lifetime(server):
    def make(lifetime):
        expiry = (datetime.now(UTC) + lifetime).isoformat()
        return server.admin.post("/v1/keys", json={"expires_at": expiry})

    assert "passed" in problem(make(timedelta(seconds=-1)), 422, "invalid_request")
    with Api(server.url, expect(make(timedelta(seconds=2)), 201)["key"]) as brief:
        eventually(lambda: brief.get("/v1/jobs").status_code == 401, 10)

    key = expect(make(timedelta(days=90)), 201)
    for _ in range(2):  # the second is a retry, when the old key has only its grace left
        new = expect(server.admin.post(f"/v1/keys/{key['id']}/rotate"), 201)
        lifetime = datetime.fromisoformat(new["expires_at"]) - datetime.now(UTC)
        assert abs(lifetime - timedelta(days=90)) < timedelta(minutes=1)
    with Api(server.url, new["key"]) as lasting:
        expect(lasting.get("/v1/jobs"), 200)


def test_a_callers_ids_are_echoed_logged_and_audited(server, api):
    headers = {"X-Request-Id": 'lims "42"', "traceparent": TRACEPARENT}
    answer = api.post("/v1/files", files={"file": ("a.tsv", b"a")}, headers=headers)
    assert {name: answer.headers[name] for name in headers} == headers
    [event] = listed(api, "audit-events", request_id='lims "42"')
    assert (event["resource_id"], event["traceparent"]) == (answer.json()["id"], TRACEPARENT)

    def logged():
        lines = [line for each in server.services for line in each.log.read_text().splitlines()]
        return [json.loads(line) for line in lines if answer.json()["id"] in line]

    [entry] = eventually(logged)
    assert (entry["request_id"], entry["traceparent"]) == ('lims "42"', TRACEPARENT)

    answer = api.get("/v1/jobs", headers={"X-Request-Id": "x" * 201, "traceparent": "00-0-0-00"})
    assert (answer.status_code, len(answer.headers["X-Request-Id"])) == (200, 32)
    assert "traceparent" not in answer.headers
