"""The one shape of all long work, and reading it."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import select

from markerlab.contracts.base import Name, Notice
from markerlab.contracts.problems import Problem
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.paging import FromRecord, Page, read_page
from markerlab.runtime.http.periods import PeriodFilters
from markerlab.runtime.jobs.inputs import Input, find_job
from markerlab.runtime.jobs.lifecycle import UNFINISHED
from markerlab.runtime.labels import has_label
from markerlab.runtime.schema import Record, is_listed, jobs

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Wait = Annotated[
    float,
    Query(ge=0, le=50, description="Hold the answer until the work ends, or this many seconds."),
]


class Progress(BaseModel):
    done: int
    total: int
    stage: str


class Provenance(BaseModel):
    version: str
    libraries: dict[str, str]
    inputs: list[Input]
    cpu_seconds: float


class TableLink(BaseModel):
    name: str
    n_rows: int
    url: str = Field(description="Pages of JSON; add /csv for the whole table.")


class PlotLink(BaseModel):
    name: str
    url: str = Field(description="Add /svg or /png.")


class JobSummary(FromRecord):
    id: str
    kind: str
    status: Status
    progress: Progress
    error: Problem | None
    warnings: list[Notice]
    parent_id: str | None = Field(description="The study that it is a step of.")
    external_id: str | None
    labels: dict[str, str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    provenance: Provenance

    @classmethod
    def of(cls, record: Record, **more: object) -> Self:
        columns = record._asdict()
        provenance = record.provenance | {"cpu_seconds": record.cpu_seconds}
        return cls.model_validate(columns | {"progress": columns, "provenance": provenance} | more)


class Job(JobSummary):
    url: str = Field(description="Its path in its own collection.")
    request: dict[str, Any] = Field(
        title="Echo",  # or generators would name it as they do the kind's request
        description="As sent, with every default and the seed filled in.",
    )
    result: dict[str, Any] | None
    tables: list[TableLink]
    plots: list[PlotLink]


def plot_names(backend: Backend, job: Record) -> list[str]:
    plots = backend.kinds[job.kind].plots
    return [name for name, plot in plots.items() if plot.tables[0] in job.tables]


def envelope(backend: Backend, job: Record, envelope_type: type[Job] = Job) -> Job:
    url = f"{backend.kinds[job.kind].path}/{job.id}"
    return envelope_type.of(
        job,
        url=url,
        tables=[
            TableLink(name=name, n_rows=table["n_rows"], url=f"{url}/tables/{name}")
            for name, table in job.tables.items()
        ],
        plots=[PlotLink(name=name, url=f"{url}/plots/{name}") for name in plot_names(backend, job)],
    )


async def await_job(request: Request, job_id: str, kind: str | None, seconds: float) -> Record:
    state = request.app.state
    lookup = state.backend.database, request.state.caller.workspace_id, job_id, kind
    job = await run_in_threadpool(find_job, *lookup)
    if not seconds or job.status not in UNFINISHED:
        return job
    await state.watcher.wait(job_id, seconds)
    return await run_in_threadpool(find_job, *lookup)


class JobFilters(PeriodFilters):
    status: Status | None = None
    external_id: Name | None = None
    label: list[Annotated[str, StringConstraints(pattern="=", max_length=1201)]] = Field(
        [], max_length=50, description="NAME=VALUE. A job must have all that are given."
    )


def list_jobs(
    backend: Backend, workspace_id: str, kind: str | None, filters: JobFilters
) -> Page[JobSummary]:
    bulky = {"request", "spec", "result", "tables", "artifacts"}
    query = select(*(column for column in jobs.c if column.name not in bulky))
    query = query.filter_by(workspace_id=workspace_id).where(is_listed)
    query = query.filter_by(**filters.given("status", "external_id"))
    query = query.where(*map(has_label, filters.label), *filters.period(jobs.c.created_at))
    if kind:
        query = query.where(jobs.c.kind == kind)
    return read_page(backend.database, query, filters.position, JobSummary)
