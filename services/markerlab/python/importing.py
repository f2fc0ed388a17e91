"""Making a dataset and references of what the user gave."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
from pandas.api.types import is_numeric_dtype

from markerlab.client import Document
from markerlab.client.progress import Runner
from markerlab.contracts.problems import listed
from markerlab.ingestion.families import strangers_at_the_ends
from markerlab.ingestion.layouts.clinical import is_clinical
from markerlab.ingestion.schemas import SampleOptions
from markerlab.python.files import (
    Data,
    as_files,
    as_reference_files,
    is_anndata,
    stated_orientation,
)
from markerlab.python.requests import as_json, as_list

_WIDE, _NEAR_AN_END = 1000, 30  # columns
_FOR_EITHER_WAY = {"unit", "log_base", "orientation", *SampleOptions.model_fields}
_TURNED = {"samples_in_rows": "features_in_rows", "features_in_rows": "samples_in_rows"}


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
    probes = as_files(options.pop("probes", None), "probes", folder)
    options = as_json(options)
    if held := _labels_held(expression, labels, alone=samples is None):
        options["label_columns"] = [*options.get("label_columns", []), *held]
    if "orientation" not in options and isinstance(expression, pd.DataFrame):
        options |= _orientation_of_numbered(expression, samples)
    if _is_plain_and_wide(expression, options):
        expression = expression.T
        if "orientation" in options:
            options["orientation"] = _TURNED.get(options["orientation"], options["orientation"])
    files: Document = {
        "expression": as_files(expression, "expression", folder),
        "samples": as_files(samples, "samples", folder),
    }
    if probes:
        files["probes"] = probes[0]
    return run("datasets", options | files)


def _orientation_of_numbered(expression: pd.DataFrame, samples: Data) -> Document:
    """A frame made of an array has 0, 1, 2, ... along both axes, so both seem to name samples."""
    if not isinstance(samples, pd.DataFrame | pd.Series):
        return {}
    ids = set(samples.index.map(str))
    rows, columns = (set(axis.map(str)) for axis in expression.axes)
    if ids.isdisjoint(rows) or ids.isdisjoint(columns):
        return {}
    return stated_orientation(rows == ids, columns == ids)


def _is_plain_and_wide(expression: Data, options: Document) -> bool:
    """Whether to write it transposed, since a column of a file costs as much as a thousand cells.

    Nothing in it or in the options may depend on which way it lies.
    """
    if not isinstance(expression, pd.DataFrame) or options.keys() - _FOR_EITHER_WAY:
        return False
    if expression.shape[1] < max(_WIDE, len(expression)) or expression.index.nlevels > 1:
        return False
    types, names = set(expression.dtypes), [str(name) for name in expression.columns]
    if len(types) > 1 or not is_numeric_dtype(types.pop()) or expression.columns.nlevels > 1:
        return False
    ends = names[:_NEAR_AN_END] + names[-_NEAR_AN_END:]
    return not (any(map(is_clinical, ends)) or strangers_at_the_ends(names))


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
        for number, source in enumerate(as_list(sources), 1):
            request = dict(source) if isinstance(source, dict) else {"files": source}
            name = kind if number == 1 else f"{kind}-{number}"
            files = as_reference_files(request.pop("files", None), name, folder)
            named = {"type": kind, "name": files[0].name if files else name}
            run("references", named | as_json(request) | {"files": files})
