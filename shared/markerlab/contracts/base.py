"""The building blocks of every request."""

import json
from itertools import islice
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StringConstraints,
    model_validator,
)
from pydantic_core import CoreSchema

# PostgreSQL cannot store NUL.
NO_NUL = r"^[^\x00]*$"
Text = Annotated[str, StringConstraints(max_length=1000, pattern=NO_NUL)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=NO_NUL)]
# Fixed, so that asking again cannot change a verdict.
DEFAULT_SEED = 0
Seed = Annotated[
    int | None,
    Field(ge=0, lt=2**32, description=f"{DEFAULT_SEED} when not given."),
]
_MOST_FIELDS = 100


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


# A value of a sample column. Numbers and booleans may be sent unquoted.
Level = Annotated[Text, BeforeValidator(_as_text)]


def seed_or_default(seed: int | None) -> int:
    return DEFAULT_SEED if seed is None else seed


def _stop_at_first_error(schema: object) -> None:
    """In every list and mapping, as `Field(fail_fast=True)` does in one list."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "set", "frozenset", "dict"):
            schema["fail_fast"] = True
        schema = [part for name, part in schema.items() if name not in ("default", "metadata")]
    if isinstance(schema, list | tuple):
        for part in schema:
            _stop_at_first_error(part)


class Strict(BaseModel):
    """It finds only the first few errors: a million would take seconds, and a gigabyte."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_error(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _limit_fields(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and len(fields) > _MOST_FIELDS:
            unknown = (name for name in fields if name not in cls.model_fields)
            kept = [*(fields.keys() & cls.model_fields), *islice(unknown, _MOST_FIELDS)]
            return {name: fields[name] for name in kept}
        return fields


class JobRequest(Strict):
    external_id: Name | None = Field(None, description="Your own id for this work.")
    labels: dict[Name, Text] = Field({}, max_length=50, description="Your own tags.")
    max_cpu_seconds: float | None = Field(
        None,
        gt=0,
        description="Refuse the job if its forecast is higher. Default: the server's usual limit.",
    )


class Notice(BaseModel):
    code: str
    message: str
