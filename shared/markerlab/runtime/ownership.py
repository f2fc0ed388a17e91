"""Which job store may remove files from the storage: one, and never a copy or an older state of it.

The storage holds a mark, an empty file named after its owner's fingerprint and generation. A dump
carries every row along, so the fingerprint comes from outside the rows. A disk snapshot carries
the fingerprint too, so the owner keeps raising its generation, which leaves every snapshot behind.
"""

import hashlib
from dataclasses import dataclass

from sqlalchemy import insert, select, update

from markerlab.contracts.problems import Refusal
from markerlab.runtime.backend import Backend
from markerlab.runtime.schema import ownership
from markerlab.runtime.storage import Storage

MARKS = "ownership"
NOT_OWNER = (
    "This job store does not own the storage, so the files of what is deleted stay there. "
    "If no other job store uses the storage, run 'markerlab migrate --claim-storage'."
)
# A data folder that holds both the job store and the storage can be copied or moved whole.
_SAME_FOLDER, _NOBODY = "folder", ""
# Release 0.1 removes every file that it does not know, if it finds its id in this one.
_RELEASE_MARK = "owner"
# Ahead of any mark that the last owner is writing at the same moment.
_CLAIM_STEP = 1000


@dataclass(frozen=True, order=True)
class _Mark:
    generation: int
    fingerprint: str

    @property
    def key(self) -> str:
        return f"{MARKS}/{self.generation}-{self.fingerprint}"


def is_initialised(backend: Backend) -> bool:
    return _generation(backend) is not None


def initialise(backend: Backend) -> None:
    """Take the storage if it cannot be another's: it is unused, or in the job store's folder."""
    if is_initialised(backend):
        return
    storage = backend.storage
    fingerprint = _fingerprint(backend)
    if all(mark.fingerprint == _NOBODY for mark in _marks(storage)):
        is_used = any(storage.exists(key) for key in ("files", "jobs"))
        if is_used and fingerprint != _SAME_FOLDER:
            fingerprint = _NOBODY
        _write(storage, _Mark(0, fingerprint))
    storage.discard(_RELEASE_MARK)
    with backend.database.write() as connection:
        connection.execute(insert(ownership).values(generation=0))


def require_storage(storage: Storage) -> None:
    """A lost mount leaves an empty folder, which would take files all the same."""
    if not _marks(storage):
        detail = (
            "The storage is not there. See that it is mounted, and that MARKERLAB_STORAGE_URL is "
            "right. If it is a new one, run 'markerlab migrate --claim-storage'."
        )
        raise Refusal("unavailable", detail, 503)


def is_owner(backend: Backend) -> bool:
    # The mark is read first, since a generation is committed before its mark is written.
    newest = max(_marks(backend.storage), default=None)
    generation = _generation(backend)
    if newest is None or generation is None:
        return False
    return newest.generation <= generation and newest.fingerprint == _fingerprint(backend)


def renew(backend: Backend) -> None:
    if is_owner(backend):
        _advance(backend, by=1)


def claim(backend: Backend) -> None:
    """On the operator's word that this is the storage's only job store."""
    newest = max((mark.generation for mark in _marks(backend.storage)), default=0)
    _advance(backend, by=newest + _CLAIM_STEP)


def give_to_own_folder(storage: Storage) -> None:
    """For the storage of a backup, which lies beside the backup's job store."""
    _write(storage, _Mark(0, _SAME_FOLDER))


def _advance(backend: Backend, by: int) -> None:
    change = update(ownership).values(generation=ownership.c.generation + by)
    with backend.database.write() as connection:
        generation = connection.execute(change.returning(ownership.c.generation)).scalar_one()
    _write(backend.storage, _Mark(generation, _fingerprint(backend)))


def _generation(backend: Backend) -> int | None:
    with backend.database.read() as connection:
        generation: int | None = connection.scalar(select(ownership.c.generation))
    return generation


def _fingerprint(backend: Backend) -> str:
    file, folder = backend.database.file, backend.storage.folder
    if file and folder and folder.parent == file.parent and not folder.is_mount():
        return _SAME_FOLDER
    return hashlib.sha256(backend.database.identity().encode()).hexdigest()[:32]


def _marks(storage: Storage) -> list[_Mark]:
    names = [name.partition("-") for name in storage.names(MARKS)]
    return [_Mark(int(number), owner) for number, _, owner in names if number.isdecimal()]


def _write(storage: Storage, mark: _Mark) -> None:
    storage.touch(mark.key)
    for other in _marks(storage):
        if other < mark:
            storage.discard(other.key)
