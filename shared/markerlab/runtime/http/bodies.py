"""Reading a JSON body without holding up other clients.

Parsing and validating hold Python's global lock, so a thread would not help. A large body waits in
a temporary file, and is then read in another process.
"""

import asyncio
import json
import os
from collections.abc import Callable, Coroutine
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_process
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from markerlab.contracts.base import JobRequest

# A full plate of twenty markers is smaller, so most servers never start another process.
SMALL_BYTES = 2**20
# Of a job's request, which the serving process goes on to check item by item, and to store.
MOST_JOB_ITEMS = 250_000
_PROCESSES, _NICENESS = 2, 10
# Merely receiving bodies takes the serving process's time, so a key that sends bad ones is slowed.
_REFUSED_BYTES_PER_SECOND = 2**24


class BodyReader:
    """One for each app. A key takes one process at a time, so that it cannot fill them all."""

    def __init__(self) -> None:
        self._processes = CapacityLimiter(_PROCESSES)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def parse(self, file: IO[bytes], body_type: Any, key_id: str) -> object:
        turn, pause = self._turns.setdefault(key_id, asyncio.Lock()), 0.0
        await turn.acquire()
        try:
            async with self._processes:
                return await to_process.run_sync(_parse, file.read(), body_type)
        except (RequestValidationError, HTTPException):
            pause = file.tell() / _REFUSED_BYTES_PER_SECOND
            raise
        finally:
            asyncio.get_running_loop().call_later(pause, turn.release)


class JsonRoute(APIRoute):
    """The `route_class` of every router that takes JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if self.body_field is None:
            return handle
        body_type = self.body_field.field_info.annotation

        async def read_and_handle(request: Request) -> Response:
            return await handle(await _read(request, body_type))

        return read_and_handle


class _SmallRequest(Request):
    content: bytes

    async def body(self) -> bytes:
        return self.content


class _ParsedRequest(Request):
    parsed: object

    async def body(self) -> bytes:
        return b"parsed"  # FastAPI asks for the JSON only of a body that is not empty

    async def json(self) -> object:
        return self.parsed


async def _read(request: Request, body_type: Any) -> Request:
    with SpooledTemporaryFile(SMALL_BYTES) as file:
        try:
            async for piece in request.stream():
                file.write(piece)
        except ClientDisconnect:
            raise HTTPException(400, "The body was cut short.") from None
        is_small = file.tell() <= SMALL_BYTES
        file.seek(0)
        if is_small:
            small = _SmallRequest(request.scope)
            small.content = file.read()
            return small
        reader: BodyReader = request.app.state.body_reader
        large = _ParsedRequest(request.scope)
        large.parsed = await reader.parse(file, body_type, request.state.caller.key_id)
        return large


@cache
def _adapter(body_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(body_type)


def _parse(content: bytes, body_type: Any) -> object:
    """Runs in the other process, and refuses what FastAPI would, without the refused values."""
    os.nice(max(_NICENESS - os.nice(0), 0))
    errors: list[dict[str, Any]]
    try:
        document = json.loads(content)
        parsed = _adapter(body_type).validate_python(document, from_attributes=True)
        if isinstance(parsed, JobRequest) and _count_items(document) > MOST_JOB_ITEMS:
            detail = f"The lists and mappings of a job may hold {MOST_JOB_ITEMS:,} items in all."
            raise HTTPException(413, detail)
        return parsed
    except ValidationError as error:
        found = error.errors(include_url=False, include_context=False, include_input=False)
        errors = [{**each, "loc": ("body", *each["loc"])} for each in found]
    except json.JSONDecodeError as error:
        errors = [{"type": "json_invalid", "ctx": {"error": error.msg}}]
    except (ValueError, RecursionError):
        raise HTTPException(400, "There was an error parsing the body") from None
    raise RequestValidationError(errors)


def _count_items(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return len(value) + sum(map(_count_items, value)) if isinstance(value, list) else 0
