"""A bad body is refused cheaply, whichever route it is sent to."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import psutil
import pytest

from tests.support.api import expect, problem
from tests.support.bad_bodies import JSON, comma_plate, encoded
from tests.support.cohorts import CLASS
from tests.support.named_models import EXPRESSION, plate, two_models
from tests.support.processes import peak_bytes
from tests.support.servers import embedded_server

MB = 10**6


def post(api, path, content):
    return api.post(path, content=BytesIO(content), headers=JSON)


@pytest.fixture(scope="module")
def lab(embedded):
    with embedded.admin.new_workspace() as api:
        yield api, f"{two_models(api)[1]['url']}/predict"


def test_large_bad_bodies_cost_the_serving_process_little(tmp_path):
    cohort, many = {"dataset_id": "any", "outcome": CLASS}, range(10**6)
    bad = [
        ("/v1/models/any/predict", comma_plate(12 * MB), "samples.0.values.G00000"),
        ("/v1/selections", encoded(cohort | {"exclude_samples": [*many]}), "exclude_samples.0"),
        ("/v1/studies", encoded(cohort | {"where": {"a": [[]] * len(many)}}), "where.a"),
        ("/v1/keys", encoded(dict.fromkeys(many, 0)), "0: Unknown field"),
    ]
    with embedded_server(tmp_path, workers=0) as server:
        serving = psutil.Process(server.services[0].popen.pid)
        for path, *_ in bad:
            post(server.admin, path, b" " * 2 * MB + b"{}")
        processes = [serving, *serving.children()]
        before = [peak_bytes(each) for each in processes]

        def refuse(case):
            path, content, cause = case
            assert cause in problem(post(server.admin, path, content), 422, "invalid_request")

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(refuse, bad * 2))
        rises = [peak_bytes(each) - was for each, was in zip(processes, before, strict=True)]
        assert serving.children() == processes[1:]  # one key takes one process
    assert rises[0] < 80 * MB  # less than merely parsing the plate and the keys would take
    assert sum(rises) < 300 * MB
    assert not psutil.wait_procs(processes, timeout=10)[1]


def test_a_job_with_more_items_than_any_real_one_is_refused_before_it_is_checked(lab):
    def submit(count):
        names = [f"sample-{number}" for number in range(count)]
        body = {"dataset_id": "any", "outcome": CLASS, "exclude_samples": names}
        return post(lab[0], "/v1/selections", encoded(body))

    problem(submit(200_000), 404, "not_found")
    assert "250,000" in problem(submit(300_000), 413, "too_large")


def test_every_json_route_reads_its_body_that_way():
    from markerlab.product import SERVICES
    from markerlab.runtime.http.bodies import JsonRoute

    routes = [route for each in SERVICES for router in each.routers for route in router.routes]
    others = [each.path for each in routes if each.body_field and not isinstance(each, JsonRoute)]
    assert set(others) <= {"/v1/files"}


@pytest.mark.parametrize(
    "content",
    [
        encoded(plate("a", "b")),
        encoded(plate("a", "a")),
        encoded(plate("a") | {"unit": "feet", "typo": 1}),
        encoded(plate("a"))[:-1],
        b'{"unit": "\xff"}',
        b"[" * 5000,
        b"[]",
    ],
    ids=["good", "twins", "wrong", "cut", "latin", "deep", "list"],
)
def test_a_large_body_gets_the_answer_of_a_small_one(lab, content):
    api, path = lab
    small, large = (post(api, path, b" " * padding + content) for padding in (0, 2 * MB))
    assert small.status_code < 500
    assert (large.status_code, large.json()) == (small.status_code, small.json())


def with_first_value(value):
    body = plate("a")
    values = body["samples"][0]["values"]
    values[next(iter(values))] = value
    return body


@pytest.mark.parametrize("value", [True, False, "8,1", "NaN", "n.d.", [8.1], 1e31])
def test_a_marker_value_that_is_no_number_is_refused(lab, value):
    api, path = lab
    detail = problem(api.post(path, json=with_first_value(value)), 422, "invalid_request")
    assert detail.startswith("samples.0.values.")
    assert "Give a number" in detail


def test_a_number_may_be_whole_or_in_quotes(lab):
    api, path = lab
    first, *others = (
        expect(api.post(path, json=with_first_value(each)), 200) for each in (8.0, 8, "8")
    )
    assert others == [first, first]


def test_a_value_that_was_not_detected_is_scored_as_half_the_lowest_that_was(lab):
    api, path = lab
    undetected, lowest = (
        expect(api.post(path, json=with_first_value(each)), 200)["samples"][0]
        for each in ("not_detected", float(EXPRESSION.iloc[0].min()) - 1)
    )
    assert (undetected["status"], undetected["imputed"]) == ("ok", [])
    assert undetected["score"] == pytest.approx(lowest["score"], abs=1e-4)
