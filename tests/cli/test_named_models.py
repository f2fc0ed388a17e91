"""Naming, approving and tracing models, from the command line and from a generated client."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from threading import Event

import pytest

from tests.support.api import expect
from tests.support.cohorts import tsv
from tests.support.named_models import NEW, client_with_role, plate, two_models
from tests.support.processes import MARKERLAB, environment, eventually
from tests.support.requirements import ROOT, make


def key_of(client):
    return client.headers["Authorization"].removeprefix("Bearer ")


def test_a_model_is_named_used_and_traced_from_the_command_line(embedded, embedded_api, tmp_path):
    def markerlab(*arguments, client=embedded_api):
        env = environment(url=embedded.url, api_key=key_of(client))
        command = [*MARKERLAB, *map(str, arguments)]
        done = subprocess.run(command, env=env, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    dataset, model, _ = two_models(embedded_api)
    (tmp_path / "new.tsv").write_bytes(tsv(NEW))
    assert markerlab("models", "add", "stage", model["id"]) == "stage, version 1: draft\n"
    assert markerlab("models", "approve", "stage", 1) == "stage, version 1: approved\n"
    markerlab("predict", "stage", "new.tsv", "--unit", "log", "--out", "calls.csv")
    markerlab("models", "export", model["id"], "--out", "model.json")
    [record] = json.loads(markerlab("records", "list", NEW.columns[0], "--json"))
    assert record["model"]["digest"] == json.loads((tmp_path / "model.json").read_text())["digest"]
    assert record["answer"]["predicted"] in markerlab("records", "list", "--since", "2020-01-01")
    assert markerlab("records", "delete", "--model", "stage") == "Records deleted: 8\n"
    markerlab("models", "retire", "stage", 1)
    assert "retired" in markerlab("models", "list", "stage")

    admin = embedded.admin
    assert dataset["id"] in markerlab("jobs", "list", "--all-workspaces", client=admin)
    assert "cpu_seconds" in markerlab("usage", client=admin)
    expiring = "keys", "create", "k", "--role", "predict", "--expires-at", "2999-01-01T00:00Z"
    key = json.loads(markerlab(*expiring, "--json", client=admin))
    assert (key["role"], key["expires_at"]) == ("predict", "2999-01-01T00:00:00Z")


@pytest.fixture(scope="module")
def generated():
    make("sdk-python")
    sys.path.append(str(ROOT / "sdk/python"))
    yield lambda name: import_module(f"markerlab_client{name}")
    sys.path.remove(str(ROOT / "sdk/python"))


def test_a_generated_client_approves_version_2_while_predictions_flow(server, api, generated):
    schemas, models = generated(".models"), two_models(api)[1:]
    create, approve, predict, list_records = (
        generated(f".api.named_models.{name}")
        for name in (
            "create_model_version",
            "approve_model_version",
            "predict_by_name",
            "list_prediction_records",
        )
    )
    scores = [
        expect(api.post(f"{model['url']}/predict", json=plate("any")), 200)["samples"][0]["score"]
        for model in models
    ]
    assert scores[0] != scores[1]

    def connect(key):
        return generated("").AuthenticatedClient(server.url, key, httpx_args={"trust_env": False})

    with client_with_role(server, api, "predict") as instrument:
        instruments_key = key_of(instrument)
    answers, approved, done = {}, Event(), Event()

    def flow(lane):
        with connect(instruments_key) as client:
            count = 0
            while not done.is_set():
                sample, too_late_for_1 = f"tube-{lane}-{count}", approved.is_set()
                body = schemas.PredictRequest.from_dict(plate(sample))
                answer = predict.sync("stage", client=client, body=body)
                assert isinstance(answer, schemas.PredictResponse), answer
                assert answer.model.version == 2 or not too_late_for_1
                answers[sample], count = answer, count + 1

    def wait_for_answers_of(number):
        def enough():
            for lane in lanes:
                assert not lane.done(), lane.exception()
            return Counter(each.model.version for each in list(answers.values()))[number] >= 30

        eventually(enough)

    with connect(key_of(api)) as lab, ThreadPoolExecutor(4) as pool:
        first = create.sync(client=lab, body=schemas.ModelVersionRequest("stage", models[0]["id"]))
        approve.sync(first.id, client=lab)
        lanes = [pool.submit(flow, lane) for lane in range(4)]
        try:
            wait_for_answers_of(1)
            request = schemas.ModelVersionRequest("stage", models[1]["id"])
            second = approve.sync(create.sync(client=lab, body=request).id, client=lab)
            approved.set()
            wait_for_answers_of(2)
        finally:
            done.set()
        for lane in lanes:
            lane.result()
        records = list_records.sync(client=lab, model_name="stage", page_size=1000).items

    assert sorted(record.sample_id for record in records) == sorted(answers)
    for record in records:
        answer, place = answers[record.sample_id], record.model.version - 1
        assert (record.model, record.answer) == (answer.model, answer.samples[0])
        assert (record.model.digest, record.answer.score) == (
            (first, second)[place].digest,
            scores[place],
        )
