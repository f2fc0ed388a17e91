"""The tables of marker statistics."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from markerlab.methods.arrays import Floats, Integers, Singles, Texts
from markerlab.methods.design.strata import Strata
from markerlab.methods.markers.columns import Columns, adjusted, in_blocks
from markerlab.methods.markers.correlation import CoExpression
from markerlab.methods.markers.designs import Design
from markerlab.methods.markers.hazards import upper_half
from markerlab.methods.markers.within import within_levels
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.methods.outcomes.survival import LifeTable

_MOST_CORRELATED_MARKERS = 200
_QUANTILES = {"min": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "max": 1}


@dataclass(frozen=True)
class Tested:
    """Every feature's statistics under one design."""

    design: Design
    rows: Singles
    columns: Columns
    feature_ids: Texts
    patient_ids: Texts  # of the rows
    class_names: list[str]

    @classmethod
    def of(
        cls, design: Design, values: Singles, ids: Texts, patient_ids: Texts, class_names: list[str]
    ) -> Self:
        rows = design.rows(values)
        return cls(
            design, rows, design.compare(rows), ids, patient_ids[design.samples], class_names
        )

    def without_fold_changes(self) -> Self:
        """For proportions, and for logarithms to an unknown base."""
        names = {"log2_fold_change": "difference", "log2_range": "range"}
        columns = {names.get(name, name): cells for name, cells in self.columns.items()}
        columns.pop("fold_change", None)
        return replace(self, columns=columns)

    def within(self, checks: Sequence[Strata]) -> Self:
        """A feature is then significant only if it is so within each check's levels too."""
        if not checks:
            return self
        samples, response, found = self.design.samples, self.design.outcome.response(), []
        for strata in checks:
            amounts = None if strata.amounts is None else strata.amounts[samples]
            levels = strata.levels[samples]
            test = partial(within_levels, response=response, levels=levels, amounts=amounts)
            found.append(in_blocks(test, self.rows)["p_within"])
        p_within = np.max(found, axis=0)
        p_adjusted = adjusted(np.maximum(self.columns["p_value"], p_within))
        return replace(
            self, columns=self.columns | {"p_adjusted": p_adjusted, "p_within": p_within}
        )

    @property
    def order(self) -> Integers:
        """The most significant first. The second test breaks the ties of perfect separators."""
        tests = [cells for name, cells in self.columns.items() if name.endswith("p_value")]
        if "p_within" in self.columns:
            tests.insert(0, np.maximum(tests[0], self.columns["p_within"]))
        return np.lexsort(tests[::-1])


def comparison_tables(
    tested: Tested, markers: Integers, time_unit: str | None = None
) -> dict[str, pa.Table]:
    ids, outcome = tested.feature_ids, tested.design.outcome
    is_marker = np.isin(np.arange(len(ids)), markers)
    features = _table(feature=ids, **tested.columns, marker=is_marker)
    values = tested.rows[:, markers]
    tables = {"markers": features.take(markers).drop_columns("marker")}
    tables["features"] = features.take(tested.order)
    of_rows: dict[str, Any] = {"patient": tested.patient_ids}
    of_cells: dict[str, Any] = {"value": values}
    match outcome:
        case Classes():
            of_rows["group"] = np.array(tested.class_names, object)[outcome.codes]
            tables["groups"] = _groups(ids[markers], values, outcome, tested.class_names)
        case Continuous():
            of_rows["outcome"] = outcome.values
        case Survival():
            of_rows |= asdict(outcome)
            of_rows["time_unit"] = pa.array([time_unit] * len(values), pa.string())
            halves = np.where(upper_half(values.astype(np.float64)), "high", "low").astype(object)
            of_cells["group"] = np.where(np.isnan(values), np.array(None), halves)
            tables["kaplan_meier"] = _curves(ids[markers], of_cells["group"], outcome)
    marker, row = np.divmod(np.arange(values.size), len(values))
    tables["values"] = _table(
        feature=pa.array(ids[markers]).take(marker),
        **{name: pa.array(cells).take(row) for name, cells in of_rows.items()},
        **{name: cells[row, marker] for name, cells in of_cells.items()},
    )
    return tables


def co_expression_tables(tested: Tested, markers: Integers, partners: int) -> dict[str, pa.Table]:
    markers, ids = markers[:_MOST_CORRELATED_MARKERS], tested.feature_ids
    found = CoExpression.of(tested.rows[tested.design.independent], markers)

    def pairs(places: Integers, features: Integers) -> pa.Table:
        cells = {name: matrix[features, places] for name, matrix in vars(found).items()}
        names = pa.array(ids)
        return _table(
            feature_a=names.take(markers[places]), feature_b=names.take(features), **cells
        )

    first, second = np.triu_indices(len(markers), 1)
    # By p-value, so that a correlation among a handful of patients does not lead.
    evidence = found.p_value.T.copy()
    evidence[np.arange(len(markers)), markers] = np.nan
    closest = np.lexsort((-np.abs(found.correlation.T), evidence))[:, :partners]
    places, ranks = np.nonzero(~np.isnan(np.take_along_axis(evidence, closest, axis=1)))
    return {
        "correlations": pairs(first, markers[second]),
        "partners": pairs(places, closest[places, ranks]),
    }


def _table(**columns: Any) -> pa.Table:
    return pa.table({name: _column(cells) for name, cells in columns.items()})


def _column(cells: Any) -> pa.Array:
    """NaN and infinity become null."""
    is_float = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
    return pa.array(cells, mask=~np.isfinite(cells)) if is_float else pa.array(cells)


def _groups(ids: Texts, values: Singles, outcome: Classes, names: list[str]) -> pa.Table:
    rows = []
    for feature, column in zip(ids, values.T, strict=True):
        for code, name in enumerate(names):
            own: Floats = column[(outcome.codes == code) & ~np.isnan(column)].astype(np.float64)
            summary = dict.fromkeys(["mean", *_QUANTILES])
            if len(own):
                numbers = [own.mean(), *np.quantile(own, list(_QUANTILES.values()))]
                summary = dict(zip(summary, numbers, strict=True))
            rows.append({"feature": feature, "group": name, "n": len(own)} | summary)
    return pa.Table.from_pylist(rows)


def _curves(ids: Texts, groups: Texts, outcome: Survival) -> pa.Table:
    curves = []
    for feature, column in zip(ids, groups.T, strict=True):
        for group in "low", "high":
            life = LifeTable.of(outcome[column == group])
            names = {"feature": feature, "group": group}
            band = dict(zip(("low", "high"), life.survival_band(), strict=True))
            labels = {key: pa.repeat(name, len(life.time)) for key, name in names.items()}
            curves.append(pa.table(labels | asdict(life) | {"survival": life.survival()} | band))
    return pa.concat_tables(curves)
