"""One call of the API: its workspace, its temporary files, its progress and its warnings."""

import inspect
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from markerlab.client.progress import Runner, RunsJobs, showing_progress
from markerlab.errors import MarkerlabError, MarkerlabWarning
from markerlab.python.notebook import NotebookProgress, in_notebook
from markerlab.python.workers import Pool
from markerlab.python.workspaces import ServerWorkspace, Workspace


@dataclass(frozen=True)
class Call:
    workspace: Workspace
    run: Runner
    folder: Path


class Caller:
    """Makes the calls of one session: on `server`, or else in this process."""

    def __init__(self, server: ServerWorkspace | None = None) -> None:
        self._workspace: Workspace | None = server
        self._pool = None if server else Pool()
        # In process, threads take turns: a study has all the cores anyway.
        self._turn = nullcontext() if server else threading.Lock()
        self._closed = False

    @contextmanager
    def call(
        self, progress: bool, uses_pool: bool = False, workers: int | None = None
    ) -> Iterator[Call]:
        if self._closed:
            raise MarkerlabError("This session is closed. Load a saved model in a new one.")
        messages: list[str] = []
        with self._turn, TemporaryDirectory(prefix="markerlab-") as folder:
            if self._pool and uses_pool:
                self._pool.start(workers)
            workspace = self._opened()
            jobs: RunsJobs = workspace
            if progress and in_notebook():
                jobs, progress = NotebookProgress(workspace), False
            with showing_progress(jobs, messages.append, quiet=not progress) as run:
                yield Call(workspace, run, Path(folder))
        for message in messages:
            warnings.warn(message, MarkerlabWarning, stacklevel=_level_of_user())

    def close(self) -> None:
        self._closed = True
        if self._pool:
            self._pool.stop()
        if self._workspace:
            self._workspace.close()

    def _opened(self) -> Workspace:
        if self._workspace is None:
            # Imported only now, while the pool's processes import the same.
            from markerlab.python.local import LocalWorkspace

            assert self._pool
            self._workspace = LocalWorkspace(self._pool)
        return self._workspace


DEFAULT_CALLER = Caller()
# A forked process can use neither its parent's workers nor its folder.
os.register_at_fork(after_in_child=lambda: Caller.__init__(DEFAULT_CALLER))


def _level_of_user() -> int:
    """A warning should point at the user's own line."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("markerlab.", "contextlib")):
        level, frame = level + 1, frame.f_back
    return level
