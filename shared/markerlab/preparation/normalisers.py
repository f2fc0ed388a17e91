"""From a block's measured values to a log scale on which samples can be compared."""

from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.contracts.base import Strict, Text
from markerlab.contracts.datasets import NOT_DETECTED, Block, Unit
from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.imputation import column_medians

# A median of ratios needs this share of the features that it was defined on.
LEAST_REFERENCES = 0.5
RELIABLE_CYCLES = 35  # qPCR detects a few copies by then
_MOST_LOOKED_AT = 200_000  # values, for a pseudocount


def log_levels(measured: Singles, unit: Unit) -> Singles:
    """Plain logs, in which a sample's size is an offset; NaN where nothing was seen."""
    if unit in ("log", "ct"):
        detected = np.where(measured == NOT_DETECTED, np.float32(np.nan), measured)
        return detected if unit == "log" else -detected
    return np.asarray(np.log2(measured, out=np.full_like(measured, np.nan), where=measured > 0))


class Normaliser(Strict):
    """A sample's size is how far its reference features lie above their levels in training."""

    name: Text  # of the block
    unit: Unit
    references: Array
    levels: Array
    # The mean of a few reference genes. Otherwise the median of ratios (Anders and Huber 2010),
    # which one dominant gene cannot move.
    by_reference_genes: bool
    pseudocount: float
    pseudocount_given: bool  # or else scaled to the data
    least_assayable: float | None = None  # as measured

    @classmethod
    def fit(
        cls,
        measured: Singles,
        block: Block,
        reference_genes: Integers,
        pseudocount: float | Literal["auto"],
    ) -> Self:
        unit, references = block.unit, reference_genes
        if not len(references) and unit == "counts":
            references = np.flatnonzero((measured > 0).mean(axis=0) >= 0.9)
            if not len(references):
                raise UnusableData(
                    "No feature has counts in 90% of the samples, so library sizes cannot be "
                    "compared. Normalise the counts first and give their unit as 'linear'."
                )
        logs = log_levels(measured[:, references], unit)
        if (np.isnan(logs).mean(axis=0) > 0.1).any():
            raise UnusableData("A reference feature is missing or zero in over 10% of the samples.")
        given = pseudocount != "auto"
        if pseudocount == "auto":
            pseudocount = _pseudocount(measured, unit) if unit in ("linear", "proportion") else 1.0
        return cls(
            name=block.name,
            unit=unit,
            references=references,
            levels=np.nanmean(logs, axis=0, dtype=np.float64),
            by_reference_genes=len(reference_genes) > 0,
            pseudocount=pseudocount,
            pseudocount_given=given,
            least_assayable=_least_assayable(measured, unit),
        )

    @property
    def genes(self) -> Integers:
        """The reference genes, if it has any."""
        return self.references if self.by_reference_genes else self.references[:0]

    @property
    def takes_size_factor(self) -> bool:
        return len(self.references) > 0 and not self.by_reference_genes

    def sizes(self, reference_values: Singles) -> tuple[Floats, Flags]:
        """On the log scale, and whether enough of the references were seen to trust each.

        A sample with none of them cannot be put on the scale, so its size is NaN.
        """
        if not len(self.references):
            return np.zeros(len(reference_values)), np.ones(len(reference_values), np.bool_)
        ratios = log_levels(reference_values, self.unit) - self.levels.astype(np.float32)
        seen = (~np.isnan(ratios)).sum(axis=1)
        if self.by_reference_genes:
            totals = np.nansum(ratios, axis=1, dtype=np.float64)
            return totals / np.where(seen > 0, seen, np.nan), seen == len(self.references)
        trusted = seen >= LEAST_REFERENCES * len(self.references)
        return column_medians(ratios.T).astype(np.float64), trusted

    def sizes_of(self, measured: Singles, size_factors: Floats | None) -> tuple[Floats, Flags]:
        """As `sizes`, from every input; a size factor that is given wins."""
        sizes, trusted = self.sizes(measured[:, self.references])
        if size_factors is None or not self.takes_size_factor:
            return sizes, trusted
        given = ~np.isnan(size_factors)
        return np.where(given, np.log2(size_factors), sizes), trusted | given

    def logged(self, measured: Singles, sizes: Floats) -> Singles:
        """A copy, in which what was not detected stays so."""
        offsets, added = sizes.astype(np.float32)[:, None], np.float32(self.pseudocount)
        match self.unit:
            case "log":
                logged = measured - offsets
            case "ct":
                logged = -measured - offsets
            case "proportion":
                shares = measured.clip(0, 1)
                logged = np.log2((shares + added) / (1 - shares + added)) - offsets
            case "counts" | "linear":
                logged = np.maximum(measured, 0)
                logged *= np.exp2(-offsets)
                logged += added
                np.log2(logged, out=logged)
        np.copyto(logged, NOT_DETECTED, where=measured == NOT_DETECTED)
        return np.asarray(logged)

    def unlogged(self, logged: Floats) -> Floats:
        """Without the logarithm that it took. Values stay normalised, and Ct negated."""
        match self.unit:
            case "log" | "ct":
                return logged
            case "proportion":
                return np.asarray(
                    (1 + 2 * self.pseudocount) / (1 + np.exp2(-logged)) - self.pseudocount
                )
            case "counts" | "linear":
                return np.asarray(np.exp2(logged) - self.pseudocount)

    def in_words(self) -> str:
        added = f"{self.pseudocount:.2g}"
        match self.unit:
            case "log":
                return "values were already on a log scale"
            case "ct":
                return "Ct values were negated"
            case "proportion":
                return f"proportions were taken to log2((x + {added}) / (1 - x + {added}))"
            case "counts" if not self.by_reference_genes:
                return f"counts were scaled by the median of ratios and taken to log2(x + {added})"
            case "counts" | "linear":
                return f"values were taken to log2(x + {added})"


def _pseudocount(measured: Singles, unit: Unit) -> float:
    """As small as the zeros allow, so that it bends fold changes little whatever the scale.

    The more zeros, the higher the range in which they compete with values, up to the usual one.
    """
    values = measured[:, :: max(measured.size // _MOST_LOOKED_AT, 1)]
    values = values[np.isfinite(values)]
    if unit == "proportion":
        values = np.minimum(values, 1 - values)
    usual, positive = 0.01 if unit == "proportion" else 1.0, values[values > 0]
    if not len(positive):
        return usual
    if len(positive) == len(values):
        return float(positive.min()) / 100
    competing = float(np.quantile(positive, 1 - len(positive) / len(values)))
    return max(min(usual, competing), float(positive.min()) / 2)


def _least_assayable(measured: Singles, unit: Unit) -> float | None:
    """The level, as measured, that a targeted assay can follow. None where the unit cannot tell."""
    if unit == "linear":
        total = np.median(np.nansum(measured[:20].clip(0), axis=1))
        return 1.0 if 0.5e6 <= total <= 1.05e6 else None  # per million
    return {"counts": 5.0, "ct": RELIABLE_CYCLES}.get(unit)
