"""From keywords to requests. What a keyword belongs to is read from the requests' own models."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from markerlab.client import Document
from markerlab.client.studies import given, outcome_fields
from markerlab.contracts.problems import choices
from markerlab.ingestion.schemas import DatasetRequest

# The API fills these in itself.
_FILLED_IN = {"dataset_id", "model_id", "expression", "samples", "join", "block_names"}


def split_keywords(keywords: Document, request_type: type[BaseModel]) -> tuple[Document, Document]:
    """Into a request's fields, as JSON, and the options of its dataset."""
    own = request_type.model_fields.keys() - _FILLED_IN
    of_dataset = DatasetRequest.model_fields.keys() - own - _FILLED_IN
    for name in sorted(keywords.keys() - own - of_dataset):
        raise TypeError(f"There is no option '{name}'. {choices(name, [*own, *of_dataset])}")
    request = as_json(given(**{name: keywords[name] for name in own & keywords.keys()}))
    if isinstance(request.get("where"), dict):
        request["where"] = {name: as_list(kept) for name, kept in request["where"].items()}
    return request, given(**{name: keywords[name] for name in of_dataset & keywords.keys()})


def as_json(document: Document) -> Document:
    """NumPy's and pandas' numbers and arrays become Python's."""

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, Collection):
            return list(value)
        raise TypeError(f"An option cannot be a {type(value).__name__}.")

    converted: Document = to_jsonable_python(document, fallback=plain)
    return converted


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def outcome_of(
    outcome: str | Document | None, positive: object, time: str | None, event: str | None
) -> Document:
    stated, column = (outcome, None) if isinstance(outcome, dict) else ({}, outcome)
    if not isinstance(column, str | None):
        raise TypeError("'outcome' is the name of a column of the sample table, or a dict.")
    if bool(time) != bool(event) or (time and column) or not (time or outcome):
        raise TypeError("Give 'outcome', or both 'time' and 'event'.")
    return as_json(stated | outcome_fields(column, positive, time, event))
