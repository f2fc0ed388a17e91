"""Starting and stopping the processes of a test."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import psutil

MARKERLAB = [sys.executable, "-m", "markerlab.cli"]


# Below the range that the system gives out, so that none is taken while its server is starting.
_PORTS = cycle(secrets.SystemRandom().sample(range(12_000, 32_000), 20_000))


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return found


def environment(**settings):
    """This process's, with only the given markerlab settings."""
    inherited = {name: value for name, value in os.environ.items() if "MARKERLAB_" not in name}
    return inherited | {f"MARKERLAB_{name.upper()}": str(value) for name, value in settings.items()}


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def _signal_family(process, number):
    parent = psutil.Process(process.popen.pid)
    parent.send_signal(number)
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.send_signal(number)


def resume(process):
    if process.popen.poll() is None:
        _signal_family(process, signal.SIGCONT)


@contextmanager
def frozen(process):
    """With its children, as when its host hangs."""
    _signal_family(process, signal.SIGSTOP)
    try:
        yield
    finally:
        resume(process)


class Process:
    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self._options = (
            list(map(str, command)),
            log,
            port,
            options,
        )
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(self.command, stdout=log, stderr=log, **self._options)
        return self

    def wait_for_port(self):
        def listening():
            assert self.popen.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listening)
        return self

    def fork_server(self):
        children = psutil.Process(self.popen.pid).children()
        [server] = [each for each in children if "forkserver" in " ".join(each.cmdline())]
        return server

    def task_processes(self):
        return self.fork_server().children()

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        try:
            return self.popen.wait(30)
        finally:
            self.popen.kill()
