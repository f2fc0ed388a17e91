"""The gate in front of /v1, and what routes learn from it."""

import re
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from markerlab.contracts.base import NO_NUL
from markerlab.contracts.problems import Problem, Refusal
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.auditing import Auditor
from markerlab.runtime.http.errors import problem_response
from markerlab.runtime.keys import Caller, find_caller

UPLOAD_PATH = "/v1/files"
# The endings of the POST routes that change nothing, and so are open to read-only keys.
READING_POSTS = ("/validate", "/predict", "/resolve", "/lookup")
_READ_ONLY = Problem.of(403, "forbidden", "This key is read-only. Use one with the role 'write'.")
# All that the role 'predict' may call, so a new route is closed to it.
_PREDICTING = re.compile("POST /v1/(named-)?models/[^/]+/predict|GET /v1/named-models(/[^/]+)?")
_PREDICT_ONLY = Problem.of(
    403, "forbidden", "This key can only predict samples and look up /v1/named-models."
)
bearer = HTTPBearer(auto_error=False, scheme_name="ApiKey", description="An API key.")


class Gate:
    """Checks the key and its role, limits the body, and has the call audited.

    It is middleware because FastAPI reads a whole body before it runs any dependency, which would
    let a stranger fill the disk.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._auditor = app, Auditor()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        backend: Backend = request.app.state.backend
        credentials = await bearer(request)
        caller = await run_in_threadpool(_identify, backend, credentials)
        if not caller:
            detail = "Send a valid API key in the header 'Authorization: Bearer KEY'."
            problem = Problem.of(401, "unauthorized", detail)
            return await problem_response(problem, {"WWW-Authenticate": "Bearer"})(
                scope, receive, send
            )
        request.state.caller = caller

        setting = "max_upload_bytes" if scope["path"] == UPLOAD_PATH else "max_json_bytes"
        limit, declared = getattr(backend.settings, setting), request.headers.get("content-length")
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if int(declared or 0) <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(
                413, f"The body exceeds {limit:,} bytes (MARKERLAB_{setting.upper()})."
            )

        refusal = _refusal(caller, scope["method"], scope["path"])
        app = problem_response(refusal) if refusal else self._app
        with self._auditor.watching(backend.database, caller, scope, send) as send_on_record:
            return await app(scope, receive_within_limit, send_on_record)


def _refusal(caller: Caller, method: str, path: str) -> Problem | None:
    if caller.role == "predict":
        return None if _PREDICTING.fullmatch(f"{method} {path}") else _PREDICT_ONLY
    only_reads = method == "GET" or (method == "POST" and path.endswith(READING_POSTS))
    return _READ_ONLY if caller.role == "read" and not only_reads else None


def _identify(backend: Backend, credentials: HTTPAuthorizationCredentials | None) -> Caller | None:
    if credentials is None:
        return None
    with backend.database.read() as connection:
        return find_caller(connection, credentials.credentials)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheCaller = Annotated[Caller, Depends(_caller)]


async def _workspace_id(caller: TheCaller) -> str:
    return caller.workspace_id


async def require_admin(caller: TheCaller) -> None:
    if caller.role != "admin":
        raise Refusal("forbidden", "This needs a key with the role 'admin'.", 403)


TheBackend = Annotated[Backend, Depends(_backend)]
WorkspaceId = Annotated[str, Depends(_workspace_id)]
PathId = Annotated[str, Path(pattern=NO_NUL)]
