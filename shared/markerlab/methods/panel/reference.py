"""The reference model, whose fitted values are the outcome with much of its noise removed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from markerlab.methods.arrays import Flags, Floats, Singles
from markerlab.methods.filters import strengths, strongest
from markerlab.methods.training import Training

CLIP = 3.0  # standard deviations: one extreme value should not decide a call
_SIZES = (25, 100, 400)  # and all features
_PENALTY_PER_FEATURE = 2.0


@dataclass(frozen=True)
class Design:
    """Clipped z-scores. Nothing here has seen an outcome, so inner folds may share it."""

    values: Singles
    centres: Floats
    scales: Floats
    gram: Singles | None  # of the samples, when there are more columns than samples

    @classmethod
    def of(cls, prepared: Singles) -> Self:
        centres = prepared.mean(axis=0, dtype=np.float64)
        values = np.subtract(prepared, centres, dtype=np.float32, order="C")
        scales = np.maximum(np.sqrt(np.einsum("ij,ij->j", values, values) / len(values)), 1e-6)
        values /= scales
        values.clip(-CLIP, CLIP, out=values)
        wide = values.shape[1] > len(values)
        return cls(values, centres, scales.astype(np.float64), values @ values.T if wide else None)

    def __getitem__(self, rows: Flags) -> Self:
        gram = None if self.gram is None else self.gram[np.ix_(rows, rows)]
        return type(self)(self.values[rows], self.centres, self.scales, gram)


def reference_fit(design: Design, training: Training) -> Floats:
    """Samples x heads: the mean of ridge fits on the strongest features, on more, and on all."""
    values, response = design.values, training.outcome.response()
    [strength] = strengths(values, training.outcome)
    order = strongest(strength * training.column_completeness(), max(_SIZES))
    fits = [_ridge(values[:, order[:size]], response) for size in _SIZES if size < len(strength)]
    return np.asarray(
        np.mean([*fits, _ridge(values, response, design.gram)], axis=0, dtype=np.float64)
    )


def _ridge(values: Singles, response: Floats, gram: Singles | None = None) -> Singles:
    """Fitted values, from whichever system of equations is smaller."""
    n, p = values.shape
    penalty, target = _PENALTY_PER_FEATURE * p, response.astype(np.float32)
    if gram is None and p <= n:
        centred = values - values.mean(axis=0)
        return np.asarray(centred @ _solve(centred.T @ centred, penalty, centred.T @ target))
    products = values @ values.T if gram is None else gram
    system = products - products.mean(axis=0)
    system -= system.mean(axis=1, keepdims=True)
    return np.asarray(target - penalty * _solve(system, penalty, target))


def _solve(system: Singles, penalty: float, right: Singles) -> Singles:
    """Overwrites `system`. So large a penalty keeps its condition good enough for float32."""
    system[np.diag_indices(len(system))] += penalty
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, right, check_finite=False))
