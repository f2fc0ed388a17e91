"""Whether a process is up, and whether it can do its work."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from markerlab.contracts.problems import Refusal
from markerlab.runtime import ownership
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.access import TheBackend
from markerlab.runtime.settings import MIB

router = APIRouter(tags=["health"])

_PATIENCE_SECONDS = 3
_LEAST_FREE_BYTES = 16 * MIB
# A frozen store holds this one thread, and none of those that answer requests.
_prober = ThreadPoolExecutor(1)


class Health(BaseModel):
    status: str


@router.get("/healthz")
async def check_health() -> Health:
    """The process is up."""
    return Health(status="ok")


@router.get("/readyz")
async def check_readiness(backend: TheBackend) -> Health:
    """The job store answers, and the storage is there and has room; otherwise a 503."""
    probing = asyncio.wrap_future(_prober.submit(_probe, backend))
    try:
        await asyncio.wait_for(probing, _PATIENCE_SECONDS)
    except TimeoutError:
        detail = f"The job store or the storage has not answered in {_PATIENCE_SECONDS} seconds."
        raise Refusal("unavailable", detail, 503) from None
    except OSError as error:
        detail = f"The storage cannot be used: {error.strerror or type(error).__name__}."
        raise Refusal("unavailable", detail, 503) from None
    return Health(status="ok")


def _probe(backend: Backend) -> None:
    with backend.database.read() as connection:
        connection.execute(select(1))
    ownership.require_storage(backend.storage)
    folder = backend.storage.folder
    for path in filter(None, [folder, backend.database.file]):
        if shutil.disk_usage(path).free < _LEAST_FREE_BYTES:
            raise Refusal("storage_full", "The server's disk is full.", 503)
    if folder:  # a quota or a read-only mount shows only when written to
        with TemporaryFile(dir=folder / ownership.MARKS) as file:
            file.write(b"ready")
