"""Every workspace's jobs and usage, for admin keys only. Nothing here can name a patient."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Query
from pydantic import Field
from sqlalchemy import ColumnElement, Select, Table, func, select

from markerlab.administration.jobs import require_kind
from markerlab.contracts.base import Name
from markerlab.contracts.problems import not_found
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.access import PathId, TheBackend, require_admin
from markerlab.runtime.http.envelope import Progress, Status
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import FromRecord, Page, read_page
from markerlab.runtime.http.periods import PeriodFilters
from markerlab.runtime.jobs.lifecycle import UNFINISHED, cancel
from markerlab.runtime.records_schema import deleted_jobs, prediction_records
from markerlab.runtime.schema import Record, files, jobs, workspaces

router = APIRouter(prefix="/v1", tags=["administration"], dependencies=[Depends(require_admin)])

_IS_ROOT = jobs.c.parent_id.is_(None)


class WorkspaceJob(FromRecord):
    id: str
    workspace_id: str
    kind: str
    status: Status
    progress: Progress
    forecast_seconds: float | None = Field(description="Of CPU time.")
    cpu_seconds: float = Field(description="Of its tasks that have ended.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, record: Record) -> Self:
        columns = record._asdict()
        return cls.model_validate(columns | {"progress": columns})


class WorkspaceJobFilters(PeriodFilters):
    workspace_id: Name | None = None
    kind: Name | None = None
    status: Status | None = None


class Usage(FromRecord):
    id: str = Field(description="The workspace's.")
    name: str
    jobs: int = Field(description="Made in the period, even if deleted since. A study is one.")
    cpu_seconds: float = Field(description="Of those jobs.")
    prediction_records: int = Field(description="Made in the period, and still kept.")
    unfinished_jobs: int = Field(description="Now.")
    upload_bytes: int = Field(description="Of the uploads that are stored now.")


def _root_jobs() -> Select[*tuple[Any, ...]]:
    shown = {*WorkspaceJob.model_fields, *Progress.model_fields}
    return select(*(column for column in jobs.c if column.name in shown)).where(_IS_ROOT)


def _find(backend: Backend, job_id: str) -> Record:
    with backend.database.read() as connection:
        job = connection.execute(_root_jobs().filter_by(id=job_id)).first()
    if job is None:
        raise not_found("job", job_id)
    return job


@router.get("/all-jobs")
def list_all_jobs(
    backend: TheBackend, filters: Annotated[WorkspaceJobFilters, Query()]
) -> Page[WorkspaceJob]:
    """Those of every workspace, newest first. A study is listed without its steps."""
    if filters.kind:
        require_kind(backend, filters.kind)
    query = _root_jobs().filter_by(**filters.given("workspace_id", "kind", "status"))
    query = query.where(*filters.period(jobs.c.created_at))
    return read_page(backend.database, query, filters.position, WorkspaceJob)


@router.post("/all-jobs/{id}/cancel", responses=problem_responses(404))
def cancel_any_job(id: PathId, backend: TheBackend) -> WorkspaceJob:
    """Stop a job of any workspace. That workspace's audit trail shows it."""
    cancel(backend, id, _find(backend, id).workspace_id)
    return WorkspaceJob.of(_find(backend, id))


@router.get("/usage")
def list_usage(backend: TheBackend, filters: Annotated[PeriodFilters, Query()]) -> Page[Usage]:
    """Of each workspace, over all time unless a period is given."""

    def total(table: Table, amount: Any, *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
        own = select(func.coalesce(amount, 0)).where(table.c.workspace_id == workspaces.c.id)
        return own.where(*conditions).correlate(workspaces).scalar_subquery()

    def in_period(table: Table, amount: Any, *more: ColumnElement[bool]) -> ColumnElement[Any]:
        return total(table, amount, *filters.period_of_ids(table.c.id), *more)

    count = func.count()
    n_jobs = in_period(jobs, count, _IS_ROOT) + in_period(deleted_jobs, count)
    seconds = in_period(jobs, func.sum(jobs.c.cpu_seconds), _IS_ROOT)
    seconds += in_period(deleted_jobs, func.sum(deleted_jobs.c.cpu_seconds))
    query = select(
        *workspaces.c["id", "name"],
        n_jobs.label("jobs"),
        seconds.label("cpu_seconds"),
        in_period(prediction_records, count).label("prediction_records"),
        total(jobs, count, _IS_ROOT, jobs.c.status.in_(UNFINISHED)).label("unfinished_jobs"),
        total(files, func.sum(files.c.size)).label("upload_bytes"),
    )
    return read_page(backend.database, query, filters.position, Usage)
