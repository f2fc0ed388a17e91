from tests.support.api import Api, expect, problem
from tests.support.processes import eventually


def test_a_key_is_shown_once_and_works_until_it_is_revoked(server):
    key = expect(server.admin.post("/v1/keys", json={"name": "lims"}), 201)
    listing = server.admin.get("/v1/keys")
    assert key["id"] in listing.text
    assert key["key"] not in listing.text
    with Api(server.url, key["key"]) as lims:
        expect(lims.get("/v1/jobs"), 200)
        expect(server.admin.delete(f"/v1/keys/{key['id']}"), 204)
        problem(lims.get("/v1/jobs"), 401, "unauthorized")


def test_the_last_admin_key_cannot_be_revoked(server):
    keys = expect(server.admin.get("/v1/keys?page_size=1000"), 200)["items"]
    [admin] = [key for key in keys if key["role"] == "admin" and not key["revoked_at"]]
    problem(server.admin.delete(f"/v1/keys/{admin['id']}"), 409, "last_admin_key")


def test_a_key_needs_a_real_workspace(server):
    problem(server.admin.post("/v1/keys", json={"workspace_id": "nowhere"}), 404, "not_found")


def test_a_rotated_key_works_beside_its_successor_until_its_grace_ends(server):
    def rotate(key, **body):
        return server.admin.post(f"/v1/keys/{key['id']}/rotate", json=body or None)

    def status(key):
        with Api(server.url, key["key"]) as client:
            return client.get("/v1/jobs").status_code

    old = expect(server.admin.post("/v1/keys", json={"name": "lims", "role": "read"}), 201)
    new = expect(rotate(old), 201)
    assert [new[field] for field in ("name", "role", "expires_at")] == ["lims", "read", None]
    assert (status(old), status(new)) == (200, 200)
    newest = expect(rotate(new, grace_seconds=1), 201)
    rotate(new, grace_seconds=9999)  # cannot prolong it
    eventually(lambda: status(new) == 401, seconds=10)
    assert status(newest) == 200
    problem(rotate(new), 409, "key_ended")


def test_an_admin_key_that_will_expire_is_no_successor(in_process):
    _, admin = in_process
    [first] = expect(admin.get("/v1/keys"), 200)["items"]
    second = expect(admin.post(f"/v1/keys/{first['id']}/rotate"), 201)
    problem(admin.delete(f"/v1/keys/{second['id']}"), 409, "last_admin_key")
    expect(admin.delete(f"/v1/keys/{first['id']}"), 204)


def test_an_idempotency_key_that_would_protect_nothing_is_refused(embedded):
    options = {"json": {"name": "twice"}, "headers": {"Idempotency-Key": "1"}}
    for path in "/v1/keys", "/v1/workspaces":
        problem(embedded.admin.post(path, **options), 422, "idempotency_unsupported")
        assert "twice" not in embedded.admin.get(path).text
