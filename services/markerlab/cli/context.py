"""What every command shares. Imports wait until one runs, so that --help is instant."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from markerlab.cli.errors import CommandError
from markerlab.errors import JobFailed, MarkerlabError, Unreachable

if TYPE_CHECKING:
    from markerlab.client.server import Client
    from markerlab.runtime.settings import Settings

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_EXIT_STATUSES: dict[type, int] = {JobFailed: 3, Unreachable: 4}

DataDir = Annotated[
    Path | None, typer.Option(file_okay=False, help="The embedded store. Default: ~/.markerlab.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the server's answer as JSON.")]
RequestFile = Annotated[
    Path | None,
    typer.Option("--request", exists=True, dir_okay=False, help="More of the request, as JSON."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep these samples. May be repeated."),
]


def command_group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


@contextmanager
def command(data_dir: Path | None, log_level: int = logging.INFO) -> Iterator["Settings"]:
    """Gives the settings, and turns an error into a line and an exit status."""
    from pydantic import ValidationError

    from markerlab.runtime.settings import Settings

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("markerlab").setLevel(log_level)
    try:
        try:
            settings = Settings() if data_dir is None else Settings(data_dir=data_dir)
        except ValidationError as error:
            first = error.errors()[0]
            name = f"MARKERLAB_{str(first['loc'][0]).upper()}"
            raise CommandError(f"{name}: {first['msg']}.") from None
        yield settings
    except (MarkerlabError, OSError) as error:
        say(f"Error: {error}", err=True)
        raise typer.Exit(_EXIT_STATUSES.get(type(error), 1)) from None


@contextmanager
def session(data_dir: Path | None, workers: int = 0) -> Iterator["Client"]:
    """`workers` are the slots of a server that has to be started for the occasion."""
    with command(data_dir, logging.WARNING) as settings:
        from markerlab.cli.client import connect

        with connect(settings, workers) as client:
            yield client


def say(text: str, err: bool = False) -> None:
    """Control characters in a user's names must not reach a terminal."""
    typer.echo("".join(each for each in text if each.isprintable() or each == "\n"), err=err)


def warn(message: str) -> None:
    say(f"Warning: {message}", err=True)


def answer(document: Any, as_json: bool, *lines: str) -> None:
    if as_json:
        typer.echo(json.dumps(document, indent=2))
    else:
        say("\n".join(lines))


def read_request(path: Path | None) -> dict[str, Any]:
    try:
        request = json.loads(path.read_bytes()) if path else {}
    except ValueError as error:
        raise CommandError(f"{path} is not JSON: {error}.") from None
    if not isinstance(request, dict):
        raise CommandError(f"{path} must hold a JSON object.")
    # Commands add their options to these.
    for name in "dataset", "method", "outcome", "where":
        if not isinstance(request.get(name) or {}, dict):
            raise CommandError(f'In {path}, "{name}" must be a JSON object: {{...}}.')
    return request


def make_writable(folder: Path) -> None:
    """To be called before the work, so that none is wasted."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise CommandError(f"Cannot write to {folder}.")


def where_of(conditions: list[str] | None) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in conditions or []:
        column, equals, value = condition.partition("=")
        if not equals:
            raise typer.BadParameter(f"--where takes COLUMN=VALUE, not {condition!r}.")
        where.setdefault(column, []).append(value)
    return where
