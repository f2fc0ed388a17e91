"""The forecast CPU time of evaluating an SVM on large cohorts, against what it then takes."""

import sys

from benchmarks.harness import warm_server
from tests.support.api import expect
from tests.support.cohorts import CLASS, simulated_frames, upload_frames


def main(sizes):
    with warm_server(cores=1) as server:
        api = server.admin
        for n_samples in sizes:
            expression, samples = simulated_frames(n_samples, 10)
            body = {
                "dataset_id": upload_frames(api, expression, samples)["id"],
                "outcome": CLASS,
                "features": list(expression.index),
                "models": [{"name": "svm"}],
            }
            forecast = expect(api.post("/v1/evaluations/validate", json=body), 200)["cpu_seconds"]
            taken = api.run("evaluations", body)["provenance"]["cpu_seconds"]
            print(f"{n_samples:,} samples: forecast {forecast:.1f} CPU s, taken {taken:.1f}")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [2000, 20_000])
