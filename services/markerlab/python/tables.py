"""Result tables as DataFrames."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from csv import reader
from io import BytesIO, TextIOWrapper

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from markerlab.client import Document
from markerlab.contracts.problems import choices

_QUOTED = re.compile(rb'"[^"]*(?:""[^"]*)*"')
# The apostrophe that keeps a spreadsheet from running a cell.
_GUARD = r"^'([=+\-@\t\r])"
_TEXT = pa.string()


def read_table(content: bytes) -> pd.DataFrame:
    """From the service's CSV, which quotes text and nothing else, so that '007' stays text."""
    masked = _parse(_QUOTED.sub(b'"q"', content), {})
    names = next(reader(TextIOWrapper(BytesIO(content), "utf-8", newline="")))
    texts = [name for name, kind in zip(names, masked.schema.types, strict=True) if kind == _TEXT]
    frame: pd.DataFrame = _parse(content, dict.fromkeys(texts, _TEXT)).to_pandas()
    for name in texts:
        frame[name] = frame[name].str.replace(_GUARD, r"\1", regex=True)
    return frame.rename(columns=lambda name: re.sub(_GUARD, r"\1", name))


def _parse(content: bytes, types: dict[str, pa.DataType]) -> pa.Table:
    return csv.read_csv(
        BytesIO(content),
        csv.ReadOptions(use_threads=False, block_size=len(content)),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def metrics_table(metrics: Document) -> pd.DataFrame:
    rows = pd.DataFrame.from_dict(metrics, orient="index").rename_axis("metric")
    return rows[["value", "low", "high"]].astype(float)


class Tables(Mapping[str, pd.DataFrame]):
    """By name. Each is read when it is asked for."""

    def __init__(self, names: Iterable[str], csv_of: Callable[[str], bytes]) -> None:
        self._names, self._csv_of = list(names), csv_of

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self:
            raise KeyError(f"There is no table '{name}'. {choices(name, self._names)}")
        return read_table(self._csv_of(name))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Tables({self._names})"
