"""`markerlab verify`, and a verified copy of the embedded data folder, which can be served."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy.exc import ArgumentError, DBAPIError

from markerlab.cli import data_folder
from markerlab.cli.context import say
from markerlab.cli.errors import CommandError
from markerlab.runtime import ownership, verification
from markerlab.runtime.database import Database
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import Storage


def verify(settings: Settings, original: Settings | None = None) -> None:
    """`original` is what a backup was copied from. Nothing is changed, or migrated."""
    _require_job_store(settings)
    storage = Storage(settings.resolved_storage_url())
    try:
        with (
            closing(Database(settings.resolved_database_url())) as database,
            closing(Database((original or settings).resolved_database_url())) as live,
        ):
            found = verification.verify(database, storage, live)
    except (ArgumentError, DBAPIError) as error:
        raise CommandError(f"Cannot read the job store: {getattr(error, 'orig', error)}") from None
    for file, fault in found.faults.items():
        say(f"{file.holder}: {fault}")
    say(f"{found.n_sound:,} files match their digests.")
    if found.n_without_digest:
        say(f"{found.n_without_digest:,} files are there, but have no digest to check.")
    if found.faults:
        raise CommandError(f"Damaged or missing files: {len(found.faults):,}.")


def back_up(settings: Settings, target: Path) -> None:
    """The job store first: a file is stored before it is named, so the copy lacks none."""
    if not settings.embedded or settings.storage_url:
        raise CommandError("This copies an embedded data folder. For a deployment, use pg_dump.")
    _require_job_store(settings)
    if target.exists() and any(target.iterdir()):
        raise CommandError(f"{target} is not empty.")
    os.umask(0o077)
    data_folder.make_private(target)
    copy = Settings(data_dir=target)
    with (
        closing(sqlite3.connect(settings.database_file)) as live,
        closing(sqlite3.connect(copy.database_file)) as kept,
    ):
        live.backup(kept)
    # Not copytree, which would fail on the scratch files that a running job removes.
    storage, its_copy = Path(settings.resolved_storage_url()), Path(copy.resolved_storage_url())
    stored = [(path, its_copy / path.relative_to(storage)) for path in storage.rglob("*")]
    for path, destination in (settings.key_file, copy.key_file), *stored:
        if path.is_file() and path.parent != storage / ownership.MARKS:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(path, destination)
    ownership.give_to_own_folder(Storage(str(its_copy)))
    verify(copy, original=settings)


def _require_job_store(settings: Settings) -> None:
    if settings.embedded and not settings.database_file.exists():
        raise CommandError(f"{settings.data_dir} holds no job store.")
