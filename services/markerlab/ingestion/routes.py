"""Uploads."""

from contextlib import ExitStack

from fastapi import APIRouter, Depends, Request, Response, UploadFile
from sqlalchemy import insert, select

from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.schemas import StoredFile
from markerlab.runtime import ownership, removals
from markerlab.runtime.digests import Digest, sha256_of
from markerlab.runtime.http.access import UPLOAD_PATH, PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.collection import Cascade
from markerlab.runtime.http.creation import Created, TheCreation
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import Page, PagePosition, read_page
from markerlab.runtime.jobs.deletion import delete_resource
from markerlab.runtime.jobs.inputs import find_file
from markerlab.runtime.schema import files, new_id
from markerlab.runtime.storage import upload_key

router = APIRouter(prefix=UPLOAD_PATH, tags=["files"])

# An upload that is not on record by then was cut short by a crash.
_STORING_SECONDS = 24 * 3600


async def _require_one_file(request: Request) -> None:
    """FastAPI would take the last, and drop the others."""
    parts = [part for _, part in (await request.form()).multi_items()]
    names = [part.filename for part in parts if not isinstance(part, str)]
    if len(names) > 1:
        detail = f"The request has {len(names)} files: {listed(names)}. Upload one at a time."
        raise Refusal("several_files", detail)


@router.post(
    "",
    status_code=201,
    response_model=StoredFile,
    responses=problem_responses(400, 413),
    dependencies=[Depends(_require_one_file)],
)
def upload_file(file: UploadFile, backend: TheBackend, creation: TheCreation) -> Response:
    """Store a file, for a dataset to read."""
    name = "".join(filter(str.isprintable, file.filename or ""))[:255]
    if not file.size:
        raise Refusal("empty_file", f"{listed([name])}: The file is empty.")
    ownership.require_storage(backend.storage)
    sha256 = sha256_of(file.file)

    def store(created: Created) -> None:
        file_id = new_id()
        new_file = insert(files).values(
            id=file_id, workspace_id=creation.workspace_id, name=name, size=file.size, sha256=sha256
        )
        key = upload_key(file_id)
        with backend.database.write() as connection:
            removals.schedule(backend, connection, [key], _STORING_SECONDS)
        with ExitStack() as on_failure:
            on_failure.callback(backend.storage.discard, key)
            backend.storage.put(file.file, Digest(key, sha256, name))
            with backend.database.write() as connection:
                record = connection.execute(new_file.returning(files)).one()
                removals.unschedule(connection, key)
                created(connection, StoredFile.of(record))
                on_failure.pop_all()  # a commit that seems to fail may yet have named the file

    return creation.answer(201, [name, sha256], store)


@router.get("")
def list_files(
    backend: TheBackend, workspace_id: WorkspaceId, position: PagePosition
) -> Page[StoredFile]:
    """Newest first."""
    query = select(files).where(files.c.workspace_id == workspace_id)
    return read_page(backend.database, query, position, StoredFile)


@router.get("/{id}", responses=problem_responses(404))
def get_file(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> StoredFile:
    """Its name, size and checksum."""
    return StoredFile.of(find_file(backend.database, workspace_id, id))


@router.delete("/{id}", status_code=204, responses=problem_responses(404, 409))
def delete_file(
    id: PathId, backend: TheBackend, workspace_id: WorkspaceId, cascade: Cascade = False
) -> None:
    """A dataset needs its files only until it has read them."""
    find_file(backend.database, workspace_id, id)
    delete_resource(backend, files, id, cascade)
