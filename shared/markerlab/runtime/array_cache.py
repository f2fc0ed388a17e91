"""Local copies of remote arrays, so that they can be memory-mapped."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from markerlab.runtime.digests import DamagedFile, Digest


class ArrayCache(BaseModel, frozen=True):
    """A stored key never changes, so a copy cannot go stale. Processes on one host share it."""

    folder: Path
    most_bytes: int

    def load(
        self, key: str, download: Callable[[str], object], digest: Digest | None = None
    ) -> NDArray[Any]:
        path = self.folder / quote(key, safe="")
        try:
            os.utime(path)
            if digest:
                digest.check_once(path, path.stat().st_ino)
            return np.asarray(np.load(path, mmap_mode="r"))
        except (FileNotFoundError, DamagedFile):
            path.unlink(missing_ok=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=self.folder, prefix=".") as partial:
            download(partial.name)
            if digest:
                digest.check(partial.file)
            # A map outlives its file's name, so no eviction can take it away.
            array = np.asarray(np.load(partial.name, mmap_mode="r"))
            with suppress(FileExistsError):
                path.hardlink_to(partial.name)
        self._evict()
        return array

    def forget(self, is_gone: Callable[[str], bool]) -> None:
        for path in self.folder.glob("[!.]*"):
            if is_gone(unquote(path.name)):
                path.unlink(missing_ok=True)

    def _evict(self) -> None:
        """The least recently used go first, and with them any download that a crash left."""
        with suppress(FileNotFoundError):  # another process is at it too
            held = 0
            files = {path: path.stat() for path in self.folder.iterdir()}
            for path in sorted(files, key=lambda path: -files[path].st_mtime):
                held += files[path].st_size
                if held > self.most_bytes:
                    path.unlink()
