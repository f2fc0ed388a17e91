"""What an operator relies on: logs, metrics, limits, clean-up, erasure, backups and S3."""

import errno
import json
import shutil
import signal
import subprocess
import time
from contextlib import closing, suppress
from unittest.mock import Mock

import numpy as np
import pytest
import s3fs
import yaml
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import TimeoutError as PoolTimeout

from markerlab.runtime.array_cache import ArrayCache
from markerlab.runtime.database import Database
from markerlab.runtime.settings import Settings
from tests.support.api import Api, expect, problem
from tests.support.cohorts import selection_of, simulated_frames, tsv, upload_frames
from tests.support.in_process import served
from tests.support.processes import MARKERLAB, Process, environment, eventually, free_port
from tests.support.requirements import ROOT, program
from tests.support.servers import ADMIN_KEY, deployed_server, embedded_server, nginx_command

EXPRESSION, SAMPLES = simulated_frames()
SECRET = "Jane-Roe"


def test_logs_name_requests_and_jobs_and_deleted_data_is_gone_from_the_disk(embedded, embedded_api):
    api = embedded_api
    names = {"s0000": SECRET}
    files = [
        api.upload(tsv(frame), f"{SECRET}.tsv")
        for frame in (EXPRESSION.rename(columns=names), SAMPLES.rename(names))
    ]
    dataset = api.run("datasets", {"expression": files[:1], "samples": files[1:]})
    body = selection_of(dataset, exclude_samples=[SECRET], external_id=SECRET)
    created = api.post("/v1/selections", json=body)
    job = api.succeeded(created.json())
    api.get("/v1/jobs", params={"external_id": SECRET})
    api.get(f"/v1/jobs/{SECRET}")

    def holders():
        found = []
        for path in embedded.storage.parent.rglob("*"):
            # The server replaces its owner's mark, and removes other jobs' files, meanwhile.
            with suppress(FileNotFoundError):
                if path.is_file() and SECRET.encode() in path.read_bytes():
                    found.append(path.name)
        return found

    assert holders()
    expect(api.delete(dataset["url"], params={"cascade": True}), 204)
    assert holders() == []

    text = embedded.services[0].log.read_text()
    assert SECRET not in text
    assert api.headers["Authorization"].removeprefix("Bearer ") not in text
    entries = [json.loads(line) for line in text.splitlines()]
    [request] = [
        each for each in entries if each.get("request_id") == created.headers["X-Request-Id"]
    ]
    assert (request["message"], request["status"], request["id"]) == (
        "create_selection",
        202,
        job["id"],
    )
    assert [each["message"] for each in entries if each.get("job_id") == job["id"]] == [
        "A job has succeeded"
    ]


def test_nginx_logs_a_service_that_is_down_without_the_request(tmp_path):
    port = free_port()
    command = nginx_command(tmp_path, port, {"studies": free_port()})
    nginx = Process(command, tmp_path / "log", port).wait_for_port()
    try:
        with Api(f"http://127.0.0.1:{port}", ADMIN_KEY) as api:
            answer = api.get(f"/v1/jobs/{SECRET}?external_id={SECRET}")
    finally:
        nginx.stop(signal.SIGQUIT)
    problem(answer, 503, "unavailable")
    assert SECRET not in nginx.log.read_text()
    assert json.loads(nginx.log.read_text())["request_id"] == answer.headers["X-Request-Id"]


def test_an_error_of_the_server_has_its_status_and_a_request_id(tmp_path, monkeypatch):
    errors = {500: KeyError(), 503: PoolTimeout(), 507: OSError(errno.ENOSPC, "full")}
    with served(Settings(data_dir=tmp_path)) as (backend, api):
        for status, error in errors.items():
            monkeypatch.setattr(backend.database, "read", Mock(side_effect=error))
            answer = api.get("/v1/jobs", headers={"Connection": "close"})
            assert (answer.status_code, "X-Request-Id" in answer.headers) == (status, True)


def test_compose_passes_on_every_setting_of_a_server():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    own = set(Settings.model_fields) - {"url", "api_key", "geo_url", "data_dir"}
    wanted = {f"MARKERLAB_{name.upper()}" for name in own}
    wanted |= {"SSL_CERT_FILE", "AWS_CA_BUNDLE", "AWS_REQUEST_CHECKSUM_CALCULATION"}
    for name in "worker", *services["nginx"]["depends_on"]:
        assert wanted <= set(services[name]["environment"])


def test_a_backup_follows_a_link_to_the_storage(tmp_path):
    settings = Settings(data_dir=tmp_path / "data")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/notes").touch()
    settings.data_dir.mkdir()
    with closing(Database(settings.resolved_database_url())) as database:
        database.migrate()
    (settings.data_dir / "storage").symlink_to(tmp_path / "elsewhere")
    command = [*MARKERLAB, "backup", tmp_path / "copy", "--data-dir", settings.data_dir]
    subprocess.run(command, env=environment(), check=True)
    assert (tmp_path / "copy/storage/notes").is_file()


def test_queued_work_is_limited_by_workspace_and_shows_in_the_metrics(tmp_path):
    with (
        embedded_server(tmp_path, workers=0, max_unfinished_jobs=2) as server,
        server.admin.new_workspace() as api,
    ):
        body = {"expression": [api.upload(tsv(EXPRESSION))]}
        first, _ = (api.submit("datasets", body) for _ in range(2))
        assert "2 unfinished" in problem(api.post("/v1/datasets", json=body), 429, "too_many_jobs")
        server.admin.submit_dataset(tsv(EXPRESSION))
        api.post(f"/v1/jobs/{first['id']}/cancel")
        api.submit("datasets", body)
        problem(api.get("/v1/metrics"), 403, "forbidden")
        families = text_string_to_metric_families(server.admin.get("/v1/metrics").text)
    values = {
        (each.name, *each.labels.values()): each.value
        for family in families
        for each in family.samples
    }
    assert values["markerlab_tasks", "ingestion", "ready"] == 3
    assert values["markerlab_unfinished_jobs", "dataset"] == 3
    assert values["markerlab_request_seconds_count", "create_dataset", "429"] == 1


def test_a_backup_serves_all_that_was_stored_and_owns_its_storage(embedded, embedded_api, tmp_path):
    api = embedded_api
    selection = api.run("selections", selection_of(upload_frames(api, EXPRESSION, SAMPLES)))
    backup = [*MARKERLAB, "backup", tmp_path / "data", "--data-dir", embedded.settings["data_dir"]]
    subprocess.run(backup, env=environment(), check=True)

    key = api.headers["Authorization"].removeprefix("Bearer ")
    with embedded_server(tmp_path, workers=1) as restored, Api(restored.url, key) as again:
        assert again.table(selection, "ranking").equals(api.table(selection, "ranking"))
        assert again.run("selections", selection["request"])["result"] == selection["result"]
        expect(again.delete(selection["url"]), 204)
    assert not (restored.storage / "jobs" / selection["id"]).exists()
    assert (embedded.storage / "jobs" / selection["id"]).exists()


def test_a_deployment_is_restored_from_a_dump_and_a_copy_of_its_storage(deployed, stores, tmp_path):
    selection = deployed.admin.run(
        "selections", selection_of(upload_frames(deployed.admin, EXPRESSION, SAMPLES))
    )
    dump = subprocess.check_output(
        [program("pg_dump"), "--format=custom", deployed.settings["database_url"]]
    )
    settings = stores.fresh() | {
        "storage_url": shutil.copytree(deployed.storage, tmp_path / "storage")
    }
    subprocess.run(
        [program("pg_restore"), "--dbname", settings["database_url"]], input=dump, check=True
    )
    port = free_port()
    server = Process(
        [*MARKERLAB, "serve", "--port", port, "--workers", 0],
        tmp_path / "log",
        port,
        env=environment(**settings),
    )
    try:
        with Api(f"http://127.0.0.1:{server.wait_for_port().port}", ADMIN_KEY) as api:
            assert api.table(selection, "ranking").equals(
                deployed.admin.table(selection, "ranking")
            )
    finally:
        server.stop()


def test_the_cache_keeps_what_was_used_last_within_its_limit(tmp_path):
    cache, downloads = ArrayCache(folder=tmp_path, most_bytes=2000), []

    def load(key):
        def download(path):
            downloads.append(key)
            with open(path, "wb") as file:  # noqa: PTH123
                np.save(file, np.full(100, len(downloads)))

        time.sleep(0.02)  # file times are coarse
        return cache.load(key, download)

    arrays = [load(key) for key in ("x/a", "x/b", "x/a", "x/c", "x/a", "x/b")]
    assert downloads == ["x/a", "x/b", "x/c", "x/b"]
    assert [array[0] for array in arrays] == [1, 2, 1, 3, 1, 4]
    cache.forget(lambda key: key == "x/a")
    assert len([*tmp_path.iterdir()]) == 1


@pytest.mark.slow
def test_s3_with_processes_that_share_no_folder(embedded_api, stores, tmp_path, monkeypatch):
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    options = [
        f"-{name}.port{end}={port}"
        for name in ports
        for end, port in (("", ports[name]), (".grpc", free_port()))
    ]
    identity = {
        "name": "test",
        "credentials": [{"accessKey": "test", "secretKey": "test"}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        program("weed"),
        "server",
        "-s3",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-dir={tmp_path}",
        *options,
    ]
    command += [
        f"-s3.config={tmp_path / 's3.json'}",
        "-master.volumeSizeLimitMB=64",
        "-master.telemetry=false",
    ]
    weed = Process(command, tmp_path / "weed.log", ports["s3"], cwd=tmp_path)
    for name in "ACCESS_KEY_ID", "SECRET_ACCESS_KEY":
        monkeypatch.setenv(f"AWS_{name}", "test")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3']}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def study(api):
        dataset = upload_frames(api, EXPRESSION, SAMPLES)
        job = api.run(
            "studies", selection_of(dataset, method="pso", evaluation={"validation": {"folds": 3}})
        )
        model = api.get(f"/v1/models/{job['result']['model_id']}/export").content
        assert api.get(f"{job['url']}/bundle").content.startswith(b"PK")
        return dataset, (job["result"]["metrics"], model, api.table(dataset, "matrix").to_csv())

    try:
        weed.wait_for_port()
        bucket = s3fs.S3FileSystem(use_listings_cache=False)
        bucket.mkdir("markerlab")
        with deployed_server(tmp_path, stores, storage_url="s3://markerlab/data") as server:
            dataset, answer = study(server.admin)
            assert answer == study(embedded_api)[1]
            assert bucket.find("markerlab/data/jobs")
            expect(server.admin.delete(dataset["url"], params={"cascade": True}), 204)
            # SeaweedFS lists an emptied folder for a while.
            assert set(bucket.find("markerlab/data/jobs")) <= {"markerlab/data/jobs"}
            assert [*tmp_path.glob("*/cache/*")]
            eventually(lambda: not [*tmp_path.glob("*/cache/*")])
    finally:
        weed.stop(signal.SIGKILL)
