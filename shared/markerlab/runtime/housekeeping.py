"""The chores that a process repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from markerlab.runtime import ownership, removals
from markerlab.runtime.backend import Backend

logger = logging.getLogger(__name__)

_STORAGE_SECONDS, _CACHE_SECONDS = 10, 60


@contextmanager
def repeating(chore: Callable[[], None], pause_seconds: float) -> Iterator[None]:
    """At once, and then after each pause."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception:
                logger.exception("%s failed, and will be tried again", chore.__name__)
            stopping.wait(pause_seconds)

    thread = threading.Thread(target=repeat, name=chore.__name__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(timeout=5)  # it may be waiting for a store that does not answer


@contextmanager
def housekeeping(backend: Backend, tends_storage: bool) -> Iterator[None]:
    """Every process tends its host's cache. One service is enough for the shared storage."""

    def tend_storage() -> None:
        if tends_storage:
            removals.remove_due(backend)
            ownership.renew(backend)
            if backend.database.reserve:
                backend.database.reserve.fill()

    with (
        repeating(backend.storage.forget_deleted, _CACHE_SECONDS),
        repeating(tend_storage, _STORAGE_SECONDS),
    ):
        yield
