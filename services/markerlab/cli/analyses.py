"""`markerlab run`, `demo` and `predict`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from markerlab.cli.context import (
    CORES,
    AsJson,
    DataDir,
    RequestFile,
    Where,
    answer,
    make_writable,
    read_request,
    session,
    warn,
    where_of,
)
from markerlab.client.studies import given, label_columns, method_fields, outcome_fields

InputFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
Unit = Annotated[str | None, typer.Option(help="counts, linear, log, ct or proportion.")]
_TEXT_FILES = (".csv", ".tsv", ".txt")


def run(
    expression: InputFile,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the report.")],
    samples: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False)] = None,
    outcome: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Classes or numbers.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="VALUE", help="Of two classes.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="For survival.")] = None,
    event: Annotated[str | None, typer.Option(metavar="COLUMN", help="For survival.")] = None,
    start: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Dates, if --time is of dates too.")
    ] = None,
    where: Where = None,
    method: Annotated[str | None, typer.Option(help="panel, filter, pso, ibcga or jcd.")] = None,
    preset: Annotated[str | None, typer.Option(help="quick, standard or paper.")] = None,
    seed: int | None = None,
    unit: Unit = None,
    request: RequestFile = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Run a study, from a matrix and a sample table, or one table of both, to a report.

    The request file holds more fields of a study, and under "dataset" those of its dataset.
    """
    if (
        bool(time) != bool(event)
        or (time and (outcome or positive))
        or not (outcome or time or request)
    ):
        raise typer.BadParameter("Give --outcome, or both --time and --event.")
    if start and not time:
        raise typer.BadParameter("--start goes with --time and --event.")
    kept = where_of(where)
    dates = {"start_date": start, "end_dates": [time]} if start else {}
    if samples and samples.samefile(expression) and samples.suffix.lower() in _TEXT_FILES:
        samples = None  # a workbook, by contrast, may hold the samples on another sheet
    with session(data_dir, CORES) as client:
        from markerlab.cli.study import run_study
        from markerlab.contracts.datasets import FOLLOW_UP

        time = FOLLOW_UP if start else time
        body = read_request(request)
        body |= given(
            outcome=(body.get("outcome") or {}) | outcome_fields(outcome, positive, time, event),
            method=method_fields(body.get("method") or {}, method, preset),
            where=(body.get("where") or {}) | kept,
            seed=seed,
        )
        if not body["outcome"].keys() & {"type", "column"}:
            raise typer.BadParameter("Give --outcome, or both --time and --event.")
        files = {"expression": [expression], "samples": [samples] if samples else []}
        dataset = (body.pop("dataset", None) or {}) | files | dates | given(unit=unit)
        if samples is None:
            dataset["label_columns"] = [*(dataset.get("label_columns") or []), *label_columns(body)]
        run_study(client, dataset, body, out, as_json)


def demo(
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the report.")] = Path(
        "markerlab-demo"
    ),
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Run a study on a simulated cohort whose true markers are known."""
    with session(data_dir, CORES) as client:
        from markerlab.cli.demo import run_demo

        run_demo(client, out, as_json)


def predict(
    model: Annotated[str, typer.Argument(help="A model's name or id, or an exported model file.")],
    expression: InputFile,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")],
    samples: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A sample table.")
    ] = None,
    where: Where = None,
    unit: Unit = None,
    rescale: Annotated[
        bool, typer.Option("--rescale", help="The cohort is from another platform.")
    ] = False,
    request: RequestFile = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Apply a model to the samples of an expression matrix.

    The request file holds more fields of a prediction, and under "dataset" those of its dataset.
    """
    changes = given(where=where_of(where) or None, rescale=rescale or None)
    with session(data_dir, workers=1) as client:
        from markerlab.client.progress import showing_progress

        body = read_request(request) | changes
        files = {"expression": [expression], "samples": [samples] if samples else []}
        dataset = (body.pop("dataset", None) or {}) | files | given(unit=unit)
        make_writable(out.parent)
        with showing_progress(client, warn, quiet=as_json) as submit:
            if Path(model).is_file():
                model = submit("models", {"file_id": Path(model)})["id"]
            body["model_id" if re.fullmatch("[0-9a-f]{32}", model) else "model_name"] = model
            imported = submit("datasets", dataset)
            job = submit("predictions", body | {"dataset_id": imported["id"]})
        client.download(f"/v1/predictions/{job['id']}/tables/predictions/csv", out)
    counts = ", ".join(f"{count} {status}" for status, count in job["result"]["statuses"].items())
    answer(job, as_json, f"Samples: {counts}", f"Predictions: {out}")
