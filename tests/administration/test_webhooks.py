import signal
import subprocess
from contextlib import ExitStack

import pytest
from pydantic import ValidationError
from sqlalchemy import update
from standardwebhooks import Webhook, WebhookVerificationError

from markerlab.administration.webhooks import sender
from markerlab.administration.webhooks.deliveries import MAX_ATTEMPTS
from markerlab.runtime.schema import deliveries
from markerlab.runtime.settings import Settings
from tests.support.api import expect, problem
from tests.support.cohorts import selection_of, simulated_frames, upload_frames
from tests.support.in_process import served
from tests.support.processes import MARKERLAB, environment, eventually
from tests.support.receivers import Receiver
from tests.support.servers import ADMIN_KEY, embedded_server


@pytest.fixture
def receiver():
    with Receiver().listening() as listening:
        yield listening


def allowing(settings, *receivers):
    return settings.model_copy(update={"webhook_hosts": {each.host for each in receivers}})


def subscribe(api, url, **more):
    return expect(api.post("/v1/webhooks", json={"url": url} | more), 201)


def cancelled_job(api):
    job = api.submit_dataset(b"never read")
    return expect(api.post(f"/v1/jobs/{job['id']}/cancel"), 200)


def sent(api, hook, **filters):
    return expect(api.get(f"/v1/webhooks/{hook['id']}/deliveries", params=filters), 200)["items"]


def failure(api, hook):
    return eventually(lambda: sent(api, hook)[0]["last_error"], seconds=20)


def test_a_receiver_that_is_down_at_first_gets_its_events_across_a_restart(settings, tmp_path):
    receiver = Receiver()
    options = {"webhook_hosts": receiver.host, "storage_url": tmp_path / "storage"}
    if not settings.embedded:
        options |= {"database_url": settings.resolved_database_url()}
        migrating = environment(api_key=ADMIN_KEY, **options)
        subprocess.run([*MARKERLAB, "migrate"], env=migrating, check=True)
    with embedded_server(tmp_path, workers=1, **options) as server:
        api, [process] = server.admin, server.workers
        dataset = upload_frames(api, *simulated_frames())
        hook = subscribe(api, receiver.url(204))
        body = selection_of(dataset, external_id="LIMS-7", labels={"site": "Zürich"})
        selection = api.run("selections", body)
        evaluation = api.run(
            "evaluations", {"selection_id": selection["id"], "validation": {"folds": 3}}
        )
        failed = api.ended(api.submit_dataset(b"id\tpatient-7\tpatient-7\n"))
        assert "Could not connect" in failure(api, hook)
        process.stop(signal.SIGKILL)
        process.start().wait_for_port()
        with receiver.listening():
            eventually(lambda: len(sent(api, hook, status="delivered")) == 3)
        delivered = sent(api, hook)
    verifier = Webhook(hook["secret"])
    events = {
        headers["webhook-id"]: verifier.verify(body, headers) for _, body, headers in receiver.calls
    }
    assert min(each["attempts"] for each in delivered) > 1
    # The evaluation's own selections, one for each fold, raise no event.
    assert [events[each["id"]]["data"]["id"] for each in delivered] == [
        job["id"] for job in (failed, evaluation, selection)
    ]
    assert events[delivered[0]["id"]]["data"]["error_code"] == failed["error"]["code"]
    assert events[delivered[2]["id"]] == {
        "type": "job.succeeded",
        "timestamp": selection["finished_at"],
        "data": {
            "id": selection["id"],
            "kind": "selection",
            "status": "succeeded",
            "url": f"/v1/selections/{selection['id']}",
            "external_id": "LIMS-7",
            "labels": {"site": "Zürich"},
            "error_code": None,
        },
    }
    _, body, headers = receiver.calls[0]
    with pytest.raises(WebhookVerificationError):
        verifier.verify(body.replace(b"job.", b"Job."), headers)


def test_no_host_is_allowed_by_default(embedded_api, receiver):
    refused = embedded_api.post("/v1/webhooks", json={"url": receiver.url(204)})
    assert "MARKERLAB_WEBHOOK_HOSTS" in problem(refused, 422, "host_not_allowed")


def test_only_an_allowed_host_is_accepted_or_called(settings, receiver):
    other = Receiver()
    with other.listening(), served(allowing(settings, receiver, other)) as (_, api):
        withdrawn = subscribe(api, other.url(204))
    with other.listening(), served(allowing(settings, receiver)) as (_, api):
        for url, code in [
            (other.url(204), "host_not_allowed"),
            (f"http://localhost:{receiver.port}/", "host_not_allowed"),
            (f"http://{other.host}#@{receiver.host}/", "host_not_allowed"),
            (f"http://{receiver.host}@{other.host}/", "invalid_url"),
            (f"ftp://{receiver.host}/", "invalid_url"),
            (f"http://{receiver.host}/\r\nX: y", "invalid_url"),
            (receiver.host, "invalid_url"),
        ]:
            problem(api.post("/v1/webhooks", json={"url": url}), 422, code)
        cancelled_job(api)
        assert "may not be sent" in failure(api, withdrawn)
    assert other.calls == []


def test_the_setting_takes_hosts_and_not_urls():
    assert Settings(webhook_hosts="LIMS.test, [::1]:80").webhook_hosts == {"lims.test", "[::1]:80"}
    with pytest.raises(ValidationError, match="HOST:PORT"):
        Settings(webhook_hosts="https://lims.test/")


def test_how_each_answer_is_taken(settings, receiver, monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 600)
    receiver.redirect_to = receiver.url(202)
    with served(allowing(settings, receiver)) as (backend, api):
        answers = ["hang"], [204], [500, 200], [302], [307], [410]
        hangs, fine, flaky, *moved, gone = (subscribe(api, receiver.url(*each)) for each in answers)
        cancelled_job(api)
        eventually(lambda: sent(api, fine, status="delivered"))
        eventually(lambda: sent(api, flaky, status="delivered"))
        [(first, one), (second, other)] = receiver.received(flaky["url"])
        assert (first, one["webhook-id"]) == (second, other["webhook-id"])
        assert [failure(api, hook)[-4:] for hook in moved] == ["302.", "307."]
        assert receiver.received(receiver.redirect_to) == []

        with backend.database.write() as connection:
            last = update(deliveries).filter_by(webhook_id=moved[0]["id"])
            connection.execute(last.values(attempts=MAX_ATTEMPTS - 1, due_ms=0))
        assert (
            eventually(lambda: sent(api, moved[0], status="failed"))[0]["attempts"] == MAX_ATTEMPTS
        )

        eventually(lambda: expect(api.get(f"/v1/webhooks/{gone['id']}"), 200)["disabled_at"])
        eventually(lambda: receiver.received(hangs["url"]))
        assert sent(api, hangs)[0]["last_error"] is None  # it held up no other

        monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 0.05)
        too_slow = subscribe(api, receiver.url("hang"))
        cancelled_job(api)
        assert "did not answer" in failure(api, too_slow)
        assert [each["status"] for each in sent(api, gone)] == ["failed"]


def test_a_webhook_gets_only_what_it_asked_for_in_its_own_workspace(settings, receiver):
    with served(allowing(settings, receiver)) as (_, api), api.new_workspace() as other:
        url = receiver.url(204)
        wanted = subscribe(api, url, events=["job.cancelled"], kinds=["dataset"])
        unwanted = [
            subscribe(api, url, events=["job.failed"]),
            subscribe(api, url, kinds=["selection"]),
        ]
        foreign, job = subscribe(other, url), cancelled_job(api)
        expect(api.post(f"/v1/jobs/{job['id']}/cancel"), 200)
        assert [each["job_id"] for each in sent(api, wanted)] == [job["id"]]
        assert [sent(api, hook) for hook in unwanted] + [sent(other, foreign)] == [[], [], []]
        assert wanted["secret"] not in api.get("/v1/webhooks").text
        expect(api.delete(f"/v1/datasets/{job['id']}"), 204)
        assert sent(api, wanted) == []
        cancelled_job(api)
        expect(api.delete(f"/v1/webhooks/{wanted['id']}"), 204)
        problem(api.get(f"/v1/webhooks/{wanted['id']}"), 404, "not_found")
        typo = api.post("/v1/webhooks", json={"url": url, "kinds": ["datasets"]})
        assert "Did you mean 'dataset'" in problem(typo, 422, "unknown_kind")
        for _ in range(18):
            subscribe(api, url)
        problem(api.post("/v1/webhooks", json={"url": url}), 409, "too_many_webhooks")


def test_several_senders_share_a_backlog_and_send_each_event_once(settings, receiver):
    with served(allowing(settings, receiver)) as (_, api):
        hook = subscribe(api, receiver.url(204))
    with served(settings) as (_, api):
        for _ in range(40):
            cancelled_job(api)
    with ExitStack() as stack:
        for _ in range(2):
            _, api = stack.enter_context(served(allowing(settings, receiver)))
        eventually(lambda: not sent(api, hook, status="pending"))
    ids = [headers["webhook-id"] for _, _, headers in receiver.calls]
    assert len(ids) == len(set(ids)) == 40
