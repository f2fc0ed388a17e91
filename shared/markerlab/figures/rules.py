"""Association rules: their graph, their strength and the features that they repeat."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.figures.canvas import BLUE, GREY, RED, picture, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEVEL_COLOURS = {"low": BLUE, "medium": GREY, "high": RED}
_GRAPH_RULES = 20
_BARS = 28
_MOST_PANELS = 12


@picture
def graph(figure: Figure, consequent: pa.Table, rules: pa.Table) -> None:
    """In layers, which stay legible where a force layout tangles: conditions, rules, consequent."""
    [summary], axes = consequent.to_pylist(), figure.subplots()
    own = _of(rules, summary["consequent"])
    if "p_adjusted" in own.column_names:  # the significant first
        own = own.take(np.argsort(np.asarray(own["p_adjusted"]) > 0.05, kind="stable"))
    shown = own.slice(0, _GRAPH_RULES).to_pylist()
    axes.set_axis_off()
    axes.set_title(_caption(summary, shown), fontsize="medium")
    if not shown:
        return
    heights = _spread(len(shown))
    rules_of: dict[tuple[str, str], list[float]] = {}
    for rule, height in zip(shown, heights, strict=True):
        for place in 1, 2, 3:
            if (feature := rule[f"feature_{place}"]) is not None:
                rules_of.setdefault((feature, rule[f"level_{place}"]), []).append(height)
        axes.plot([1, 1.6], [height, 0.5], color=GREY, linewidth=0.6, zorder=1)
    figure.set_size_inches(8, max(4.4, 1 + 0.2 * max(len(rules_of), len(shown))))
    conditions = sorted(rules_of, key=lambda condition: -np.mean(rules_of[condition]))
    for (feature, level), height in zip(conditions, _spread(len(conditions)), strict=True):
        colour, ends = _LEVEL_COLOURS[level], rules_of[feature, level]
        for end in ends:
            axes.plot([0, 1], [height, end], color=colour, linewidth=0.7, alpha=0.6, zorder=1)
        axes.scatter(0, height, 15 + 8 * len(ends), colour)
        _label(axes, f"{shortened(feature)} {level}", (0, height), ha="right", xytext=(-10, 0))
    support, lift = (np.array([rule[name] for rule in shown]) for name in ("support", "lift"))
    dots = axes.scatter(
        np.ones(len(shown)),
        heights,
        170 * support / support.max(),
        lift,
        cmap="YlOrBr",
        edgecolors="black",
        linewidths=0.5,
    )
    axes.scatter(1.6, 0.5, 200, "black", marker="s")
    _label(axes, shortened(summary["consequent"]), (1.6, 0.5), ha="left", xytext=(12, 0))
    axes.set(xlim=(-0.05, 1.65), ylim=(0, 1))
    label = "Lift (a rule's area is its support)"
    figure.colorbar(dots, label=label, location="bottom", shrink=0.5, aspect=30)


@picture
def strength(figure: Figure, classes: pa.Table, rules: pa.Table) -> None:
    for axes, name in _panels(figure, classes, height=3.6):
        own = _of(rules, name).sort_by("lift")
        axes.set(xlabel="Support", ylabel="Confidence")
        if len(own):
            # Rasterised, or an SVG would hold a shape for each of 100,000 rules.
            points = own.group_by(["support", "confidence", "lift"], use_threads=False).aggregate(
                []
            )
            support, confidence, lift = points.columns
            dots = axes.scatter(support, confidence, 10, lift, lw=0, rasterized=True)
            figure.colorbar(dots, ax=axes, label="Lift")


@picture
def repeats(figure: Figure, classes: pa.Table, counts: pa.Table) -> None:
    n_bars = min(_BARS, len(counts) // len(classes))
    for axes, name in _panels(figure, classes, height=1.5 + 0.17 * n_bars):
        own, left = _of(counts, name).slice(0, _BARS), np.zeros(n_bars)
        for level, colour in _LEVEL_COLOURS.items():
            axes.barh(range(n_bars), own[level].to_numpy(), left=left, color=colour, label=level)
            left = left + own[level].to_numpy()
        axes.set_yticks(range(n_bars), map(shortened, own["feature"].to_pylist()), fontsize=7)
        axes.set(xlabel="Rules that hold the feature", xlim=(0, None), ylim=(n_bars - 0.4, -0.6))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _of(table: pa.Table, consequent: str) -> pa.Table:
    return table.filter(pc.field("consequent") == consequent)


def _spread(count: int) -> list[float]:
    """Heights from the top down."""
    return [1 - (place + 0.5) / count for place in range(count)]


def _label(axes: Axes, text: str, point: tuple[float, float], **placing: Any) -> None:
    axes.annotate(text, point, textcoords="offset points", va="center", fontsize=8, **placing)


def _caption(summary: dict[str, Any], shown: list[dict[str, Any]]) -> str:
    name = shortened(summary["consequent"])
    if not shown:
        return f"No rule for {name} passes the thresholds"
    caption = f"The best {len(shown)} of {summary['n_rules']:,} rules for {name}"
    if shown[0].get("p_adjusted") is None:
        return f"{caption} (descriptive)"
    return f"{caption} ({sum(rule['p_adjusted'] <= 0.05 for rule in shown) or 'none'} significant)"


def _panels(figure: Figure, classes: pa.Table, height: float) -> list[tuple[Axes, str]]:
    summaries, panels = classes.slice(0, _MOST_PANELS).to_pylist(), []
    n_rows = ceil(len(summaries) / 2)
    figure.set_size_inches(9, height * n_rows)
    for place, summary in enumerate(summaries, 1):
        axes = figure.add_subplot(n_rows, 2, place)
        title = f"{shortened(summary['consequent'])}: {summary['n_rules']:,} rules"
        axes.set_title(title, fontsize="medium")
        panels.append((axes, summary["consequent"]))
    return panels
