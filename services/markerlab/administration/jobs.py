"""All kinds of job under one path."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from markerlab.contracts.base import Name
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.runtime.backend import Backend
from markerlab.runtime.http import envelope
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.envelope import Job, JobFilters, JobSummary, Wait
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import Page
from markerlab.runtime.jobs.inputs import find_job
from markerlab.runtime.jobs.lifecycle import UNFINISHED, cancel

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class KindFilters(JobFilters):
    kind: Name | None = None


def require_kind(backend: Backend, name: str) -> None:
    if name not in backend.kinds:
        detail = f"There is no kind of job {listed([name])}. {choices(name, backend.kinds)}"
        raise Refusal("unknown_kind", detail)


@router.get("")
def list_jobs(
    backend: TheBackend, workspace_id: WorkspaceId, filters: Annotated[KindFilters, Query()]
) -> Page[JobSummary]:
    """Summaries of all kinds, newest first."""
    if filters.kind:
        require_kind(backend, filters.kind)
    return envelope.list_jobs(backend, workspace_id, filters.kind, filters)


@router.get("/{id}", responses=problem_responses(404))
async def get_job(id: PathId, request: Request, backend: TheBackend, wait: Wait = 0) -> Job:
    """The same envelope as in the job's own collection, with an untyped result."""
    return envelope.envelope(backend, await envelope.await_job(request, id, None, wait))


@router.post("/{id}/cancel", responses=problem_responses(404, 409))
def cancel_job(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Job:
    """Stop a job and free its slots. One that has already ended is returned unchanged."""
    job = find_job(backend.database, workspace_id, id, None)
    if job.parent_id is not None and job.status in UNFINISHED:
        detail = f"It is a step of the study {job.root_id}. Cancel that instead."
        raise Refusal("in_use", detail, 409)
    if job.parent_id is None:
        cancel(backend, id)
    return envelope.envelope(backend, find_job(backend.database, workspace_id, id, None))
