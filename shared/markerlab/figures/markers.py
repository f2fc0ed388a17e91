"""Markers one by one, and among all features."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.figures.canvas import BLUE, GREY, RED, picture, shortened
from markerlab.methods.outcomes import Survival
from markerlab.methods.outcomes.survival import LifeTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 12
_MOST_LABELS = 10
_VALUE = "Normalised value"
_EFFECTS = {
    "log2_fold_change": "Log2 fold change",
    "log2_range": "Log2 range of the classes' means",
    "difference": "Difference between the classes' means",
    "range": "Range of the classes' means",
    "correlation": "Spearman's correlation",
    "hazard_ratio_per_sd": "Log2 hazard ratio per standard deviation",
}


@picture
def panels(figure: Figure, markers: pa.Table, values: pa.Table) -> None:
    _panels(figure, markers, values)


@picture
def overview(figure: Figure, offered_by: pa.Table, markers: pa.Table, values: pa.Table) -> None:
    """`panels`, for the outcomes that have the first table."""
    _panels(figure, markers, values)


@picture
def volcano(figure: Figure, features: pa.Table) -> None:
    [name] = (name for name in _EFFECTS if name in features.column_names)
    effect, p, adjusted, marker = (
        features[each].to_numpy() for each in (name, "p_value", "p_adjusted", "marker")
    )
    effect = np.log2(effect) if name == "hazard_ratio_per_sd" else effect
    height, axes = -np.log10(np.maximum(p, 1e-300)), figure.subplots()
    for rows, colour, label in (
        (adjusted > 0.05, GREY, "Not significant"),
        (adjusted <= 0.05, BLUE, "False discovery rate of 5%"),
    ):
        axes.plot(effect[rows], height[rows], ".", color=colour, ms=3, label=label, rasterized=True)
    axes.plot(effect[marker], height[marker], "o", color=RED, mfc="none", ms=5, label="Marker")
    axes.set(xlabel=_EFFECTS[name], ylabel="-log10 p-value (unadjusted)")
    # The names stand in a column beside the plot, where they cannot overlap.
    named = np.flatnonzero(marker & ~np.isnan(effect + height))[:_MOST_LABELS]
    for place, row in enumerate(named):
        axes.annotate(
            shortened(features["feature"][row].as_py(), 25),
            (effect[row], height[row]),
            (1.03, 0.98 - 0.05 * place),
            textcoords="axes fraction",
            fontsize=7,
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.3, "relpos": (0, 0.5)},
        )
    figure.legend(loc="outside lower center", ncols=3, fontsize="small")


def _panels(figure: Figure, markers: pa.Table, values: pa.Table) -> None:
    shown = markers.slice(0, _MOST_PANELS).to_pylist()
    n_columns = ceil(len(shown) / ceil(len(shown) / 4))
    n_rows = ceil(len(shown) / n_columns)
    if len(shown) > 1:
        figure.set_size_inches(2.5 * n_columns, 2.4 * n_rows + 0.4)
    names = values.column_names
    draw = _curves if "time" in names else _scatter if "outcome" in names else _boxes
    for place, marker in enumerate(shown, 1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        own = (pc.field("feature") == marker["feature"]) & pc.field("value").is_valid()
        draw(figure, axes, values.filter(own))
        axes.set_title(f"{shortened(marker['feature'], 30)}\n{_evidence(marker)}", fontsize=9)
        axes.tick_params(labelsize=8)
    if draw is _curves:
        figure.axes[0].legend(fontsize=8)


def _evidence(marker: dict[str, Any]) -> str:
    p = marker["p_adjusted"]
    return "no test" if p is None else f"false discovery rate {p:.2g}"


def _boxes(figure: Figure, axes: Axes, values: pa.Table) -> None:
    groups, value = values["group"].to_numpy(), values["value"].to_numpy()
    names = list(dict.fromkeys(groups))
    for place, name in enumerate(names):
        own = value[groups == name]
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(own))
        colour = (BLUE, RED)[place % 2]
        axes.plot(place + jitter, own, ".", color=colour, ms=3, alpha=0.5, mew=0, rasterized=True)
        line = {"color": "black"}
        axes.boxplot(own, positions=[place], widths=0.6, showfliers=False, medianprops=line)
    labels = [shortened(name, 15) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90 * (len(names) > 3))
    figure.supylabel(_VALUE, fontsize="medium")


def _scatter(figure: Figure, axes: Axes, values: pa.Table) -> None:
    axes.plot(values["value"].to_numpy(), values["outcome"].to_numpy(), ".", color=BLUE, ms=4)
    figure.supxlabel(_VALUE, fontsize="medium")
    figure.supylabel("Outcome", fontsize="medium")


def _curves(figure: Figure, axes: Axes, values: pa.Table) -> None:
    for group, colour in ("low", BLUE), ("high", RED):
        own = values.filter(pc.field("group") == group)
        life = LifeTable.of(Survival(own["time"].to_numpy(), own["event"].to_numpy()))
        survival, censored = life.survival(), life.censored > 0
        steps = np.append(0, life.time), np.append(1, survival)
        axes.step(*steps, where="post", color=colour, lw=1, label=f"{group.title()} half")
        axes.plot(life.time[censored], survival[censored], "|", color=colour, ms=3, mew=0.5)
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    if len(values):
        unit = values["time_unit"][0].as_py()
        figure.supxlabel("Time" if unit is None else f"Time ({unit})", fontsize="medium")
    figure.supylabel("Event-free probability", fontsize="medium")
