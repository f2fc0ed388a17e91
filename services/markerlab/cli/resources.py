"""`markerlab datasets`, `jobs` and `keys`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from markerlab.cli.analyses import Unit
from markerlab.cli.context import (
    CORES,
    AsJson,
    DataDir,
    RequestFile,
    answer,
    command_group,
    read_request,
    session,
    warn,
)

datasets = command_group("Import, list and delete datasets.")
jobs = command_group("List, follow, cancel and delete jobs of any kind.")
keys = command_group("Make, list, rotate and revoke API keys. It needs an admin key.")

# Quoted, so that an id can only ever be one part of a path.
Id = Annotated[str, typer.Argument(callback=lambda text: quote(text, safe=""))]
Cascade = Annotated[bool, typer.Option("--cascade", help="And all that was made from it.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to list.")]
_JOB_COLUMNS = "id", "kind", "status", "created_at", "external_id"


def _lines(items: Iterable[Mapping[str, Any]], *columns: str) -> list[str]:
    rows = [columns, *([str(item[name] or "-") for name in columns] for item in items)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


@datasets.command("import")
def import_dataset(
    expression: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    samples: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A sample table. May be repeated."),
    ] = None,
    unit: Unit = None,
    request: RequestFile = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Import files as one dataset, and print its id."""
    with session(data_dir, workers=1) as client:
        from markerlab.client.progress import showing_progress

        body = read_request(request) | ({"unit": unit} if unit else {})
        body |= {"expression": expression, "samples": samples or []}
        with showing_progress(client, warn, quiet=as_json) as run:
            job = run("datasets", body)
    answer(job, as_json, job["id"])


@datasets.command("list")
def list_datasets(limit: Limit = 50, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Newest first."""
    list_jobs("dataset", None, None, limit, as_json, data_dir)


@datasets.command("delete")
def delete_dataset(id: Id, cascade: Cascade = False, data_dir: DataDir = None) -> None:
    """Delete a dataset, with its stored data."""
    with session(data_dir) as client:
        client.call("DELETE", f"/v1/datasets/{id}", params={"cascade": cascade})


@jobs.command("list")
def list_jobs(
    kind: str | None = None,
    status: str | None = None,
    external_id: str | None = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Newest first."""
    filters = {"kind": kind, "status": status, "external_id": external_id}
    with session(data_dir) as client:
        items = client.listing(
            "/v1/jobs", {key: value for key, value in filters.items() if value}, limit
        )
    answer(items, as_json, *_lines(items, *_JOB_COLUMNS))


@jobs.command()
def show(id: Id, data_dir: DataDir = None) -> None:
    """Print a job's envelope, with its result, as JSON."""
    with session(data_dir) as client:
        answer(client.call("GET", f"/v1/jobs/{id}"), as_json=True)


@jobs.command()
def wait(id: Id, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Wait until a job ends. The exit status says whether it succeeded."""
    with session(data_dir, CORES) as client:
        job = client.follow(client.call("GET", f"/v1/jobs/{id}"), lambda progress: None)
    answer(job, as_json, job["status"])


@jobs.command()
def table(
    id: Id,
    name: str,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")],
    data_dir: DataDir = None,
) -> None:
    """Download one of a job's tables."""
    with session(data_dir) as client:
        client.download(f"{client.location(id)}/tables/{quote(name, safe='')}/csv", out)


@jobs.command()
def cancel(id: Id, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Stop a job."""
    with session(data_dir) as client:
        job = client.call("POST", f"/v1/jobs/{id}/cancel")
    answer(job, as_json, job["status"])


@jobs.command()
def delete(id: Id, cascade: Cascade = False, data_dir: DataDir = None) -> None:
    """Delete it, with its stored data."""
    with session(data_dir) as client:
        client.call("DELETE", client.location(id), params={"cascade": cascade})


@keys.command()
def create(
    name: str,
    role: Annotated[str, typer.Option(help="read, write or admin.")] = "write",
    workspace_id: Annotated[str | None, typer.Option(help="Default: your own.")] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a key, and print its secret, which is shown only now."""
    with session(data_dir) as client:
        key = client.call(
            "POST", "/v1/keys", json={"name": name, "role": role, "workspace_id": workspace_id}
        )
    answer(key, as_json, key["key"])


@keys.command("list")
def list_keys(limit: Limit = 50, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Newest first."""
    with session(data_dir) as client:
        items = client.listing("/v1/keys", {}, limit)
    answer(items, as_json, *_lines(items, "id", "name", "role", "revoked_at", "expires_at"))


@keys.command()
def rotate(
    id: Id,
    grace_seconds: Annotated[int, typer.Option(help="For which the old key still works.")] = 3600,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Replace a key, and print the new secret."""
    with session(data_dir) as client:
        key = client.call("POST", f"/v1/keys/{id}/rotate", json={"grace_seconds": grace_seconds})
    answer(key, as_json, key["key"])


@keys.command()
def revoke(id: Id, data_dir: DataDir = None) -> None:
    """End a key at once."""
    with session(data_dir) as client:
        client.call("DELETE", f"/v1/keys/{id}")
