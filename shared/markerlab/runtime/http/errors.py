"""Every error leaves as a problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException
from starlette.middleware.errors import ServerErrorMiddleware

from markerlab.contracts.problems import INTERNAL_ERROR, STORAGE_FULL, Problem, Refusal, problem_of
from markerlab.errors import UnusableData
from markerlab.runtime import disk

MEDIA_TYPE = "application/problem+json"
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The API key is missing, unknown, revoked or expired.",
    403: "The key's role does not allow this.",
    404: "No such id in the key's workspace.",
    409: "An input has no result, or something else needs this.",
    413: "The body is too large.",
    422: "The request is invalid, or the data cannot support it.",
    429: "The workspace has too many unfinished jobs.",
}


def problem_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's OpenAPI description."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(problem.model_dump(), problem.status, headers, MEDIA_TYPE)


def _describe(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}"
    if isinstance(error.get("input"), bytes):
        return "Send the body as JSON, with the header 'Content-Type: application/json'"
    place = ".".join(str(part) for part in error["loc"][1:]) or error["loc"][0]
    message = "Unknown field" if error["type"] == "extra_forbidden" else error["msg"]
    return f"{place}: {message}"[:500].encode(errors="replace").decode()


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    @app.exception_handler(UnusableData)
    async def refused(request: Request, refusal: Refusal | UnusableData) -> JSONResponse:
        return problem_response(problem_of(refusal))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        detail = "; ".join(_describe(each) for each in error.errors()[:10])
        return problem_response(Problem.of(422, "invalid_request", f"{detail}."))

    @app.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> JSONResponse:
        if disk.is_full(error):  # while an upload was being received
            return problem_response(STORAGE_FULL)
        code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name
        problem = Problem.of(error.status_code, code.lower(), error.detail)
        return problem_response(problem, error.headers)

    async def unexpected(request: Request, error: Exception) -> JSONResponse:
        if disk.is_full(error):
            return problem_response(STORAGE_FULL)
        if isinstance(error, OperationalError | PoolTimeout):
            detail = "The job store is busy or unreachable. Try again shortly."
            return problem_response(Problem.of(503, "unavailable", detail), {"Retry-After": "5"})
        return problem_response(INTERNAL_ERROR)

    # As a handler of Exception it would answer past all middleware, and so without a request id.
    app.add_middleware(ServerErrorMiddleware, handler=unexpected)
