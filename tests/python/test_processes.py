"""The API in a process of its own, as a user's script has it."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from jupyter_client import KernelManager

from tests.support.processes import environment, eventually
from tests.support.requirements import ROOT


def test_importing_the_package_imports_no_library():
    code = (
        "import sys; before = set(sys.modules); import markerlab; "
        "print(*{name.partition('.')[0] for name in sys.modules.keys() - before})"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(imported) - sys.stdlib_module_names == {"markerlab"}


# It has no `if __name__ == "__main__"`.
SCRIPT = """
import signal
import sys
import markerlab
from tests.support.cohorts import simulated_frames

# A test run in the background of a shell passes on that Ctrl-C is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
print("started", flush=True)
cohort = simulated_frames(100, 30)
options = dict(outcome="stage", positive="late", workers=2, seed=1)
try:
    markerlab.study(*cohort, method="ibcga", preset="paper", progress=False, **options)
except KeyboardInterrupt:
    print("interrupted", flush=True)
sys.stdin.readline()
print(markerlab.study(*cohort, skip=["marker_statistics", "rule_set"], **options).verdict)
"""


def test_ctrl_c_ends_the_work_and_the_next_study_runs(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    env = environment(data_dir=tmp_path) | {"PYTHONPATH": str(ROOT), "TMPDIR": str(temporary)}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(command, env=env, text=True, process_group=0, **pipes) as script:
        try:
            # A task has saved its state, so days of searching have begun.
            eventually(lambda: script.poll() or list(temporary.glob("*/jobs/*/scratch/*/*/*")))
            children = psutil.Process(script.pid).children()
            workers = [each for each in children if "popen_loky" in " ".join(each.cmdline())]
            os.killpg(script.pid, signal.SIGINT)  # as a terminal does
            lines = [script.stdout.readline(), script.stdout.readline()]
            assert lines == ["started\n", "interrupted\n"]
            assert len(workers) == 2
            assert not any(worker.is_running() for worker in workers)
            printed, progress = script.communicate("\n", timeout=300)
        except BaseException:
            os.killpg(script.pid, signal.SIGKILL)
            raise
    assert printed == "signal\n"
    assert "studies: done" in progress
    assert "Traceback" not in progress
    assert list(temporary.iterdir()) == []


CELLS = [
    """
import markerlab
from tests.support.cohorts import simulated_frames

cohort = simulated_frames(100, 30)
options = dict(outcome="stage", positive="late", workers=2, skip=["marker_statistics", "rule_set"])
markerlab.study(*cohort, method="ibcga", preset="paper", **options)
""",
    "markerlab.study(*cohort, **options)",
]


@pytest.mark.slow
def test_a_notebook_shows_progress_is_interrupted_and_then_shows_a_report(tmp_path):
    env = environment(data_dir=tmp_path) | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path)}
    kernel = KernelManager(connection_file=str(tmp_path / "kernel.json"))
    kernel.start_kernel(env=env)
    client, outputs = kernel.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(120)

        def interrupt_once_it_selects(message):
            shown = message["content"].get("data", {}).get("text/html", "")
            if "<progress" in shown and "selecting" in shown and not outputs:
                outputs.append(message)
                kernel.interrupt_kernel()

        reply = client.execute_interactive(
            CELLS[0], output_hook=interrupt_once_it_selects, timeout=300
        )
        assert reply["content"]["ename"] == "KeyboardInterrupt"
        client.execute_interactive(CELLS[1], output_hook=outputs.append, timeout=300)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()
    [result] = [each["content"] for each in outputs if each["msg_type"] == "execute_result"]
    assert "&lt;h2&gt;Methods&lt;/h2&gt;" in result["data"]["text/html"]
    assert "Signature: g00" in result["data"]["text/plain"]
