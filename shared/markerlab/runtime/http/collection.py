"""The routes that every kind of job has."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import create_model
from sqlalchemy import Connection

from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.bodies import JsonRoute
from markerlab.runtime.http.creation import Created, TheCreation
from markerlab.runtime.http.envelope import (
    Job,
    JobFilters,
    JobSummary,
    Wait,
    await_job,
    envelope,
    list_jobs,
)
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.outputs import output_routes
from markerlab.runtime.http.paging import Page
from markerlab.runtime.jobs import submission
from markerlab.runtime.jobs.deletion import delete_resource
from markerlab.runtime.jobs.inputs import find_job
from markerlab.runtime.jobs.kinds import AnyKind, Preview
from markerlab.runtime.schema import Record, jobs

Cascade = Annotated[bool, Query(description="Also delete all that was made from it.")]


def collection_routes(kind: AnyKind) -> APIRouter:
    name, collection = kind.name, kind.path.removeprefix("/v1/")
    router = APIRouter(prefix=kind.path, tags=[collection], route_class=JsonRoute)
    result_type: Any = kind.result_type | None
    typed = create_model(name.title().replace("_", ""), __base__=Job, result=(result_type, ...))
    # FastAPI reads the body's type from the annotation, which is known only now.
    body_type: Any = kind.request_type
    refusals = problem_responses(400, 404, 409, 413)

    @router.post(
        "",
        name=f"create_{name}",
        description=kind.summary,
        status_code=202,
        response_model=typed,
        responses=refusals | problem_responses(429),
    )
    def create(body: body_type, backend: TheBackend, creation: TheCreation) -> Response:
        def submit(created: Created) -> None:
            def accepted(connection: Connection, job: Record) -> None:
                created(connection, envelope(backend, job, typed))

            submission.submit(backend, creation.workspace_id, kind, body, accepted)

        return creation.answer(202, body, submit)

    @router.post(
        "/validate", name=f"validate_{name}", response_model=kind.preview_type, responses=refusals
    )
    def validate(body: body_type, backend: TheBackend, workspace_id: WorkspaceId) -> Preview:
        """Check a request and forecast its work, creating nothing."""
        _, preview, _ = submission.check(backend, workspace_id, kind, body)
        return preview

    @router.get("", name=f"list_{collection.replace('-', '_')}")
    def list_all(
        backend: TheBackend, workspace_id: WorkspaceId, filters: Annotated[JobFilters, Query()]
    ) -> Page[JobSummary]:
        """Summaries, newest first."""
        return list_jobs(backend, workspace_id, name, filters)

    @router.get("/{id}", name=f"get_{name}", response_model=typed, responses=problem_responses(404))
    async def get(id: PathId, request: Request, backend: TheBackend, wait: Wait = 0) -> Job:
        """Its progress and, once it has succeeded, its result."""
        return envelope(backend, await await_job(request, id, name, wait), typed)

    @router.delete(
        "/{id}", name=f"delete_{name}", status_code=204, responses=problem_responses(404, 409)
    )
    def delete(
        id: PathId, backend: TheBackend, workspace_id: WorkspaceId, cascade: Cascade = False
    ) -> None:
        """Delete it with its stored data, stopping it if it is running."""
        find_job(backend.database, workspace_id, id, name)
        delete_resource(backend, jobs, id, cascade)

    router.include_router(output_routes(kind))
    return router
