"""`markerlab datasets`, `jobs`, `keys` and `usage`."""

from collections.abc import Iterable, Mapping
from datetime import datetime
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
from markerlab.client.studies import given

datasets = command_group("Import, list and delete datasets.")
jobs = command_group("List, follow, cancel and delete jobs of any kind.")
keys = command_group("Make, list, rotate and revoke API keys. It needs an admin key.")

# Quoted, so that an id can only ever be one part of a path.
Id = Annotated[str, typer.Argument(callback=lambda text: quote(text, safe=""))]
Cascade = Annotated[bool, typer.Option("--cascade", help="And all that was made from it.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to list.")]
_JOB_COLUMNS = "id", "kind", "status", "created_at"


def _moment(text: str) -> str:
    """A time without a zone is this machine's."""
    return datetime.fromisoformat(text).astimezone().isoformat()


def _time_option(help: str) -> Any:
    return typer.Option(parser=_moment, metavar="TIME", help=help)


Since = Annotated[str | None, _time_option("Such as 2027-01-04 or 2027-01-04T09:30.")]
Until = Annotated[str | None, _time_option("Before this time.")]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return "-" if value is None else str(value)


def table_lines(items: Iterable[Mapping[str, Any]], *columns: str) -> list[str]:
    rows = [columns, *([_cell(item[name]) for name in columns] for item in items)]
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
    list_jobs("dataset", limit=limit, as_json=as_json, data_dir=data_dir)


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
    since: Since = None,
    until: Until = None,
    all_workspaces: Annotated[
        bool, typer.Option("--all-workspaces", help="It needs an admin key.")
    ] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Newest first."""
    filters = given(kind=kind, status=status, external_id=external_id, since=since, until=until)
    with session(data_dir) as client:
        items = client.listing("/v1/all-jobs" if all_workspaces else "/v1/jobs", filters, limit)
    more = ["workspace_id", "cpu_seconds"] if all_workspaces else ["external_id"]
    answer(items, as_json, *table_lines(items, *_JOB_COLUMNS, *more))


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
def cancel(
    id: Id,
    any_workspace: Annotated[
        bool, typer.Option("--any-workspace", help="It needs an admin key.")
    ] = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Stop a job."""
    with session(data_dir) as client:
        collection = "all-jobs" if any_workspace else "jobs"
        job = client.call("POST", f"/v1/{collection}/{id}/cancel")
    answer(job, as_json, job["status"])


@jobs.command()
def delete(id: Id, cascade: Cascade = False, data_dir: DataDir = None) -> None:
    """Delete it, with its stored data."""
    with session(data_dir) as client:
        client.call("DELETE", client.location(id), params={"cascade": cascade})


@keys.command()
def create(
    name: str,
    role: Annotated[str, typer.Option(help="predict, read, write or admin.")] = "write",
    workspace_id: Annotated[str | None, typer.Option(help="Default: your own.")] = None,
    expires_at: Annotated[str | None, _time_option("Such as 2028-01-01. Default: never.")] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a key, and print its secret, which is shown only now."""
    with session(data_dir) as client:
        body = given(name=name, role=role, workspace_id=workspace_id, expires_at=expires_at)
        key = client.call("POST", "/v1/keys", json=body)
    answer(key, as_json, key["key"])


@keys.command("list")
def list_keys(limit: Limit = 50, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Newest first."""
    with session(data_dir) as client:
        items = client.listing("/v1/keys", {}, limit)
    answer(items, as_json, *table_lines(items, "id", "name", "role", "revoked_at", "expires_at"))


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


def usage(
    since: Since = None,
    until: Until = None,
    limit: Limit = 1000,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Show each workspace's jobs, CPU time and uploads. It needs an admin key."""
    with session(data_dir) as client:
        items = client.listing("/v1/usage", given(since=since, until=until), limit)
    columns = "id", "name", "jobs", "cpu_seconds", "unfinished_jobs", "upload_bytes"
    answer(items, as_json, *table_lines(items, *columns, "prediction_records"))
