"""Task processes are forked from multiprocessing's fork server, which has imported what they need.

So they start in milliseconds and share the libraries' memory. This module imports little, so that a
command can start the fork server first and do its own imports meanwhile.
"""

import atexit
import os
import signal
from multiprocessing import forkserver
from typing import Any

ENVIRONMENT = {
    # Slots are the only parallelism. That keeps sums in the same order on any host, and forks safe.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # Arrow's own allocator reserves a gibibyte at once, which would count against the memory limit.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "PYTHONSAFEPATH": "1",  # no imports from the user's working directory
}


def start(*modules: str) -> None:
    os.environ.update(ENVIRONMENT)
    forkserver.set_forkserver_preload(list(modules))
    forkserver.ensure_running()
    atexit.register(stop)


def stop() -> None:
    """Left alone it would finish compiling first, and there is no public way to end it."""
    server: Any = forkserver._forkserver
    if server._forkserver_pid:
        os.kill(server._forkserver_pid, signal.SIGKILL)
        server._stop()
