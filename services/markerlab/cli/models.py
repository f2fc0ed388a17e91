"""`markerlab models` and `records`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from markerlab.cli.context import AsJson, DataDir, answer, command_group, session
from markerlab.cli.resources import Id, Limit, Since, Until, table_lines
from markerlab.client.studies import given

if TYPE_CHECKING:
    from markerlab.client.server import Client

models = command_group("Name, approve, retire and export models.")
records = command_group("List and delete the record of what named models told each sample.")

Version = Annotated[int, typer.Argument(min=1)]
SampleId = Annotated[str | None, typer.Argument(metavar="[SAMPLE]", help="A sample's id.")]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME")]
PredictionId = Annotated[str | None, typer.Option(help="The job that predicted a dataset.")]


@models.command()
def add(
    name: str,
    model_id: str,
    note: Annotated[str | None, typer.Option(help="Such as what has changed.")] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a model the next version of a name, as a draft."""
    with session(data_dir) as client:
        body = {"name": name, "model_id": model_id, "note": note}
        version = client.call("POST", "/v1/model-versions", json=body)
    answer(version, as_json, _in_words(version))


@models.command("list")
def list_versions(
    name: Annotated[str | None, typer.Argument()] = None,
    state: Annotated[str | None, typer.Option(help="draft, approved or retired.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """The versions of named models, newest first. `jobs list --kind model` has all models."""
    with session(data_dir) as client:
        items = client.listing("/v1/model-versions", given(name=name, state=state), limit)
    columns = "name", "version", "state", "model_id", "created_at", "note"
    answer(items, as_json, *table_lines(items, *columns))


@models.command()
def approve(name: str, version: Version, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Let this version answer to its name, and retire the one that did."""
    with session(data_dir) as client:
        approved = client.call("POST", f"{_path(client, name, version)}/approve")
    answer(approved, as_json, _in_words(approved))


@models.command()
def retire(name: str, version: Version, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Take a version out of use."""
    with session(data_dir) as client:
        retired = client.call("POST", f"{_path(client, name, version)}/retire")
    answer(retired, as_json, _in_words(retired))


@models.command()
def export(
    id: Id,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The JSON file to write.")],
    data_dir: DataDir = None,
) -> None:
    """Download a model as one file."""
    with session(data_dir) as client:
        client.download(f"/v1/models/{id}/export", out)


def _path(client: "Client", name: str, version: int) -> str:
    for each in client.listing("/v1/model-versions", {"name": name, "version": version}, 1):
        return f"/v1/model-versions/{each['id']}"
    raise typer.BadParameter(f"'{name}' has no version {version}. See `markerlab models list`.")


def _in_words(version: dict[str, Any]) -> str:
    return f"{version['name']}, version {version['version']}: {version['state']}"


@records.command("list")
def list_records(
    sample_id: SampleId = None,
    model_name: ModelName = None,
    prediction_id: PredictionId = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Newest first. --json gives each whole answer, with the model's digest."""
    filters = given(sample_id=sample_id, model_name=model_name, prediction_id=prediction_id)
    with session(data_dir) as client:
        filters |= given(since=since, until=until)
        items = client.listing("/v1/prediction-records", filters, limit)
    rows = [
        each["answer"]
        | {
            "created_at": each["created_at"],
            "sample": each["sample_id"],
            "model": each["model"]["name"],
            "version": each["model"]["version"],
            "call": each["answer"]["predicted"] or each["answer"]["risk_group"],
        }
        for each in items
    ]
    columns = "created_at", "sample", "model", "version", "status", "call", "score"
    answer(items, as_json, *table_lines(rows, *columns))


@records.command("delete")
def delete_records(
    sample_id: SampleId = None,
    model_name: ModelName = None,
    prediction_id: PredictionId = None,
    until: Until = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Delete the records that match all that is given."""
    filters = given(sample_id=sample_id, model_name=model_name, prediction_id=prediction_id)
    with session(data_dir) as client:
        done = client.call("DELETE", "/v1/prediction-records", params=filters | given(until=until))
    answer(done, as_json, f"Records deleted: {done['deleted']:,}")
