"""An evaluation of the default panel on 100 x 2,000 with 99 shuffles, on one core."""

from benchmarks.harness import spread, timed, warm_server
from tests.support.cohorts import CLASS, simulated_frames, upload_frames


def main(runs=3):
    with warm_server(1) as server:
        api = server.admin
        dataset = upload_frames(api, *simulated_frames(100, 2000))
        selection = api.run("selections", {"dataset_id": dataset["id"], "outcome": CLASS})
        for permutations in 0, 99:
            body = {"selection_id": selection["id"], "validation": {"permutations": permutations}}
            seconds, jobs = zip(
                *(timed(api.run, "evaluations", body) for _ in range(runs)), strict=True
            )
            in_tasks = [job["provenance"]["cpu_seconds"] for job in jobs]
            print(
                f"{permutations} shuffles: {spread(seconds, 2)} s, {spread(in_tasks, 2)} s of CPU"
            )


if __name__ == "__main__":
    main()
