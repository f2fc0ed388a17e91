"""Quick models under a name, and plates for them."""

from tests.support.api import Api, expect
from tests.support.cohorts import CLASS, simulated_frames, upload_frames

EXPRESSION, SAMPLES = simulated_frames(60, 12)
NEW, NEW_SAMPLES = simulated_frames(8, 12, seed=9)


def two_models(api):
    """Their training dataset, and two models that score the same sample differently."""
    dataset = upload_frames(api, EXPRESSION, SAMPLES)
    cohort = {"dataset_id": dataset["id"], "outcome": CLASS}
    jobs = [api.submit("models", cohort | {"features": list(EXPRESSION.index[:n])}) for n in (2, 4)]
    return dataset, *map(api.succeeded, jobs)


def add_version(api, name, model):
    body = {"name": name, "model_id": model["id"]}
    return expect(api.post("/v1/model-versions", json=body), 201)


def approve(api, version):
    return expect(api.post(f"/v1/model-versions/{version['id']}/approve"), 200)


def plate(*sample_ids):
    samples = [
        {"id": name, "values": NEW.iloc[:, number].to_dict()}
        for number, name in enumerate(sample_ids)
    ]
    return {"unit": "log", "samples": samples}


def workspace_of(api):
    """Of a client that has made something."""
    return expect(api.get("/v1/audit-events"), 200)["items"][0]["workspace_id"]


def client_with_role(server, api, role):
    body = {"workspace_id": workspace_of(api), "role": role}
    return Api(server.url, expect(server.admin.post("/v1/keys", json=body), 201)["key"])
