"""The ids by which a caller follows a request through its own systems and this one."""

import re
import secrets
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from typing import Self

_REQUEST_ID = re.compile("[ -~]{1,200}")
# W3C Trace Context. Versions after 00 may add fields.
_TRACEPARENT = re.compile(
    "(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{1,100})?"
)


@dataclass(frozen=True)
class Trace:
    request_id: str
    traceparent: str | None

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self:
        """A malformed header is ignored, since a fault in tracing should fail no call."""
        request_id, parent = headers.get("x-request-id", ""), headers.get("traceparent", "")
        return cls(
            request_id if _REQUEST_ID.fullmatch(request_id) else secrets.token_hex(16),
            parent if _TRACEPARENT.fullmatch(parent) else None,
        )

    def headers(self) -> dict[str, str]:
        headers = {"X-Request-Id": self.request_id}
        if self.traceparent:
            headers["traceparent"] = self.traceparent
        return headers


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def fields() -> dict[str, str | None]:
    """Of the request in hand, for a log line or a row. Empty outside a request."""
    trace = current.get()
    return asdict(trace) if trace else {}
