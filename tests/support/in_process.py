"""The whole API, or a worker, in this process and over a test's own job store."""

import os
from contextlib import closing, contextmanager
from unittest.mock import patch

from markerlab.cli.processes import serving_in_thread
from markerlab.product import KINDS
from markerlab.runtime import ownership
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs import fork_server
from markerlab.runtime.jobs.worker import running_worker
from markerlab.runtime.keys import add_first_key
from markerlab.runtime.settings import Settings
from tests.support.api import Api
from tests.support.servers import ADMIN_KEY

STORES = ["sqlite", "postgresql"]


def store_settings(request, folder, **more):
    """For a fixture whose parameter is one of STORES."""
    urls = {"database_url": None, "broker_url": None}
    if request.param == "postgresql":
        urls = request.getfixturevalue("stores").fresh()
    return Settings(data_dir=folder, storage_url=None, **urls, **more)


@contextmanager
def working(backend, services, n_slots):
    with patch.dict(os.environ):
        fork_server.start("pytest", "markerlab.runtime.jobs.child")
    with running_worker(backend, services, n_slots):
        yield


@contextmanager
def served(settings):
    """The backend and an admin's client."""
    with closing(Backend(settings, KINDS)) as backend:
        backend.database.migrate()
        ownership.initialise(backend)
        with backend.database.write() as connection:
            add_first_key(connection, ADMIN_KEY)
        with serving_in_thread(backend) as url, Api(url, ADMIN_KEY) as admin:
            yield backend, admin
