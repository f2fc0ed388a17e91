"""The `markerlab` command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from markerlab.cli import analyses, models, references, resources
from markerlab.cli.context import CORES, DataDir, RequestFile, command, command_group
from markerlab.cli.start_up import starting

app = command_group("Small biomarker signatures, with honest estimates of how well they work.")
for each in analyses.run, analyses.demo, analyses.predict, resources.usage:
    app.command()(each)
for name, group in [
    ("datasets", resources.datasets),
    ("jobs", resources.jobs),
    ("models", models.models),
    ("records", models.records),
    ("keys", resources.keys),
    ("references", references.app),
]:
    app.add_typer(group, name=name)

Services = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SERVICE]...",
        help="ingestion, selection, evaluation, enrichment, studies. Default: all.",
    ),
]


@app.command()
def fetch(
    accession: Annotated[str, typer.Argument(help="A GEO series, such as GSE6857.")],
    platform: Annotated[str | None, typer.Option(help="Such as GPL571, if it has several.")] = None,
    request: RequestFile = None,
    data_dir: DataDir = None,
) -> None:
    """Download a GEO series, import it, and print the dataset's id."""
    from markerlab.cli.fetch import run_fetch

    with command(data_dir, logging.WARNING) as settings:
        run_fetch(settings, accession, platform, request)


@app.command()
def serve(
    services: Services = None,
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
    workers: Annotated[int, typer.Option(min=0, help="Compute slots; 0 for HTTP only.")] = CORES,
) -> None:
    """Serve the API, and run its jobs."""
    with command(data_dir) as settings:
        with starting(services or [], workers):
            from markerlab.cli import processes

        processes.serve(settings, services or [], host, port, workers)


@app.command()
def worker(
    services: Services = None,
    data_dir: DataDir = None,
    workers: Annotated[int, typer.Option(min=1, help="Compute slots.")] = CORES,
) -> None:
    """Run jobs, without serving HTTP."""
    with command(data_dir) as settings:
        with starting(services or [], workers):
            from markerlab.cli import processes

        processes.work(settings, services or [], workers)


@app.command()
def migrate(
    data_dir: DataDir = None,
    new_admin_key: Annotated[
        bool, typer.Option("--new-admin-key", help="Make another, in place of a lost one.")
    ] = False,
    claim_storage: Annotated[
        bool,
        typer.Option(
            "--claim-storage",
            help="Make this the one job store that may remove stored files. Never in a drill.",
        ),
    ] = False,
) -> None:
    """Create or upgrade the database, and make the first API key."""
    from markerlab.cli import processes

    with (
        command(data_dir) as settings,
        processes.open_backend(settings, migrating=True, claiming=claim_storage) as backend,
    ):
        typer.echo("The database is up to date.")
        if new_admin_key:
            processes.add_admin_key(backend)


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new or empty folder.")],
    data_dir: DataDir = None,
) -> None:
    """Copy the embedded data folder, and verify the copy. Serve it with --data-dir."""
    from markerlab.cli.backup import back_up

    with command(data_dir) as settings:
        back_up(settings, folder)


@app.command()
def verify(data_dir: DataDir = None) -> None:
    """Check every stored file against its digest, and name those that are damaged or missing."""
    from markerlab.cli import backup

    with command(data_dir) as settings:
        backup.verify(settings)
