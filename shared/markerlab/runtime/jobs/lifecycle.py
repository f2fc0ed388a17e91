"""How a job moves from stage to stage, and ends.

Every change to a job or its children happens under a lock on the root job's row, taken first. So
two last tasks that finish together see each other, no two transactions can deadlock, and a stage
never ends without the next one beginning.
"""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Connection, delete, insert, select, update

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


class JobTree:
    """A root job and its descendants, inside one transaction."""

    def __init__(self, backend: Backend, connection: Connection, root_id: str) -> None:
        self.connection, self.root_id = connection, root_id
        self._kinds = backend.kinds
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
            self.count_done(job.parent_id)

    def count_done(self, job_id: str) -> None:
        """One task or child of the job's current stage has ended."""
        job = self._update(job_id, done=jobs.c.done + 1, waiting_for=jobs.c.waiting_for - 1)
        if job.waiting_for == 0:
            self.advance(job)

    def advance(self, job: Record) -> None:
        outputs = self._outputs(job)
        try:
            kind = self._kinds[job.kind]
            following = replay(kind.plan(kind.spec_type.model_validate(job.spec)), outputs)
        except Exception:
            logger.exception("A plan failed", extra=about(job_id=self.root_id))
            self.fail(job.id, INTERNAL_ERROR)
            return
        if isinstance(following, Stage):
            self._begin(job, following)
        else:
            self._succeed(job, following)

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
        query = select(jobs.c.parent_id, jobs.c.step).filter_by(id=job_id)
        return self.connection.execute(query.where(jobs.c.status.in_(UNFINISHED))).first()

    def _outputs(self, job: Record) -> list[list[JsonValue]]:
        of_tasks = select(tasks.c.stage, tasks.c.output).where(tasks.c.job_id == job.id)
        of_children = select(*jobs.c["parent_stage", "step", *EndedStep.model_fields])
        outputs: list[list[JsonValue]] = [[] for _ in range(job.stages_begun)]
        for stage, output in self.connection.execute(of_tasks.order_by(tasks.c.position)):
            outputs[stage].append(output)
        for child in self.connection.execute(
            of_children.filter_by(parent_id=job.id).order_by(jobs.c.position)
        ):
            outputs[child.parent_stage].append(child._asdict() if child.step else child.result)
        return outputs

    def _begin(self, job: Record, stage: Stage) -> None:
        inputs = [each.model_dump(mode="json") for each in stage.inputs]
        self._update(
            job.id,
            stages_begun=job.stages_begun + 1,
            stage=stage.name,
            waiting_for=len(inputs),
            total=job.done + len(inputs) + stage.later,
        )
        family = {"workspace_id": job.workspace_id, "root_id": self.root_id}
        if stage.function is not None:
            service = self._kinds[job.kind].service
            self.connection.execute(
                insert(tasks).values(
                    **family,
                    job_id=job.id,
                    service=service,
                    stage=job.stages_begun,
                    function=stage.function,
                ),
                [{"position": place, "arguments": each} for place, each in enumerate(inputs)],
            )
            self.new_tasks[service] += len(inputs)
            return
        child = insert(jobs).values(**family, parent_id=job.id, parent_stage=job.stages_begun)
        for place, spec in enumerate(inputs):
            row = {
                "id": new_id(),
                "position": place,
                "spec": spec,
                "kind": stage.child_kind,
                "request": {},
            }
            for step in stage.steps[place : place + 1]:
                row |= {"kind": step.kind, "request": step.request, "provenance": job.provenance}
                row["step"] = "optional" if step.optional else "required"
            self.advance(self.connection.execute(child.returning(jobs), row).one())
            if not self._unfinished(job.id):  # the child's plan has failed it
                return

    def _succeed(self, job: Record, finished: Finished[Any]) -> None:
        values = finished.model_dump(mode="json")
        values["warnings"] = job.warnings + values["warnings"]
        job = self._update(job.id, status="succeeded", stage="done", finished_at=now(), **values)
        self._release(job.id)
        if job.parent_id is None:
            self._announce(job)
            self.obsolete.append(scratch_folder(self.root_id))
        else:
            self.obsolete.append(scratch_folder(self.root_id, job.id))
            self.count_done(job.parent_id)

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
        removals.schedule(backend, connection, tree.obsolete)
    if job := tree.ended:
        fields = about(
            job_id=job.id,
            kind=job.kind,
            code=job.error and job.error["code"],
            cpu_seconds=job.cpu_seconds,
        )
        logger.info(
            "A job has %s",
            "been cancelled" if job.status == "cancelled" else job.status,
            extra=fields,
        )
    for service, count in tree.new_tasks.items():
        backend.queue.wake(service, count)
    removals.remove_now(backend, tree.obsolete)


def cancel(backend: Backend, job_id: str) -> None:
    with job_tree(backend, job_id) as tree:
        tree.abandon("cancelled")
        audit.record(tree.connection, "cancel", "jobs", job_id)
