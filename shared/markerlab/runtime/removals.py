"""Removing stored files.

A file is never removed for being unknown to the job store, which may be out of date. The
transaction that gives a file up lists it here, so a crash only delays its removal.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from markerlab.runtime import ownership
from markerlab.runtime.backend import Backend
from markerlab.runtime.schema import removals

_BATCH = 500


def schedule(
    backend: Backend, connection: Connection, keys: Sequence[str], seconds: float | None = None
) -> None:
    """Due by default after a lease, when any task that was still writing there has stopped."""
    if keys:
        delay = backend.settings.lease_seconds if seconds is None else seconds
        due_ms = backend.database.now_ms + int(1000 * delay)
        connection.execute(insert(removals).values(due_ms=due_ms), [{"key": key} for key in keys])


def unschedule(connection: Connection, key: str) -> None:
    connection.execute(delete(removals).filter_by(key=key))


def remove_now(backend: Backend, keys: Sequence[str]) -> None:
    """To be called once the transaction that gave them up has committed."""
    if keys and ownership.is_owner(backend):
        for key in keys:
            backend.storage.discard(key)


def remove_due(backend: Backend) -> None:
    """What cannot be removed stays listed."""
    due = select(removals).where(removals.c.due_ms <= backend.database.now_ms)
    last_id = ""
    while ownership.is_owner(backend):
        batch = due.where(removals.c.id > last_id).order_by(removals.c.id).limit(_BATCH)
        with backend.database.read() as connection:
            rows = connection.execute(batch).all()
        if not rows:
            return
        removed = [row.id for row in rows if backend.storage.discard(row.key)]
        with backend.database.write() as connection:
            connection.execute(delete(removals).where(removals.c.id.in_(removed)))
        last_id = rows[-1].id
