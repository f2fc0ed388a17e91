"""A GEO series, downloaded and imported."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from markerlab.cli.client import connect
from markerlab.cli.context import read_request, say
from markerlab.cli.geo import download_counts, download_series, has_values
from markerlab.client import Document
from markerlab.runtime.settings import Settings


def run_fetch(
    settings: Settings, accession: str, platform: str | None, request_file: Path | None
) -> None:
    """The dataset's id goes to standard output, and all else to standard error."""
    accession, platform = accession.strip().upper(), platform and platform.upper()
    options = read_request(request_file)
    with TemporaryDirectory() as folder:
        series = download_series(
            settings.geo_url, accession, platform, Path(folder), settings.max_upload_bytes
        )
        files = {"expression": [series]}
        if not has_values(series):
            counts = download_counts(
                settings.geo_url, accession, Path(folder), settings.max_upload_bytes
            )
            files = {"expression": [counts], "samples": [series]}
            say(f"{accession} holds no values, so NCBI's counts of its reads are taken.", err=True)
        request = {"external_id": accession} | options | files
        with connect(settings, workers=1) as client:
            dataset = client.run("datasets", request, lambda progress: None)
    for line in _summary(accession, dataset):
        say(line, err=True)
    typer.echo(dataset["id"])


def _summary(accession: str, dataset: Document) -> list[str]:
    result = dataset["result"]
    shape = f"{result['n_features']:,} features x {result['n_samples']:,} samples"
    return [
        f"{accession}: {shape}, unit {result['unit']}.",
        *(
            f"  {column['name']}: {', '.join(level[:40] for level in column['levels'])}"
            for column in result["sample_columns"]
            if 1 < len(column["levels"] or []) <= min(8, result["n_samples"] - 1)
        ),
        *(f"Warning: {warning['message']}" for warning in dataset["warnings"]),
    ]
