from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from unittest.mock import Mock

import pytest
from redis import RedisError
from sqlalchemy import false, func, insert, select, update
from sqlalchemy.exc import TimeoutError as PoolTimeout

from markerlab.contracts.problems import Refusal
from markerlab.runtime.jobs import leases
from markerlab.runtime.jobs.deletion import delete_resource
from markerlab.runtime.jobs.lifecycle import MOST_UNFINISHED_CHILDREN, cancel
from markerlab.runtime.schema import jobs, needs, tasks
from tests.support.engine import (
    SERVICES,
    ended,
    execute,
    hanging_process,
    lapse_all,
    leftovers,
    new_workspace,
    row,
    start,
)
from tests.support.in_process import working
from tests.support.processes import eventually
from tests.support.toy_jobs import Toy


def test_stages_and_children_give_their_outputs_in_order_and_leave_nothing(backend):
    children = [
        Toy(stages=[["e", "f"]], children=[Toy(stages=[["g"]])]),
        Toy(stages=[["h"], ["i"]]),
    ]
    with working(backend, SERVICES, 2):
        job = ended(backend, start(backend, ["a", "b", "c"], ["d"], children=children))
    assert (job.status, job.result) == ("succeeded", {"words": list("abcdefghi")})
    assert job.done == job.total == 6
    assert job.created_at <= job.started_at <= job.finished_at
    assert job.cpu_seconds > 0
    assert leftovers(backend) == 0


def test_an_empty_stage_advances(backend):
    nothing = Toy(stages=[[], []])
    with working(backend, SERVICES, 1):
        at_once = start(backend, [], children=[nothing] * 600, steps=[])
        assert row(backend, at_once).result == {"words": []}
        job = ended(backend, start(backend, ["a"], [], ["b"], children=[], steps=[nothing]))
    assert job.result == {"words": ["a", "b"]}


@pytest.mark.parametrize("changed", ["nothing", "root", "ended step"])
def test_a_job_begun_by_another_version_of_a_plan_starts_again(backend, changed):
    job_id = start(backend, ["a"], steps=[Toy(stages=[["b"]]), Toy(stages=[["c"]])])
    for _ in range(2):
        leases.complete(backend, leases.claim(backend, SERVICES), {"words": ["old"]}, 0)
    which = {"nothing": false(), "root": jobs.c.id == job_id, "ended step": jobs.c.position == 0}
    execute(backend, update(jobs).where(which[changed]).values(plan_version=0))
    with working(backend, SERVICES, 1):
        job = ended(backend, job_id)
    assert job.result["words"] == (["old", "old", "c"] if changed == "nothing" else ["a", "b", "c"])
    assert job.done == job.total == 3


def test_each_way_to_fail_fails_only_that_job_and_says_why(backend, tmp_path):
    codes = {
        "refuse": "toy_refusal",
        "raise": "internal_error",
        "break-the-plan": "internal_error",
        "crash": "task_crashed",
        "hoard": "out_of_memory",
        "overflow": "storage_full",
    }
    with working(backend, SERVICES, 2):
        started = {verb: start(backend, ["a"], children=[Toy(stages=[[verb]])]) for verb in codes}
        survivor = start(backend, [f"crash-once {tmp_path / 'crashed'}"])
        errors = {verb: ended(backend, job_id).error for verb, job_id in started.items()}
        assert ended(backend, survivor).status == "succeeded"
    assert {verb: error["code"] for verb, error in errors.items()} == codes
    assert "3 times" in errors["crash"]["detail"]
    assert "secret" not in errors["raise"]["detail"]
    assert leftovers(backend) == 0


def test_an_optional_step_fails_alone_however_it_fails(backend):
    outcomes = {
        "raise": "internal_error",
        "break-the-plan": "internal_error",
        "crash": "task_crashed",
        "hoard": "out_of_memory",
        "fine": "fine",
    }
    steps = [Toy(stages=[[verb]]) for verb in outcomes]
    steps += [Toy(stages=[], children=[Toy(stages=each)] * 2) for each in ([["refuse"]], [])]
    with working(backend, SERVICES, 1):
        job = ended(backend, start(backend, ["a"], steps=steps))
    assert job.result == {"words": ["a", *outcomes.values(), "toy_refusal", "internal_error"]}
    failed = select(func.count()).where(jobs.c.parent_id == job.id, jobs.c.status == "failed")
    assert (execute(backend, failed)[0], leftovers(backend)) == (6, len(steps))


@pytest.mark.parametrize("error", [PoolTimeout, RuntimeError])
def test_a_failed_renewal_never_gives_one_task_the_reply_of_another(backend, monkeypatch, error):
    def fail_once(*arguments):
        monkeypatch.setattr(leases, "renew", renew)
        failed.append(error)
        raise error

    renew, failed = leases.renew, []
    monkeypatch.setattr(leases, "renew", fail_once)
    monkeypatch.setattr("markerlab.runtime.jobs.slot._RENEW_SECONDS", 0.001)
    with working(backend, SERVICES, 1):
        first = start(backend, ["wait 0.3"])
        eventually(lambda: failed)
        assert ended(backend, start(backend, ["own"])).result == {"words": ["own"]}
        lapse_all(backend)
        assert ended(backend, first).result == {"words": ["wait"]}


def test_a_cascade_takes_a_chain_of_any_length(backend):
    own = {"workspace_id": new_workspace(backend), "kind": "toy", "request": {}, "spec": {}}
    ids = [f"{number:04}" for number in range(1200)]
    with backend.database.write() as connection:
        connection.execute(insert(jobs), [own | {"id": each, "root_id": each} for each in ids])
        links = [{"needed_job_id": old, "job_id": new} for old, new in pairwise(ids)]
        connection.execute(insert(needs), links)
    delete_resource(backend, jobs, ids[1], cascade=True)
    assert execute(backend, select(func.max(jobs.c.id)))[0] == ids[0]


@pytest.mark.parametrize("how", ["cancel", "delete", "time limit"])
def test_stopping_a_job_kills_its_process_and_frees_the_slot(backend, tmp_path, how):
    if how == "time limit":
        backend.settings = backend.settings.model_copy(update={"task_seconds": 2})
    with working(backend, SERVICES, 1):
        job_id = start(backend, ["a"], children=[Toy(stages=[[f"hang {tmp_path / 'pid'}", "b"]])])
        process = hanging_process(tmp_path / "pid")
        if how == "cancel":
            cancel(backend, job_id)
            assert row(backend, job_id).status == "cancelled"
        elif how == "delete":
            delete_resource(backend, jobs, job_id, cascade=False)
        else:
            assert ended(backend, job_id).error["code"] == "time_limit"
        assert ended(backend, start(backend, ["next"])).status == "succeeded"
        assert not process.is_running()
    assert leftovers(backend) == 0


def test_a_running_task_keeps_its_lease_and_a_stopping_worker_hands_it_back(backend, tmp_path):
    with working(backend, SERVICES, 1):
        start(backend, [f"hang {tmp_path / 'pid'}"])
        process = hanging_process(tmp_path / "pid")
        first_end = execute(backend, select(tasks)).lease_ends_ms
        eventually(lambda: execute(backend, select(tasks)).lease_ends_ms > first_end + 2500)
        assert execute(backend, select(tasks.c.status, tasks.c.attempt)) == ("running", 1)
    assert not process.is_running()
    assert execute(backend, select(tasks)).status == "ready"


def test_work_whose_messages_were_lost_is_found_by_the_sweep(backend):
    job_id = start(backend, ["a"])
    backend.queue.broker.flush_all()
    with working(backend, SERVICES, 1):
        assert ended(backend, job_id).status == "succeeded"


def test_a_worker_that_lost_its_lease_can_change_nothing(backend):
    job_id = start(backend, ["a"])
    stale = leases.claim(backend, SERVICES)
    assert leases.claim(backend, SERVICES) is None
    lapse_all(backend)
    fresh = leases.claim(backend, SERVICES)
    assert fresh.results != stale.results
    assert not leases.renew(backend, stale)
    assert not leases.complete(backend, stale, {"words": ["stale"]}, 0)
    leases.release(backend, stale)
    assert leases.complete(backend, fresh, {"words": ["fresh"]}, 0)
    cancel(backend, job_id)
    assert (row(backend, job_id).status, row(backend, job_id).result) == (
        "succeeded",
        {"words": ["fresh"]},
    )


def test_a_task_that_keeps_losing_its_worker_fails_in_the_end(backend):
    job_id, attempts = start(backend, ["a"]), 0
    while leases.claim(backend, SERVICES):
        lapse_all(backend)
        attempts += 1
    assert (attempts, row(backend, job_id).error["code"]) == (leases.MAX_ATTEMPTS, "worker_lost")


def test_an_optional_step_that_keeps_losing_its_worker_fails_alone(backend):
    job_id = start(backend, ["a"], steps=[Toy(stages=[["b"]])])
    leases.complete(backend, leases.claim(backend, SERVICES), {"words": []}, 0)
    execute(backend, update(tasks).values(attempt=leases.MAX_ATTEMPTS))
    leases.claim(backend, SERVICES)
    lapse_all(backend)
    assert row(backend, job_id).result == {"words": ["worker_lost"]}


def test_racing_slots_take_each_task_once_and_advance_each_job_once(backend):
    toy = Toy(stages=[["a"] * 4, ["b"] * 4])
    job_ids = [start(backend, ["a"] * 8, children=[toy] * 2) for _ in range(6)]

    def drain(_):
        taken = []
        while lease := leases.claim(backend, SERVICES):
            assert leases.complete(backend, lease, {"words": [lease.task_id]}, 0)
            taken.append(lease.task_id)
        return taken

    with ThreadPoolExecutor(64) as pool:
        taken = sorted(task for each in pool.map(drain, range(64)) for task in each)
    assert len(set(taken)) == 6 * 24
    assert sorted(word for job in job_ids for word in row(backend, job).result["words"]) == taken


def test_a_small_job_overtakes_a_large_one_on_a_single_slot(backend):
    workspace = new_workspace(backend)
    large, _, small = (start(backend, ["a"] * count, workspace=workspace) for count in (100, 50, 2))
    order = []
    for _ in range(4):
        order.append((lease := leases.claim(backend, SERVICES)).job_id)
        leases.complete(backend, lease, {"words": []}, 0)
    assert order == [small, small, large, large]


def test_slots_go_to_the_least_busy_workspace_then_the_least_busy_job_then_the_oldest(backend):
    busy, quiet = new_workspace(backend), new_workspace(backend)
    large, small = start(backend, ["a"] * 3, workspace=busy), start(backend, ["a"], workspace=busy)
    other = start(backend, ["a"], workspace=quiet)
    assert leases.claim(backend, ["another service"]) is None
    assert [leases.claim(backend, SERVICES).job_id for _ in range(4)] == [
        large,
        other,
        small,
        large,
    ]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_request_can_raise_the_limit_on_its_forecast_up_to_the_ceiling(backend):
    limits = {"job_cpu_seconds": 10, "max_job_cpu_seconds": 20}
    backend.settings = backend.settings.model_copy(update=limits)
    for forecast, allowed in (10, None), (20, 20), (20, 99):
        start(backend, ["a"] * forecast, max_cpu_seconds=allowed)
    for forecast, allowed, cure in [
        (11, None, "raise 'max_cpu_seconds', up to 20"),
        (5, 4, "Its limit is 4"),
        (21, 99, "at most 20 .MARKERLAB_MAX_JOB_CPU_SECONDS"),
    ]:
        with pytest.raises(Refusal, match=cure):
            start(backend, ["a"] * forecast, max_cpu_seconds=allowed)
    assert execute(backend, select(func.count()).select_from(jobs)) == (3,)


def test_children_are_added_as_others_end_and_keep_their_order(backend):
    n_children = MOST_UNFINISHED_CHILDREN + 10
    children = [Toy(stages=[[str(number)]]) for number in range(n_children)]
    job_id, unfinished = start(backend, [], children=children), []
    while lease := leases.claim(backend, SERVICES):
        unfinished.append(execute(backend, select(func.count()).select_from(tasks))[0])
        leases.complete(backend, lease, {"words": [lease.arguments["text"]]}, 0)
    assert unfinished[:11] == [MOST_UNFINISHED_CHILDREN] * 11
    assert row(backend, job_id).result["words"] == [str(number) for number in range(n_children)]


def test_small_jobs_run_while_every_slot_is_held(backend, tmp_path):
    def hang(name, forecast):
        start(backend, [f"hang {tmp_path / name}"] * forecast)
        hanging_process(tmp_path / name)

    with working(backend, SERVICES, 1):
        hang("large", 100)
        waiting = start(backend, ["a"] * 31)
        assert ended(backend, start(backend, ["a"] * 20)).status == "succeeded"
        hang("small", 20)
        assert ended(backend, start(backend, ["a"], ["b"])).status == "succeeded"
        assert row(backend, waiting).status == "queued"


def test_work_goes_on_without_the_broker_which_is_not_asked_each_time(backend, monkeypatch):
    enqueue = Mock(side_effect=RedisError)
    monkeypatch.setattr(backend.queue.broker, "enqueue", enqueue)
    monkeypatch.setattr("markerlab.runtime.jobs.queue._PAUSE_AFTER_FAILURE_SECONDS", 600)
    with working(backend, SERVICES, 1):
        assert ended(backend, start(backend, ["a"], ["b"])).status == "succeeded"
    assert enqueue.call_count == 1
