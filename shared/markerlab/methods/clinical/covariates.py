"""Covariates in a model: taken out of the features, or put beside the signature's score.

They come as samples x columns, with NaN where one is missing, which counts as the training mean.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.models.predictors import Fitted, fit, penalised
from markerlab.methods.models.scorers import Linear
from markerlab.methods.training import Training

# The few columns of a clinical model are scaled up, which cuts their penalty to a tenth.
_SCALE = np.sqrt(10)


def means_of(covariates: Floats) -> Floats:
    known = (~np.isnan(covariates)).sum(axis=0)
    return np.asarray(np.nansum(covariates, axis=0) / np.maximum(known, 1))


def filled(covariates: Floats, means: Floats) -> Floats:
    return np.where(np.isnan(covariates), means, covariates)


@dataclass(frozen=True)
class Adjustment:
    """Each feature's regression on the covariates. What it leaves is news beside them."""

    means: Floats
    slopes: Singles  # covariates x features

    @classmethod
    def fit(cls, values: Singles, covariates: Floats) -> Self:
        means = means_of(covariates)
        centred = filled(covariates, means) - means
        spreads = _spreads(centred)
        solver = np.linalg.pinv(centred / spreads, rcond=1e-8) / spreads[:, None]
        return cls(means, solver.astype(np.float32) @ values)

    def of_columns(self, columns: Integers | slice) -> Self:
        return replace(self, slopes=self.slopes[:, columns])

    def __call__(self, values: Singles, covariates: Floats) -> Singles:
        centred = filled(covariates, self.means) - self.means
        return np.asarray(values - centred.astype(np.float32) @ self.slopes)


def fit_clinical(training: Training, covariates: Floats, scores: Floats | None = None) -> Fitted:
    """A regression on complete covariates and then on any `scores`, which are samples x heads.

    These must come from folds that left each sample out, or the signature would get all the weight.
    The predictor takes the same columns, as they are.
    """
    columns = covariates if scores is None else np.column_stack([covariates, scores])
    means, scales = columns.mean(axis=0), _spreads(columns) / _SCALE
    values = ((columns - means) / scales).astype(np.float32)
    own = Training.of(values, training.outcome, training.patients, training.seed)
    fitted = fit(own, penalised(0.0))
    heads = [head for head in fitted.predictor.heads if isinstance(head, Linear)]
    if scores is not None and len(heads) == 1 and heads[0].weights[-1] < 0:
        # A signature that points the wrong way is noise, not a signature in reverse.
        return fit_clinical(training, covariates, np.zeros_like(scores))
    unscaled = [
        Linear.of(head.weights / scales, float(head.intercept - head.weights @ (means / scales)))
        for head in heads
    ]
    return replace(fitted, predictor=replace(fitted.predictor, heads=unscaled))


def _spreads(columns: Floats) -> Floats:
    return np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)
