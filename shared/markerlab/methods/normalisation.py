"""From a block's measured values to a log scale on which samples can be compared."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers, Singles

Unit = Literal["counts", "linear", "log", "ct"]
# A median of ratios needs this share of the features that it was defined on.
LEAST_REFERENCES = 0.5


def log_levels(measured: Singles, unit: Unit) -> Singles:
    """Plain logs, in which a sample's size is an offset; NaN where nothing was seen."""
    if unit in ("log", "ct"):
        return measured if unit == "log" else -measured
    return np.asarray(np.log2(measured, out=np.full_like(measured, np.nan), where=measured > 0))


def column_medians(values: Singles) -> Singles:
    """Ignoring NaN, which sorting puts last. It is several times as fast as np.nanmedian."""
    ordered, measured = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    middle = np.take_along_axis(ordered, np.stack([(measured - 1) // 2, measured // 2]), axis=0)
    return np.asarray(middle.mean(axis=0))


@dataclass(frozen=True)
class Normaliser:
    """A sample's size is how far its reference features lie above their levels in training."""

    unit: Unit
    references: Integers
    levels: Floats
    # The mean of a few reference genes. Otherwise the median of ratios (Anders and Huber 2010),
    # which one dominant gene cannot move.
    by_reference_genes: bool

    @classmethod
    def fit(cls, measured: Singles, unit: Unit, reference_genes: Integers) -> Self:
        references = reference_genes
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
            unit, references, np.nanmean(logs, axis=0, dtype=np.float64), len(reference_genes) > 0
        )

    @property
    def genes(self) -> Integers:
        """The reference genes, if it has any."""
        return self.references[: None if self.by_reference_genes else 0]

    def sizes(self, reference_values: Singles) -> tuple[Floats, Flags]:
        """On the log scale, and whether enough of the references were seen to trust each."""
        if not len(self.references):
            return np.zeros(len(reference_values)), np.ones(len(reference_values), np.bool_)
        ratios = log_levels(reference_values, self.unit) - self.levels.astype(np.float32)
        seen = (~np.isnan(ratios)).sum(axis=1)
        sizes = (
            np.nansum(ratios, axis=1, dtype=np.float64) / np.maximum(seen, 1)
            if self.by_reference_genes
            else column_medians(ratios.T).astype(np.float64)
        )
        share = 1 if self.by_reference_genes else LEAST_REFERENCES
        return np.where(seen > 0, sizes, 0), seen >= share * len(self.references)

    def logged(self, measured: Singles, sizes: Floats) -> Singles:
        offsets = sizes.astype(np.float32)[:, None]
        if self.unit in ("log", "ct"):
            return log_levels(measured, self.unit) - offsets
        linear = np.maximum(measured, 0)
        linear *= np.exp2(-offsets)
        linear += 1
        return np.asarray(np.log2(linear, out=linear))

    def __call__(self, measured: Singles) -> Singles:
        """A sample with none of the references cannot be put on the scale, so all is missing."""
        references = measured[:, self.references]
        sizes, trusted = self.sizes(references)
        logged, doubtful = self.logged(measured, sizes), np.flatnonzero(~trusted)
        logged[doubtful[np.isnan(log_levels(references[doubtful], self.unit)).all(axis=1)]] = np.nan
        return logged


def stable_features(measured: Singles, unit: Unit, eligible: Integers, count: int) -> Integers:
    """Of the better-expressed half of the features seen in every sample, those that vary least."""
    complete = eligible[~np.isnan(log_levels(measured[:, eligible], unit)).any(axis=0)]
    logged = Normaliser.fit(measured, unit, complete[:0])(measured)[:, complete]
    means, spreads = logged.mean(axis=0), logged.std(axis=0)
    # A constant is a detection limit or a filled-in value, and would correct nothing.
    usable = (means >= (np.median(means) if len(means) else 0)) & (np.ptp(logged, axis=0) > 0)
    if usable.sum() < count:
        raise UnusableData(
            f"Only {usable.sum()} features are well expressed in every sample, which is too few "
            f"for {count} reference features. Lower 'reference_count'."
        )
    return np.sort(complete[usable][np.argsort(spreads[usable], kind="stable")[:count]])
