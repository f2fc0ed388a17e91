import pytest

from tests.support.in_process import STORES, served, store_settings


@pytest.fixture(params=STORES)
def settings(request, tmp_path):
    return store_settings(request, tmp_path)


@pytest.fixture
def in_process(settings):
    with served(settings) as running:
        yield running
