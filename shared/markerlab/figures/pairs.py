"""JCD's singles and pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.figures.canvas import BLUE, GREY, RED, picture, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@picture
def p_value_against_error(figure: Figure, singles: pa.Table, pairs: pa.Table) -> None:
    figure.set_size_inches(8, 4.4)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, table, title in zip(panels, (singles, pairs), ("Singles", "Pairs"), strict=True):
        p, error, adjusted, candidate = (
            np.asarray(table[name]) for name in ("p_value", "error", "p_adjusted", "candidate")
        )
        # Rasterised, or an SVG would hold a shape for each of 100,000 pairs.
        for rows, colour, label in (
            (adjusted > 0.05, GREY, "Not significant after correction"),
            (adjusted <= 0.05, BLUE, "Significant after correction"),
        ):
            axes.plot(p[rows], error[rows], ".", color=colour, ms=3, label=label, rasterized=True)
        axes.plot(p[candidate], error[candidate], "o", color=RED, mfc="none", label="Candidate")
        axes.set(xscale="log", xlabel="Permutation p-value (uncorrected)")
        axes.xaxis.set_major_formatter("{x:g}")  # the default is mathematics, which is off
        axes.minorticks_off()
        axes.set_title(f"{title} ({len(table):,})", fontsize="medium")
    panels[0].set_ylabel("Balanced error")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


@picture
def scatter(figure: Figure, boundary: pa.Table, projections: pa.Table, of_pairs: pa.Table) -> None:
    [pair], axes = boundary.to_pylist(), figure.subplots()
    a, b = pair["feature_a"], pair["feature_b"]
    own = of_pairs.filter((pc.field("feature_a") == a) & (pc.field("feature_b") == b))
    classes = np.asarray(own["class"])
    if "value_a" in own.column_names:
        x, y = np.asarray(own["value_a"]), np.asarray(own["value_b"])
    else:  # stored by version 0.1, where a member was always its feature's own projection
        x, y = (np.asarray(projections.filter(pc.field("feature") == k)["value"]) for k in (a, b))
    names = np.unique(classes)
    dots = [
        axes.plot(x[classes == name], y[classes == name], marker, color=colour, ms=4, alpha=0.8)[0]
        for name, colour, marker in zip(names, (BLUE, RED), "o^", strict=True)
    ]
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    normal = np.array([pair["weight_a"], pair["weight_b"]])
    foot = normal * pair["threshold"]
    line = axes.axline(foot, foot + normal[::-1] * [-1, 1], color="black", linewidth=1)
    axes.set(xlabel=shortened(pair["feature_a"]), ylabel=shortened(pair["feature_b"]))
    axes.set_title("Projections and boundary, fitted to these same patients", fontsize="medium")
    axes.legend([*dots, line], [*map(shortened, names), "Fisher's boundary"])
