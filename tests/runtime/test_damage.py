"""Damaged and missing files are named when they are used, and by `markerlab verify`."""

import os
import subprocess
from contextlib import ExitStack, closing

import fsspec
import numpy as np
import pytest
from sqlalchemy import select

from markerlab.cli.processes import open_backend
from markerlab.runtime import digests, verification
from markerlab.runtime.array_cache import ArrayCache
from markerlab.runtime.database import Database
from markerlab.runtime.digests import DamagedFile
from markerlab.runtime.jobs.context import TaskContext
from markerlab.runtime.jobs.deletion import delete_resource
from markerlab.runtime.schema import jobs
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import Storage
from tests.release.recorded import packed
from tests.support.api import expect, problem
from tests.support.cohorts import selection_of, simulated_frames, tsv, upload_frames
from tests.support.engine import execute
from tests.support.processes import MARKERLAB, environment
from tests.support.stored_files import matrix_of, zeroed

EXPRESSION, SAMPLES = simulated_frames()


def markerlab(*arguments):
    return subprocess.run(
        [*MARKERLAB, *arguments], env=environment(), capture_output=True, text=True
    )


def test_a_damaged_matrix_fails_a_job_even_in_processes_that_have_read_it(embedded, embedded_api):
    api = embedded_api
    dataset = upload_frames(api, EXPRESSION, SAMPLES)
    sound = api.run("selections", selection_of(dataset))
    with zeroed(matrix_of(embedded, dataset)):
        answer = api.post("/v1/selections", json=sound["request"])
        # The request's own check may be the first to read the matrix.
        error = api.ended(answer.json())["error"] if answer.is_success else answer.json()
        page = problem(api.get(f"{dataset['url']}/tables/matrix"), 500, "damaged_file")
    assert (error["code"], error["detail"]) == ("damaged_file", page)
    assert f"'matrix.npy' (jobs/{dataset['id']}/" in page
    assert api.run("selections", sound["request"])["result"] == sound["result"]


@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_an_upload_that_was_cut_short_or_lost_is_not_imported(embedded, embedded_api, fault):
    api, content = embedded_api, tsv(EXPRESSION)
    file_id = api.upload(content, "plate 7.tsv")
    path = embedded.storage / "files" / file_id
    if fault == "missing":
        path.unlink()
    else:
        os.truncate(path, content.index(b"\n", len(content) // 2) + 1)
    job = api.ended(api.submit("datasets", {"expression": [file_id]}))
    assert f"'plate 7.tsv' (files/{file_id}) is {fault}" in job["error"]["detail"]
    expect(api.delete(f"/v1/files/{file_id}"), 204)
    assert not [*path.parent.glob(f"{file_id}*")]


def test_a_process_reads_a_file_through_once_until_it_changes(tmp_path, monkeypatch):
    storage, hashed, sha256_of = Storage(str(tmp_path)), [], digests.sha256_of
    key = TaskContext(storage, "", "").save_array("jobs/a/matrix.npy", np.ones(9999))
    monkeypatch.setattr(digests, "sha256_of", lambda file: hashed.append(1) or sha256_of(file))
    assert [storage.read_array(key).sum() for _ in range(3)] == [9999] * 3
    assert len(hashed) == 1
    with zeroed(tmp_path / key), pytest.raises(DamagedFile):
        storage.read_array(key)


def test_damage_in_the_middle_of_a_task_is_noticed_at_its_end(tmp_path):
    storage = Storage(str(tmp_path))
    key = TaskContext(storage, "", "").save_array("jobs/a/matrix.npy", np.ones(9999))
    with ExitStack() as damage, pytest.raises(DamagedFile), storage.watching():  # noqa: PT012
        storage.read_array(key)
        damage.enter_context(zeroed(tmp_path / key))


def test_a_remote_file_is_checked_and_a_damaged_copy_of_it_is_fetched_again(tmp_path):
    url = f"memory://{tmp_path.name}"
    storage = Storage(url, ArrayCache(folder=tmp_path, most_bytes=2**20))
    key = TaskContext(storage, "", "").save_array("jobs/a/matrix.npy", np.ones(9999))
    assert storage.read_array(key).sum() == 9999
    [copy] = tmp_path.iterdir()
    copy.write_bytes(copy.read_bytes()[:-4096] + bytes(4096))
    assert storage.read_array(key).sum() == 9999

    fsspec.filesystem("memory").pipe_file(f"{url}/{key}", copy.read_bytes()[:-8] + bytes(8))
    copy.unlink()
    for read in storage.read_array, storage.read_bytes:
        with pytest.raises(DamagedFile):
            read(key)


@pytest.fixture
def released(tmp_path):
    """A data folder of release 0.1.0."""
    with packed("data") as archive:
        archive.extractall(tmp_path, filter="data")
    return Settings(data_dir=tmp_path / "data")


def test_verify_knows_every_file_of_every_kind_of_job(released):
    with open_backend(released) as backend:
        named = {file.key for file in verification.named_files(backend.database)}
        found = verification.verify(backend.database, backend.storage, backend.database)
    storage = backend.storage.folder
    stored = [*storage.glob("files/*"), *storage.glob("jobs/*/*/*")]
    keys = {str(path.relative_to(storage)) for path in stored if path.suffix != ".sha256"}
    # A selection by block leaves one table of a block that nothing refers to.
    assert [key.rpartition("/")[2] for key in keys - named if "/scratch/" not in key] == [
        "excluded.parquet"
    ]
    assert found == verification.Verification(n_sound=len(named))


def test_an_upload_of_the_release_goes_with_its_dataset(released):
    with open_backend(released) as backend:
        datasets = select(jobs).filter_by(kind="dataset").order_by(jobs.c.id)
        dataset = execute(backend, datasets)
        uploads = [f"files/{each['id']}" for each in dataset.provenance["inputs"]]
        assert [backend.storage.exists(key) for key in uploads] == [True, True]
        delete_resource(backend, jobs, dataset.id, cascade=True)
        assert [backend.storage.exists(key) for key in uploads] == [False, False]


def test_a_backup_is_verified_before_an_upgrade_and_after_it(released, tmp_path):
    before = markerlab("backup", tmp_path / "before", "--data-dir", released.data_dir)
    assert (before.returncode, "no digest to check" in before.stdout) == (0, True), before.stderr
    with closing(Database(f"sqlite:///{tmp_path}/before/markerlab.db")) as copy:
        assert not copy.is_migrated()

    with open_backend(released) as backend:
        damaged, missing, *_ = sorted(backend.storage.folder.rglob("matrix.npy"))
    missing.unlink()
    with zeroed(damaged):
        for command in ["verify"], ["backup", tmp_path / "after"]:
            run = markerlab(*command, "--data-dir", released.data_dir)
            assert (run.returncode, run.stderr) == (1, "Error: Damaged or missing files: 2.\n")
            assert f"dataset {damaged.parents[1].name}: " in run.stdout
            assert f"{missing.parent.name}/matrix.npy) is missing" in run.stdout


def test_a_second_file_in_an_upload_is_refused(embedded_api):
    parts = [("file", ("a.tsv", b"1")), ("file", ("b.tsv", b"2"))]
    detail = problem(embedded_api.post("/v1/files", files=parts), 422, "several_files")
    assert "'a.tsv', 'b.tsv'" in detail
    assert expect(embedded_api.get("/v1/files"), 200)["items"] == []
