"""Progress in Jupyter, where a terminal's bars cannot be redrawn."""

import sys
import time
from collections.abc import Callable
from html import escape
from typing import Any

from markerlab.client import Document
from markerlab.client.progress import RunsJobs

_PAUSE_SECONDS = 0.25  # Jupyter drops the output of a cell that sends too much
_NOTHING = {"text/plain": ""}


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class NotebookProgress:
    """Runs jobs with one bar, which shows the current one and goes when it ends."""

    def __init__(self, jobs: RunsJobs) -> None:
        self._jobs = jobs
        self._output: Any = sys.modules["IPython"].display.display(
            _NOTHING, raw=True, display_id=True
        )

    def run(
        self, collection: str, request: Document, on_progress: Callable[[Document], None]
    ) -> Document:
        started = shown = time.monotonic()

        def update(progress: Document) -> None:
            nonlocal shown
            on_progress(progress)
            if time.monotonic() - shown > _PAUSE_SECONDS:
                shown = time.monotonic()
                text = f"{collection}: {progress['stage']} ({shown - started:.0f} s)"
                self._show(text, progress["done"], progress["total"])

        self._show(f"{collection}: starting", 0, 1)
        try:
            return self._jobs.run(collection, request, update)
        finally:
            self._output.update(_NOTHING, raw=True)

    def _show(self, text: str, done: int, total: int) -> None:
        bar = f'<progress value="{done:d}" max="{total:d}"></progress> {escape(text)}'
        self._output.update({"text/html": bar, "text/plain": text}, raw=True)
