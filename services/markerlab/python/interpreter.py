"""Runs a job's plan to its end, as the engine would, but in memory and with no job store."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from pydantic import JsonValue
from pydantic_core import from_json

from markerlab.contracts.problems import Problem, Refusal, problem_of
from markerlab.errors import JobFailed, UnusableData
from markerlab.python.workers import Workers
from markerlab.runtime.jobs.child import call_task
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.jobs.kinds import AnyKind
from markerlab.runtime.jobs.plans import EndedStep, Plan, Stage
from markerlab.runtime.schema import new_id
from markerlab.runtime.storage import Storage, job_folder, scratch_folder

logger = logging.getLogger("markerlab")

_POLL_SECONDS = 0.2  # between reports of progress


@dataclass
class Job:
    """What a row of the job store would hold, as JSON, under the same names."""

    kind: str
    spec: dict[str, Any]
    id: str = field(default_factory=new_id)
    result: Any = None
    error: dict[str, Any] | None = None
    tables: dict[str, Any] = field(default_factory=dict)
    artifacts: dict[str, JsonValue] = field(default_factory=dict)
    warnings: list[dict[str, str]] = field(default_factory=list)


@dataclass
class _Running:
    job: Job
    plan: Plan[Finished[Any]]
    parent: "_Running | None" = None
    position: int = 0  # in its parent's stage
    hidden: bool = False  # only its result is read
    optional: bool = False
    # The current stage.
    stage: str = ""
    outputs: dict[int, JsonValue] = field(default_factory=dict)
    size: int = 0
    done: int = 0
    total: int = 0

    @property
    def abandoned(self) -> bool:
        return self.job.error is not None or (self.parent is not None and self.parent.abandoned)


@dataclass(frozen=True)
class _Task:
    owner: _Running
    position: int
    call: Callable[[], JsonValue | Problem]


class Interpreter:
    """For one job and its descendants."""

    def __init__(
        self, job: Job, kinds: Mapping[str, AnyKind], storage_url: str, workers: Workers
    ) -> None:
        self._kinds, self._storage_url, self._workers = kinds, storage_url, workers
        self._root = _Running(job, self._plan_of(job))
        self._ready: deque[_Task] = deque()
        self._submitted: dict[Future[JsonValue | Problem], _Task] = {}
        self._succeeded: list[Job] = []

    def run(self, on_progress: Callable[[dict[str, Any]], None]) -> list[Job]:
        """The steps that succeeded, and last the job itself. If it fails, nothing is left."""
        root, storage = self._root, storage_at(self._storage_url)
        try:
            self._advance(root, None)
            while self._ready or self._submitted:
                self._submit_ready()
                for future in wait(self._submitted, _POLL_SECONDS, FIRST_COMPLETED).done:
                    self._collect(future)
                on_progress({"stage": root.stage, "done": root.done, "total": root.total})
        except BaseException as error:
            if self._submitted or isinstance(error, KeyboardInterrupt):
                self._workers.stop()
            storage.discard(job_folder(root.job.id))
            raise
        storage.discard(scratch_folder(root.job.id))
        return self._succeeded

    def _plan_of(self, job: Job) -> Plan[Finished[Any]]:
        kind = self._kinds[job.kind]
        return kind.plan(kind.spec_type.model_validate(job.spec))

    def _submit_ready(self) -> None:
        while self._ready and len(self._submitted) < self._workers.count:
            task = self._ready.popleft()
            if not task.owner.abandoned:
                self._submitted[self._workers.submit(task.call)] = task

    def _collect(self, future: Future[JsonValue | Problem]) -> None:
        task = self._submitted.pop(future)
        if task.owner.abandoned:
            return
        error = future.exception()
        if isinstance(error, BrokenExecutor):
            detail = "A worker process died, perhaps for lack of memory. Try fewer 'workers'."
            self._workers.stop()
            raise JobFailed(detail, "worker_died") from error
        if error:
            problem = Problem.of(500, "internal_error", f"{type(error).__name__}: {error}")
            self._fail(task.owner, problem, error)
        elif isinstance(output := future.result(), Problem):
            self._fail(task.owner, output)
        else:
            self._deliver(task.owner, task.position, output)

    def _deliver(self, running: _Running, position: int, output: JsonValue) -> None:
        running.outputs[position] = output
        running.done += 1
        if len(running.outputs) == running.size:
            self._advance(running, [running.outputs[place] for place in range(running.size)])

    def _advance(self, running: _Running, outputs: list[JsonValue] | None) -> None:
        try:
            stage = next(running.plan) if outputs is None else running.plan.send(outputs)
        except StopIteration as end:
            self._succeed(running, end.value)
        else:
            self._begin(running, stage)

    def _begin(self, running: _Running, stage: Stage) -> None:
        running.stage, running.outputs, running.size = stage.name, {}, len(stage.inputs)
        running.total = running.done + running.size + stage.later
        if not stage.inputs:
            self._advance(running, [])
        for position, each in enumerate(stage.inputs):
            # As JSON, so that a task or a child gets exactly what it would from the job store.
            given = each.model_dump(mode="json")
            if stage.function:
                self._ready.append(self._task(running, position, stage.function, given))
            elif stage.child_kind:
                self._start_child(running, position, Job(stage.child_kind, given), hidden=True)
            else:
                step = stage.steps[position]
                self._start_child(running, position, Job(step.kind, given), optional=step.optional)

    def _task(self, owner: _Running, position: int, function: str, arguments: JsonValue) -> _Task:
        root_id, task_id = self._root.job.id, new_id()
        scratch = f"{scratch_folder(root_id, owner.job.id)}/{task_id}"
        results = scratch if owner.hidden else f"{job_folder(root_id)}/{task_id}"
        call = partial(_perform, function, arguments, self._storage_url, results, scratch)
        return _Task(owner, position, call)

    def _start_child(
        self,
        parent: _Running,
        position: int,
        job: Job,
        hidden: bool = False,
        optional: bool = False,
    ) -> None:
        self._advance(_Running(job, self._plan_of(job), parent, position, hidden, optional), None)

    def _succeed(self, running: _Running, finished: Finished[Any]) -> None:
        job, values = running.job, finished.model_dump(mode="json")
        job.result, job.tables = values["result"], values["tables"]
        job.artifacts, job.warnings = values["artifacts"], job.warnings + values["warnings"]
        running.stage = "done"
        if not running.hidden:
            self._succeeded.append(job)
        self._tell_parent(running)

    def _fail(
        self, running: _Running, problem: Problem, cause: BaseException | None = None
    ) -> None:
        """An optional step fails alone. Any other job takes its parent with it."""
        if running.optional:
            if cause:
                logger.error("The step '%s' failed", running.job.kind, exc_info=cause)
            running.job.error = problem.model_dump()
            self._tell_parent(running)
        elif running.parent:
            self._fail(running.parent, problem, cause)
        else:
            raise JobFailed(problem.detail, problem.code) from cause

    def _tell_parent(self, running: _Running) -> None:
        job = running.job
        if running.parent:
            step = {name: getattr(job, name) for name in EndedStep.model_fields}
            self._deliver(running.parent, running.position, job.result if running.hidden else step)


@lru_cache(maxsize=4)
def storage_at(url: str) -> Storage:
    """Always the same object, because what has been read from a storage is cached under it."""
    return Storage(url)


def _perform(
    function: str, arguments: JsonValue, storage_url: str, results: str, scratch: str
) -> JsonValue | Problem:
    context = TaskContext(storage_at(storage_url), results, scratch)
    try:
        with context.storage.watching():
            output = call_task(function, arguments, context)
    except (Refusal, UnusableData) as refusal:
        return problem_of(refusal)
    document: JsonValue = from_json(output.model_dump_json())
    return document
