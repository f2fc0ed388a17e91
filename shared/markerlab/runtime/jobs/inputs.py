"""The files and finished jobs that a request names, within the caller's workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import BaseModel, Field
from sqlalchemy import select

from markerlab.contracts.models import ModelIdentity
from markerlab.contracts.problems import Refusal, not_found
from markerlab.runtime.database import Database
from markerlab.runtime.records_schema import model_versions
from markerlab.runtime.schema import Record, files, is_listed, jobs
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import Storage


class Input(BaseModel):
    kind: str
    id: str
    sha256: str | None = None
    part_of: str | None = Field(None, description="The study that it is a step of.")


class InputFile(Protocol):
    id: str
    name: str
    size: int
    sha256: str


class InputJob(Protocol):
    """A job that has succeeded. All but its id and kind is JSON."""

    id: str
    kind: str
    spec: Any
    result: Any
    tables: Any
    artifacts: Any
    warnings: Any


class Inputs(Protocol):
    """A check's way to its inputs, whether a job store holds them or a Python session."""

    storage: Storage
    settings: Settings

    def file(self, file_id: str) -> InputFile: ...

    def job(self, kind: str, job_id: str) -> InputJob:
        """One that the new job is made from."""

    def succeeded(self, kind: str) -> Sequence[InputJob]:
        """All such jobs, newest first. Only their ids and artifacts may be read."""

    def earlier(self, job_id: str) -> InputJob:
        """The whole of one of those, which the new job is not made from."""

    def model_version(self, **wanted: str | None) -> ModelIdentity | None:
        """By its `name`, `state` or `model_id`. Of several, an approved one, or else the newest."""


def find_job(database: Database, workspace_id: str, job_id: str, kind: str | None) -> Record:
    query = select(jobs).where(jobs.c.id == job_id, jobs.c.workspace_id == workspace_id, is_listed)
    with database.read() as connection:
        job = connection.execute(query).first()
    if job is None or kind not in (None, job.kind):
        raise not_found(kind or "job", job_id)
    return job


def find_file(database: Database, workspace_id: str, file_id: str) -> Record:
    query = select(files).where(files.c.id == file_id, files.c.workspace_id == workspace_id)
    with database.read() as connection:
        file = connection.execute(query).first()
    if file is None:
        raise not_found("file", file_id)
    return file


def require_success(job: Record) -> Record:
    if job.status in ("queued", "running"):
        detail = f"The {job.kind} {job.id} is still {job.status}. Wait for it with ?wait=30."
        raise Refusal("not_ready", detail, 409)
    if job.status != "succeeded":
        cause = f" {job.error['detail']}" if job.error else ""
        detail = f"The {job.kind} {job.id} has no result: its status is '{job.status}'.{cause}"
        raise Refusal("no_result", detail, 409)
    return job


@dataclass
class StoredInputs:
    """Those in the job store. What it looks up becomes the job's provenance and needs."""

    database: Database
    storage: Storage
    settings: Settings
    workspace_id: str
    used: list[Input] = field(default_factory=list)

    def file(self, file_id: str) -> Record:
        file = find_file(self.database, self.workspace_id, file_id)
        self.used.append(Input(kind="file", id=file.id, sha256=file.sha256))
        return file

    def job(self, kind: str, job_id: str) -> Record:
        job = require_success(find_job(self.database, self.workspace_id, job_id, kind))
        if job.parent_id is not None:  # it would go if its parent failed
            require_success(find_job(self.database, self.workspace_id, job.root_id, None))
        self.used.append(Input(kind=kind, id=job.id, part_of=job.parent_id and job.root_id))
        return job

    def succeeded(self, kind: str) -> list[Record]:
        query = select(jobs.c.id, jobs.c.artifacts).where(
            jobs.c.workspace_id == self.workspace_id,
            jobs.c.kind == kind,
            jobs.c.status == "succeeded",
            is_listed,
        )
        with self.database.read() as connection:
            return list(connection.execute(query.order_by(jobs.c.id.desc())))

    def earlier(self, job_id: str) -> Record:
        return find_job(self.database, self.workspace_id, job_id, None)

    def model_version(self, **wanted: str | None) -> ModelIdentity | None:
        columns = model_versions.c
        query = select(columns.model_id.label("id"), *columns["digest", "name", "version", "state"])
        query = query.filter_by(workspace_id=self.workspace_id, **wanted)
        query = query.order_by(columns.state != "approved", columns.created_at.desc())
        with self.database.read() as connection:
            found = connection.execute(query.limit(1)).first()
        return ModelIdentity(**found._asdict()) if found else None
