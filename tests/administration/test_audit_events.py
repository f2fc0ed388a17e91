from datetime import datetime, timedelta, timezone

from sqlalchemy import text

from tests.support.api import Api, expect, problem
from tests.support.cohorts import selection_of


def events(api, **filters):
    """Oldest first."""
    page = expect(api.get("/v1/audit-events", params={"page_size": 1000} | filters), 200)
    return page["items"][::-1]


def test_the_trail_says_who_created_read_and_deleted_what(server, api, dataset):
    selection = api.run("selections", selection_of(dataset, external_id="patient-7"))
    [created] = events(api, resource_id=dataset["id"], action="create")
    body = {"workspace_id": created["workspace_id"], "name": "viewer", "role": "read"}
    key = expect(server.admin.post("/v1/keys", json=body), 201)
    url = f"/v1/datasets/{dataset['id']}"
    with Api(server.url, key["key"]) as viewer:
        for _ in range(3):
            assert viewer.get(f"{url}/tables/matrix/csv").status_code == 200
        expect(viewer.get("/v1/jobs?external_id=patient-7"), 200)
        expect(viewer.post("/v1/selections/validate", json=selection_of(dataset)), 200)
        problem(viewer.get("/v1/datasets/none"), 404, "not_found")
        for path in url, "/v1/", "/v1/%0A":
            problem(viewer.delete(path), 403, "forbidden")
    problem(api.delete(url), 409, "in_use")
    expect(api.delete(f"{url}?cascade=true"), 204)
    expect(server.admin.delete(f"/v1/keys/{key['id']}"), 204)

    seen = events(api, key_id=key["id"])
    assert {event["key_name"] for event in seen} == {"viewer"}
    assert [(each["action"], each["resource_id"], each["path"]) for each in seen[:4]] == [
        ("read", dataset["id"], f"{url}/tables/matrix/csv"),
        ("list", None, "/v1/jobs"),
        ("validate", None, "/v1/selections/validate"),
        ("denied", None, url),
    ]
    assert [(each["collection"], each["resource_id"]) for each in events(api, action="delete")] == [
        ("selections", selection["id"]),
        ("datasets", dataset["id"]),
        *sorted(("files", each["id"]) for each in dataset["provenance"]["inputs"]),
    ]
    assert len(events(api, collection="files", action="create")) == 2
    granted = events(api, resource_id=key["id"])
    assert [(each["action"], each["key_name"]) for each in granted] == [
        ("create", "first"),
        ("revoke", "first"),
    ]
    everything = str(events(api))
    assert "patient-7" not in everything
    assert key["key"] not in everything


def test_only_an_admin_sees_other_workspaces_and_times_may_be_in_any_zone(server, api):
    for _ in range(3):
        api.upload(b"x")
    first, second, third = events(api, action="create", collection="files")
    own = {"workspace_id": first["workspace_id"], "collection": "files"}
    assert events(server.admin, **own) == [first, second, third]
    with server.admin.new_workspace() as other:
        assert events(other, **own) == []
    tokyo = datetime.fromisoformat(second["created_at"]).astimezone(timezone(timedelta(hours=9)))
    assert events(api, since=tokyo.isoformat(), until=third["created_at"]) == [second]
    for moment in "2030-01-01T00:00:00", "0001-01-01T00:00:00+09:00":
        problem(api.get("/v1/audit-events", params={"since": moment}), 422, "invalid_request")


def test_nothing_is_shown_or_changed_off_the_record(in_process):
    backend, api = in_process
    file_id = api.upload(b"x")

    def rename(old, new):
        with backend.database.write() as connection:
            connection.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    rename("audit_events", "out_of_order")
    api.headers["Connection"] = "close"  # as the server does after an error of its own
    assert api.get(f"/v1/files/{file_id}").is_server_error
    assert api.delete(f"/v1/files/{file_id}").is_server_error
    assert api.post("/v1/datasets", json={"expression": [file_id]}).is_server_error
    rename("out_of_order", "audit_events")
    expect(api.get(f"/v1/files/{file_id}"), 200)
    assert expect(api.get("/v1/jobs"), 200)["items"] == []
    assert [event["action"] for event in events(api, resource_id=file_id)] == ["create", "read"]


def test_scraping_the_metrics_is_no_event(embedded):
    assert embedded.admin.get("/v1/metrics").status_code == 200
    assert events(embedded.admin, collection="metrics", action="list") == []
