"""A copy of the embedded data folder, which can itself be served."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from markerlab.cli import data_folder
from markerlab.cli.errors import CommandError
from markerlab.runtime import ownership
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import Storage


def back_up(settings: Settings, target: Path) -> None:
    """The job store first: a file is stored before it is named, so the copy lacks none."""
    if not settings.embedded or settings.storage_url:
        raise CommandError("This copies an embedded data folder. For a deployment, use pg_dump.")
    if not settings.database_file.exists():
        raise CommandError(f"{settings.data_dir} holds no job store.")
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
