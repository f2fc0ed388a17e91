"""The whole API, or a worker, in this process and over a test's own job store."""

import threading
from contextlib import closing, contextmanager

from markerlab.cli.processes import Server, _listen, url_of
from markerlab.cli.product import KINDS, SERVICES
from markerlab.runtime import ownership
from markerlab.runtime.backend import Backend
from markerlab.runtime.jobs.nursery import Nursery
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
    with closing(Nursery()) as nursery, running_worker(backend, services, n_slots, nursery):
        yield


@contextmanager
def served(settings):
    """The backend and an admin's client."""
    with closing(Backend(settings, KINDS)) as backend, _listen("127.0.0.1", 0) as listener:
        backend.database.migrate()
        ownership.initialise(backend)
        with backend.database.write() as connection:
            add_first_key(connection, ADMIN_KEY)
        server = Server(backend, SERVICES, "warning")
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with Api(url_of(listener), ADMIN_KEY) as admin:
                yield backend, admin
        finally:
            server.should_exit = True
            thread.join()
