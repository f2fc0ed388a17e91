"""The command line's way to a server: the one named, the one on the data folder, or its own."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx

from markerlab.cli import data_folder
from markerlab.cli.errors import CommandError
from markerlab.cli.start_up import starting
from markerlab.client.server import Client
from markerlab.errors import Unreachable
from markerlab.runtime.key_file import read_secret
from markerlab.runtime.settings import Settings


@contextmanager
def connect(settings: Settings, workers: int) -> Iterator[Client]:
    with _interrupting_on_signals(), ExitStack() as stack:
        hooks: list[Callable[..., None]] = []
        if settings.url:
            url = str(settings.url)
        elif announced := data_folder.running_server(settings.data_dir):
            url = announced
            hooks.append(partial(_require_server, settings.data_dir, url))
        else:
            with starting([], workers):
                from markerlab.cli import processes

            backend = stack.enter_context(processes.working(settings, [], workers))
            url = stack.enter_context(processes.serving_in_thread(backend))
        http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {_api_key(settings)}"},
            timeout=120,
            # A proxy from the environment is no way to a server on this host.
            trust_env=bool(settings.url),
            event_hooks={"request": hooks},
        )
        yield Client(stack.enter_context(http))


@contextmanager
def _interrupting_on_signals() -> Iterator[None]:
    """A scheduler or a closed terminal then cancels the command's job, as Ctrl-C does."""
    # Under nohup SIGHUP is ignored, and stays so.
    numbers = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _require_server(folder: Path, url: str, request: httpx.Request) -> None:
    """Once the server has stopped, anyone on this host can take its port, and so the key."""
    if data_folder.running_server(folder) != url:
        raise Unreachable(f"The server at {url} has stopped.")


def _api_key(settings: Settings) -> str:
    if settings.api_key:
        return settings.api_key.get_secret_value()
    if settings.url:
        raise CommandError("Set MARKERLAB_API_KEY to a key of the server.")
    if key := read_secret(settings.key_file):
        return key
    raise CommandError("Set MARKERLAB_API_KEY, or run 'markerlab migrate --new-admin-key'.")
