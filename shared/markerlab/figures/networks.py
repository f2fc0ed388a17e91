"""A network of miRNAs and their targets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.figures.canvas import BLUE, GREY, RED, picture
from markerlab.figures.labels import label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NODES = 50  # on each side
_LINES = {"predicted": (GREY, 0.7, ":"), "weak": (GREY, 0.5, "-"), "strong": (BLUE, 0.9, "-")}


@picture
def network(figure: Figure, nodes: pa.Table, edges: pa.Table) -> None:
    """miRNAs on the left and genes on the right: two columns keep every name readable."""
    from matplotlib.collections import LineCollection

    # Among nodes of one degree, those with the best supported edge: `edges` is in that order.
    sides = {}
    for molecule in "mirna", "gene":
        side = nodes.filter(pc.field("molecule") == molecule)
        side = side.append_column(
            "best", pc.index_in(side["name"], edges[molecule].combine_chunks())
        )
        side = side.sort_by(
            [("queried", "descending"), ("degree", "descending"), ("best", "ascending")]
        )
        sides[molecule] = side["name"][:_MOST_NODES].to_pylist()
    among = pc.field("mirna").isin(pa.array(sides["mirna"], pa.string()))
    shown = edges.filter(among & pc.field("gene").isin(pa.array(sides["gene"], pa.string())))
    links = list(
        zip(*(shown[name].to_pylist() for name in ("mirna", "gene", "evidence")), strict=True)
    )

    left = _heights(sides["mirna"])
    # A gene stands level with its miRNAs, so that few lines cross.
    pull = {gene: [left[mirna] for mirna, own, _ in links if own == gene] for gene in sides["gene"]}
    right = _heights(
        sorted(pull, key=lambda gene: (-np.mean(pull[gene] or [0]).round(6), sorted(pull[gene])))
    )

    figure.set_size_inches(7, 2.2 + 0.15 * max(len(left), len(right)))
    axes = figure.subplots()
    for evidence, (colour, width, style) in _LINES.items():
        lines = [[(0, left[mirna]), (1, right[gene])] for mirna, gene, e in links if e == evidence]
        if lines:
            axes.add_collection(
                LineCollection(
                    lines, colors=colour, lw=width, ls=style, label=f"{evidence} evidence"
                )
            )
    for x, heights, colour, side in (0, left, RED, "right"), (1, right, BLUE, "left"):
        axes.plot([x] * len(heights), list(heights.values()), "o", color=colour, ms=5)
        for name, y in heights.items():
            axes.text(x + (0.03 if x else -0.03), y, label(name, 24), ha=side, va="center", size=8)
    axes.set(xlim=(-0.45, 1.35), ylim=(0, 1))
    axes.set_axis_off()
    axes.set_title(
        f"{len(links):,} of {len(edges):,} interactions, among the best-connected nodes",
        fontsize="medium",
    )
    if links:
        figure.legend(loc="outside lower center", ncols=3, fontsize="small")


def _heights(names: list[str]) -> dict[str, float]:
    return {name: 1 - (place + 0.5) / len(names) for place, name in enumerate(names)}
