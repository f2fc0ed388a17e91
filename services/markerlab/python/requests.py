"""From keywords to requests. What a keyword belongs to is read from the requests' own models."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from markerlab.client import Document
from markerlab.client.progress import Runner
from markerlab.client.studies import given, outcome_fields
from markerlab.contracts.problems import choices, listed
from markerlab.ingestion.schemas import DatasetRequest
from markerlab.python.files import Data, as_files, as_reference_files, is_anndata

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
        request["where"] = {name: _as_list(kept) for name, kept in request["where"].items()}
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


def _as_list(value: object) -> list[object]:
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


def import_dataset(
    run: Runner,
    expression: Data,
    samples: Data,
    options: Document,
    folder: Path,
    labels: Sequence[str] = (),
) -> Document:
    """`labels` are the sample columns that the analysis names.

    A dict of matrices is joined as blocks, and then an option may be a dict by block.
    """
    if isinstance(expression, Mapping):
        blocks = [
            import_dataset(run, each, samples, _of_block(options, name, expression), folder, labels)
            for name, each in expression.items()
        ]
        join = {"join": [block["id"] for block in blocks], "block_names": list(expression)}
        return run("datasets", join)
    folder = Path(mkdtemp(dir=folder))
    options = dict(options)
    files: Document = {
        "expression": as_files(expression, "expression", folder),
        "samples": as_files(samples, "samples", folder),
    }
    for probes in as_files(options.pop("probes", None), "probes", folder):
        files["probes"] = probes
    options = as_json(options)
    if held := _labels_held(expression, labels, alone=samples is None):
        options["label_columns"] = [*options.get("label_columns", []), *held]
    return run("datasets", options | files)


def _labels_held(expression: Data, labels: Sequence[str], alone: bool) -> list[str]:
    """Those that lie among the features, where an outcome would predict itself."""
    if isinstance(expression, pd.DataFrame):
        return [name for name in labels if any(name in axis for axis in expression.axes)]
    return list(labels) if alone and not is_anndata(expression) else []


def _of_block(options: Document, block: str, blocks: Collection[str]) -> Document:
    own = {}
    for name, value in options.items():
        if not isinstance(value, dict):
            own[name] = value
        elif unknown := value.keys() - set(blocks):
            raise TypeError(f"'{name}' names {listed(unknown)}; the blocks are {listed(blocks)}.")
        elif block in value:
            own[name] = value[block]
    return own


def import_references(run: Runner, references: Mapping[str, Data], folder: Path) -> None:
    """By type: a file, a DataFrame or a request; or a list of these, which are one each."""
    for kind, sources in references.items():
        for number, source in enumerate(_as_list(sources), 1):
            request = dict(source) if isinstance(source, dict) else {"files": source}
            name = kind if number == 1 else f"{kind}-{number}"
            files = as_reference_files(request.pop("files", None), name, folder)
            named = {"type": kind, "name": files[0].name if files else name}
            run("references", named | as_json(request) | {"files": files})
