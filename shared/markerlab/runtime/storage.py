"""Files under an fsspec URL, and the layout of their keys."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray

from markerlab.runtime.array_cache import ArrayCache
from markerlab.runtime.digests import SUFFIX, DamagedFile, Digest, sha256_of

logger = logging.getLogger(__name__)

_BLOCK_BYTES = 2**20


def upload_key(file_id: str) -> str:
    return f"files/{file_id}"


def job_folder(root_id: str) -> str:
    return f"jobs/{root_id}"


def scratch_folder(root_id: str, job_id: str = "") -> str:
    """For what only later tasks read. It goes when its job ends."""
    return f"{job_folder(root_id)}/scratch/{job_id}"


def _has_digest(key: str) -> bool:
    """Scratch files are many and short-lived."""
    return "/scratch/" not in key


def _base_name(key: str) -> str:
    return key.rpartition("/")[2]


def _options(url: str) -> dict[str, Any]:
    # A listing that fsspec kept would hide what other processes have written since.
    options: dict[str, Any] = {"use_listings_cache": False}
    # The S3 library knows only the first of these.
    authorities = os.environ.get("AWS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    if authorities and url.startswith(("s3://", "s3a://")):
        options["client_kwargs"] = {"verify": authorities}
    return options


class Storage:
    """Keys are made by the service, never from a user's text.

    A file is checked against its digest before any of it is given out.
    """

    def __init__(self, url: str, cache: ArrayCache | None = None) -> None:
        self._files, self._root = fsspec.url_to_fs(url, **_options(url))
        self._is_local, self.cache = isinstance(self._files, LocalFileSystem), cache
        self._in_use: set[Digest] | None = None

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
        return [_base_name(path.rstrip("/")) for path in paths]

    def forget_deleted(self) -> None:
        if self.cache and not self._is_local:
            self.cache.forget(lambda key: not self.exists(key))

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        """On leaving, the bytes are durable, so the database may name them."""
        if not _has_digest(key):
            with self._writing(key) as file:
                yield file
        elif self._is_local:
            with self._writing(key) as file:
                yield file
            self.save_digest(self.compute_digest(key))
        else:
            with TemporaryFile() as file:
                yield file
                self.put(file, Digest(key, sha256_of(file), _base_name(key)))

    def put(self, source: BinaryIO, digest: Digest) -> None:
        """Store a file whose digest is known."""
        source.seek(0)
        with self._writing(digest.key) as file:
            shutil.copyfileobj(source, file, _BLOCK_BYTES)
        self.save_digest(digest)

    def touch(self, key: str) -> None:
        with self._writing(key):
            pass

    def digest(self, key: str) -> Digest | None:
        if not _has_digest(key):
            return None
        try:
            return Digest.parse(key, self._files.cat_file(self._path(key + SUFFIX)))
        except FileNotFoundError:
            return None

    def compute_digest(self, key: str) -> Digest:
        with self._fetched(key) as file:
            return Digest(key, sha256_of(file), _base_name(key))

    def save_digest(self, digest: Digest) -> None:
        # Not flushed to the disk: if a power cut takes it, the file is merely not checked.
        self._files.pipe_file(self._path(digest.key + SUFFIX), digest.line())

    def verify(self, key: str, digest: Digest | None) -> None:
        """Afresh, whatever earlier checks found."""
        with self._reading(key, digest), self._fetched(key) as file:
            if digest:
                digest.check(file)

    def discard(self, key: str) -> bool:
        """Remove a file or folder, and say whether it is gone.

        Only for what this process has just written. All else goes through `runtime.removals`.
        """
        try:
            with suppress(FileNotFoundError):
                self._files.rm(self._path(key + SUFFIX))
            self._files.rm(self._path(key), recursive=True)
        except FileNotFoundError:  # perhaps only a part of it, which another process has removed
            return not self.exists(key)
        except OSError as error:  # a task that has yet to be stopped may be writing there
            logger.warning("Could not remove %s: %s", key, error)
            return False
        return True

    def open(self, key: str) -> BinaryIO:
        digest = self.digest(key)
        with self._reading(key, digest), ExitStack() as on_failure:
            file = on_failure.enter_context(self._fetched(key))
            if digest and self._is_local:
                self._check_local(digest)
            elif digest:
                digest.check(file)
            on_failure.pop_all()
        return file

    def read_bytes(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def read_table(self, key: str) -> pa.Table:
        with self._reading(key), self.open(key) as file:
            return pq.ParquetFile(file).read(use_threads=False)

    def read_array(self, key: str) -> NDArray[Any]:
        """Read-only and memory-mapped, from a local copy if the storage is remote."""
        digest, path = self.digest(key), self._path(key)
        with self._reading(key, digest):
            if self.cache and not self._is_local:
                return self.cache.load(key, partial(self._files.get_file, path), digest)
            if digest:
                self._check_local(digest)
            return np.asarray(np.load(path, mmap_mode="r"))

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a task, since a file that is mapped or open can be damaged after its check."""
        in_use: set[Digest] = set()
        self._in_use = in_use
        try:
            yield
        finally:
            self._in_use = None
            for digest in in_use:
                with self._reading(digest.key, digest):
                    self._check_local(digest)

    def _check_local(self, digest: Digest) -> None:
        if self._in_use is not None:
            self._in_use.add(digest)
        path = Path(self._path(digest.key))
        state = path.stat()
        digest.check_once(path, (state.st_ino, state.st_size, state.st_ctime_ns))

    def _fetched(self, key: str) -> BinaryIO:
        """Unchecked. A remote file is downloaded whole, so that checking it costs no second one."""
        if self._is_local:
            return Path(self._path(key)).open("rb")
        with ExitStack() as on_failure, self._files.open(self._path(key), "rb") as remote:
            copy = on_failure.enter_context(TemporaryFile())
            shutil.copyfileobj(remote, copy, _BLOCK_BYTES)
            copy.seek(0)
            on_failure.pop_all()
        return copy

    @contextmanager
    def _reading(self, key: str, digest: Digest | None = None) -> Iterator[None]:
        name = digest.name if digest else _base_name(key)
        try:
            yield
        except FileNotFoundError:
            raise DamagedFile(key, name, "is missing") from None
        except (ValueError, EOFError):  # of a file that was damaged before it had a digest
            raise DamagedFile(key, name, "is damaged: it cannot be read") from None

    @contextmanager
    def _writing(self, key: str) -> Iterator[BinaryIO]:
        path = self._path(key)
        if self._is_local:
            self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
        with self._files.open(path, "wb") as file:
            yield file
            if self._is_local:
                file.flush()
                os.fsync(file.fileno())

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"
