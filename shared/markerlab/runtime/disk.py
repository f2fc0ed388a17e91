"""Recognising a full disk, and keeping room on it for SQLite."""

import errno
import os
import shutil
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from markerlab.runtime.settings import MIB

_POSTGRESQL_DISK_FULL = "53100"
_RESERVE_BYTES = 16 * MIB


def is_full(error: BaseException | None) -> bool:
    """Whether the error, or one that caused it, is for want of space."""
    while error is not None:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(error, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        ):
            return True
        error = error.__cause__
    return False


@dataclass(frozen=True)
class Reserve:
    """A file that is given up when the disk is full, since even reading and deleting write rows."""

    path: Path

    def fill(self) -> None:
        self.path.touch()
        lacking = _RESERVE_BYTES - self.path.stat().st_size
        if lacking > 0 and shutil.disk_usage(self.path).free > 2 * _RESERVE_BYTES:
            with self.path.open("ab") as file:
                file.write(os.urandom(lacking))  # some file systems would compress zeros away

    def release_half(self) -> None:
        """The other half is kept for deletions, as another program may take what is freed."""
        self._shrink_to(_RESERVE_BYTES // 2)

    def release_all(self) -> None:
        self._shrink_to(0)

    def _shrink_to(self, size: int) -> None:
        with suppress(FileNotFoundError):
            os.truncate(self.path, min(size, self.path.stat().st_size))
