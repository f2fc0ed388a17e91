"""Checking every file that a job store names. This reads only what revision 0001 has too."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select

from markerlab.runtime.database import Database
from markerlab.runtime.digests import DamagedFile, Digest
from markerlab.runtime.schema import files, is_listed, jobs
from markerlab.runtime.storage import Storage, job_folder, upload_key


@dataclass(frozen=True)
class NamedFile:
    key: str
    holder: str  # the kind and the id
    digest: Digest | None = None  # the job store has those of uploads


@dataclass
class Verification:
    n_sound: int = 0
    n_without_digest: int = 0
    faults: dict[NamedFile, str] = field(default_factory=dict)


def named_files(database: Database) -> Iterator[NamedFile]:
    finished = select(*jobs.c["id", "kind", "root_id", "tables", "artifacts"]).where(
        is_listed, jobs.c.status == "succeeded"
    )
    with database.read() as connection:
        for file in connection.execute(select(*files.c["id", "sha256", "name"])):
            key = upload_key(file.id)
            yield NamedFile(key, f"file {file.id}", Digest(key, file.sha256, file.name))
        for job in connection.execute(finished.execution_options(yield_per=100)):
            # Each kind keeps keys in its own places, but all lie in the job's folder.
            outputs = json.dumps([job.tables, job.artifacts])
            keys = re.findall(f'"({job_folder(job.root_id)}/(?!scratch/)[^"]+)"', outputs)
            for key in dict.fromkeys(keys):
                yield NamedFile(key, f"{job.kind} {job.id}")


def verify(database: Database, storage: Storage, live: Database) -> Verification:
    """`live` is the job store in use, which knows what has been deleted meanwhile."""
    found = Verification()
    for file in list(named_files(database)):  # no transaction stays open for this long
        try:
            digest = file.digest or storage.digest(file.key)
            storage.verify(file.key, digest)
        except DamagedFile as damage:
            found.faults[file] = damage.summary
        except OSError as error:
            found.faults[file] = f"The stored file {file.key} cannot be read: {error}."
        else:
            if digest:
                found.n_sound += 1
            else:
                found.n_without_digest += 1
    if found.faults:
        kept = set(named_files(live))
        found.faults = {file: fault for file, fault in found.faults.items() if file in kept}
    return found


def add_missing_digests(database: Database, storage: Storage) -> None:
    """Release 0.1 kept those of uploads alone. Its other files are taken as they now are."""
    for file in list(named_files(database)):
        if storage.digest(file.key) is None and storage.exists(file.key):
            with suppress(OSError):  # which `verify` reports
                storage.save_digest(file.digest or storage.compute_digest(file.key))
