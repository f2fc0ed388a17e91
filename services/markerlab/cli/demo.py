"""A study over HTTP, on a simulated cohort whose true markers are known."""

from pathlib import Path

from markerlab.cli.context import say
from markerlab.cli.study import run_study
from markerlab.client.server import Client
from markerlab.methods.simulation import simulate

N_PATIENTS, N_FEATURES, N_MARKERS = 240, 1000, 6


def simulated_files() -> tuple[bytes, bytes]:
    """An expression matrix and its sample table, as TSV."""
    cohort = simulate(N_PATIENTS, N_FEATURES, N_MARKERS, effect=2.0, seed=1)
    samples = [f"simulated-{number:03}" for number in range(1, N_PATIENTS + 1)]
    matrix = ["\t".join(["feature", *samples])]
    for number, values in enumerate(2 ** (8 + cohort.values.T), 1):
        name = f"planted-{number}" if number <= N_MARKERS else f"noise-{number}"
        matrix.append("\t".join([name, *(f"{value:.2f}" for value in values)]))
    stages = (("early", "late")[code] for code in cohort.classes.codes)
    table = ["sample\tstage", *map("\t".join, zip(samples, stages, strict=True))]
    return "\n".join(matrix).encode(), "\n".join(table).encode()


def run_demo(client: Client, out: Path, as_json: bool) -> None:
    say(
        f"A simulated cohort: {N_PATIENTS} patients and {N_FEATURES} features, "
        f"of which {N_MARKERS} planted markers drive the stage.",
        err=True,
    )
    out.mkdir(parents=True, exist_ok=True)
    expression, samples = out / "simulated-expression.tsv", out / "simulated-samples.tsv"
    for path, content in zip((expression, samples), simulated_files(), strict=True):
        path.write_bytes(content)
    dataset = {"expression": [expression], "samples": [samples], "unit": "linear"}
    study = {
        "outcome": {"type": "class", "column": "stage", "positive": "late"},
        "method": {"name": "pso", "max_features": 8},
        "compare": [{"name": "panel", "max_features": 8}],
        "labels": {"cohort": "simulated"},
        "seed": 1,
    }
    run_study(client, dataset, study, out, as_json)
