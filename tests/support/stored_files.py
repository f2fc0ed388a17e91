"""Damaging what a test's server has stored."""

import os
import time
from contextlib import contextmanager


def matrix_of(server, dataset):
    [path] = (server.storage / "jobs" / dataset["id"]).glob("*/matrix.npy")
    return path


@contextmanager
def zeroed(path):
    """Its last 4 KB, with its size and date kept. It is mended on leaving."""
    state = path.stat()
    time.sleep(0.02)  # file times are coarse
    with path.open("r+b", buffering=0) as file:
        file.seek(-4096, os.SEEK_END)
        sound = file.read()
        file.seek(-4096, os.SEEK_END)
        file.write(bytes(4096))
        os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))
        try:
            yield
        finally:
            file.seek(-4096, os.SEEK_END)
            file.write(sound)
