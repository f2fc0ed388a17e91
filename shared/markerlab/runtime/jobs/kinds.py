"""A kind of job is one record. The engine and the common routes are made from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

import pyarrow as pa
from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import Connection

from markerlab.contracts.base import JobRequest, Notice
from markerlab.runtime.jobs.context import Finished, Result
from markerlab.runtime.jobs.inputs import InputJob, Inputs
from markerlab.runtime.jobs.plans import Plan
from markerlab.runtime.schema import Record
from markerlab.runtime.storage import Storage

Request = TypeVar("Request", bound=JobRequest)
Spec = TypeVar("Spec", bound=BaseModel)
ImageFormat = Literal["svg", "png"]


class Preview(BaseModel):
    request: dict[str, JsonValue] = Field(description="With every default filled in.")
    cpu_seconds: float = Field(description="A rough forecast, good to a factor of about three.")
    warnings: list[Notice] = []


class Rows(Protocol):
    """The part of an Arrow table that serving one takes."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def num_rows(self) -> int: ...

    def slice(self, offset: int, length: int) -> pa.Table: ...


def stored_rows(storage: Storage, job: InputJob, name: str) -> Rows:
    rows: Rows = storage.read_table(job.tables[name]["key"])
    return rows


@dataclass(frozen=True)
class Plot:
    """Offered by every job that has the first of `tables`."""

    tables: tuple[str, ...]
    draw: Callable[..., bytes]  # (an ImageFormat, then the tables) -> the image
    # Whether it shows one row of its first table, which `draw` then takes as a table of its own.
    ranked: bool = False
    # Whether `draw` takes, last, the name of a column to colour by, or None.
    coloured: bool = False

    def render(
        self,
        image_format: ImageFormat,
        tables: Sequence[Rows],
        rank: int = 1,
        colour: str | None = None,
    ) -> bytes:
        first = tables[0].slice(rank - 1, 1) if self.ranked else tables[0]
        if self.coloured:
            return self.draw(image_format, first, *tables[1:], colour)
        return self.draw(image_format, first, *tables[1:])


@dataclass(frozen=True)
class Kind(Generic[Request, Spec, Result]):
    name: str
    service: str
    summary: str
    request_type: type[Request]
    preview_type: type[Preview]
    spec_type: type[Spec]
    result_type: type[Result]
    # Refuses all that can be refused at once, and works out all that the tasks will need.
    check: Callable[[Request, Inputs], tuple[Spec, Preview]]
    plan: Callable[[Spec], Plan[Finished[Result]]]
    # Runs before task processes are forked, so that no task waits for imports or the compiler.
    warm_up: Callable[[], None]
    # Raise it when the stages, or what passes between them, change: unfinished jobs start again.
    plan_version: int = 1
    open_table: Callable[[Storage, Record, str], Rows] = stored_rows
    plots: Mapping[str, Plot] = field(default_factory=dict)
    # Runs in the transaction in which a stored job succeeds, with what its plan returned.
    on_success: Callable[[Connection, Record, Finished[Result]], None] | None = None
    plural: str | None = None  # where adding an s is wrong

    @property
    def collection(self) -> str:
        return (self.plural or f"{self.name}s").replace("_", "-")

    @property
    def path(self) -> str:
        return f"/v1/{self.collection}"


AnyKind = Kind[Any, Any, Any]
