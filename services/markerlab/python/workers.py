"""Where the interpreter's tasks run: in the calling process, or in a pool of others."""

import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from importlib import import_module
from multiprocessing import current_process
from typing import Protocol, TypeVar

from loky import ProcessPoolExecutor, cpu_count

from markerlab.runtime.jobs.fork_server import ENVIRONMENT

Output = TypeVar("Output")

_IDLE_SECONDS = 300  # then a process ends, and gives its memory back


class Workers(Protocol):
    count: int

    def submit(self, call: Callable[[], Output]) -> Future[Output]: ...

    def stop(self) -> None:
        """End all that is running. Later tasks can still be submitted."""


class ThisProcess:
    count = 1

    def submit(self, call: Callable[[], Output]) -> Future[Output]:
        future = Future[Output]()
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)
        return future

    def stop(self) -> None:
        pass


class Pool:
    """Its processes stay between studies, so only the first waits for their imports.

    They are loky's, because those of `multiprocessing` would run the user's script again.
    """

    def __init__(self) -> None:
        self.count = 1
        self._executor: ProcessPoolExecutor | None = None

    def start(self, count: int | None) -> None:
        """Returns at once, so that the caller can do its own imports meanwhile."""
        if count is None:
            count = 1 if current_process().daemon else cpu_count()  # a daemon can have no children
        if count < 1:
            raise ValueError(f"'workers' must be at least 1, not {count}.")
        if count != self.count:
            self.stop()
        self.count = count
        if count > 1:
            try:
                self.submit(int)  # any task makes the processes start
            except BrokenExecutor:  # one has been killed since the last study
                self.stop()

    def submit(self, call: Callable[[], Output]) -> Future[Output]:
        if self._executor is None:
            self._executor = ProcessPoolExecutor(
                self.count, timeout=_IDLE_SECONDS, initializer=_prepare_process, env=ENVIRONMENT
            )
        future: Future[Output] = self._executor.submit(call)
        return future

    def stop(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)


def _prepare_process() -> None:
    # A terminal sends Ctrl-C to every process. The caller gets it too, and ends the pool.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module("markerlab.product")
