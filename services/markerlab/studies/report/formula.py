"""The frozen model's tables, cut down to what a page can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markerlab.runtime.storage import Storage
from markerlab.studies.report.findings import Findings

Row = dict[str, Any]
_MOST_ROWS = 100
_CAPTIONS = {
    "coefficients": "The markers",
    "references": "The reference features",
    "adjustments": "What the covariates explain of each marker",
    "covariate_coefficients": "The covariates and the signature",
    "formula": "The constants",
    "baseline_survival": "Baseline survival",
}
_NOT_PRINTED = ("per_sd", "covariate")
_OFTEN_SHARED = ("block", "transform", "pseudocount", "size")


@dataclass(frozen=True)
class PrintedTable:
    name: str
    caption: str
    n_rows: int
    shared: dict[str, str]  # the columns that have one value in every row
    columns: dict[str, bool]  # whether each holds text
    rows: list[list[str]]  # none if there are too many to print


def printed_formula(findings: Findings, storage: Storage) -> list[PrintedTable]:
    model, printed = findings.succeeded.get("model"), []
    for name in _CAPTIONS:
        if model is None or name not in model.tables:
            continue
        rows = storage.read_table(model.tables[name].key).to_pylist()
        if name == "baseline_survival":
            rows = _at_horizons(rows, findings.spec.arms[0].evaluation.horizons or [])
        if rows:
            printed.append(_printed(name, rows))
    return printed


def _at_horizons(curve: Sequence[Row], horizons: Sequence[float]) -> list[Row]:
    return [
        {"time": time, "survival": min(row["survival"] for row in curve if row["time"] <= time)}
        for time in horizons
    ]


def _printed(name: str, rows: Sequence[Row]) -> PrintedTable:
    shared, columns = {}, {}
    for column in rows[0]:
        values = {row[column] for row in rows}
        is_spare = column in _NOT_PRINTED or (column == "level" and "term" in rows[0])
        if values == {None} or is_spare:
            continue
        if column in _OFTEN_SHARED and len(values) == 1:
            shared[column] = _cell(rows[0][column])
        else:
            columns[column] = any(isinstance(value, str) for value in values)
    shown = rows if len(rows) <= _MOST_ROWS else []
    cells = [[_cell(row[column]) for column in columns] for row in shown]
    return PrintedTable(name, _CAPTIONS[name], len(rows), shared, columns, cells)


def _cell(value: str | float | None) -> str:
    """With digits enough to give the score, although large terms cancel against the intercept."""
    return f"{value:.6g}" if isinstance(value, float) else str(value or "")
