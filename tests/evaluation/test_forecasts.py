"""Forecasts must grow as the work does. benchmarks/forecasts.py compares them with CPU time."""

import pytest

from tests.support.api import expect
from tests.support.cohorts import CLASS, simulated_frames, upload_frames


@pytest.fixture(scope="module")
def cohorts(embedded):
    with embedded.admin.new_workspace() as api:
        frames = [simulated_frames(n, 10) for n in (5000, 10_000)]
        yield api, [upload_frames(api, *each) for each in frames], list(frames[0][0].index)


@pytest.mark.parametrize("model", ["svm", "knn"])
def test_a_model_of_pairs_of_samples_is_forecast_by_their_square(cohorts, model):
    api, datasets, features = cohorts

    def forecast(dataset):
        panel = {"dataset_id": dataset["id"], "outcome": CLASS, "features": features}
        answer = api.post("/v1/evaluations/validate", json=panel | {"models": [{"name": model}]})
        return expect(answer, 200)["cpu_seconds"]

    small, large = map(forecast, datasets)
    assert 3 < large / small < 5
