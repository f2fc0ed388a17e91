"""What a client waits for: trivial jobs, whole studies and each preset."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import spread, timed, warm, warm_server
from tests.support.cohorts import (
    CLASS,
    SURVIVAL,
    selection_of,
    simulated_frames,
    tsv,
    upload_frames,
)
from tests.support.processes import MARKERLAB, environment, eventually
from tests.support.references import load_real
from tests.support.requirements import real_cohort
from tests.support.servers import ADMIN_KEY, deployed_server
from tests.support.stores import running_stores


def trivial_jobs(mode, api):
    dataset = upload_frames(api, *simulated_frames())
    times = [1000 * timed(api.run, "selections", selection_of(dataset))[0] for _ in range(20)]
    print(f"{mode}: a trivial selection, {spread(times)} ms")

    long = {"name": "ibcga", "preset": "paper"}
    job = api.submit("selections", selection_of(dataset, SURVIVAL, long))
    eventually(lambda: api.refreshed(job)["progress"]["done"] >= 2)
    seconds, _ = timed(
        lambda: (
            api.post(f"/v1/jobs/{job['id']}/cancel"),
            api.run("selections", selection_of(dataset)),
        )
    )
    print(f"{mode}: from cancelling a job on every slot to the next one's result, {seconds:.1f} s")


def overtaking(server):
    """A small import, while every slot is on a task of minutes."""
    api, small = server.admin, tsv(simulated_frames()[0])
    dataset = upload_frames(api, *simulated_frames(3000, 300))
    long = selection_of(dataset, method={"name": "pso", "preset": "paper"})
    jobs = [api.submit("selections", long) for _ in range(2)]
    eventually(lambda: all(api.refreshed(job)["progress"]["done"] for job in jobs))
    times = [timed(api.dataset, small)[0] for _ in range(10)]
    assert all(api.refreshed(job)["progress"]["done"] == 1 for job in jobs), "a slot came free"
    print(f"a small import while every slot is held: {spread(times, 1)} s")
    for job in jobs:
        api.post(f"/v1/jobs/{job['id']}/cancel")


def studies(server):
    """Through the command line, with references loaded."""
    for name in "mirbase", "mirtarbase", "kegg":
        load_real(server.admin, name)
    stage, survival = (
        ["--outcome", "stage_group", "--positive", "late"],
        ["--time", "os_days", "--event", "os_event"],
    )
    for cohort, outcome, method in [
        ("lihc_mirna", stage, "panel"),
        ("hnsc_mirna", survival, "panel"),
        ("lihc_mirna", stage, "pso"),
        ("hnsc_mirna", survival, "ibcga"),
    ]:
        files = [real_cohort(cohort) / name for name in ("expression.tsv.gz", "samples.tsv")]
        out = server.storage.parents[1] / f"{cohort}-{method}"
        options = [
            "--where",
            "tissue=tumour",
            "--method",
            method,
            "--seed",
            "1",
            "--json",
            "--out",
            out,
        ]
        env = environment(url=server.url, api_key=ADMIN_KEY)
        seconds, printed = timed(
            subprocess.check_output,
            [*MARKERLAB, "run", *files, *outcome, *options],
            env=env,
            stderr=subprocess.DEVNULL,
        )
        result = json.loads(printed)["result"]
        figures = (out / "report.html").read_text().count("<figure")
        print(
            f"run {cohort}, {method}: {seconds:.0f} s, {figures} figures; "
            f"{result['methods'][0]['metric']}"
        )


def presets(server):
    api = server.admin
    dataset = upload_frames(api, *simulated_frames(500, 2000, effect=1, seed=7))
    for name, outcome in ("panel", CLASS), ("pso", CLASS), ("ibcga", SURVIVAL), ("jcd", CLASS):
        for preset in "quick", "standard":
            request = selection_of(dataset, outcome, {"name": name, "preset": preset})
            seconds, _ = timed(api.select_and_evaluate, request)
            print(f"500 x 2,000, {name} {preset}, with its nested evaluation: {seconds:.0f} s")


def trivial(server):
    trivial_jobs("embedded", server.admin)
    with (
        TemporaryDirectory() as folder,
        running_stores() as stores,
        deployed_server(Path(folder), stores) as deployed,
    ):
        warm(deployed.admin)
        trivial_jobs("deployed", deployed.admin)


def main():
    parts = {each.__name__: each for each in (trivial, overtaking, studies, presets)}
    with warm_server(cores=2) as server:
        for name in sys.argv[1:] or parts:
            parts[name](server)


if __name__ == "__main__":
    main()
