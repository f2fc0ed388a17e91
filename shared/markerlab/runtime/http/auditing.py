"""Records the calls that do not record themselves, whichever route answers them."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import Message, Scope, Send

from markerlab.runtime import audit
from markerlab.runtime.audit import Call
from markerlab.runtime.database import Database
from markerlab.runtime.http.monitoring import METRICS_PATH
from markerlab.runtime.keys import Caller

REPLAYED_HEADER = "Idempotent-Replayed"
# Polling would otherwise bury the trail, and make a write of every read.
_REPEAT_SECONDS = 60
_LONGEST_PATH = 300


class Auditor:
    def __init__(self) -> None:
        self._read_at: OrderedDict[tuple[str, str, str], float] = OrderedDict()  # oldest first

    @contextmanager
    def watching(
        self, database: Database, caller: Caller, scope: Scope, send: Send
    ) -> Iterator[Send]:
        """Gives a `send` that lets no answer out before it is on record."""
        call = Call(caller, scope["method"], quote(scope["path"])[:_LONGEST_PATH])

        async def send_on_record(message: Message) -> None:
            if message["type"] == "http.response.start" and not call.recorded:
                await self._record(database, call, scope, message)
            await send(message)

        with audit.during(call):
            yield send_on_record

    async def _record(self, database: Database, call: Call, scope: Scope, start: Message) -> None:
        # Metrics hold nobody's data, and scrapes never end.
        if start["status"] != 403 and (start["status"] >= 300 or call.path == METRICS_PATH):
            return
        headers = Headers(raw=start["headers"])
        collection, *rest = headers.get("location", call.path).removeprefix("/v1/").split("/")
        has_id = "location" in headers or bool(scope.get("path_params"))
        resource_id = rest.pop(0) if has_id else None
        if start["status"] == 403:
            action = "denied"
        elif call.method == "GET" or REPLAYED_HEADER in headers:
            action = "read" if has_id else "list"
        else:  # such as POST .../validate
            action = rest[-1] if rest else {"POST": "create"}.get(call.method, call.method.lower())
        seen = call.caller.key_id, call.path, action
        if call.method == "GET" and self._is_recent(seen):
            return

        def write() -> None:
            with database.write() as connection:
                audit.record(connection, action, collection, resource_id)

        await run_in_threadpool(write)
        if call.method == "GET":
            self._read_at.setdefault(seen, time.monotonic())

    def _is_recent(self, seen: tuple[str, str, str]) -> bool:
        stale = time.monotonic() - _REPEAT_SECONDS
        while self._read_at and next(iter(self._read_at.values())) < stale:
            self._read_at.popitem(last=False)
        return seen in self._read_at
