"""Ridge regressions that are factorised once and then fit any number of responses.

Responses are rows with mean 0. The penalties are large, so single precision is enough.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import spotrf, spotrs

from markerlab.methods.arrays import Singles

RADIAL_PENALTY = 1.0
_MOST_LANDMARKS = 300


class Ridge(ABC):
    def __init__(self, products: Singles, penalty: float) -> None:
        system = products.copy()
        system.ravel()[:: len(system) + 1] += penalty
        # LAPACK is called directly, since SciPy's checks take as long as a small system does.
        self._factor, failed = spotrf(system.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("A ridge system is not positive definite.")
        self._penalty = penalty

    def solve(self, rows: Singles) -> Singles:
        solution: Singles = spotrs(self._factor, rows.T, lower=True)[0]
        return solution.T

    @abstractmethod
    def fitted(self, responses: Singles) -> Singles: ...

    def evidence(self, response: Singles) -> float:
        """The log Bayes factor against no association, with the penalty read as a normal prior."""
        [fitted] = self.fitted(response[None])
        unexplained = max(1 - float(response @ fitted / (response @ response)), 1e-6)
        complexity = np.log(self._factor.diagonal() ** 2 / self._penalty).sum()
        return float(-(len(response) * np.log(unexplained) + complexity) / 2)


class PrimalRidge(Ridge):
    """From centred columns (columns x samples) and their products with each other."""

    def __init__(self, columns: Singles, products: Singles, penalty: float) -> None:
        super().__init__(products, penalty)
        self._columns = columns

    def weights(self, responses: Singles) -> Singles:
        return self.solve(responses @ self._columns.T)

    def fitted(self, responses: Singles) -> Singles:
        return self.weights(responses) @ self._columns


class DualRidge(Ridge):
    """From a centred Gram matrix of the samples."""

    def fitted(self, responses: Singles) -> Singles:
        return responses - self._penalty * self.solve(responses)


def ridge_on(columns: Singles, penalty: float) -> Ridge:
    """Through whichever system of equations is smaller."""
    if len(columns) < columns.shape[1]:
        return PrimalRidge(columns, columns @ columns.T, penalty)
    return DualRidge(columns.T @ columns, penalty)


def radial_kernel(
    products: Singles, row_lengths: Singles, column_lengths: Singles, width: float
) -> Singles:
    """exp(-squared distance / width), from two sets of samples' products and squared lengths."""
    closeness = 2 * products
    closeness -= row_lengths[:, None]
    closeness -= column_lengths
    closeness /= max(width, 1e-6)
    return np.exp(closeness, out=closeness)


class Landmarks:
    """Nystrom's method: a few columns whose Gram matrix is close to the samples' radial kernel."""

    def __init__(self, columns: Singles) -> None:
        """`columns` is columns x samples. The width is the samples' mean squared distance."""
        n = columns.shape[1]
        spaced = np.linspace(0, n - 1, min(n, _MOST_LANDMARKS)).astype(np.int64)
        self._points = columns[:, spaced]
        self._lengths = np.einsum("ji,ji->i", self._points, self._points)
        self._width = 2 * float(self._points.var(axis=1).sum())
        among = self._closeness(self._points)
        among[np.diag_indices(len(among))] += 0.01  # or two samples that are alike would break it
        self._factor = cholesky(among, lower=True, check_finite=False)

    def __call__(self, columns: Singles) -> Singles:
        closeness = self._closeness(columns)
        mapped = solve_triangular(self._factor, closeness, lower=True, check_finite=False)
        return np.ascontiguousarray(mapped)

    def _closeness(self, columns: Singles) -> Singles:
        lengths = np.einsum("ji,ji->i", columns, columns)
        return radial_kernel(self._points.T @ columns, self._lengths, lengths, self._width)
