"""The audit trail: which key created, read and deleted what.

A change records itself in its own transaction, so that neither exists without the other. The gate
records every other call (see `http.auditing`).
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import Connection, insert

from markerlab.runtime import tracing
from markerlab.runtime.keys import Caller
from markerlab.runtime.schema import audit_events, moment_of, new_id


@dataclass
class Call:
    caller: Caller
    method: str
    path: str  # percent-encoded, without the query
    recorded: bool = False


_current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


@contextmanager
def during(call: Call) -> Iterator[None]:
    token = _current_call.set(call)
    try:
        yield
    finally:
        _current_call.reset(token)


def record(
    connection: Connection,
    action: str,
    collection: str,
    resource_id: str | None,
    workspace_id: str | None = None,
) -> None:
    """`workspace_id` is the resource's, where that is not the caller's."""
    record_all(connection, action, [(collection, resource_id)], workspace_id)


def record_all(
    connection: Connection,
    action: str,
    resources: Sequence[tuple[str, str | None]],
    workspace_id: str | None = None,
) -> None:
    """An event for each pair of a collection and an id."""
    if (call := _current_call.get()) is None:
        return
    event = insert(audit_events).values(
        workspace_id=workspace_id or call.caller.workspace_id,
        key_id=call.caller.key_id,
        action=action,
        method=call.method,
        path=call.path,
        **tracing.fields(),
    )
    rows = []
    for collection, resource_id in resources:
        own_id = new_id()  # its time is the event's, so a span of time is a range of ids
        about = {"collection": collection, "resource_id": resource_id}
        rows.append({"id": own_id, "created_at": moment_of(own_id), **about})
    connection.execute(event, rows)
    call.recorded = True
