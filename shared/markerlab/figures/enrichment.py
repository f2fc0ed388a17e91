"""Enriched terms, and reported diseases."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.figures.canvas import BLUE, GREY, RED, picture
from markerlab.figures.labels import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_MIRNAS = 20, 50
_ACCESSION = re.compile(r"[A-Za-z-]+[:-]?\d+")
# What WikiPathways and Enrichr append to a name.
_SUFFIX = re.compile(r"%WikiPathways.*| Homo sapiens \w+$")


def term_name(term: str, description: str) -> str:
    """The description, where the term is only an accession."""
    worded = _ACCESSION.fullmatch(term) and description and "://" not in description
    return description if worded else _SUFFIX.sub("", term)


def _term_labels(top: pa.Table) -> list[str]:
    rows = top.select(["term", "description"]).to_pylist()
    return [label(term_name(**row), 55) for row in rows]


def _rows(figure: Figure, labels: list[str], if_none: str) -> Axes:
    """Axes with a row for each label, the first on top."""
    figure.set_size_inches(8.5, 1.8 + 0.23 * len(labels))
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels, fontsize="small")
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    if not labels:
        axes.text(0.5, 0.5, if_none, ha="center", transform=axes.transAxes)
    return axes


@picture
def terms(figure: Figure, table: pa.Table) -> None:
    top = table.slice(0, _MOST_ROWS)
    axes, rows = _rows(figure, _term_labels(top), "No term has a hit"), np.arange(len(top))
    p, fisher, adjusted = (np.asarray(top[name]) for name in ("p_value", "fisher_p", "p_adjusted"))
    heights, fisher_heights = -np.log10(np.maximum([p, fisher], 1e-300))
    for shown, colour, meaning in (
        (adjusted <= 0.05, BLUE, "Significant after correction"),
        (adjusted > 0.05, GREY, "Not significant"),
    ):
        if shown.any():
            axes.barh(rows[shown], heights[shown], color=colour, label=meaning)
    if (p != fisher).any():
        axes.plot(fisher_heights, rows, "|", color=RED, label="Fisher's test, uncalibrated")
    axes.set(xlabel="-log10 p", xlim=(0, None))
    if len(top):
        figure.legend(loc="outside lower center", ncols=3, fontsize="small")


@picture
def ranked_terms(figure: Figure, table: pa.Table) -> None:
    top = table.slice(0, _MOST_ROWS)
    contrasts, molecules = (top[name].to_pylist() for name in ("contrast", "molecule"))
    labels, contrast = _term_labels(top), label(contrasts[0], 30)
    if len(set(contrasts)) > 1:
        labels = [f"{name} ({label(own, 20)})" for name, own in zip(labels, contrasts, strict=True)]
        contrast = "the class"
    labels = [
        f"miRNAs against {name}" if molecule == "mirna" else name
        for name, molecule in zip(labels, molecules, strict=True)
    ]
    axes, rows = _rows(figure, labels, ""), np.arange(len(top))
    z, significant = np.asarray(top["z"]), np.asarray(top["p_adjusted"]) <= 0.05
    for shown, colour, meaning in (
        (significant & (z > 0), RED, f"Higher with {contrast}"),
        (significant & (z < 0), BLUE, f"Lower with {contrast}"),
        (~significant, GREY, "Not significant after correction"),
    ):
        if shown.any():
            axes.barh(rows[shown], z[shown], color=colour, label=meaning)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("z (the weaker of the two tests)")
    figure.legend(loc="outside lower center", ncols=3, fontsize="small")


@picture
def mirna_heat_map(figure: Figure, each: pa.Table, union: pa.Table) -> None:
    """Which miRNAs carry each of the union's best terms."""
    union = union.filter(pc.field("mirnas").is_valid())  # a signature's genes have rows too
    top, key = union.slice(0, _MOST_ROWS), ["collection", "term", "description"]
    axes = _rows(figure, _term_labels(top), "No term has a hit")
    if not len(top):
        return
    row_of = {tuple(term.values()): row for row, term in enumerate(top.select(key).to_pylist())}
    columns: dict[str, list[float]] = {}
    for cell in each.filter(pc.field("term").isin(top["term"].to_pylist())).to_pylist():
        if (row := row_of.get(tuple(cell[name] for name in key))) is not None:
            columns.setdefault(cell["mirna"], [0.0] * len(top))[row] = cell["n_hits"]
    mirnas = sorted(columns, key=lambda name: (-sum(columns[name]), name))[:_MOST_MIRNAS]
    shares = np.array([columns[name] for name in mirnas]).T / np.asarray(top["n_hits"])[:, None]
    figure.set_size_inches(6.5 + 0.18 * len(mirnas), 2.4 + 0.23 * len(top))
    cells = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(mirnas)), map(label, mirnas), rotation=90, fontsize="small")
    figure.colorbar(cells, label="Share of the term's hits that it targets")


@picture
def diseases(figure: Figure, table: pa.Table) -> None:
    top = table.slice(0, _MOST_ROWS).to_pydict()
    axes = _rows(figure, [label(name, 55) for name in top["disease"]], "No disease is reported")
    rows = range(len(top["disease"]))
    for column, colour, meaning in ("n_mirnas", GREY, "Reported"), ("n_causal", BLUE, "As causal"):
        if any(top[column]):
            axes.barh(rows, top[column], color=colour, label=meaning)
    axes.locator_params("x", integer=True)
    axes.set_xlabel("miRNAs (much-studied diseases lead any such list)")
    if rows:
        figure.legend(loc="outside lower center", ncols=2, fontsize="small")
