"""Following jobs with progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from markerlab.client import Document

Runner = Callable[[str, Document], Document]


class RunsJobs(Protocol):
    def run(
        self, collection: str, request: Document, on_progress: Callable[[Document], None]
    ) -> Document: ...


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

    def run(collection: str, request: Document) -> Document:
        bar = progress.add_task(f"{collection}: starting", total=None)

        def update(now: Document) -> None:
            text = f"{collection}: {now['stage']}"
            progress.update(bar, description=text, completed=now["done"], total=now["total"])

        job = client.run(collection, request, update)
        warnings.update(dict.fromkeys(notice["message"] for notice in job["warnings"]))
        return job

    with Progress(*columns, console=Console(stderr=True), disable=quiet) as progress:
        yield run
    for message in warnings:
        warn(message)
