from contextlib import closing

import pytest

from tests.clinical.workspace import Workspace


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with closing(Workspace(tmp_path_factory.mktemp("clinical"))) as workspace:
        yield workspace
