"""The prepared values as the panel uses them. Nothing here has seen an outcome."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.compiled import kernel
from markerlab.methods.models.scorers import Linear, Values
from markerlab.methods.panel.ridge import (
    RADIAL_PENALTY,
    DualRidge,
    Landmarks,
    PrimalRidge,
    Ridge,
    radial_kernel,
)
from markerlab.methods.products import column_products

CLIP = 3.0  # standard deviations: one extreme value should not decide a call
_MOST_EXACT_SAMPLES = (
    600  # beyond them, and the number of columns, the radial kernel is approximate
)


@kernel
def _standardise(columns: Singles) -> Floats:
    """To clipped z-scores, in place. Returns each column's centre, scale and mean afterwards."""
    n = columns.shape[1]
    moments = np.empty((3, len(columns)))
    for j in range(len(columns)):
        column = columns[j]
        total = squares = clipped_total = 0.0
        for i in range(n):
            total += column[i]
        centre = total / n
        for i in range(n):
            squares += (column[i] - centre) ** 2
        scale = max(np.sqrt(squares / n), 1e-6)
        for i in range(n):
            column[i] = min(max((column[i] - centre) / scale, -CLIP), CLIP)
            clipped_total += column[i]
        moments[0, j], moments[1, j], moments[2, j] = centre, scale, clipped_total / n
    return moments


@kernel
def _centred_block(columns: Singles, chosen: Integers, rows: Integers) -> Singles:
    block = np.empty((len(chosen), len(rows)), np.float32)
    for place in range(len(chosen)):
        source, copy = columns[chosen[place]], block[place]
        total = np.float32(0)
        if len(rows) == len(source):  # all of them, which is faster without the look-up
            for i in range(len(rows)):
                copy[i] = source[i]
                total += source[i]
        else:
            for i in range(len(rows)):
                copy[i] = source[rows[i]]
                total += copy[i]
        mean = total / np.float32(len(rows))
        for i in range(len(rows)):
            copy[i] -= mean
    return block


class Standardised:
    """Clipped z-scores, as columns x samples, with what every subset of the samples shares."""

    def __init__(self, prepared: Singles) -> None:
        self.columns = np.array(prepared.T, np.float32, order="C")
        self.centres, self.scales, means = _standardise(self.columns)
        mean_squares = np.einsum("ji,ji->j", self.columns, self.columns) / len(prepared)
        self.variances = np.maximum(mean_squares - means**2, 1e-6).astype(np.float32)

    @cached_property
    def gram(self) -> Singles:
        """Samples x samples."""
        return self.columns.T @ self.columns

    @cached_property
    def cross_products(self) -> Singles:
        """Columns x columns."""
        return self.columns @ self.columns.T

    @cached_property
    def radial_columns(self) -> Singles:
        """Columns whose Gram matrix is close to the radial kernel."""
        return Landmarks(self.columns)(self.columns)

    def of_new(self, prepared: Values) -> Floats:
        """Other samples on the same scale, as columns x samples."""
        return np.asarray(((prepared - self.centres) / self.scales).clip(-CLIP, CLIP).T)

    def scorer(self, columns: Integers, weights: Floats, intercept: float) -> Linear:
        """A linear score of clipped z-scores, rewritten for those columns' prepared values."""
        centres, scales = self.centres[columns], self.scales[columns]
        return Linear(
            weights / scales,
            intercept - weights @ (centres / scales),
            centres - CLIP * scales,
            centres + CLIP * scales,
        )


@dataclass(frozen=True)
class Design:
    """Some of the samples, without a copy of their values: inner folds cost no memory."""

    whole: Standardised
    rows: Integers  # rising
    _ridges: dict[float, Ridge] = field(default_factory=dict)

    @classmethod
    def of(cls, prepared: Singles) -> Self:
        return cls(Standardised(prepared), np.arange(len(prepared)))

    def __getitem__(self, rows: Flags) -> Self:
        return type(self)(self.whole, self.rows[rows])

    @property
    def n_samples(self) -> int:
        return len(self.rows)

    @property
    def n_columns(self) -> int:
        return len(self.whole.columns)

    def take(self, columns: Integers) -> Singles:
        """Those columns x samples, each with mean 0."""
        return _centred_block(self.whole.columns, columns, self.rows)

    @cached_property
    def all_columns(self) -> Singles:
        return self.take(np.arange(self.n_columns))

    def means(self, columns: Integers | slice = slice(None)) -> Singles:
        ones = np.ones((1, self.n_samples), np.float32)
        return np.asarray(self._mean_products(ones, self.whole.columns[columns])[0])

    def strengths(self, vectors: Singles) -> Singles:
        """The variance of each vector (last axis: samples; mean 0) that each column explains.

        A column's own variance is taken from all the samples, which saves reading the matrix again.
        """
        explained = self._mean_products(vectors.reshape(-1, self.n_samples), self.whole.columns)
        explained *= explained
        explained /= self.whole.variances
        return explained.reshape(*vectors.shape[:-1], -1)

    def linear_ridge(self, penalty_per_column: float) -> Ridge:
        """On all columns."""
        penalty = penalty_per_column * self.n_columns
        if penalty not in self._ridges:
            if self.n_columns >= self.n_samples:
                self._ridges[penalty] = DualRidge(self._gram, penalty)
            else:
                self._ridges[penalty] = PrimalRidge(*self._columns_and_products, penalty)
        return self._ridges[penalty]

    def radial_ridge(self) -> Ridge:
        """On all columns, with the mean squared distance between samples as the kernel's width."""
        if self.n_samples > max(self.n_columns, _MOST_EXACT_SAMPLES):
            radial = self.whole.radial_columns
            columns = _centred_block(radial, np.arange(len(radial)), self.rows)
            return PrimalRidge(columns, columns @ columns.T, RADIAL_PENALTY)
        lengths = self._gram.diagonal()
        closeness = radial_kernel(self._gram, lengths, lengths, 2 * float(lengths.mean()))
        return DualRidge(double_centred(closeness), RADIAL_PENALTY)

    def _mean_products(self, vectors: Singles, columns: Singles) -> Singles:
        """The samples left out weigh nothing."""
        padded = np.zeros((len(vectors), columns.shape[1]), np.float32)
        padded[:, self.rows] = vectors / self.n_samples
        return column_products(padded, columns)

    @cached_property
    def _gram(self) -> Singles:
        return double_centred(self.whole.gram[self.rows][:, self.rows])

    @cached_property
    def _columns_and_products(self) -> tuple[Singles, Singles]:
        """The products are those of all samples, less those of the few that are left out."""
        left_out = np.delete(self.whole.columns, self.rows, axis=1)
        means = self.means()
        products = self.whole.cross_products - left_out @ left_out.T
        products -= np.outer(self.n_samples * means, means)
        return self.all_columns, products


def double_centred(gram: Singles) -> Singles:
    """The Gram matrix that the columns would have if each had mean 0."""
    centred = gram - gram.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return np.asarray(centred)
