"""From a block's measured values to a log scale on which samples can be compared."""

from typing import Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.contracts.base import Strict, Text
from markerlab.contracts.datasets import Block, Unit
from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.imputation import column_medians

TRANSFORMS: dict[Unit, str] = {
    "counts": "counts were scaled by the median of ratios and taken to log2(x + 1)",
    "linear": "values were taken to log2(x + 1)",
    "log": "values were already on a log scale",
    "ct": "Ct values were negated",
}
# A median of ratios needs this share of the features that it was defined on.
LEAST_REFERENCES = 0.5


def log_levels(measured: Singles, unit: Unit) -> Singles:
    """Plain logs, in which a sample's size is an offset; NaN where nothing was seen."""
    if unit in ("log", "ct"):
        return measured if unit == "log" else -measured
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

    @classmethod
    def fit(cls, measured: Singles, block: Block, reference_genes: Integers) -> Self:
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
        return cls(
            name=block.name,
            unit=unit,
            references=references,
            levels=np.nanmean(logs, axis=0, dtype=np.float64),
            by_reference_genes=len(reference_genes) > 0,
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

    def __call__(
        self, measured: Singles, columns: Integers | slice, size_factors: Floats | None = None
    ) -> tuple[Singles, Flags]:
        """Those columns on the log scale, and the samples whose size can be trusted."""
        sizes, trusted = self.sizes(measured[:, self.references])
        if size_factors is not None and self.takes_size_factor:
            given = ~np.isnan(size_factors)
            sizes, trusted = np.where(given, np.log2(size_factors), sizes), trusted | given
        offsets = sizes.astype(np.float32)[:, None]
        if self.unit in ("log", "ct"):
            return log_levels(measured[:, columns], self.unit) - offsets, trusted
        linear = np.maximum(measured[:, columns], 0)
        linear *= np.exp2(-offsets)
        linear += 1
        return np.log2(linear, out=linear), trusted


def stable_features(measured: Singles, block: Block, eligible: Integers, count: int) -> Integers:
    """Of the better-expressed half of the features seen in every sample, those that vary least."""
    complete = eligible[~np.isnan(log_levels(measured[:, eligible], block.unit)).any(axis=0)]
    logged, _ = Normaliser.fit(measured, block, complete[:0])(measured, complete)
    means, spreads = logged.mean(axis=0), logged.std(axis=0)
    # A constant is a detection limit or a filled-in value, and would correct nothing.
    usable = (means >= (np.median(means) if len(means) else 0)) & (np.ptp(logged, axis=0) > 0)
    if usable.sum() < count:
        raise UnusableData(
            f"Only {usable.sum()} features are well expressed in every sample, which is too few "
            f"for {count} reference features. Lower 'reference_count'."
        )
    return np.sort(complete[usable][np.argsort(spreads[usable], kind="stable")[:count]])
