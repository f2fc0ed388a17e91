"""A slot's hold on a task. Every write is fenced by the attempt number."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

from pydantic import JsonValue
from sqlalchemy import (
    ColumnElement,
    FromClause,
    ScalarSelect,
    Select,
    Update,
    and_,
    func,
    select,
    update,
)

from markerlab.contracts.problems import Problem
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs.lifecycle import job_tree
from markerlab.runtime.schema import is_listed, jobs, new_id, tasks
from markerlab.runtime.storage import job_folder, scratch_folder

MAX_CRASHES = 3
# A lost lease is seldom the task's fault, but one that brings down its whole host must end too.
MAX_ATTEMPTS = 25
# Jobs forecast at no more CPU seconds than these go first, and each size has a spare slot.
SMALL_SIZES = (3, 30)


@dataclass(frozen=True)
class Lease:
    task_id: str
    job_id: str
    root_id: str
    attempt: int
    function: str
    arguments: JsonValue
    hidden: bool  # whether its job is a child of which only the `result` is read
    # Not made from the task and the attempt, which a copy of the job store would repeat.
    folder_name: str = field(default_factory=new_id)

    @property
    def scratch(self) -> str:
        return f"{scratch_folder(self.root_id, self.job_id)}/{self.folder_name}"

    @property
    def results(self) -> str:
        if self.hidden:
            return self.scratch
        return f"{job_folder(self.root_id)}/{self.folder_name}"

    def change(self, **values: object) -> Update:
        held = and_(tasks.c.attempt == self.attempt, tasks.c.status == "running")
        return update(tasks).where(tasks.c.id == self.task_id, held).values(**values)


def _lease_end(backend: Backend) -> ColumnElement[int]:
    return backend.database.now_ms + int(1000 * backend.settings.lease_seconds)


def _claimable(
    ready: FromClause, services: Collection[str], spare_for: float | None
) -> Select[str]:
    query = select(ready.c.id).join(jobs, jobs.c.id == ready.c.root_id)
    query = query.where(ready.c.status == "ready", ready.c.service.in_(services))
    if spare_for is None:
        return query
    # A spare slot is there to get a small job going, not to add a core to one that is.
    going = select(tasks.c.root_id).where(tasks.c.status == "running").correlate(None)
    return query.where(jobs.c.forecast_seconds <= spare_for, ready.c.root_id.not_in(going))


@cache
def _best_task(services: tuple[str, ...], spare_for: float | None) -> ScalarSelect[str]:
    """Of the least busy workspace, then of its least busy job, then of a small job, then oldest.

    Without the third rule, as many large jobs as slots would each keep a slot to their end.
    """
    ready = tasks.alias("ready")
    best = _claimable(ready, services, spare_for)
    for owner in "workspace_id", "root_id":
        load = (
            select(tasks.c[owner], func.count().label("running"))
            .where(tasks.c.status == "running")
            .group_by(tasks.c[owner])
            .subquery()
        )
        best = best.outerjoin(load, load.c[owner] == ready.c[owner])
        best = best.order_by(func.coalesce(load.c.running, 0))
    best = best.order_by(*(jobs.c.forecast_seconds > size for size in SMALL_SIZES))
    best = best.order_by(ready.c.root_id, ready.c.job_id, ready.c.position)
    return best.limit(1).with_for_update(skip_locked=True, of=ready).scalar_subquery()


def claim(
    backend: Backend, services: Collection[str], spare_for: float | None = None
) -> Lease | None:
    take = (
        update(tasks)
        .where(tasks.c.id == _best_task(tuple(services), spare_for))
        .values(status="running", attempt=tasks.c.attempt + 1, lease_ends_ms=_lease_end(backend))
        .returning(*tasks.c["id", "job_id", "root_id", "attempt", "function", "arguments"])
    )
    with backend.database.write() as connection:
        row = connection.execute(take).first()
        if row is None:
            return None
        status, listed = connection.execute(
            select(jobs.c.status, is_listed).filter_by(id=row.job_id)
        ).one()
    lease = Lease(
        row.id, row.job_id, row.root_id, row.attempt, row.function, row.arguments, not listed
    )
    if status == "queued":  # apart from the claim, since a job is always locked before its tasks
        with job_tree(backend, lease.root_id) as tree:
            tree.mark_running(lease.job_id)
    return lease


def renew(backend: Backend, lease: Lease) -> bool:
    """False when the task was cancelled, deleted or given to another slot."""
    with backend.database.write() as connection:
        return bool(connection.execute(lease.change(lease_ends_ms=_lease_end(backend))).rowcount)


def release(backend: Backend, lease: Lease) -> None:
    with backend.database.write() as connection:
        connection.execute(lease.change(status="ready"))


def complete(backend: Backend, lease: Lease, output: JsonValue, cpu_seconds: float) -> bool:
    with job_tree(backend, lease.root_id) as tree:
        held = tree.connection.execute(lease.change(status="done", output=output)).rowcount
        if held:
            tree.charge(lease.job_id, cpu_seconds)
            tree.count_done(lease.job_id)
    return bool(held)


def fail(backend: Backend, lease: Lease, problem: Problem) -> None:
    with job_tree(backend, lease.root_id) as tree:
        if tree.connection.execute(lease.change(status="failed")).rowcount:
            tree.fail(lease.job_id, problem)


def record_crash(backend: Backend, lease: Lease, reason: str) -> None:
    retry = lease.change(status="ready", crashes=tasks.c.crashes + 1).returning(tasks.c.crashes)
    with job_tree(backend, lease.root_id) as tree:
        if tree.connection.scalar(retry) == MAX_CRASHES:
            detail = f"A task of this job crashed {MAX_CRASHES} times. The last time: {reason}."
            tree.fail(lease.job_id, Problem.of(500, "task_crashed", detail))


def free_lapsed(backend: Backend) -> None:
    lapsed = and_(tasks.c.status == "running", tasks.c.lease_ends_ms < backend.database.now_ms)
    with backend.database.read() as connection:
        roots = connection.scalars(select(tasks.c.root_id).where(lapsed).distinct()).all()
    for root_id in roots:
        free = update(tasks).where(lapsed, tasks.c.root_id == root_id).values(status="ready")
        with job_tree(backend, root_id) as tree:
            freed = tree.connection.execute(free.returning(tasks.c.job_id, tasks.c.attempt)).all()
            for job_id in {task.job_id for task in freed if task.attempt >= MAX_ATTEMPTS}:
                detail = f"A task of this job lost its worker {MAX_ATTEMPTS} times."
                tree.fail(job_id, Problem.of(500, "worker_lost", detail))


def count_ready(backend: Backend, services: Collection[str], spare_for: float | None = None) -> int:
    ready = _claimable(tasks.alias("ready"), services, spare_for).subquery()
    with backend.database.read() as connection:
        return connection.execute(select(func.count()).select_from(ready)).scalar_one()
