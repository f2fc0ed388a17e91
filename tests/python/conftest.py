import pytest

import markerlab
from tests.support.cohorts import simulated_frames
from tests.support.references import MIRNAS


@pytest.fixture(scope="package", autouse=True)
def empty_data_folder(tmp_path_factory):
    """Or studies would use the references of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARKERLAB_DATA_DIR", str(tmp_path_factory.mktemp("no-data")))
        yield


@pytest.fixture(scope="package")
def session(empty_data_folder):
    with markerlab.Session() as opened:
        yield opened


@pytest.fixture(scope="package")
def cohort():
    """A hundred patients to train on and twenty new ones, with features in rows."""
    expression, samples = simulated_frames(120, 30)
    expression.index = MIRNAS[:30]
    return expression.iloc[:, :100], samples[:100], expression.iloc[:, 100:], samples[100:]
