"""A default study from Python, cold and again, beside `markerlab run`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import spread, timed
from tests.support.cohorts import simulated_frames
from tests.support.processes import MARKERLAB, environment

SIZES = (100, 500), (450, 50_000)
REPEATS = 3

# Prints the seconds of the second study, whose imports, workers and dataset are ready.
SCRIPT = """
import sys, time
import markerlab
for _ in range(int(sys.argv[1])):
    started = time.perf_counter()
    markerlab.study("expression.parquet", "samples.csv", outcome="stage", positive="late", seed=1)
print(time.perf_counter() - started)
"""


def measure(folder):
    def run(*command):
        env = environment(data_dir=folder / "data")
        return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True).stdout

    files = "expression.parquet", "samples.csv"
    options = "--outcome", "stage", "--positive", "late", "--seed", "1", "--out", "out"
    commands = {
        "import markerlab": (sys.executable, "-c", "import markerlab"),
        "a script with one study": (sys.executable, "-c", SCRIPT, "1"),
        "markerlab run, with no server": (*MARKERLAB, "run", *files, *options),
    }
    for name, command in commands.items():
        run(*command)  # so that the kernels are compiled
        print(f"  {name}: {spread([timed(run, *command)[0] for _ in range(REPEATS)], 2)} s")
    again = [float(run(sys.executable, "-c", SCRIPT, "2")) for _ in range(REPEATS)]
    print(f"  a session's second study: {spread(again, 2)} s")


def main():
    for n_samples, n_features in SIZES:
        print(f"{n_samples:,} samples x {n_features:,} features")
        expression, samples = simulated_frames(n_samples, n_features)
        with TemporaryDirectory() as name:
            expression.to_parquet(Path(name, "expression.parquet"))
            samples.to_csv(Path(name, "samples.csv"))
            measure(Path(name))


if __name__ == "__main__":
    main()
