"""Deleting a file or a job and, on request, all that was made from it."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, null, select
from sqlalchemy.exc import OperationalError

from markerlab.contracts.problems import Refusal
from markerlab.runtime import audit, disk, removals, retention
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs.lifecycle import UNFINISHED
from markerlab.runtime.schema import Record, files, idempotency_keys, jobs, needs
from markerlab.runtime.storage import job_folder, upload_key


def delete_resource(backend: Backend, table: Table, resource_id: str, cascade: bool) -> None:
    """`table` is `files` or `jobs`. Running tasks stop when they next renew their lease."""
    try:
        _delete(backend, table, resource_id, cascade)
    except OperationalError as error:
        if not (disk.is_full(error) and backend.database.reserve):
            raise
        backend.database.reserve.release_all()
        _delete(backend, table, resource_id, cascade)
    backend.database.erase_deleted()


def _delete(backend: Backend, table: Table, resource_id: str, cascade: bool) -> None:
    with backend.database.write() as connection:
        deleted = _lock(connection, table, resource_id, cascade)
        if not deleted:  # another call came first
            return
        job_ids = [each.id for each in deleted if each.kind is not None]
        retention.before_deleting(connection, job_ids)
        if not cascade:
            _refuse_if_needed(connection, resource_id)
        file_ids = [each.id for each in deleted if each.kind is None]
        file_ids += _unlink_uploads(connection, job_ids)
        _delete_each(connection, jobs, "id", job_ids)
        file_ids = list(dict.fromkeys(file_ids))
        _delete_each(connection, needs, "needed_file_id", file_ids)
        _delete_each(connection, files, "id", file_ids)
        resources = [(backend.kinds[job.kind].collection, job.id) for job in deleted if job.kind]
        forget(connection, resources + [("files", each) for each in file_ids])
        keys = [*map(job_folder, job_ids), *map(upload_key, file_ids)]
        removals.schedule(backend, connection, keys)
    removals.remove_now(backend, keys)


def forget(connection: Connection, resources: Sequence[tuple[str, str]]) -> None:
    """Goes with every deletion: only the audit trail still names each collection's resource."""
    _delete_each(connection, idempotency_keys, "resource_id", [each for _, each in resources])
    audit.record_all(connection, "delete", resources)


def _unlink_uploads(connection: Connection, job_ids: Sequence[str]) -> list[str]:
    """Drop what the jobs need. Gives the uploads that they were the last to have read."""
    read: set[str] = set()
    for job_id in job_ids:
        own = select(needs.c.needed_file_id).filter_by(job_id=job_id)
        read.update(filter(None, connection.scalars(own)))
    # The locks come first, so that a job which is being submitted with one of them is seen.
    lock = select(files.c.id).with_for_update()
    uploads = [each for each in sorted(read) if connection.scalar(lock.filter_by(id=each))]
    _delete_each(connection, needs, "job_id", job_ids)
    reader = select(needs.c.job_id).limit(1)
    return [
        each for each in uploads if not connection.scalar(reader.filter_by(needed_file_id=each))
    ]


def _delete_each(connection: Connection, table: Table, column: str, ids: Sequence[str]) -> None:
    # Not IN, which takes only so many values.
    statement = delete(table).where(table.c[column] == bindparam("each"))
    if ids:
        connection.execute(statement, [{"each": each} for each in ids])


def _lock(connection: Connection, table: Table, resource_id: str, cascade: bool) -> list[Record]:
    """The id and the kind, which is null for a file, of all that is to go, dependants first."""
    own = select(table.c.id, table.c.get("kind", null().label("kind"))).filter_by(id=resource_id)
    made = select(jobs.c.id).where(_needs(resource_id)).cte(recursive=True)
    made = made.union(select(needs.c.job_id).join(made, needs.c.needed_job_id == made.c.id))
    dependants = select(jobs.c.id, jobs.c.kind).where(jobs.c.id.in_(select(made.c.id)))
    queries = [dependants.order_by(jobs.c.id.desc()), own] if cascade else [own]
    # A lock holds back any submission that would need its row, but one may have just slipped in.
    locked: list[Record] = []
    while True:
        found = [row for query in queries for row in connection.execute(query.with_for_update())]
        if found == locked:
            return found
        locked = found


def _refuse_if_needed(connection: Connection, resource_id: str) -> None:
    query = select(jobs.c.id, jobs.c.kind).where(_needs(resource_id)).order_by(jobs.c.id).limit(20)
    if names := ", ".join(f"{job.kind} {job.id}" for job in connection.execute(query)):
        detail = f"It is needed by {names}. Delete those first, or add ?cascade=true."
        raise Refusal("in_use", detail, 409)


def _needs(resource_id: str) -> ColumnElement[bool]:
    """Whether a job needs the resource directly. It needs an upload only until it has ended."""
    made_from = select(needs.c.job_id).filter_by(needed_job_id=resource_id)
    parent = select(jobs.c.parent_id).where(jobs.c.id == resource_id)  # a study needs its steps
    reader = jobs.alias()
    reading = (
        select(reader.c.id)
        .join(needs, needs.c.job_id == reader.c.id)
        .where(needs.c.needed_file_id == resource_id, reader.c.status.in_(UNFINISHED))
    )
    return jobs.c.id.in_(made_from.union(parent, reading))
