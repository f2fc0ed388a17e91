"""Run by the fork server as it starts, so that no task waits for imports or the compiler."""

import fcntl
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from markerlab.cli import start_up

logger = logging.getLogger(__name__)


def _warm_up() -> None:
    # One process on the host compiles the kernels; the others wait, then read numba's cache.
    with Path(__file__).open("rb") as lock:
        with suppress(OSError):  # NFS cannot lock a read-only file, so there each compiles
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            from markerlab.product import warm_up

            warm_up(os.environ[start_up.SERVICES_VARIABLE].split())
        except Exception:
            logger.exception("The warm-up failed; tasks will load what they need themselves")


os.setpgrp()  # so that Ctrl-C reaches only the server
with start_up.importing():
    # On macOS, system libraries that have been used do not survive a fork.
    if sys.platform != "darwin":
        _warm_up()
