"""Mixed jobs on the deployed topology, while each part of it is killed, frozen or damaged."""

import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle

import httpx
import psutil
import psycopg
import pytest
import redis

from tests.support.api import Api, expect
from tests.support.cohorts import SURVIVAL, selection_of, simulated_frames, tsv, upload_frames
from tests.support.processes import (
    MARKERLAB,
    Process,
    environment,
    eventually,
    free_port,
    frozen,
    resume,
)
from tests.support.requirements import program
from tests.support.servers import ADMIN_KEY, deployed_server
from tests.support.stored_files import matrix_of, zeroed
from tests.support.stores import running_stores

LEASE = 3


def mixed_requests(api, dataset, expression):
    chosen = {
        "selection_id": api.run("selections", selection_of(dataset, method="pso"))["id"],
        "seed": 1,
    }
    return [
        ("evaluations", chosen),
        ("selections", selection_of(dataset, SURVIVAL, "ibcga")),
        ("datasets", {"expression": [api.upload(tsv(expression))], "unit": "log"}),
        ("models", chosen),
        ("selections", selection_of(dataset, method="panel")),
        ("rule-sets", chosen | {"permutations": 0}),
    ]


def patiently(call):
    def answered():
        with suppress(httpx.TransportError):
            return (response := call()).status_code != 503 and response

    return eventually(answered)


class Trial:
    """The jobs, and the faults. Each fault strikes on entry, and is over on exit."""

    def __init__(self, server, stores, folder):
        self.server, self.stores, self.folder, self.api = server, stores, folder, server.admin
        self.victim, self.other = server.workers
        self.services = cycle(server.services)
        expression, samples = simulated_frames()
        self.dataset = upload_frames(self.api, expression, samples)
        dump = [program("pg_dump"), "--format=custom", server.settings["database_url"]]
        self.stale_dump = subprocess.check_output(dump)
        self.requests = mixed_requests(self.api, self.dataset, expression)
        jobs = [self.api.submit(*each) for each in self.requests]
        self.undisturbed = [self.api.succeeded(job)["result"] for job in jobs]
        self.accepted, self.met_damage = [], []

    def column(self, query):
        with psycopg.connect(self.server.settings["database_url"]) as database:
            return [row[0] for row in database.execute(query)]

    def submit(self):
        collection, body = self.requests[len(self.accepted) % len(self.requests)]
        options = {"json": body, "headers": {"Idempotency-Key": str(len(self.accepted))}}
        answer = patiently(lambda: self.api.post(f"/v1/{collection}", **options))
        self.accepted.append(expect(answer, 202))

    def await_all(self):
        eventually(lambda: not self.column("SELECT id FROM tasks"), seconds=600)

    @contextmanager
    def in_mid_task(self, n_jobs):
        """Holds both workers still, at a moment when the victim is running a task."""
        running = "SELECT id FROM tasks WHERE status = 'running'"
        with frozen(self.other):
            for _ in range(n_jobs):
                self.submit()
            while True:
                if not self.column("SELECT id FROM tasks"):  # they were too quick to be caught
                    self.submit()
                with frozen(self.victim):
                    if self.column(running):
                        yield
                        return
                time.sleep(0.05)

    @contextmanager
    def killed(self, process):
        process.stop(signal.SIGKILL)
        yield
        process.start()

    @contextmanager
    def worker_frozen(self):
        """For longer than a lease, while the other goes on."""
        resume(self.other)
        time.sleep(LEASE + 2)
        yield

    def worker_killed(self):
        for child in psutil.Process(self.victim.popen.pid).children(recursive=True):
            child.resume()  # to find that they are orphans
        return self.killed(self.victim)

    @contextmanager
    def service_killed(self):
        with self.killed(service := next(self.services)):
            yield
        service.wait_for_port()

    @contextmanager
    def service_frozen(self):
        with frozen(next(self.services)):
            yield
            time.sleep(LEASE + 2)

    @contextmanager
    def postgres_crashed(self):
        self.stores.postgres.stop(signal.SIGQUIT)  # at once, with recovery on the next start
        yield
        self.stores.postgres.start()
        self.stores.await_postgres()

    @contextmanager
    def redis_emptied(self):
        redis.Redis(port=self.stores.redis.port).flushall()
        yield

    @contextmanager
    def redis_down(self):
        """For as long as the running jobs take, and then a new one."""
        with self.killed(self.stores.redis):
            yield
            self.await_all()
            self.submit()
            self.await_all()

    @contextmanager
    def matrix_damaged(self):
        for _ in self.requests:
            self.submit()
        exposed = self.column("SELECT DISTINCT root_id FROM tasks")
        with zeroed(matrix_of(self.server, self.dataset)):
            yield
            self.await_all()
            assert self.verify().returncode == 1
        failed = self.column("SELECT id FROM jobs WHERE error->>'code' = 'damaged_file'")
        assert set(failed) & set(exposed)
        self.met_damage += exposed

    @contextmanager
    def stale_copy_deleting(self):
        """A restore drill with the live storage, on which a user deletes all there is."""
        settings, port = self.server.settings | self.stores.fresh(), free_port()
        restore = [program("pg_restore"), "--dbname", settings["database_url"]]
        subprocess.run(restore, input=self.stale_dump, check=True)
        command = [*MARKERLAB, "serve", "--port", port, "--workers", 0]
        env = environment(**settings, data_dir=self.folder / "drill")
        drill = Process(command, self.folder / "drill.log", port, env=env)
        try:
            with Api(f"http://127.0.0.1:{drill.wait_for_port().port}", ADMIN_KEY) as api:
                expect(api.delete(self.dataset["url"], params={"cascade": True}), 204)
                yield
                self.await_all()
                eventually(lambda: "markerlab_due_removals 0" not in api.get("/v1/metrics").text)
        finally:
            drill.stop()

    def verify(self):
        env = environment(**self.server.settings)
        return subprocess.run([*MARKERLAB, "verify"], env=env, capture_output=True, text=True)


FAULTS = [
    Trial.worker_frozen,
    Trial.redis_emptied,
    Trial.worker_killed,
    Trial.postgres_crashed,
    Trial.redis_down,
    Trial.service_killed,
    Trial.service_frozen,
    Trial.matrix_damaged,
    Trial.stale_copy_deleting,
]


@pytest.mark.parametrize(("n_jobs", "rounds"), [(2, 1), pytest.param(6, 4, marks=pytest.mark.slow)])
def test_every_accepted_job_ends_once_with_its_undisturbed_result(n_jobs, rounds, tmp_path):
    listener = f"127.0.0.1:{free_port()}"  # nobody answers: the outbox just records each end
    with (
        running_stores() as stores,
        deployed_server(tmp_path, stores, lease_seconds=LEASE, webhook_hosts=listener) as server,
    ):
        trial, api = Trial(server, stores, tmp_path), server.admin
        expect(api.post("/v1/webhooks", json={"url": f"http://{listener}/"}), 201)
        for fault in FAULTS * rounds:
            # The fault outlasts the stillness in which it strikes.
            with ExitStack() as lasting, trial.in_mid_task(n_jobs):
                lasting.enter_context(fault(trial))
            trial.await_all()

        for job, expected in zip(trial.accepted, cycle(trial.undisturbed)):
            job = api.ended(job)
            if job["error"] and job["id"] in trial.met_damage:
                assert job["error"]["code"] == "damaged_file"
            else:
                assert (job["error"], job["result"]) == (None, expected)
        ends = trial.column("SELECT job_id FROM deliveries ORDER BY 1")
        assert ends == sorted(job["id"] for job in trial.accepted)
        assert (verified := trial.verify()).returncode == 0, verified.stdout
