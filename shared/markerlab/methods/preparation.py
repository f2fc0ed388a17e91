"""From measured values to complete, scaled features, with everything learnt from training samples.

A sample's prepared values never depend on the other samples transformed with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Integers, Singles
from markerlab.methods.imputation import impute_by_neighbours
from markerlab.methods.normalisation import Normaliser, Unit, column_medians, stable_features

Imputation = Literal["median", "knn"]
Scaling = Literal["z_score", "min_max"]


def _means_and_deviations(values: Singles) -> tuple[Singles, Singles]:
    """Ignoring NaN. NumPy's own take several times as long, and copy the matrix in float64."""
    missing = np.isnan(values)
    counts, filled = len(values) - missing.sum(axis=0), np.where(missing, 0, values)
    means = (filled.sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
    filled -= means
    filled[missing] = 0
    squares = np.einsum("ij,ij->j", filled, filled, dtype=np.float64)
    return means, np.sqrt(squares / counts).astype(np.float32)


@dataclass(frozen=True)
class Standardiser:
    centres: Singles
    scales: Singles
    medians: Singles  # scaled
    donors: Singles  # scaled training samples, for imputation by neighbours; otherwise none

    @classmethod
    def fit(cls, logged: Singles, scaling: Scaling, imputation: Imputation) -> Self:
        if scaling == "min_max":
            centres = np.nanmin(logged, axis=0)
            scales = np.nanmax(logged, axis=0) - centres
        else:
            centres, scales = _means_and_deviations(logged)
        # On one scale, or the features that vary most would choose the neighbours alone.
        donors = (logged[: None if imputation == "knn" else 0] - centres) / scales
        return cls(centres, scales, (column_medians(logged) - centres) / scales, donors)

    def __getitem__(self, columns: Integers) -> Self:
        return type(self)(
            self.centres[columns],
            self.scales[columns],
            self.medians[columns],
            self.donors[:, columns],
        )

    def __call__(self, logged: Singles) -> Singles:
        """It may overwrite `logged`."""
        logged -= self.centres
        logged /= self.scales
        missing = np.isnan(logged)
        if len(self.donors) and missing.any():
            return impute_by_neighbours(logged, self.donors)
        np.copyto(logged, self.medians, where=missing)
        return logged


class Preparation(TransformerMixin, BaseEstimator):
    """Put values on a log scale, drop uninformative features, impute and scale.

    Parameters
    ----------
    unit, blocks : one unit; or a unit for each block, and the block of each column.
    max_missing : the share of samples in which a kept feature may be missing.
    min_expressed : the share of samples in which a kept feature must exceed its own minimum.
    candidates, required : masks of the features that may be kept, and of those kept however rare.
        All features, candidates or not, count towards size factors.
    references, reference_count : a mask of the reference genes, or how many to find in each block.
        Values are then relative to them, and they are not kept.

    Attributes
    ----------
    kept_ : the input columns that `transform` returns, in order.
    completeness_ : the share of the training samples in which each of those was measured.
    """

    def __init__(
        self,
        unit: Unit | Sequence[Unit] = "log",
        imputation: Imputation = "median",
        scaling: Scaling = "z_score",
        max_missing: float = 0.5,
        min_expressed: float = 0.1,
        candidates: Flags | None = None,
        required: Flags | None = None,
        blocks: Integers | None = None,
        references: Flags | None = None,
        reference_count: int = 0,
    ) -> None:
        self.unit = unit
        self.imputation = imputation
        self.scaling = scaling
        self.max_missing = max_missing
        self.min_expressed = min_expressed
        self.candidates = candidates
        self.required = required
        self.blocks = blocks
        self.references = references
        self.reference_count = reference_count

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Singles:
        measured = np.asarray(X, np.float32)
        units = [self.unit] if isinstance(self.unit, str) else self.unit
        blocks = np.zeros(measured.shape[1]) if self.blocks is None else self.blocks
        self.columns_ = [np.flatnonzero(blocks == block) for block in range(len(units))]
        self.normalisers_ = [
            self._normaliser(measured, *each) for each in zip(self.columns_, units, strict=True)
        ]
        logged = self.to_log_scale(measured)
        completeness = 1 - np.isnan(logged).mean(axis=0)
        self.kept_ = np.flatnonzero(self._informative(logged))
        if not len(self.kept_):
            raise UnusableData(
                "Every candidate feature is constant, rarely expressed or mostly missing. "
                "Check the dataset, or relax 'preparation'."
            )
        logged, self.completeness_ = logged[:, self.kept_], completeness[self.kept_]
        self.standardiser_ = Standardiser.fit(logged, self.scaling, self.imputation)
        return self.standardiser_(logged)

    def transform(self, X: ArrayLike) -> Singles:
        return self.standardiser_(self.to_log_scale(np.asarray(X, np.float32))[:, self.kept_])

    def to_log_scale(self, measured: Singles) -> Singles:
        """Every column, kept or not."""
        if len(self.normalisers_) == 1:
            return self.normalisers_[0](measured)
        logged = np.empty_like(measured)
        for columns, normaliser in zip(self.columns_, self.normalisers_, strict=True):
            logged[:, columns] = normaliser(measured[:, columns])
        return logged

    def reference_genes(self) -> Integers:
        return np.concatenate(
            [
                columns[each.genes]
                for columns, each in zip(self.columns_, self.normalisers_, strict=True)
            ]
        )

    def _normaliser(self, measured: Singles, columns: Integers, unit: Unit) -> Normaliser:
        block = measured if len(columns) == measured.shape[1] else measured[:, columns]
        named, required = (
            np.zeros(len(columns), np.bool_) if mask is None else mask[columns]
            for mask in (self.references, self.required)
        )
        genes = np.flatnonzero(named)
        if self.reference_count and not len(genes):
            genes = stable_features(block, unit, np.flatnonzero(~required), self.reference_count)
        return Normaliser.fit(block, unit, genes)

    def _informative(self, logged: Singles) -> Flags:
        measured = len(logged) - np.isnan(logged).sum(axis=0)
        expressed = (logged > np.fmin.reduce(logged, axis=0)).sum(axis=0)
        keep = (measured >= (1 - self.max_missing) * len(logged)) & (
            expressed >= self.min_expressed * measured
        )
        if self.candidates is not None:
            keep &= self.candidates
        if self.required is not None:
            keep |= self.required
        keep[self.reference_genes()] = False
        return np.asarray(keep & (expressed > 0))
