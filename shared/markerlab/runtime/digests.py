"""The SHA-256 of a stored file. It lies beside the file, as a line like those of `sha256sum`."""

import hashlib
import re
import time
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedReader
from pathlib import Path
from typing import IO, Self, cast

from markerlab.contracts.problems import Refusal, listed

SUFFIX = ".sha256"
# A failing disk changes no time stamp, so no check holds for ever.
_CHECK_HOLDS_SECONDS = 3600


class DamagedFile(Refusal):
    def __init__(self, key: str, name: str, fault: str) -> None:
        self.summary = f"The stored file {listed([name])} ({key}) {fault}."
        cure = "Restore it from a backup. 'markerlab verify' lists all such files."
        super().__init__("damaged_file", f"{self.summary} {cure}", 500)


def sha256_of(file: IO[bytes]) -> str:
    """Leaves the file at its start."""
    file.seek(0)
    sha256 = hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
    file.seek(0)
    return sha256


@dataclass(frozen=True)
class Digest:
    key: str
    sha256: str
    name: str  # as its user knows it

    @classmethod
    def parse(cls, key: str, line: bytes) -> Self | None:
        """None if the line is itself damaged, which says nothing against the file."""
        found = re.fullmatch("([0-9a-f]{64})  (.*)\n", line.decode(errors="replace"))
        return cls(key, found[1], found[2]) if found else None

    def line(self) -> bytes:
        return f"{self.sha256}  {self.name}\n".encode()

    def check(self, file: IO[bytes]) -> None:
        if sha256_of(file) != self.sha256:
            raise DamagedFile(self.key, self.name, "is damaged: it does not match its SHA-256")

    def check_once(self, path: Path, state: Hashable) -> None:
        """A job's many tasks read one matrix, so it is checked again only in a new `state`."""
        _check_path(self, path, state, time.monotonic() // _CHECK_HOLDS_SECONDS)


@lru_cache(maxsize=4096)
def _check_path(digest: Digest, path: Path, state: Hashable, period: float) -> None:
    with path.open("rb") as file:
        digest.check(file)
