"""What deleting jobs must leave: approved models, and the CPU time that the jobs used."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, insert, or_, select, update

from markerlab.contracts.problems import Refusal
from markerlab.runtime.records_schema import deleted_jobs, model_versions
from markerlab.runtime.schema import jobs, now


def before_deleting(connection: Connection, job_ids: Sequence[str]) -> None:
    """The caller has locked these jobs, which holds back an approval of their models."""
    for job_id in job_ids:
        _retire_versions(connection, job_id)
    # A study's time includes that of its steps.
    root = select(*jobs.c["id", "workspace_id", "cpu_seconds"]).where(
        jobs.c.id == bindparam("each"), jobs.c.parent_id.is_(None)
    )
    keep = insert(deleted_jobs).from_select(["id", "workspace_id", "cpu_seconds"], root)
    if job_ids:
        connection.execute(keep, [{"each": each} for each in job_ids])


def _retire_versions(connection: Connection, job_id: str) -> None:
    with_steps = select(jobs.c.id).where(or_(jobs.c.id == job_id, jobs.c.parent_id == job_id))
    versions = select(model_versions).where(model_versions.c.model_id.in_(with_steps))
    for each in connection.execute(versions).all():
        if each.state == "approved":
            raise Refusal(
                "model_approved",
                f"This would delete the model {each.model_id}, which is the approved version "
                f"{each.version} of '{each.name}'. Approve another version first, or retire it.",
                409,
            )
        retire = update(model_versions).filter_by(id=each.id, state="draft")
        connection.execute(retire.values(state="retired", retired_at=now()))
