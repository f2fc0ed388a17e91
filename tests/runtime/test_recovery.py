"""kill -9 in mid-job, of real processes."""

import signal

import psutil
import pytest

from tests.support.cohorts import selection_of, simulated_frames, upload_frames
from tests.support.processes import eventually
from tests.support.servers import deployed_server, embedded_server


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("mode", ["embedded", "deployed"])
def test_a_job_outlives_its_processes_and_gives_the_undisturbed_result(mode, tmp_path, request):
    options = {"workers": 1, "lease_seconds": 3}
    running = (
        embedded_server(tmp_path, **options)
        if mode == "embedded"
        else deployed_server(tmp_path, request.getfixturevalue("stores"), **options)
    )
    with running as server:
        api, [worker] = server.admin, server.workers
        dataset = upload_frames(api, *simulated_frames(200, 200))
        selection, undisturbed = api.select_and_evaluate(selection_of(dataset, method="pso"))
        request = {"selection_id": selection["id"], "seed": 1}
        jobs = [api.submit("evaluations", request)]

        def task_process_in_mid_job():
            """Once it has finished a task: the first to end may still be its predecessor's."""
            goal = api.refreshed(jobs[-1])["progress"]["done"] + 2

            def is_midway():
                nonlocal goal
                if (job := api.refreshed(jobs[-1]))["finished_at"]:  # too quickly to be caught
                    jobs.append(api.submit("evaluations", request))
                    goal = 2
                    return False
                return job["progress"]["done"] >= goal

            eventually(is_midway)
            return worker.task_processes()[0]

        task_process_in_mid_job().kill()
        orphan = task_process_in_mid_job()
        worker.fork_server().kill()
        eventually(lambda: is_gone(orphan), seconds=30)
        orphan = task_process_in_mid_job()
        worker.stop(signal.SIGKILL)
        eventually(lambda: is_gone(orphan), seconds=30)
        worker.start()
        if mode == "embedded":
            worker.wait_for_port()

        for recovered in map(api.succeeded, jobs):
            assert recovered["result"] == undisturbed["result"]
            assert api.table(recovered, "all_predictions").equals(
                api.table(undisturbed, "all_predictions")
            )
        assert worker.stop(signal.SIGTERM) == 0
