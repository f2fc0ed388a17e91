"""No stale or copied job store destroys a file, and the one that owns the storage leaves none."""

import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from unittest.mock import Mock

import pytest
from pydantic import SecretStr
from sqlalchemy import delete, func, select, update

from markerlab.runtime import ownership, removals, schema
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs import leases
from markerlab.runtime.jobs.deletion import delete_resource
from markerlab.runtime.jobs.lifecycle import cancel
from markerlab.runtime.schema import jobs, new_id
from markerlab.runtime.settings import Settings
from tests.support.api import expect
from tests.support.cohorts import simulated_frames, tsv
from tests.support.engine import SERVICES, execute, start
from tests.support.processes import MARKERLAB, environment
from tests.support.requirements import program
from tests.support.toy_jobs import TOY


@pytest.fixture
def copy_of(request, tmp_path):
    """Restores a dump into a second database, which is given the live storage."""

    def restored(live):
        changes = {"data_dir": tmp_path / "drill", "storage_url": str(live.storage.folder)}
        changes["data_dir"].mkdir()
        if live.database.file:
            with (
                closing(sqlite3.connect(live.database.file)) as original,
                closing(sqlite3.connect(tmp_path / "drill/markerlab.db")) as copy,
            ):
                original.backup(copy)
        else:
            url = request.getfixturevalue("stores").fresh()["database_url"]
            dump = [program("pg_dump"), "--format=custom", live.settings.resolved_database_url()]
            restore = [program("pg_restore"), "--dbname", url]
            subprocess.run(restore, input=subprocess.check_output(dump), check=True)
            changes["database_url"] = SecretStr(url)
        backend = Backend(live.settings.model_copy(update=changes), [TOY])
        return stack.enter_context(closing(backend))

    with ExitStack() as stack:
        yield restored


def finish_task(backend):
    """As a slot would. Gives the key of the task's result."""
    lease = leases.claim(backend, SERVICES)
    for folder in lease.results, lease.scratch:
        with backend.storage.create(f"{folder}/words") as file:
            file.write(new_id().encode())
    leases.complete(backend, lease, {"words": []}, 0)
    return f"{lease.results}/words"


def contents(backend):
    paths = (backend.storage.folder / "jobs").rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file()}


def keep_house(backend):
    """As it would be a long time later."""
    execute(backend, update(schema.removals).values(due_ms=0))
    removals.remove_due(backend)
    ownership.renew(backend)


@pytest.mark.parametrize("stale", [False, True])
def test_a_restored_copy_destroys_nothing_by_any_route(backend, copy_of, stale):
    finished = start(backend, ["a"])
    finish_task(backend)
    rerun, cancelled = start(backend, ["a"], ["b"]), start(backend, ["a"])
    finish_task(backend)
    drill = copy_of(backend)
    if stale:
        start(backend, ["a"])
        for _ in range(3):
            finish_task(backend)
        keep_house(backend)
    before = contents(backend)

    ownership.initialise(drill)
    keep_house(drill)
    finish_task(drill)
    cancel(drill, cancelled)
    for job_id in finished, rerun:
        delete_resource(drill, jobs, job_id, cascade=True)
    keep_house(drill)

    assert before.items() <= contents(backend).items()
    assert ownership.is_owner(backend)


def test_a_snapshot_that_is_put_back_in_place_owns_nothing(backend):
    job_id = start(backend, ["a"])
    key = finish_task(backend)
    then = execute(backend, select(schema.ownership)).generation
    keep_house(backend)
    execute(backend, update(schema.ownership).values(generation=then))
    delete_resource(backend, jobs, job_id, cascade=False)
    for _ in range(3):
        keep_house(backend)
    assert backend.storage.exists(key)


def test_a_claim_removes_what_was_deleted_and_nothing_made_since_the_dump(backend, copy_of):
    job_id = start(backend, ["a"])
    deleted = finish_task(backend)
    restored = copy_of(backend)
    start(backend, ["a"])
    newer = finish_task(backend)
    delete_resource(restored, jobs, job_id, cascade=False)

    settings = restored.settings
    urls = {"database_url": settings.resolved_database_url(), "storage_url": settings.storage_url}
    migrate = [*MARKERLAB, "migrate", "--data-dir", settings.data_dir]
    options = {"env": environment(**urls), "capture_output": True, "text": True, "check": True}
    assert "--claim-storage" in subprocess.run(migrate, **options).stderr
    assert "--claim-storage" not in subprocess.run([*migrate, "--claim-storage"], **options).stderr
    keep_house(restored)
    assert (backend.storage.exists(deleted), backend.storage.exists(newer)) == (False, True)
    assert not ownership.is_owner(backend)


def test_storage_from_before_the_marks_goes_only_to_a_job_store_in_its_folder(backend, copy_of):
    start(backend, ["a"])
    finish_task(backend)
    shutil.rmtree(backend.storage.folder / ownership.MARKS)
    backend.storage.touch("owner")
    execute(backend, delete(schema.ownership))
    rehearsal = copy_of(backend)
    for each in rehearsal, backend:
        ownership.initialise(each)
    assert not ownership.is_owner(rehearsal)
    assert ownership.is_owner(backend) == backend.settings.embedded
    assert not backend.storage.exists("owner")


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_copied_data_folder_owns_a_copied_storage_but_not_a_linked_one(backend, tmp_path_factory):
    backend.close()
    for linked in False, True:
        folder = shutil.copytree(backend.settings.data_dir, tmp_path_factory.mktemp("a") / "data")
        if linked:
            shutil.rmtree(folder / "storage")
            (folder / "storage").symlink_to(backend.storage.folder)
        with closing(Backend(Settings(data_dir=folder), [TOY])) as copy:
            assert ownership.is_owner(copy) != linked


def test_a_deletion_that_is_cut_short_is_finished_by_housekeeping(backend, monkeypatch):
    job_id = start(backend, ["a"])
    key = finish_task(backend)
    with monkeypatch.context() as patch:
        patch.setattr(backend.storage, "discard", Mock(side_effect=SystemExit))
        with pytest.raises(SystemExit):
            delete_resource(backend, jobs, job_id, cascade=True)
        patch.setattr(backend.storage, "discard", Mock(return_value=False))
        keep_house(backend)
    assert backend.storage.exists(key)
    keep_house(backend)
    assert not backend.storage.exists(key)
    assert execute(backend, select(func.count()).select_from(schema.removals)) == (0,)


def test_an_upload_goes_with_the_last_dataset_that_read_it(api):
    shared, own = (api.upload(tsv(frame)) for frame in simulated_frames())
    first = api.run("datasets", {"expression": [shared], "samples": [own]})
    second = api.run("datasets", {"expression": [shared]})
    for dataset, left in (first, [shared]), (second, []):
        expect(api.delete(dataset["url"]), 204)
        assert [file["id"] for file in expect(api.get("/v1/files"), 200)["items"]] == left
