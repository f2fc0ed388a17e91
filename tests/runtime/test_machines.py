"""Full disks, lost mounts, frozen stores, proxies; and macOS and NFS, simulated by their errors."""

import errno
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import psycopg
import pytest
import yaml
from sqlalchemy.exc import OperationalError

from markerlab.runtime import disk
from markerlab.runtime.jobs import slot
from markerlab.runtime.settings import Settings
from tests.support.api import expect, problem
from tests.support.cohorts import simulated_frames, tsv, upload_frames
from tests.support.engine import SERVICES, ended, start
from tests.support.in_process import served, working
from tests.support.processes import eventually, free_port, frozen
from tests.support.requirements import ROOT
from tests.support.servers import embedded_server

EXPRESSION, SAMPLES = simulated_frames()
# Python runs this as it starts, in the server and in its fork server.
SIMULATION = """
import errno, fcntl, os, resource

def setrlimit(*arguments):  # as on macOS 12 and later
    raise ValueError("current limit exceeds maximum limit")

def flock(file, operation, real=fcntl.flock):  # as on NFS
    if operation & fcntl.LOCK_EX and fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        raise OSError(errno.EBADF, "Bad file descriptor")
    real(file, operation)

def nice(increment, real=os.nice):
    if os.path.exists(os.path.join(os.path.dirname(__file__), "broken")):
        raise PermissionError(errno.EPERM, "Operation not permitted")
    real(increment)

resource.setrlimit, fcntl.flock, os.nice = setrlimit, flock, nice
"""


def test_jobs_run_with_the_errors_of_macos_and_nfs_and_fail_if_no_process_can(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SIMULATION)
    with embedded_server(tmp_path, workers=1, prefix=["env", f"PYTHONPATH={tmp_path}"]) as server:
        api = server.admin
        upload_frames(api, EXPRESSION, SAMPLES)
        (tmp_path / "broken").touch()
        for process in server.workers[0].task_processes():
            process.kill()
        error = api.ended(api.submit_dataset(tsv(EXPRESSION)))["error"]
    assert "could not start (PermissionError: [Errno 1] Operation not" in error["detail"]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_job_fails_with_the_reason_if_no_process_can_be_forked(backend, monkeypatch):
    monkeypatch.setattr(slot, "TaskProcess", Mock(side_effect=OSError(errno.EMFILE, "Too many")))
    with working(backend, SERVICES, 1):
        assert "Too many" in ended(backend, start(backend, ["a"])).error["detail"]


def fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_is_named_and_still_allows_a_deletion(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    # A small disk that only this server sees.
    mounting = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mounting += ['mount -t tmpfs -o size=64m disk "$0" && exec "$@"', data]
    if sys.platform != "linux" or subprocess.run([*mounting, "true"]).returncode:
        pytest.skip("this user may not mount a disk of its own")
    with embedded_server(tmp_path, workers=1, prefix=mounting) as server:
        api, inside = server.admin, Path(f"/proc/{server.services[0].popen.pid}/root{data}")
        datasets = [upload_frames(api, EXPRESSION, SAMPLES) for _ in range(2)]
        expect(api.delete(datasets[0]["url"]), 204)  # so that SQLite's log has no room to spare
        expect(api.get("/readyz"), 200)
        for _ in range(2):  # the second time takes what the server has freed
            fill(inside / "ballast")
            problem(api.get("/readyz"), 503, "storage_full")
            upload = api.post(
                "/v1/files", files={"file": ("a", bytes(2**24))}, headers={"Connection": "close"}
            )
            problem(upload, 507, "storage_full")
        fill(inside / "ballast")
        expect(api.delete(datasets[1]["url"]), 204)
        assert not [*inside.glob("storage/jobs/*")]
        (inside / "ballast").unlink()
        expect(api.get("/readyz"), 200)
        upload_frames(api, EXPRESSION, SAMPLES)


def test_a_full_disk_under_postgresql_is_told_from_an_outage():
    for cause, is_full in (psycopg.errors.DiskFull(), True), (psycopg.OperationalError(), False):
        error = OperationalError("", None, cause)
        error.__cause__ = cause
        assert disk.is_full(error) == is_full


def test_a_server_is_not_ready_with_a_lost_mount_or_a_frozen_job_store(stores, tmp_path):
    with served(Settings(data_dir=tmp_path, **stores.fresh())) as (backend, api):
        storage = backend.storage.folder
        mounted = storage.rename(tmp_path / "mounted")
        storage.mkdir()
        for answer in api.get("/readyz"), api.post("/v1/files", files={"file": ("a", b"1")}):
            assert "mounted" in problem(answer, 503, "unavailable")
        mounted.replace(storage)
        expect(api.get("/readyz"), 200)

        with frozen(stores.postgres):
            assert "not answered" in problem(api.get("/readyz", timeout=30), 503, "unavailable")
            expect(api.get("/healthz"), 200)
        eventually(lambda: api.get("/readyz").is_success)


def test_the_health_check_of_compose_goes_past_a_proxy(embedded):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    code = services["studies"]["healthcheck"]["test"][-1]
    code = code.replace("http://127.0.0.1:8000", embedded.url)
    dead_proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}"}
    subprocess.run([sys.executable, "-c", code], env=dead_proxy, check=True)
