"""Starting toy jobs, and looking into the job store."""

import psutil
from sqlalchemy import func, insert, select, update

from markerlab.runtime.jobs import leases
from markerlab.runtime.jobs.lifecycle import UNFINISHED
from markerlab.runtime.jobs.submission import submit
from markerlab.runtime.schema import jobs, tasks, workspaces
from tests.support.processes import eventually
from tests.support.toy_jobs import TOY, Toy

SERVICES = ["toys"]


def execute(backend, statement):
    with backend.database.write() as connection:
        result = connection.execute(statement)
        return result.first() if result.returns_rows else None


def new_workspace(backend):
    return execute(backend, insert(workspaces).values(name="test").returning(workspaces.c.id)).id


def start(backend, *stages, workspace=None, **more):
    toy = Toy(stages=list(stages), **more)
    return submit(backend, workspace or new_workspace(backend), TOY, toy)


def row(backend, job_id):
    return execute(backend, select(jobs).where(jobs.c.id == job_id))


def ended(backend, job_id):
    eventually(lambda: row(backend, job_id).status not in UNFINISHED)
    return row(backend, job_id)


def leftovers(backend):
    stored = [
        path for path in backend.settings.data_dir.glob("storage/jobs/**/*") if path.is_file()
    ]
    children = execute(backend, select(func.count()).where(jobs.c.parent_id.is_not(None)))[0]
    return len(stored) + children + execute(backend, select(func.count()).select_from(tasks))[0]


def hanging_process(path):
    return psutil.Process(int(eventually(lambda: path.exists() and path.read_text())))


def lapse_all(backend):
    execute(backend, update(tasks).values(lease_ends_ms=0))
    leases.free_lapsed(backend)
