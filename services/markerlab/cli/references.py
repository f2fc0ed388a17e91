"""`markerlab references`: fetch, import and list."""

import logging
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from markerlab.cli.context import DataDir, command, command_group, say, session
from markerlab.cli.errors import CommandError
from markerlab.cli.reference_sources import SOURCES
from markerlab.errors import MarkerlabError

if TYPE_CHECKING:
    from markerlab.client import Document
    from markerlab.client.server import Client

Release = Annotated[str | None, typer.Option(help="What results are to cite it as.")]


app = command_group("Load and list targets, gene sets, names and diseases.")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="Default: all under an open licence."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="Another address for one source.")] = None,
    file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A copy of one source.")
    ] = None,
    release: Release = None,
    accept_terms: Annotated[
        bool, typer.Option("--accept-terms", help="Do not ask about terms that are not open.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Download references from their makers, and import them."""
    with command(data_dir, logging.WARNING) as settings:
        names = _choose_sources(names or [], [url, file], release, accept_terms)
        failed = []
        with session(data_dir, workers=1) as client:
            for name in names:
                try:
                    _fetch(client, name, file or url, release, settings.max_upload_bytes)
                except MarkerlabError as error:
                    say(f"{name}: {error}", err=True)
                    failed.append(name)
        if failed:
            raise CommandError(f"Not imported: {', '.join(failed)}.")


@app.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    type: Annotated[
        str, typer.Option(help="targets, gene_sets, mirna_names, gene_names or diseases.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the first file's.")] = None,
    release: Release = None,
    species: Annotated[str | None, typer.Option(help="human, mouse or rat.")] = None,
    evidence: Annotated[
        str | None, typer.Option(help="Of a plain table of targets: strong, weak or predicted.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Import files as one reference."""
    request = {"type": type, "name": name or files[0].name, "release": release}
    with session(data_dir, workers=1) as client:
        _import(client, files, request | {"species": species, "evidence": evidence})


@app.command("list")
def list_loaded(data_dir: DataDir = None) -> None:
    """Show the references that are loaded, newest first."""
    with session(data_dir) as client:
        jobs = list(_loaded(client))
    none = "No reference is loaded. `markerlab references sources` shows what can be fetched."
    say("\n".join(map(_described, jobs)) or none)


@app.command()
def sources() -> None:
    """Show what `fetch` knows: each source's address and terms."""
    for name, source in SOURCES.items():
        typer.echo(f"{name} ({source.type})\n  {source.url}\n  {source.terms}")


def _choose_sources(
    names: Sequence[str], origins: Sequence[object], release: str | None, accepted: bool
) -> list[str]:
    """Every question is asked before anything is downloaded."""
    if unknown := [name for name in names if name not in SOURCES]:
        name = unknown[0]
        raise CommandError(f"There is no source '{name}'. The sources are {', '.join(SOURCES)}.")
    if all(origins) or ((any(origins) or release) and len(names) != 1):
        raise CommandError("--release, and either --url or --file, go with exactly one source.")
    for name in names:
        if SOURCES[name].is_open:
            continue
        typer.echo(f"{name}: {SOURCES[name].terms}")
        if not (
            accepted or (sys.stdin.isatty() and typer.confirm("Do these terms allow your use?"))
        ):
            raise CommandError(f"If the terms of {name} allow your use, add --accept-terms.")
    return list(dict.fromkeys(names)) or [name for name, each in SOURCES.items() if each.is_open]


def _fetch(
    client: "Client", name: str, origin: Path | str | None, release: str | None, most_bytes: int
) -> None:
    from markerlab.cli.downloads import download

    source = SOURCES[name]
    # What is known of the usual address says nothing of another file.
    if origin is None and release is None:
        release = source.release or f"as of {datetime.now(UTC):%Y-%m-%d}"
    with TemporaryDirectory() as folder:
        if not isinstance(origin, Path):
            typer.echo(f"{name}: downloading {origin or source.url}")
            url = origin or source.url
            origin = download(url, Path(folder), most_bytes, source.listed_as, source.extra_cipher)
        _import(client, [origin], {"type": source.type, "name": name, "release": release})


def _import(client: "Client", paths: Sequence[Path], request: "Document") -> None:
    given = {key: value for key, value in request.items() if value is not None}
    say(_described(client.run("references", given | {"files": list(paths)}, lambda _: None)))


def _loaded(client: "Client") -> Iterator["Document"]:
    for job in client.listing("/v1/references", {"status": "succeeded"}, sys.maxsize):
        yield client.call("GET", f"/v1/references/{job['id']}")


def _described(job: "Document") -> str:
    result = job["result"]
    return (
        f"{job['id']}  {result['name']} ({result['type']}), release {result['release']}, "
        f"{result['n_records']:,} records, SHA-256 {result['sha256'][:12]}"
    )
