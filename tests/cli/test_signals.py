"""`markerlab run` under a scheduler, which keeps a log file and stops it with a signal."""

import signal

import pytest

from tests.support.api import expect
from tests.support.cohorts import simulated_frames, tsv
from tests.support.processes import MARKERLAB, Process, environment, eventually


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_run_logs_its_progress_and_a_signal_cancels_its_study(embedded_api, tmp_path, number):
    api, files = embedded_api, [tmp_path / "expression.tsv", tmp_path / "samples.tsv"]
    for path, frame in zip(files, simulated_frames(), strict=True):
        path.write_bytes(tsv(frame))
    command = [*MARKERLAB, "run", *files, "--time", "days", "--event", "died", "--out", tmp_path]
    command += ["--method", "ibcga", "--preset", "paper"]
    key = api.headers["Authorization"].removeprefix("Bearer ")
    run = Process(
        command,
        tmp_path / "log",
        env=environment(url=api.base_url, api_key=key),
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
    )
    try:
        eventually(lambda: "studies: selecting (0 of" in run.log.read_text() or run.popen.poll())
    finally:
        status = run.stop(number)
    assert status == 130, run.log.read_text()
    [study] = expect(api.get("/v1/studies"), 200)["items"]
    assert study["status"] == "cancelled"
