"""Files under an fsspec URL, and the layout of their keys."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO, cast

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray

from markerlab.runtime.array_cache import ArrayCache

logger = logging.getLogger(__name__)


def upload_key(file_id: str) -> str:
    return f"files/{file_id}"


def job_folder(root_id: str) -> str:
    return f"jobs/{root_id}"


def scratch_folder(root_id: str, job_id: str = "") -> str:
    """For what only later tasks read. It goes when its job ends."""
    return f"{job_folder(root_id)}/scratch/{job_id}"


class Storage:
    """Keys are made by the service, never from a user's text."""

    def __init__(self, url: str, cache: ArrayCache | None = None) -> None:
        # A listing that fsspec kept would hide what other processes have written since.
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local, self.cache = isinstance(self._files, LocalFileSystem), cache

    @property
    def folder(self) -> Path | None:
        """None if the storage is remote."""
        return Path(self._root).resolve() if self._is_local else None

    def exists(self, key: str) -> bool:
        return bool(self._files.exists(self._path(key)))

    def names(self, folder: str) -> list[str]:
        try:
            paths = self._files.ls(self._path(folder), detail=False)
        except FileNotFoundError:
            return []
        return [path.rstrip("/").rpartition("/")[2] for path in paths]

    def forget_deleted(self) -> None:
        if self.cache and not self._is_local:
            self.cache.forget(lambda key: not self.exists(key))

    def open(self, key: str) -> BinaryIO:
        file = self._files.open(self._path(key), "rb")
        # fsspec's remote files have only part of the standard interface.
        return cast(BinaryIO, file if self._is_local else BufferedReader(file))

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        """On leaving, the bytes are durable, so the database may name them."""
        path = self._path(key)
        if self._is_local:
            self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
        with self._files.open(path, "wb") as file:
            yield file
            if self._is_local:
                file.flush()
                os.fsync(file.fileno())

    def touch(self, key: str) -> None:
        with self.create(key):
            pass

    def discard(self, key: str) -> bool:
        """Remove a file or folder, and say whether it is gone.

        Only for what this process has just written. All else goes through `runtime.removals`.
        """
        try:
            self._files.rm(self._path(key), recursive=True)
        except FileNotFoundError:  # perhaps only a part of it, which another process has removed
            return not self.exists(key)
        except OSError as error:  # a task that has yet to be stopped may be writing there
            logger.warning("Could not remove %s: %s", key, error)
            return False
        return True

    def read_bytes(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def read_table(self, key: str) -> pa.Table:
        with self.open(key) as file:
            return pq.ParquetFile(file).read(use_threads=False)

    def read_array(self, key: str) -> NDArray[Any]:
        """Read-only and memory-mapped, from a local copy if the storage is remote."""
        if self._is_local or self.cache is None:
            return np.asarray(np.load(self._path(key), mmap_mode="r"))
        return self.cache.load(key, lambda copy: self._files.get_file(self._path(key), copy))

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"
