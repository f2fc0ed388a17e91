"""R's .rds and .RData files. `rdata` parses them, and only what is needed is converted.

Nothing in a file is run. A workspace's functions and models are passed over.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from markerlab.ingestion.readers.source import Source
from markerlab.ingestion.readers.typed import TableGrid
from markerlab.methods.arrays import Singles

_START = re.compile(
    rb"(RD[XAB][23]\r?\n)?([XB]\n(\0\0\0[\2\3]|[\2\3]\0\0\0)|A\r?\n[23]\r?\n\d{5,}\r?\n)"
)
_LATIN_1 = 4  # a flag of a string
_DEEPEST_LIST = 2


class Value:
    """An object of R, with its references followed."""

    def __init__(self, parsed: Any) -> None:
        while parsed is not None and parsed.info.type.name == "REF":
            parsed = parsed.referenced_object
        self._parsed = parsed
        self.type: str = "NILVALUE" if parsed is None else parsed.info.type.name

    @cached_property
    def attributes(self) -> dict[str, "Value"]:
        return Value(self._parsed and self._parsed.attributes).members

    @property
    def classes(self) -> list[str]:
        return self.attributes["class"].texts() if "class" in self.attributes else []

    @property
    def elements(self) -> list["Value"]:
        return list(map(Value, self._parsed.value)) if self.type == "VEC" else []

    @cached_property
    def members(self) -> dict[str, "Value"]:
        """Of a list, a pair list, an environment or an S4 object."""
        if self.type == "S4":
            return self.attributes
        if self.type == "VEC":
            names = self.attributes.get("names", _NULL).texts() or [""] * len(self.elements)
            pairs = enumerate(zip(names, self.elements, strict=True), 1)
            return {name or str(number): each for number, (name, each) in pairs}
        if self.type == "ENV":
            chains = [
                Value(self._parsed.value.frame),
                *Value(self._parsed.value.hash_table).elements,
            ]
            return {name: each for chain in chains for name, each in chain.members.items()}
        members, link = {}, self
        while link.type == "LIST":
            first, rest = link._parsed.value
            members[_text(Value(link._parsed.tag)._parsed.value)] = Value(first)
            link = Value(rest)
        return members

    def at(self, *path: str) -> "Value":
        found = self
        for name in path:
            found = found.members.get(name, _NULL)
        return found

    def texts(self) -> list[str]:
        return list(map(_text, self._parsed.value)) if self.type == "STR" else []

    def numbers(self) -> Any:
        numbers = np.ma.filled(np.ma.asarray(self._parsed.value).astype(np.float64), np.nan)
        numbers[np.isnan(numbers)] = np.nan  # R's NA is a NaN that raises warnings
        return numbers

    def column(self) -> pa.Array | None:
        """None unless it is a plain vector, a factor or dates."""
        if self.type == "STR":
            return pa.array(self.texts(), pa.string())
        if self.type not in ("REAL", "INT", "LGL") or len(self.shape) > 1:
            return None
        numbers = self.numbers()
        column = pa.array(numbers, mask=np.isnan(numbers))
        if "factor" in self.classes:
            levels = pa.array(["", *self.attributes["levels"].texts()])
            return levels.take(column.cast(pa.int64()))
        if {"Date", "POSIXct"} & set(self.classes):
            days = np.floor(numbers if "Date" in self.classes else numbers / 86_400)
            return pa.array(days, mask=np.isnan(days)).cast(pa.int32()).cast(pa.date32())
        return column.cast(pa.bool_()) if self.type == "LGL" else column

    @property
    def shape(self) -> tuple[int, ...]:
        size = self.attributes.get("dim") or self.attributes.get("Dim")
        return tuple(map(int, size.numbers())) if size else ()

    @property
    def is_matrix(self) -> bool:
        is_numeric = self.type in ("REAL", "INT") or "dgCMatrix" in self.classes
        return is_numeric and len(self.shape) == 2

    def dimension_names(self) -> list[list[str]]:
        names = self.attributes.get("dimnames") or self.attributes.get("Dimnames", _NULL)
        return [each.texts() for each in names.elements] or [[], []]

    def matrix(self, source: Source) -> Any:
        source.require_cells(self.shape[0] * self.shape[1])
        if self.type != "S4":
            return self.numbers().reshape(self.shape, order="F")
        from scipy import sparse

        values, rows, starts = (self.at(name).numbers() for name in "xip")
        packed = sparse.csc_array((values, rows.astype(int), starts.astype(int)), self.shape)
        packed.check_format(full_check=True)
        return packed.toarray()

    def frame(self) -> pa.Table:
        """Of a data frame, or Bioconductor's. Row names, if they are text, come first."""
        columns = self.at("listData") if self.type == "S4" else self
        row_names = self.attributes.get("row.names") or self.attributes.get("rownames", _NULL)
        names = columns.attributes.get("names", _NULL).texts()
        found = zip(names, map(Value.column, columns.elements), strict=False)
        plain = [(name, column) for name, column in found if column is not None]
        if (ids := row_names.texts()) and not all(map(str.isdecimal, ids)):
            plain.insert(0, ("", pa.array(ids)))
        return pa.table([column for _, column in plain], names=[name for name, _ in plain])


_NULL = Value(None)


def _text(string: Any) -> str:
    encoding = "latin-1" if string.info.gp & _LATIN_1 else "utf-8"
    return str((string.value or b"").decode(encoding, "replace")).replace("\0", "")


@dataclass(frozen=True)
class Experiment:
    """An ExpressionSet, a SummarizedExperiment or a DGEList."""

    assays: dict[str, Value]  # the usual one first
    samples: pa.Table
    features: pa.Table
    feature_names: list[str]

    def values(self, source: Source, assay: str) -> Singles:
        with _naming_damage(source), np.errstate(over="ignore"):
            return np.asarray(self.assays[assay].matrix(source), np.float32)


def is_r_file(source: Source) -> bool:
    return bool(_START.match(source.head(32)))


def r_objects(source: Source, named: str | None, option: str) -> dict[str, pa.Table | Experiment]:
    """The one that `option` has `named`, or else all that hold data, the largest first."""
    with _naming_damage(source):
        top = Value(_parsed(source))
        found = dict(_data_objects(source, top.members if top.type == "LIST" else {"": top}, 0))
    if named is not None:
        source.require(option, named, found, "sheet")
        return {named: found[named]}
    if not found:
        detail = "It holds no matrix, data frame, ExpressionSet or SummarizedExperiment."
        raise source.refusal("unsupported_format", f"{detail} Save the values as one of those.")
    return dict(sorted(found.items(), key=lambda pair: -_n_cells(pair[1])))


def r_grid(source: Source, name: str, found: pa.Table | Experiment) -> TableGrid:
    """Of an experiment, its samples."""
    return TableGrid(source, found.samples if isinstance(found, Experiment) else found, "r", name)


def _n_cells(found: pa.Table | Experiment) -> int:
    shape = (
        next(iter(found.assays.values())).shape if isinstance(found, Experiment) else found.shape
    )
    return int(shape[0] * shape[1])


def _parsed(source: Source) -> Any:
    from rdata import parser  # it brings pandas and xarray, which most processes are spared

    def counted(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """R stores 1:n as its length, so a few bytes may stand for many."""

        def expand_within_limits(state: Any) -> Any:
            source.spend("cells", 10 * int(state.value[0]))
            return expand(state)

        return expand_within_limits

    expanders = {
        name: counted(expand) if name.startswith(b"compact_") else expand
        for name, expand in parser.DEFAULT_ALTREP_MAP.items()
    }
    content = source.head(-1)
    extension = ".rda" if content.startswith(b"RD") else ".rds"
    return parser.parse_data(content, altrep_constructor_dict=expanders, extension=extension).object


def _data_objects(
    source: Source, members: dict[str, Value], depth: int
) -> Iterator[tuple[str, pa.Table | Experiment]]:
    for name, value in members.items():
        if (experiment := _experiment(value)) is not None:
            yield name, experiment
        elif value.is_matrix:
            yield name, _matrix_table(source, value)
        elif {"data.frame", "DFrame", "DataFrame"} & set(value.classes):
            yield name, value.frame()
        elif value.type == "VEC" and not value.classes and depth < _DEEPEST_LIST:
            inner = {f"{name}${key}".lstrip("$"): each for key, each in value.members.items()}
            yield from _data_objects(source, inner, depth + 1)


def _matrix_table(source: Source, value: Value) -> pa.Table:
    numbers, (rows, columns) = value.matrix(source), value.dimension_names()
    rows = rows or [str(number) for number in range(1, len(numbers) + 1)]
    columns = columns or [f"V{number}" for number in range(1, numbers.shape[1] + 1)]
    return pa.table([pa.array(rows), *numbers.T], names=["", *columns])


def _experiment(value: Value) -> Experiment | None:
    names: list[str] = []
    if "assayData" in value.attributes:
        assays = value.at("assayData").members
        samples, features = value.at("phenoData", "data"), value.at("featureData", "data")
    elif "colData" in value.attributes:
        # Before 2019, the assays were kept in an environment.
        kept = (
            value.at("assays", ".xData")
            if ".xData" in value.at("assays").members
            else value.at("assays")
        )
        assays = kept.at("data", "listData").members or kept.at(".->data", "listData").members
        samples, ranges = value.at("colData"), value.at("rowRanges")
        features = ranges.at("elementMetadata") if ranges.members else value.at("elementMetadata")
        names = value.at("NAMES").texts() or ranges.at("ranges", "NAMES").texts()
        names = names or ranges.at("partitioning", "NAMES").texts()
    elif "DGEList" in value.classes:
        assays = {"counts": value.at("counts")}
        samples, features = value.at("samples"), value.at("genes")
    else:
        return None
    usual_first = sorted(assays, key=lambda name: name not in ("exprs", "counts"))
    matrices = {name: assays[name] for name in usual_first if assays[name].is_matrix}
    return Experiment(matrices, samples.frame(), features.frame(), names) if matrices else None


@contextmanager
def _naming_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        detail = "It holds an object that only R can read. Save the values alone, with saveRDS."
        raise source.refusal("unsupported_format", detail) from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        AssertionError,
        OverflowError,
        RecursionError,
    ):
        raise source.damaged("The R file") from None
