"""A quick non-linear model of all features, which shows what a linear signature misses.

Each feature is screened as it is, and folded about its mean, which turns a U-shape into a slope.
The score is the mean of two radial kernel ridge fits: on the few strongest of those columns, and on
the many strongest features.
"""

from dataclasses import dataclass

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.models.scorers import Values
from markerlab.methods.panel.design import Design, Standardised
from markerlab.methods.panel.reference import top_columns
from markerlab.methods.panel.ridge import RADIAL_PENALTY, Landmarks, PrimalRidge
from markerlab.methods.training import Training

_FEW, _MANY = 15, 400
_BLOCK_CELLS = 2**18  # screened at a time, so that the matrix is never copied


class _Expansion:
    """Every feature's clipped z-score, and then every one's folded z-score."""

    def __init__(self, values: Singles) -> None:
        self.plain = Standardised(values)
        self.folded = Standardised(np.abs(self.plain.columns.T))

    def __call__(self, values: Values) -> Singles:
        plain = self.plain.of_new(values)
        return np.vstack([plain, self.folded.of_new(np.abs(plain.T))], dtype=np.float32)


class _RadialFit:
    def __init__(self, columns: Singles, response: Singles) -> None:
        self._landmarks = Landmarks(columns)
        mapped = self._landmarks(columns)
        self._means = mapped.mean(axis=1, keepdims=True)
        mapped -= self._means
        ridge = PrimalRidge(mapped, mapped @ mapped.T, RADIAL_PENALTY)
        [self._weights] = ridge.weights(response[None])

    def __call__(self, columns: Singles) -> Singles:
        return np.asarray(self._weights @ (self._landmarks(columns) - self._means))


@dataclass(frozen=True)
class Nonlinear:
    features: Integers
    expansion: _Expansion
    fits: list[tuple[Integers, _RadialFit]]  # each with its columns of the expansion
    # With these two, a score is in standard deviations of the outcome, from its mean.
    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Values) -> Floats:
        return self.on_own_features(values[:, self.features])

    def on_own_features(self, values: Values) -> Floats:
        expanded = self.expansion(values)
        scores = [fit(expanded[columns]) for columns, fit in self.fits]
        return np.asarray(self.slope * np.mean(scores, axis=0, dtype=np.float64) + self.offset)


def fit_nonlinear(training: Training, subsets: list[Flags]) -> list[Nonlinear]:
    """A fit to each subset of the samples. They share one pass over the matrix."""
    values = training.values
    responses = np.zeros((len(subsets), len(values)), np.float32)
    for response, rows in zip(responses, subsets, strict=True):
        response[rows] = training.outcome[rows].response()[:, 0]
    models = []
    for rows, response, strength in zip(
        subsets, responses, _screen(values, responses), strict=True
    ):
        features = np.sort(top_columns(strength.max(axis=0), _MANY))
        seen = values[:, features][rows]
        expansion = _Expansion(seen)
        expanded = np.vstack([expansion.plain.columns, expansion.folded.columns])
        few, many = top_columns(strength[:, features].ravel(), _FEW), np.arange(len(features))
        fits = [(columns, _RadialFit(expanded[columns], response[rows])) for columns in (few, many)]
        models.append(Nonlinear(features, expansion, fits))
    return models


def _screen(values: Singles, responses: Singles) -> Singles:
    """Responses x (plain, folded) x features."""
    everyone, width = np.arange(len(values)), max(_BLOCK_CELLS // len(values), 64)
    blocks = []
    for first in range(0, values.shape[1], width):
        expansion = _Expansion(values[:, first : first + width])
        forms = Design(expansion.plain, everyone), Design(expansion.folded, everyone)
        blocks.append(np.stack([form.strengths(responses) for form in forms], axis=1))
    return np.concatenate(blocks, axis=2)
