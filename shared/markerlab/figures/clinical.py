"""Added value, calibration, net benefit and subgroups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.figures.canvas import BLUE, GREY, RED, picture, shortened
from markerlab.methods.clinical.horizons import units_per_year

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Row = dict[str, Any]
_MOST_PANELS, _PANELS_IN_A_ROW = 6, 3
_METRICS = {"auc": ("AUC", 0.5), "c_index": ("Harrell's C", 0.5), "correlation": ("Correlation", 0)}
_STRATEGIES: dict[str, dict[str, Any]] = {
    "model": {"label": "Model", "color": BLUE},
    "covariates": {"label": "Covariates", "color": "#009e73"},
    "covariates_and_signature": {"label": "Covariates and signature", "color": RED},
    "treat_all": {"label": "Treat all", "color": GREY},
}


def _duration(time: float, unit: str | None) -> str:
    years = time / (units_per_year(unit) or np.nan)
    if years > 0.5 and abs(years - round(years)) < 0.005:
        return "1 year" if round(years) == 1 else f"{round(years)} years"
    return f"time {time:g}" if unit is None else f"{time:g} {shortened(unit, 20)}"


def _panels(figure: Figure, table: pa.Table) -> Iterator[tuple[Axes, pa.Table]]:
    """One for each class, or for each horizon."""
    key = "class" if "class" in table.column_names else "time"
    values = table[key].unique().to_pylist()[:_MOST_PANELS]
    n_columns = 2 if len(values) == 4 else min(len(values), _PANELS_IN_A_ROW)
    n_rows = -(-len(values) // n_columns)
    figure.set_size_inches(2.4 + 2.2 * n_columns, 4.4 if len(values) == 1 else 0.7 + 2.8 * n_rows)
    for number, value in enumerate(values, 1):
        axes, own = (
            figure.add_subplot(n_rows, n_columns, number),
            table.filter(pc.field(key) == value),
        )
        if key == "time":
            axes.set_title(f"By {_duration(value, own['time_unit'][0].as_py())}", fontsize="medium")
        else:
            axes.set_title(shortened(value, 30), fontsize="medium")
        yield axes, own


def _interval_rows(
    figure: Figure, labels: Sequence[str], rows: Sequence[Row], name: str, no_effect: float
) -> Axes:
    """A point and an interval for each row, with its figures at the right."""
    figure.set_size_inches(7.6, 1.1 + 0.3 * len(rows))
    axes = figure.subplots()
    axes.axvline(no_effect, linestyle=":", color=GREY)
    figures = []
    for place, row in enumerate(rows):
        if row[name] is None:
            figures.append("no estimate")
            continue
        colour = RED if row.get("covariate", "") is None else BLUE
        axes.plot([row["low"], row["high"]], [place, place], color=colour)
        axes.plot(row[name], place, "s", color=colour, markersize=5)
        text = f"{_figure(row[name])} ({_figure(row['low'])} to {_figure(row['high'])})"
        figures.append(
            f"{text}, p = {row['p_value']:.2g}" if row.get("p_value") is not None else text
        )
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(rows)), figures)
    for each in axes, right:
        each.tick_params(axis="y", length=0, labelsize="small")
        each.spines[["left", "right"]].set_visible(False)
    return axes


def _figure(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= abs(value) < 100 else f"{value:.3g}"


@picture
def forest(figure: Figure, terms: pa.Table) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    rows, is_ratio = terms.to_pylist(), "ratio" in terms.column_names
    labels = [f"{shortened(row['term'], 30)}, {shortened(row['unit'], 26)}" for row in rows]
    if "class" in terms.column_names:
        classes = [shortened(row["class"], 14) for row in rows]
        labels = [f"{name} | {label}" for name, label in zip(classes, labels, strict=True)]
    name, no_effect = ("ratio", 1) if is_ratio else ("difference", 0)
    axes = _interval_rows(figure, labels, rows, name, no_effect)
    axes.set_xlabel(f"Adjusted {rows[0]['measure']}, with 95% interval")
    if is_ratio:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, 0.5), max(high, 2))
        steps = (1, 2, 5) if high / low < 200 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())


@picture
def subgroups(figure: Figure, table: pa.Table) -> None:
    rows = table.to_pylist()
    labels = [
        f"{shortened(row['column'], 20)}: {shortened(row['level'], 26)} (n = {row['n_samples']})"
        for row in rows
    ]
    metric, chance = _METRICS[rows[0]["metric"]]
    axes = _interval_rows(figure, labels, rows, "value", chance)
    axes.set_xlabel(f"{metric}, with 95% interval")
    axes.set_xlim(min(axes.get_xlim()[0], chance - 0.05), 1.01)


def _calibration_points(axes: Axes, groups: pa.Table, end: float, what: str) -> None:
    x, y, low, high = (
        np.asarray(groups[name]) for name in ("predicted", "observed", "low", "high")
    )
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="Perfect")
    errors = np.maximum([y - low, high - y], 0)
    axes.errorbar(x, y, errors, fmt="o", color=BLUE, ms=4, lw=0.8, label="Groups of patients")
    limits = (-0.02 * end, 1.02 * end)
    axes.set(xlim=limits, ylim=limits, xlabel=f"Predicted {what}", ylabel=f"Observed {what}")


def _legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = len(labels) if len(figure.axes) > 2 else 3
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, fontsize="small")


@picture
def calibration_curve(figure: Figure, curves: pa.Table, groups: pa.Table) -> None:
    for axes, own in _panels(figure, groups):
        curve = curves.filter(pc.field("class") == own["class"][0])
        if len(curve):
            x = np.asarray(curve["predicted"])
            axes.plot(x, curve["observed"], color=RED, label="Smoothed")
            axes.fill_between(x, curve["low"], curve["high"], color=RED, alpha=0.15, linewidth=0)
        _calibration_points(axes, own, 1, "probability")
    _legend(figure)


@picture
def survival_calibration(figure: Figure, groups: pa.Table) -> None:
    for axes, own in _panels(figure, groups):
        end = max(pc.max(own[name]).as_py() for name in ("predicted", "high"))
        _calibration_points(axes, own, min(1.1 * end, 1), "risk")
    _legend(figure)


@picture
def decision_curve(figure: Figure, curves: pa.Table) -> None:
    for axes, own in _panels(figure, curves):
        most, last_useful = 0.01, 0.0
        for strategy in own["strategy"].unique().to_pylist():
            curve = own.filter(pc.field("strategy") == strategy)
            thresholds, benefit = np.asarray(curve["threshold"]), np.asarray(curve["net_benefit"])
            axes.plot(thresholds, benefit, linewidth=1.2, **_STRATEGIES[strategy])
            most = max(most, np.nanmax(benefit))
            last_useful = max(last_useful, thresholds[benefit > 0].max(initial=0))
        axes.axhline(0, color="black", linewidth=0.8, label="Treat none")
        axes.set(xlim=(0, min(last_useful + 0.1, 1)), ylim=(-0.15 * most, 1.1 * most))
        axes.set(xlabel="Risk at which to act", ylabel="Net benefit")
    _legend(figure)


@picture
def time_auc(figure: Figure, horizons: pa.Table) -> None:
    rows = [row | {"low": row["auc_low"], "high": row["auc_high"]} for row in horizons.to_pylist()]
    labels = [
        f"By {_duration(row['time'], row['time_unit'])} ({row['n_events']} events)" for row in rows
    ]
    axes = _interval_rows(figure, labels, rows, "auc", 0.5)
    axes.set_xlabel("Time-dependent AUC, with 95% interval")
    axes.set_xlim(min(axes.get_xlim()[0], 0.45), 1.01)
