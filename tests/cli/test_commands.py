import json
import os
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

from markerlab.cli import data_folder
from markerlab.cli.client import connect
from markerlab.cli.main import app
from markerlab.cli.openapi import documents
from markerlab.cli.processes import open_backend
from markerlab.errors import Unreachable
from markerlab.runtime.settings import Settings
from tests.support.api import Api, expect
from tests.support.cohorts import simulated_frames, tsv
from tests.support.processes import MARKERLAB, Process, environment, free_port
from tests.support.requirements import ROOT
from tests.support.servers import ADMIN_KEY


def markerlab(*arguments, **settings):
    command = [*MARKERLAB, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True)


@pytest.fixture(autouse=True)
def own_umask():
    """A command that runs in this process changes it."""
    os.umask(umask := os.umask(0o077))
    yield
    os.umask(umask)


@pytest.fixture
def invoke(tmp_path):
    """A command in this process, which is far quicker to start."""

    def run(*arguments, **settings):
        env = {name: None for name in os.environ if name.startswith("MARKERLAB_")}
        env |= environment(data_dir=tmp_path / "data", **settings)
        return CliRunner().invoke(app, [*map(str, arguments)], env=env, catch_exceptions=False)

    return run


def test_the_demo_starts_its_own_server_and_finds_the_planted_markers(tmp_path):
    demo = markerlab("demo", "--data-dir", tmp_path / "data", "--out", tmp_path)
    assert demo.returncode == 0, demo.stderr
    assert "simulated" in demo.stderr
    assert demo.stdout.count("planted-") >= 4
    assert "There is a moderate signal." in (tmp_path / "report.html").read_text()


def test_a_first_start_writes_a_private_key_and_the_command_line_finds_the_server(tmp_path):
    data, port = tmp_path / "data", free_port()
    command = [*MARKERLAB, "serve", "--port", port, "--data-dir", data, "--workers", 0]
    server = Process(command, tmp_path / "log", port, env=environment()).wait_for_port()
    try:
        key = (data / "api-key").read_text().strip()
        with Api(f"http://127.0.0.1:{port}", key) as api:
            expect(api.get("/v1/keys"), 200)
        assert "valid API key" in markerlab("demo", "--data-dir", data, api_key="wrong").stderr
        assert f"Cannot listen on 127.0.0.1:{port}" in markerlab(*command[len(MARKERLAB) :]).stderr
    finally:
        assert server.stop() == 0
    assert '"status": 401' in server.log.read_text()
    assert stat.S_IMODE(data.stat().st_mode) == 0o700
    assert not any(path.stat().st_mode & 0o077 for path in data.rglob("*"))
    assert key.encode() not in (data / "markerlab.db").read_bytes() + server.log.read_bytes()


def test_a_deployment_must_migrate_first_and_is_shown_its_key_once(stores, tmp_path):
    settings = stores.fresh() | {"storage_url": tmp_path}
    assert "markerlab migrate" in markerlab("worker", **settings).stderr
    assert ["mlk_" in markerlab("migrate", **settings).stdout for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["serve", "selections"], {}, "no service 'selections'"),
        (["migrate"], {"lease_seconds": "soon"}, "MARKERLAB_LEASE_SECONDS"),
        (["migrate"], {"database_url": "not a url"}, "MARKERLAB_DATABASE_URL"),
        (["migrate"], {"broker_url": "redis:6379"}, "MARKERLAB_BROKER_URL"),
        (["jobs", "list"], {"url": "http://127.0.0.1:80OO"}, "MARKERLAB_URL"),
        (["jobs", "list"], {"api_key": "secret\rsecret"}, "MARKERLAB_API_KEY"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, settings, cause):
    result = markerlab(*arguments, data_dir=tmp_path, **settings)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert "secret" not in result.stderr


def test_commands_can_set_a_new_folder_up_at_once_and_borrow_no_passing_server(tmp_path):
    settings = Settings(data_dir=tmp_path / "data")

    def set_up(_):
        with open_backend(settings):
            return settings.key_file.read_text()

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(set_up, range(8)))) == 1
    with ExitStack() as first:
        first.enter_context(connect(settings, workers=0))
        with connect(settings, workers=0) as second:
            first.close()
            assert len(second.call("GET", "/v1/keys")["items"]) == 1


def test_no_key_goes_to_the_port_of_a_server_that_has_stopped(embedded, tmp_path):
    with ExitStack() as serving:
        serving.enter_context(data_folder.announcing(tmp_path, embedded.url))
        with connect(Settings(data_dir=tmp_path, api_key=ADMIN_KEY), workers=0) as client:
            client.call("GET", "/v1/jobs")
            serving.close()
            with pytest.raises(Unreachable, match="has stopped"):
                client.call("GET", "/v1/jobs")


def test_a_rotated_or_lost_admin_key_does_not_lock_the_command_line_out(invoke, tmp_path):
    [first] = json.loads(invoke("keys", "list", "--json").stdout)
    rotated = invoke("keys", "rotate", first["id"], "--grace-seconds", 0)
    assert (tmp_path / "data/api-key").read_text() == rotated.stdout
    (tmp_path / "data/api-key").unlink()
    assert invoke("migrate", "--new-admin-key").exit_code == 0
    assert "recovered" in invoke("keys", "list").stdout


def test_help_imports_nothing_heavy():
    code = (
        "import sys, markerlab.cli.main; print({'numpy', 'fastapi', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_openapi_documents_are_current():
    stored = {path.name: path.read_text() for path in (ROOT / "openapi").iterdir()}
    assert stored == documents(), "run `make openapi`"


def test_client_commands_and_their_exit_statuses(embedded_api, invoke, tmp_path):
    api, (expression, samples) = embedded_api, simulated_frames()
    files = tmp_path / "expression.tsv", tmp_path / "samples.tsv"
    for path, frame in zip(files, (expression, samples), strict=True):
        path.write_bytes(tsv(frame))
    server = {"url": api.base_url, "api_key": api.headers["Authorization"].removeprefix("Bearer ")}

    def command(status, *arguments, **changes):
        result = markerlab(*arguments, **server | changes)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    request, out = tmp_path / "request.json", tmp_path / "out"
    request.write_text('{"skip": ["marker_statistics"], "method": {"max_features": 4}}')
    options = "--outcome", "size", "--request", request, "--out", out, "--json"
    study = json.loads(command(0, "run", *files, *options, "--where", "stage=early"))
    assert (study["request"]["outcome"]["type"], len(study["result"]["features"])) == (
        "continuous",
        4,
    )
    model = tmp_path / "model.json"
    model.write_bytes(zipfile.ZipFile(out / "study.zip").read("model.json"))
    late = "--samples", files[1], "--where", "stage=early", "--out", out / "new/new.csv"
    assert "72 ok" in command(0, "predict", model, files[0], *late)
    command(
        0, "jobs", "table", study["result"]["evaluation_id"], "stability", "--out", out / "t.csv"
    )
    assert (out / "t.csv").read_text().startswith('"feature","frequency"')
    assert study["id"] in command(0, "jobs", "list", "--kind", "study")
    assert "needed by" in command(1, "datasets", "delete", study["request"]["dataset_id"])
    assert "no dataset" in invoke("datasets", "delete", study["id"], **server).stderr
    command(0, "jobs", "delete", study["id"], api_key=f"{server['api_key']}\r")
    request.write_text('{"method": "pso"}')
    assert '"method" must be a JSON object' in invoke("run", *files, *options, **server).stderr

    assert "Did you mean 'stage'" in command(1, "run", *files, "--outcome", "Stage", "--out", out)
    assert "--event" in command(2, "run", *files, "--time", "days", "--out", out)
    files[0].write_text("gene\ta\tb\ng1\t1\tmany\ng2\t2\t3\n")
    assert "many" in command(3, "datasets", "import", files[0])
    assert "Cannot reach" in command(4, "jobs", "list", url=f"http://127.0.0.1:{free_port()}")
    assert expect(api.get("/v1/files"), 200)["items"] == []


def test_keys_are_managed_with_no_server_running(tmp_path):
    key = json.loads(
        markerlab("keys", "create", "lims", "--role", "read", "--json", data_dir=tmp_path).stdout
    )
    assert key["id"] in markerlab("keys", "list", data_dir=tmp_path).stdout
    assert (
        "read-only"
        in markerlab("keys", "revoke", key["id"], data_dir=tmp_path, api_key=key["key"]).stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(source, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip, target = tmp_path / "venv/bin/pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True
        )
        [target] = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "--quiet", "--no-compile", target], check=True)
    env = environment(data_dir=tmp_path / "data") | {"PYTHONPATH": ""}
    subprocess.run([tmp_path / "venv/bin/markerlab", "demo"], cwd=tmp_path, env=env, check=True)
    assert "There is a moderate signal." in (tmp_path / "markerlab-demo/report.html").read_text()
