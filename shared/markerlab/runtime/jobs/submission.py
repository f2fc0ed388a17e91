"""From a request to a queued job."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version

from pydantic import BaseModel
from sqlalchemy import Connection, and_, func, insert, or_, select
from sqlalchemy.exc import IntegrityError

from markerlab.contracts.base import JobRequest
from markerlab.contracts.problems import Refusal
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs.inputs import Input, StoredInputs
from markerlab.runtime.jobs.kinds import AnyKind, Preview
from markerlab.runtime.jobs.lifecycle import job_tree
from markerlab.runtime.labels import index_labels
from markerlab.runtime.schema import Record, jobs, needs, new_id, tasks
from markerlab.runtime.settings import DAY, Settings

# Those whose versions can change a result.
_LIBRARIES = ("numba", "numpy", "pyarrow", "scikit-learn", "scipy")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("markerlab", *_LIBRARIES)}


def _software() -> dict[str, object]:
    libraries = dict(versions())
    return {"version": libraries.pop("markerlab"), "libraries": libraries}


def check(
    backend: Backend, workspace_id: str, kind: AnyKind, request: JobRequest
) -> tuple[BaseModel, Preview, list[Input]]:
    inputs = StoredInputs(backend.database, backend.storage, backend.settings, workspace_id)
    spec, preview = kind.check(request, inputs)
    refuse_too_long(preview.cpu_seconds, request.max_cpu_seconds, backend.settings)
    return spec, preview, inputs.used


def refuse_too_long(forecast: float, allowed: float | None, settings: Settings) -> None:
    ceiling = settings.max_job_cpu_seconds
    limit = allowed or settings.job_cpu_seconds
    if forecast > ceiling:
        excess = f"This server allows at most {ceiling:,.0f} (MARKERLAB_MAX_JOB_CPU_SECONDS)"
        cure = "Ask for less work."
    elif forecast > limit:
        excess = f"Its limit is {limit:,.0f}"
        cure = f"Ask for less work, or raise 'max_cpu_seconds', up to {ceiling:,.0f}."
    else:
        return
    size = f"This job is forecast at {forecast:,.0f} CPU seconds ({forecast / DAY:,.1f} days)"
    raise Refusal("too_much_work", f"{size}. {excess}. {cure}")


def _refuse_excess(backend: Backend, workspace_id: str) -> None:
    # Only unfinished jobs have tasks, so this does not grow with the jobs that are stored.
    unfinished = select(func.count(tasks.c.root_id.distinct())).filter_by(workspace_id=workspace_id)
    with backend.database.read() as connection:
        count = connection.execute(unfinished).scalar_one()
    if count >= backend.settings.max_unfinished_jobs:
        detail = (
            f"This workspace has {count:,} unfinished jobs (MARKERLAB_MAX_UNFINISHED_JOBS). "
            "Wait for some, or cancel them."
        )
        raise Refusal("too_many_jobs", detail, 429)


def submit(
    backend: Backend,
    workspace_id: str,
    kind: AnyKind,
    request: JobRequest,
    accepted: Callable[[Connection, Record], None] | None = None,
) -> str:
    """`accepted` gets the new job inside its transaction, and can undo it by raising."""
    _refuse_excess(backend, workspace_id)
    spec, preview, inputs = check(backend, workspace_id, kind, request)
    job_id = new_id()
    job = insert(jobs).values(
        id=job_id,
        root_id=job_id,
        workspace_id=workspace_id,
        kind=kind.name,
        request=preview.request,
        spec=spec.model_dump(mode="json"),
        external_id=request.external_id,
        labels=request.labels,
        warnings=[notice.model_dump() for notice in preview.warnings],
        forecast_seconds=preview.cpu_seconds,
        provenance=_software() | {"inputs": [each.model_dump() for each in inputs]},
    )
    try:
        with job_tree(backend, job_id) as tree:
            tree.connection.execute(job)
            for each in inputs:
                column = "needed_file_id" if each.kind == "file" else "needed_job_id"
                tree.connection.execute(
                    insert(needs).values(job_id=job_id, **{column: each.part_of or each.id})
                )
            index_labels(tree.connection, job_id, request.labels)
            tree.advance_later(job_id)
            tree.advance_all()
            if accepted:
                begun = tree.connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
                accepted(tree.connection, begun)
    except IntegrityError:
        raise Refusal("not_found", "An input of this request has just been deleted.", 404) from None
    return job_id


def restart_outdated(backend: Backend) -> None:
    """What another version of a plan has stored means nothing to this one."""
    differs = [
        and_(jobs.c.kind == kind.name, jobs.c.plan_version != kind.plan_version)
        for kind in backend.kinds.values()
    ]
    # A job that has not begun a stage has stored nothing.
    begun = and_(jobs.c.root_id.in_(select(tasks.c.root_id)), jobs.c.stages_begun > 0)
    outdated = select(jobs.c.root_id).where(begun, or_(*differs)).distinct()
    with backend.database.read() as connection:
        root_ids = connection.scalars(outdated).all()
    for root_id in root_ids:
        with job_tree(backend, root_id) as tree:
            if tree.connection.scalar(outdated.filter_by(root_id=root_id)):  # or another came first
                provenance = tree.connection.scalar(select(jobs.c.provenance).filter_by(id=root_id))
                tree.restart(provenance=provenance | _software())
