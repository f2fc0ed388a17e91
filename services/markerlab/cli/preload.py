"""Run by the fork server as it starts, so that no task waits for imports or the compiler."""

import fcntl
import os
import sys
from pathlib import Path

from markerlab.cli import start_up

os.setpgrp()  # so that Ctrl-C reaches only the server
with start_up.importing():
    # On macOS, system libraries that have been used do not survive a fork.
    if sys.platform != "darwin":
        from markerlab.product import warm_up

        # One process on the host compiles the kernels; the others wait, then read numba's cache.
        with Path(__file__).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            warm_up(os.environ[start_up.SERVICES_VARIABLE].split())
