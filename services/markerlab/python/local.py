"""Jobs that run with no server. Their files lie in a temporary folder until the session ends."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from weakref import finalize

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from markerlab.client import Document
from markerlab.contracts.problems import Refusal, not_found, problem_of
from markerlab.errors import Refused, UnusableData
from markerlab.product import KINDS
from markerlab.python.data_folder import copy_references
from markerlab.python.interpreter import Interpreter, Job, storage_at
from markerlab.python.workers import Pool, ThisProcess, Workers
from markerlab.runtime.http.tables import table_csv
from markerlab.runtime.jobs.kinds import AnyKind
from markerlab.runtime.jobs.submission import refuse_too_long
from markerlab.runtime.schema import new_id
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import upload_key
from markerlab.studies.report.tasks import BUNDLE

_QUICK_SECONDS = 5  # work that is forecast to take less is not worth a wait for other processes


@dataclass
class _File:
    id: str
    name: str
    size: int
    sha256: str


class LocalWorkspace:
    """It runs jobs as `Client` does, and is the `Inputs` of their checks."""

    def __init__(self, pool: Pool) -> None:
        self.kinds = {kind.name: kind for kind in KINDS}
        self.settings = Settings()
        self._pool, self._folder = pool, mkdtemp(prefix="markerlab-")
        self.close = finalize(self, _remove, self._folder, os.getpid())
        self.storage = storage_at(self._folder)
        self._files: dict[str, _File] = {}
        self._jobs: dict[str, Job] = {}  # oldest first
        self._shared_references: list[Job] | None = None
        self._imported: dict[str, Document] = {}

    def file(self, file_id: str) -> _File:
        if file_id not in self._files:
            raise not_found("file", file_id)
        return self._files[file_id]

    def job(self, kind: str, job_id: str) -> Job:
        job = self._jobs.get(job_id)
        if job is None and kind == "reference":
            job = next((each for each in self._references() if each.id == job_id), None)
        if job is None or job.kind != kind:
            raise not_found(kind, job_id)
        return job

    def succeeded(self, kind: str) -> list[Job]:
        own = [job for job in reversed(self._jobs.values()) if job.kind == kind]
        return own + self._references() if kind == "reference" else own

    def earlier(self, job_id: str) -> Job:
        return self._jobs[job_id]

    def model_version(self, **wanted: str | None) -> None:
        """Only a server gives models names."""

    def _references(self) -> list[Job]:
        if self._shared_references is None:
            self._shared_references = copy_references(self.settings, self.storage)
        return self._shared_references

    def run(
        self, collection: str, request: Document, on_progress: Callable[[Document], None]
    ) -> Document:
        """A Path in the request stands for its upload. Gives the job's envelope."""
        [kind] = [kind for kind in self.kinds.values() if kind.path == f"/v1/{collection}"]
        self._shared_references = None  # more may have been fetched since the last job
        # A notebook runs many studies of one matrix, which is read and stored only once.
        identity = json.dumps(request, sort_keys=True, default=_identity)
        if kind.name == "dataset" and identity in self._imported:
            return self._imported[identity]
        try:
            body = {name: self._with_uploads(value) for name, value in request.items()}
            with threadpool_limits(1):  # as in a task process, so that sums have the same order
                envelope = self._run(kind, body, on_progress)
        finally:
            while self._files:
                self.storage.discard(upload_key(self._files.popitem()[0]))
        if kind.name == "dataset":
            self._imported[identity] = envelope
        return envelope

    def bundle(self, study: Document) -> bytes:
        """It is read once, and a session may run thousands of studies."""
        key = BUNDLE.of(self._jobs[study["id"]])
        content = self.storage.read_bytes(key)
        self.storage.discard(key.rpartition("/")[0])
        return content

    def table(self, job: Document, name: str) -> bytes:
        key = self._jobs[job["id"]].tables[name]["key"]
        return b"".join(table_csv(self.storage.read_table(key)))

    def _with_uploads(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._with_uploads(each) for each in value]
        if not isinstance(value, Path):
            return value
        file = _File(new_id(), value.name, value.stat().st_size, _sha256(value))
        if not file.size:
            raise Refused(f"{file.name!r}: The file is empty.", "empty_file")
        self._files[file.id] = file
        with value.open("rb") as source, self.storage.create(upload_key(file.id)) as stored:
            shutil.copyfileobj(source, stored, 2**20)
        return file.id

    def _run(
        self, kind: AnyKind, body: Document, on_progress: Callable[[Document], None]
    ) -> Document:
        try:
            request = _validated(kind, body)
            spec, preview = kind.check(request, self)
            refuse_too_long(preview.cpu_seconds, request.max_cpu_seconds, self.settings)
        except (Refusal, UnusableData) as refusal:
            problem = problem_of(refusal)
            raise Refused(problem.detail, problem.code) from None
        warnings = [notice.model_dump() for notice in preview.warnings]
        job = Job(kind.name, spec.model_dump(mode="json"), warnings=warnings)
        workers: Workers = self._pool
        if self._pool.count == 1 or preview.cpu_seconds < _QUICK_SECONDS:
            workers = ThisProcess()
        for each in Interpreter(job, self.kinds, self._folder, workers).run(on_progress):
            self._jobs[each.id] = each
        return {
            "id": job.id,
            "kind": job.kind,
            "status": "succeeded",
            "request": preview.request,
            "result": job.result,
            "warnings": job.warnings,
            "tables": [{"name": name} for name in job.tables],
        }


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        shutil.rmtree(folder, ignore_errors=True)


def _validated(kind: AnyKind, body: Document) -> Any:
    try:
        return kind.request_type.model_validate(body)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise Refused(f"{'; '.join(faults[:10])}.", "invalid_request") from None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _identity(path: Path) -> list[str]:
    return [path.name, _sha256(path)]  # a file's name can give its sample or its tissue
