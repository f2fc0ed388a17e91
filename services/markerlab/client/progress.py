"""Following jobs on standard error: with progress bars, or with lines in a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from markerlab.client import Document

Runner = Callable[[str, Document], Document]

_LINE_SECONDS = 30


class RunsJobs(Protocol):
    def run(
        self, collection: str, request: Document, on_progress: Callable[[Document], None]
    ) -> Document: ...


class _Lines:
    """One for each stage, and then now and again as it gets on."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._stage, self._done, self._written_at = "", 0, 0.0

    def update(self, stage: str, done: int, total: int) -> None:
        is_due = done != self._done and time.monotonic() - self._written_at >= _LINE_SECONDS
        if stage != self._stage or is_due:
            self._stage, self._done, self._written_at = stage, done, time.monotonic()
            self._console.out(f"{time.strftime('%H:%M:%S')} {stage} ({done} of {total})")


@contextmanager
def showing_progress(
    client: RunsJobs, warn: Callable[[str], None], quiet: bool = False
) -> Iterator[Runner]:
    """Gives a function that runs a request in a collection. `warn` is called at the end."""
    columns = (
        TextColumn("{task.description:<44}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    warnings: dict[str, None] = {}
    console = Console(stderr=True)
    has_bars = not quiet and (console.is_interactive or console.is_jupyter)
    lines = _Lines(console)

    def run(collection: str, request: Document) -> Document:
        bar = progress.add_task(f"{collection}: starting", total=None)

        def update(now: Document) -> None:
            text = f"{collection}: {now['stage']}"
            progress.update(bar, description=text, completed=now["done"], total=now["total"])
            if not quiet and not has_bars:
                lines.update(text, now["done"], now["total"])

        job = client.run(collection, request, update)
        warnings.update(dict.fromkeys(notice["message"] for notice in job["warnings"]))
        return job

    with Progress(*columns, console=console, disable=not has_bars) as progress:
        yield run
    for message in warnings:
        warn(message)
