"""Access, for every route that the services declare. A new kind or route needs nothing here."""

from contextlib import closing
from functools import partial

import httpx
import pytest
from sqlalchemy import insert

from markerlab.product import KINDS, SERVICES
from markerlab.runtime.http.access import READING_POSTS
from markerlab.runtime.schema import jobs, new_id
from tests.support.api import Api, expect, problem
from tests.support.cohorts import selection_of, simulated_frames, upload_frames
from tests.support.in_process import STORES, served, store_settings, working
from tests.support.named_models import add_version, approve, plate
from tests.support.processes import free_port
from tests.support.routes import ROUTES

RECEIVER = f"127.0.0.1:{free_port()}"
KIND_OF = {kind.path.removeprefix("/v1/"): kind.name for kind in KINDS}
KIND_OF |= {"jobs": "selection", "files": "file", "webhooks": "webhook", "keys": "key"}
KIND_OF |= {"model-versions": "version", "named-models": "name", "prediction-records": "record"}
KIND_OF |= {"all-jobs": "selection"}


def furnished_workspace(backend, admin):
    """A client, and the id of one thing of every kind in its workspace.

    The kinds that others are made from are real. The rest are cancelled jobs, which give a 409 to
    whoever can see them.
    """
    workspace = expect(admin.post("/v1/workspaces", json={"name": "test"}), 201)["id"]
    key = expect(admin.post("/v1/keys", json={"workspace_id": workspace}), 201)
    api = Api(admin.base_url, key["key"])
    dataset = upload_frames(api, *simulated_frames(40, 12))
    hook = {"url": f"http://{RECEIVER}/", "events": ["job.cancelled"]}
    ids = {
        "workspace": workspace,
        "key": key["id"],
        "file": dataset["provenance"]["inputs"][0]["id"],
        "dataset": dataset["id"],
        "selection": api.run("selections", selection_of(dataset))["id"],
        "webhook": expect(api.post("/v1/webhooks", json=hook), 201)["id"],
    }
    ids["model"] = api.run("models", {"selection_id": ids["selection"]})["id"]
    ids["name"] = new_id()
    ids["version"] = approve(api, add_version(api, ids["name"], {"id": ids["model"]}))["id"]
    expect(api.post(f"/v1/named-models/{ids['name']}/predict", json=plate("tube")), 200)
    ids["record"] = expect(api.get("/v1/prediction-records"), 200)["items"][0]["id"]
    row = {"request": {}, "spec": {}, "status": "cancelled", "provenance": dataset["provenance"]}
    with backend.database.write() as connection:
        for kind in set(backend.kinds) - set(ids):
            ids[kind] = job_id = new_id()
            own = {"id": job_id, "root_id": job_id, "workspace_id": workspace, "kind": kind}
            connection.execute(insert(jobs).values(**own, **row))
    return api, ids


@pytest.fixture(scope="module", params=STORES)
def workspaces(request, tmp_path_factory):
    settings = store_settings(request, tmp_path_factory.mktemp("routes"), webhook_hosts=RECEIVER)
    with served(settings) as (backend, admin):
        with working(backend, ["ingestion", "selection", "evaluation"], 1):
            pair = [furnished_workspace(backend, admin) for _ in range(2)]
        with closing(pair[0][0]), closing(pair[1][0]):
            yield admin, *pair


def assert_hidden(route, foreign_id, ask):
    """The answer is a refusal, and the very one that an id of nobody's gets."""
    unknown_id = new_id()
    foreign, unknown = ask(foreign_id), ask(unknown_id)
    assert foreign.status_code in (403, 404), (str(route), foreign.text)
    assert foreign.status_code == 403 or foreign_id in foreign.text, (str(route), foreign.text)
    assert foreign.text.replace(foreign_id, unknown_id) == unknown.text, str(route)


def with_id(request, texts, field, resource_id):
    return request(texts | {field: resource_id})


def test_no_route_is_left_out_of_the_table():
    routers = [router for service in SERVICES for router in service.routers]
    assert all(route.include_in_schema for router in routers for route in router.routes)
    assert {route.collection for route in ROUTES} >= set(KIND_OF)


def test_every_route_refuses_a_missing_a_wrong_and_a_revoked_key(server):
    revoked = expect(server.admin.post("/v1/keys", json={"role": "admin"}), 201)
    expect(server.admin.delete(f"/v1/keys/{revoked['id']}"), 204)
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for key in None, "wrong", revoked["key"]:
            stranger.headers.update({"Authorization": f"Bearer {key}"} if key else {})
            for route in ROUTES:
                problem(route.request(stranger, "any"), 401, "unauthorized")


def test_a_read_only_key_reads_everything_and_changes_nothing(workspaces):
    admin, (owner, ids), _ = workspaces
    body = {"workspace_id": ids["workspace"], "role": "read"}
    with Api(admin.base_url, expect(admin.post("/v1/keys", json=body), 201)["key"]) as reader:
        for route in ROUTES:
            resource_id = ids.get(KIND_OF.get(route.collection), "any")
            response = route.request(reader, resource_id)
            if route.method == "GET" or route.path.endswith(READING_POSTS):
                assert response.status_code == route.request(owner, resource_id).status_code, route
            else:
                assert "read-only" in problem(response, 403, "forbidden")


def test_a_predict_key_can_only_call_models_and_look_up_their_names(workspaces):
    admin, (_, ids), _ = workspaces
    body = {"workspace_id": ids["workspace"], "role": "predict"}
    with Api(admin.base_url, expect(admin.post("/v1/keys", json=body), 201)["key"]) as instrument:
        allowed = {
            str(route)
            for route in ROUTES
            for resource_id in (ids.get(KIND_OF.get(route.collection), "any"), "predict")
            if route.request(instrument, resource_id).status_code != 403
        }
    assert allowed == {
        "POST /v1/models/{id}/predict",
        "POST /v1/named-models/{name}/predict",
        "GET /v1/named-models",
        "GET /v1/named-models/{name}",
    }


def test_another_workspaces_ids_are_hidden_in_paths_and_lists(workspaces):
    _, (owner, ids), (other, _) = workspaces
    # Lists first: the audit trail will show the ids that `other` goes on to ask for.
    for route in (route for route in ROUTES if route.method == "GET" and "{" not in route.path):
        listing = other.get(route.path, params={"page_size": 1000})
        assert listing.status_code in (200, 403), route
        assert not [each for each in ids.values() if each in listing.text], route
    for route in (route for route in ROUTES if "{" in route.path):
        [names, *_] = route.well_formed(other, new_id())
        foreign_id = ids[KIND_OF[route.collection]]
        assert_hidden(route, foreign_id, partial(route.request, other, names=names))
    for collection in set(KIND_OF) - {"keys", "all-jobs"}:
        expect(owner.get(f"/v1/{collection}/{ids[KIND_OF[collection]]}"), 200)


def test_another_workspaces_ids_are_hidden_in_bodies(workspaces):
    _, (_, foreign), (other, own) = workspaces
    by_path, covered = {route.path: route for route in ROUTES if route.body}, set()
    for route in by_path.values():
        resource_id = own.get(KIND_OF.get(route.collection), "any")
        if route.request(other, resource_id).status_code == 403:
            continue  # for admins, who may name any workspace
        probe = by_path.get(f"{route.path}/validate", route)  # which creates nothing
        for field, (kind, names, texts) in probe.id_fields(other, resource_id, own).items():
            ask = partial(with_id, partial(route.request, other, resource_id, names), texts, field)
            assert_hidden(route, foreign[kind], ask)
            assert f"with the id '{own[kind]}'" not in ask(own[kind]).text
            covered.add((route.path, field))
    assert covered >= {
        ("/v1/datasets", "expression"),
        ("/v1/datasets", "samples"),
        ("/v1/selections/validate", "dataset_id"),
        ("/v1/evaluations", "selection_id"),
        ("/v1/datasets", "join"),
        ("/v1/predictions", "dataset_id"),
        ("/v1/model-versions", "model_id"),
        ("/v1/marker-statistics", "dataset_id"),
    }
