from contextlib import closing

import pytest

from markerlab.runtime import ownership
from markerlab.runtime.backend import Backend
from tests.support.in_process import STORES, store_settings
from tests.support.toy_jobs import TOY


@pytest.fixture(params=STORES)
def backend(request, tmp_path):
    settings = store_settings(request, tmp_path, lease_seconds=2, task_memory_bytes=2**31)
    with closing(Backend(settings, [TOY])) as opened:
        opened.database.migrate()
        ownership.initialise(opened)
        yield opened
