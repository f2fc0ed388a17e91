"""What `migrate`, `serve` and `worker` do."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext

import uvicorn
from sqlalchemy import func, select
from sqlalchemy.exc import ArgumentError, OperationalError

from markerlab.cli import data_folder
from markerlab.cli.errors import CommandError
from markerlab.product import KINDS, SERVICES, named_services
from markerlab.runtime import audit, ownership
from markerlab.runtime.backend import Backend
from markerlab.runtime.housekeeping import housekeeping
from markerlab.runtime.http.app import Service, create_app
from markerlab.runtime.jobs.worker import running_worker
from markerlab.runtime.key_file import write_secret
from markerlab.runtime.keys import Caller, add_first_key, add_key, new_secret
from markerlab.runtime.logs import log_as_json
from markerlab.runtime.schema import workspaces
from markerlab.runtime.settings import Settings
from markerlab.runtime.verification import add_missing_digests

logger = logging.getLogger("markerlab")


@contextmanager
def open_backend(
    settings: Settings, migrating: bool = False, claiming: bool = False
) -> Iterator[Backend]:
    os.umask(0o077)
    if settings.embedded:
        data_folder.make_private(settings.data_dir)
    with ExitStack() as stack:
        with data_folder.locked(settings.data_dir) if settings.embedded else nullcontext():
            try:
                backend = stack.enter_context(closing(Backend(settings, KINDS)))
                migrated = backend.database.is_migrated()
            except (ArgumentError, OperationalError) as error:
                cause = getattr(error, "orig", error)
                detail = f"Cannot use the database (MARKERLAB_DATABASE_URL): {cause}"
                raise CommandError(detail) from None
            if settings.embedded or migrating:
                _install(backend)
                if not ownership.is_initialised(backend):  # a new job store, or release 0.1's
                    add_missing_digests(backend.database, backend.storage)
                    ownership.initialise(backend)
            elif not migrated:
                raise CommandError("The database is not up to date. Run 'markerlab migrate' first.")
        if claiming:
            ownership.claim(backend)
        if not ownership.is_owner(backend):
            logger.warning(ownership.NOT_OWNER)
        yield backend


def _install(backend: Backend) -> None:
    settings = backend.settings
    backend.database.migrate()
    secret = settings.api_key.get_secret_value() if settings.api_key else new_secret()
    with backend.database.write() as connection:
        # Before the commit, so that no crash can leave a key that nobody knows.
        if add_first_key(connection, secret) and not settings.api_key:
            _hand_over(settings, "The first API key", secret)


def add_admin_key(backend: Backend) -> None:
    """For an operator who has lost theirs. It belongs to the first workspace."""
    secret = new_secret()
    with backend.database.write() as connection:
        workspace_id = connection.execute(select(func.min(workspaces.c.id))).scalar_one()
        key = add_key(connection, workspace_id, "recovered", "admin", secret)
        itself = Caller(key.id, workspace_id, "admin")
        with audit.during(audit.Call(itself, "COMMAND", "migrate")):
            audit.record(connection, "create", "keys", key.id)
    _hand_over(backend.settings, "The new admin key", secret)


def _hand_over(settings: Settings, name: str, secret: str) -> None:
    if settings.embedded:
        write_secret(settings.key_file, secret)
        logger.info("%s is in %s", name, settings.key_file)
    else:
        print(f"{name}, shown only now: {secret}", flush=True)


class Server(uvicorn.Server):
    def __init__(self, backend: Backend, services: Sequence[Service], log_level: str) -> None:
        self._app = create_app(backend, services, SERVICES)
        # Longer than a proxy keeps an idle connection, or the two would race to close it.
        super().__init__(
            uvicorn.Config(
                self._app,
                log_level=log_level,
                log_config=None,
                access_log=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=10,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.watcher.release_all()
        await super().shutdown(sockets)


@contextmanager
def working(settings: Settings, names: Sequence[str], n_slots: int) -> Iterator[Backend]:
    names = [service.name for service in named_services(names)]
    with (
        open_backend(settings) as backend,
        housekeeping(backend, tends_storage="studies" in names),
        running_worker(backend, names, n_slots),
    ):
        yield backend


@contextmanager
def serving_in_thread(backend: Backend) -> Iterator[str]:
    """Gives the address. It ends with its command, so no other command is told of it."""
    with _listen("127.0.0.1", 0) as listener:
        server = Server(backend, SERVICES, "warning")
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    # Accepted connections inherit this; without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stop.set())
    return stop


def serve(settings: Settings, names: Sequence[str], host: str, port: int, n_slots: int) -> None:
    log_as_json()
    services = named_services(names)
    is_whole = settings.embedded and services == SERVICES
    with (
        working(settings, names, n_slots) as backend,
        _listen(host, port) as listener,
        data_folder.announcing(settings.data_dir, url_of(listener)) if is_whole else nullcontext(),
    ):
        server = Server(backend, services, "info")
        # uvicorn raises the signal again once it has stopped, which must not skip our own stop.
        _stop_on_signals()
        logger.info("Serving on %s with %d compute slots", url_of(listener), n_slots)
        server.run([listener])


def work(settings: Settings, names: Sequence[str], n_slots: int) -> None:
    stop = _stop_on_signals()
    log_as_json()
    with working(settings, names, n_slots):
        logger.info("Working with %d compute slots", n_slots)
        stop.wait()
