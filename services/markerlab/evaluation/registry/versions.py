"""Giving models a name, and choosing which version answers to it."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field
from sqlalchemy import Connection, Select, func, insert, select, update

from markerlab.contracts.base import Name, Strict, Text
from markerlab.contracts.models import ModelName, ModelResult, ModelState
from markerlab.contracts.problems import Refusal, not_found
from markerlab.evaluation.models.exports import model_digest
from markerlab.evaluation.registry.names import no_approved_version
from markerlab.runtime import audit
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.bodies import JsonRoute
from markerlab.runtime.http.creation import Created, TheCreation
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import Filters, FromRecord, Page, PagePosition, read_page
from markerlab.runtime.jobs.inputs import StoredInputs
from markerlab.runtime.records_schema import model_versions
from markerlab.runtime.schema import jobs, new_id, now, workspaces

router = APIRouter(prefix="/v1", tags=["named-models"], route_class=JsonRoute)


class ModelVersionRequest(Strict):
    name: ModelName
    model_id: Name
    note: Text | None = Field(None, description="Such as what has changed.")


class ModelVersion(FromRecord):
    id: str
    name: str
    version: int = Field(description="Counted from 1 for each name, and never given twice.")
    state: ModelState
    model_id: str | None = Field(description="Null once the model has been deleted.")
    digest: str = Field(description="That of the model's export.")
    note: str | None
    description: ModelResult | None = Field(description="Its markers, units and performance.")
    created_at: datetime
    approved_at: datetime | None = Field(description="The last time, if there were several.")
    retired_at: datetime | None


class VersionFilters(Filters):
    name: Name | None = None
    version: int | None = Field(None, ge=1, lt=2**31)
    state: ModelState | None = None
    model_id: Name | None = None


@router.post(
    "/model-versions",
    status_code=201,
    response_model=ModelVersion,
    responses=problem_responses(400, 404, 409, 413),
)
def create_model_version(
    body: ModelVersionRequest, backend: TheBackend, creation: TheCreation
) -> Response:
    """Make a model the next version of a name, as a draft. The first version makes the name."""
    workspace_id = creation.workspace_id

    def create(created: Created) -> None:
        inputs = StoredInputs(backend.database, backend.storage, backend.settings, workspace_id)
        digest = model_digest(backend.storage, inputs.job("model", body.model_id))
        last = select(func.max(model_versions.c.version)).filter_by(
            workspace_id=workspace_id, name=body.name
        )
        with backend.database.write() as connection:
            _lock_names(connection, workspace_id)
            if not _lock_model(connection, body.model_id):
                raise not_found("model", body.model_id)
            row = insert(model_versions).values(
                **dict(body),
                id=(version_id := new_id()),
                workspace_id=workspace_id,
                version=(connection.scalar(last) or 0) + 1,
                state="draft",
                digest=digest,
            )
            connection.execute(row)
            created(connection, _find(connection, workspace_id, version_id))

    return creation.answer(201, body, create)


@router.get("/model-versions")
def list_model_versions(
    backend: TheBackend, workspace_id: WorkspaceId, filters: Annotated[VersionFilters, Query()]
) -> Page[ModelVersion]:
    """Newest first."""
    query = _versions(workspace_id, **filters.given("name", "version", "state", "model_id"))
    return read_page(backend.database, query, filters.position, ModelVersion)


@router.get("/model-versions/{id}", responses=problem_responses(404))
def get_model_version(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> ModelVersion:
    """Its state, and what its model needs."""
    with backend.database.read() as connection:
        return _find(connection, workspace_id, id)


@router.post("/model-versions/{id}/approve", responses=problem_responses(404, 409))
def approve_model_version(
    id: PathId, backend: TheBackend, workspace_id: WorkspaceId
) -> ModelVersion:
    """It answers to its name from now on. The version that did is retired at the same instant."""
    return _change_state(backend, workspace_id, id, "approved")


@router.post("/model-versions/{id}/retire", responses=problem_responses(404))
def retire_model_version(
    id: PathId, backend: TheBackend, workspace_id: WorkspaceId
) -> ModelVersion:
    """If it was approved, its name answers no call until another version is."""
    return _change_state(backend, workspace_id, id, "retired")


@router.get("/named-models")
def list_named_models(
    backend: TheBackend, workspace_id: WorkspaceId, position: PagePosition
) -> Page[ModelVersion]:
    """The approved version of each name that has one."""
    query = _versions(workspace_id, state="approved")
    return read_page(backend.database, query, position, ModelVersion)


@router.get("/named-models/{name}", responses=problem_responses(404))
def get_named_model(name: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> ModelVersion:
    """Its approved version."""
    with backend.database.read() as connection:
        row = connection.execute(_versions(workspace_id, name=name, state="approved")).first()
    if row is None:
        raise no_approved_version(name)
    return ModelVersion.of(row)


def _versions(workspace_id: str, **wanted: str) -> Select[*tuple[Any, ...]]:
    description = select(jobs.c.result).where(jobs.c.id == model_versions.c.model_id)
    query = select(model_versions).filter_by(workspace_id=workspace_id, **wanted)
    return query.add_columns(description.scalar_subquery().label("description"))


def _find(connection: Connection, workspace_id: str, version_id: str) -> ModelVersion:
    row = connection.execute(_versions(workspace_id, id=version_id)).first()
    if row is None:
        raise not_found("version", version_id)
    return ModelVersion.of(row)


def _change_state(
    backend: Backend, workspace_id: str, version_id: str, state: ModelState
) -> ModelVersion:
    with backend.database.write() as connection:
        _lock_names(connection, workspace_id)
        version = _find(connection, workspace_id, version_id)
        if version.state == state:
            return version
        if state == "approved":
            _approve(connection, workspace_id, version)
        else:
            _retire(connection, id=version_id)
        return _find(connection, workspace_id, version_id)


def _approve(connection: Connection, workspace_id: str, version: ModelVersion) -> None:
    if version.model_id is None or not _lock_model(connection, version.model_id):
        detail = f"The model of version {version.version} has been deleted. Add a new version."
        raise Refusal("model_deleted", detail, 409)
    _retire(connection, workspace_id=workspace_id, name=version.name, state="approved")
    change = update(model_versions).filter_by(id=version.id)
    connection.execute(change.values(state="approved", approved_at=now(), retired_at=None))
    audit.record(connection, "approve", "model-versions", version.id)


def _retire(connection: Connection, **wanted: str) -> None:
    change = update(model_versions).filter_by(**wanted).values(state="retired", retired_at=now())
    for version_id in connection.scalars(change.returning(model_versions.c.id)).all():
        audit.record(connection, "retire", "model-versions", version_id)


def _lock_names(connection: Connection, workspace_id: str) -> None:
    """Changes to one workspace's names take turns. Rows that refer to it are not held back."""
    workspace = select(workspaces.c.id).filter_by(id=workspace_id)
    connection.execute(workspace.with_for_update(key_share=True))


def _lock_model(connection: Connection, model_id: str) -> bool:
    """Holds back its deletion, which begins with its study if it has one. False if it is gone."""
    root_id = connection.scalar(select(jobs.c.root_id).filter_by(id=model_id))
    lock = select(jobs.c.id).filter_by(id=root_id).with_for_update(read=True, key_share=True)
    return connection.scalar(lock) is not None
