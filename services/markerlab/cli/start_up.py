"""The product takes seconds to import, so a server and its fork server do that side by side."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from markerlab.runtime.jobs import fork_server

# The fork server takes no arguments.
SERVICES_VARIABLE = "_MARKERLAB_WARM_UP"


@contextmanager
def importing() -> Iterator[None]:
    """Looking for garbage would take a fifth of the time, and find none."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def starting(services: Sequence[str], n_slots: int) -> Iterator[None]:
    """To be put around the imports of a command that runs tasks."""
    if n_slots:
        os.environ[SERVICES_VARIABLE] = " ".join(services)
        # multiprocessing imports the command again in each process, unless that has been done.
        modules = "markerlab.cli.preload", "markerlab.cli.main", "markerlab.runtime.jobs.child"
        fork_server.start(*modules)
    with importing():
        yield
