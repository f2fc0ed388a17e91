"""How a job moves from stage to stage, and ends.

Every change to a job or its children happens under a lock on the root job's row, taken first. So
two last tasks that finish together see each other, no two transactions can deadlock, and a stage
never ends without the next one beginning.
"""

import logging
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Connection, delete, func, insert, select, update

from markerlab.contracts.problems import INTERNAL_ERROR, Problem
from markerlab.runtime import audit, removals
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.outbox import announce_end
from markerlab.runtime.jobs.plans import EndedStep, Stage, replay
from markerlab.runtime.logs import about
from markerlab.runtime.schema import Record, jobs, new_id, now, tasks
from markerlab.runtime.storage import job_folder, scratch_folder

logger = logging.getLogger(__name__)

UNFINISHED = ("queued", "running")
# Of one stage. Each has children and tasks of its own, so the rest wait for some to end.
MOST_UNFINISHED_CHILDREN = 32


class JobTree:
    """A root job and its descendants, inside one transaction."""

    def __init__(self, backend: Backend, connection: Connection, root_id: str) -> None:
        self.connection, self.root_id = connection, root_id
        self._kinds = backend.kinds
        self._to_advance: deque[str] = deque()
        # What to do once the transaction has committed.
        self.new_tasks: Counter[str] = Counter()
        self.obsolete: list[str] = []
        self.ended: Record | None = None

    def mark_running(self, job_id: str) -> None:
        self.connection.execute(
            update(jobs)
            .where(jobs.c.id.in_([job_id, self.root_id]), jobs.c.status == "queued")
            .values(status="running", started_at=now())
        )

    def charge(self, job_id: str | None, cpu_seconds: float) -> None:
        """To the job and each of its ancestors."""
        while job_id is not None:
            change = update(jobs).filter_by(id=job_id).returning(jobs.c.parent_id)
            job_id = self.connection.scalar(
                change.values(cpu_seconds=jobs.c.cpu_seconds + cpu_seconds)
            )

    def fail(self, job_id: str, error: Problem) -> None:
        """An optional step fails alone, as it does for its children; all else fails the tree."""
        job = self._unfinished(job_id)
        if job is None:
            return
        if job.parent_id is None:
            self.abandon("failed", error)
        elif job.step != "optional":
            self.fail(job.parent_id, error)
        else:
            ended = {"status": "failed", "stage": "failed", "finished_at": now()}
            self._update(job_id, **ended, error=error.model_dump())
            self._release(job_id)
            self._count_child_done(job.parent_id)

    def count_done(self, job_id: str) -> None:
        """One task or child of the job's current stage has ended."""
        job = self._update(job_id, done=jobs.c.done + 1, waiting_for=jobs.c.waiting_for - 1)
        if job.waiting_for == 0:
            self.advance_later(job_id)

    def advance_later(self, job_id: str) -> None:
        if job_id not in self._to_advance:
            self._to_advance.append(job_id)

    def advance_all(self) -> None:
        """Take each of those jobs as far as it can go, which may let others go on in turn."""
        while self._to_advance:
            if job := self._unfinished(self._to_advance.popleft()):
                self._advance(job)

    def restart(self, **values: object) -> None:
        """Forget all that the root job has done."""
        self._release(self.root_id)
        self.connection.execute(delete(jobs).filter_by(parent_id=self.root_id))
        self._update(self.root_id, stages_begun=0, waiting_for=0, done=0, **values)
        self.advance_later(self.root_id)

    def abandon(self, status: str, error: Problem | None = None) -> None:
        """End the whole tree. Running tasks find out when they next renew their lease."""
        ended = self.connection.execute(
            update(jobs)
            .where(jobs.c.id == self.root_id, jobs.c.status.in_(UNFINISHED))
            .values(
                status=status, stage=status, error=error and error.model_dump(), finished_at=now()
            )
            .returning(jobs)
        ).first()
        if ended:
            self._announce(ended)
            self._release(self.root_id)
            self.connection.execute(delete(jobs).filter_by(parent_id=self.root_id))
            self.obsolete.append(job_folder(self.root_id))

    def _unfinished(self, job_id: str) -> Record | None:
        query = select(jobs).where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
        return self.connection.execute(query).first()

    def _count_child_done(self, parent_id: str) -> None:
        self.count_done(parent_id)
        self.advance_later(parent_id)  # there is room for another child

    def _advance(self, job: Record) -> None:
        if job.waiting_for:
            self._add_children(job)
        elif isinstance(following := self._replay(job, job.stages_begun), Stage):
            self._begin(job, following)
        elif following is not None:
            self._succeed(job, following)

    def _replay(self, job: Record, n_stages: int) -> Stage | Finished[Any] | None:
        """What comes after the job's first stages. None if its plan has failed it."""
        outputs = self._outputs(job, n_stages)
        try:
            kind = self._kinds[job.kind]
            return replay(kind.plan(kind.spec_type.model_validate(job.spec)), outputs)
        except Exception:
            logger.exception("A plan failed", extra=about(job_id=self.root_id))
            self.fail(job.id, INTERNAL_ERROR)
            return None

    def _outputs(self, job: Record, n_stages: int) -> list[list[JsonValue]]:
        of_tasks = (
            select(tasks.c.stage, tasks.c.output)
            .where(tasks.c.job_id == job.id, tasks.c.stage < n_stages)
            .order_by(tasks.c.position)
        )
        of_children = (
            select(*jobs.c["parent_stage", "step", *EndedStep.model_fields])
            .where(jobs.c.parent_id == job.id, jobs.c.parent_stage < n_stages)
            .order_by(jobs.c.position)
        )
        outputs: list[list[JsonValue]] = [[] for _ in range(n_stages)]
        for stage, output in self.connection.execute(of_tasks):
            outputs[stage].append(output)
        for child in self.connection.execute(of_children):
            outputs[child.parent_stage].append(child._asdict() if child.step else child.result)
        return outputs

    def _begin(self, job: Record, stage: Stage) -> None:
        job = self._update(
            job.id,
            plan_version=self._kinds[job.kind].plan_version,
            stages_begun=job.stages_begun + 1,
            stage=stage.name,
            waiting_for=len(stage.inputs),
            total=job.done + len(stage.inputs) + stage.later,
        )
        if not stage.inputs:
            self.advance_later(job.id)
        elif stage.function is not None:
            self._add_tasks(job, stage)
        else:
            self._add_children(job, stage)

    def _add_tasks(self, job: Record, stage: Stage) -> None:
        service = self._kinds[job.kind].service
        task = insert(tasks).values(
            workspace_id=job.workspace_id,
            root_id=self.root_id,
            job_id=job.id,
            service=service,
            stage=job.stages_begun - 1,
            function=stage.function,
        )
        rows = [
            {"position": position, "arguments": arguments.model_dump(mode="json")}
            for position, arguments in enumerate(stage.inputs)
        ]
        self.connection.execute(task, rows)
        self.new_tasks[service] += len(rows)

    def _add_children(self, job: Record, stage: Stage | None = None) -> None:
        """As many more of the current stage's as there is room for."""
        counts = select(func.count(), func.count().filter(jobs.c.status.in_(UNFINISHED))).where(
            jobs.c.parent_id == job.id, jobs.c.parent_stage == job.stages_begun - 1
        )
        n_added, n_unfinished = self.connection.execute(counts).one()
        n_more = min(job.waiting_for, MOST_UNFINISHED_CHILDREN) - n_unfinished
        if n_more > 0:
            current = stage or self._replay(job, job.stages_begun - 1)
            if isinstance(current, Stage) and current.function is None:
                for position in range(n_added, n_added + n_more):
                    self._add_child(job, current, position)

    def _add_child(self, job: Record, stage: Stage, position: int) -> None:
        row: dict[str, Any] = {"id": new_id(), "kind": stage.child_kind, "request": {}}
        if stage.steps:
            step = stage.steps[position]
            row |= {"kind": step.kind, "request": step.request, "provenance": job.provenance}
            row["step"] = "optional" if step.optional else "required"
        child = insert(jobs).values(
            workspace_id=job.workspace_id,
            root_id=self.root_id,
            parent_id=job.id,
            parent_stage=job.stages_begun - 1,
            position=position,
            spec=stage.inputs[position].model_dump(mode="json"),
        )
        self.connection.execute(child, row)
        self.advance_later(row["id"])

    def _succeed(self, job: Record, finished: Finished[Any]) -> None:
        values = finished.model_dump(mode="json", include=set(Finished.model_fields))
        values["warnings"] = job.warnings + values["warnings"]
        job = self._update(job.id, status="succeeded", stage="done", finished_at=now(), **values)
        if on_success := self._kinds[job.kind].on_success:
            on_success(self.connection, job, finished)
        self._release(job.id)
        if job.parent_id is None:
            self._announce(job)
            self.obsolete.append(scratch_folder(self.root_id))
        else:
            self.obsolete.append(scratch_folder(self.root_id, job.id))
            self._count_child_done(job.parent_id)

    def _announce(self, root: Record) -> None:
        kind = self._kinds.get(root.kind)  # an older worker may not know it
        announce_end(self.connection, root, kind.path if kind else "/v1/jobs")
        self.ended = root

    def _release(self, job_id: str) -> None:
        """Drop what only an unfinished job needs: its tasks and hidden children."""
        self.connection.execute(delete(tasks).where(tasks.c.job_id == job_id))
        self.connection.execute(delete(jobs).filter_by(parent_id=job_id, step=None))

    def _update(self, job_id: str, **values: object) -> Record:
        change = update(jobs).where(jobs.c.id == job_id).values(**values).returning(jobs)
        return self.connection.execute(change).one()


@contextmanager
def job_tree(backend: Backend, root_id: str) -> Iterator[JobTree]:
    with backend.database.write() as connection:
        connection.execute(select(jobs.c.id).where(jobs.c.id == root_id).with_for_update())
        tree = JobTree(backend, connection, root_id)
        yield tree
        tree.advance_all()
        removals.schedule(backend, connection, tree.obsolete)
    if job := tree.ended:
        fields = about(
            job_id=job.id,
            kind=job.kind,
            code=job.error and job.error["code"],
            cpu_seconds=job.cpu_seconds,
        )
        ending = "been cancelled" if job.status == "cancelled" else job.status
        logger.info("A job has %s", ending, extra=fields)
    for service, count in tree.new_tasks.items():
        backend.queue.wake(service, count)
    removals.remove_now(backend, tree.obsolete)


def cancel(backend: Backend, job_id: str, workspace_id: str | None = None) -> None:
    with job_tree(backend, job_id) as tree:
        tree.abandon("cancelled")
        audit.record(tree.connection, "cancel", "jobs", job_id, workspace_id)
