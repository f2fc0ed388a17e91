"""Fisher's projections, fitted once, to be drawn or applied to new samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.jcd import kernels
from markerlab.methods.jcd.resampling import Resampler
from markerlab.methods.training import Training

# Of a value with variance 1: what others leave of it, if less, is rounding error.
_LEAST_VARIANCE = 1e-6


def by_tissue(values: Singles, n_tissues: int) -> Singles:
    """From a training matrix's columns to tissues x samples x features."""
    return values.reshape(len(values), n_tissues, -1).swapaxes(0, 1)


def standardised(values: Singles) -> tuple[Singles, Floats, Floats]:
    """As the kernels take it, with the centres and the scales that made it so."""
    centres = values.mean(axis=1, keepdims=True, dtype=np.float64)
    scales = values.std(axis=1, keepdims=True, dtype=np.float64)
    scales[np.ptp(values, axis=1, keepdims=True) == 0] = np.inf
    return np.ascontiguousarray((values - centres) / scales, np.float32), centres, scales


def uncorrelated(values: Singles) -> Singles:
    """The first tissue, and what it does not explain of the second, each with variance 1.

    That changes no projection, but a large effect of the patient no longer costs precision.
    """
    first, second = standardised(values)[0].astype(np.float64)
    rest = second - first * (first * second).mean(axis=0)
    rest /= np.sqrt(np.maximum((rest * rest).mean(axis=0), _LEAST_VARIANCE))
    return np.stack([first, rest]).astype(np.float32)


def tissue_values(training: Training, features: Integers) -> Singles:
    return by_tissue(training.values[:, training.columns(features)], training.n_tissues)


@dataclass(frozen=True)
class Projection:
    """Directions of length 1. A projected value is 0 midway between the class means."""

    weights: Floats  # sides x items: a feature's tissues, or a pair's members
    midpoints: Floats

    @classmethod
    def towards_class_1(cls, values: Singles, resampler: Resampler) -> Self:
        """For `values` as sides x samples x items."""
        scaled, centres, scales = standardised(values)
        observed = resampler.observed()
        fit = kernels.fit_features(scaled, observed.orders[0], observed.sizes)
        weights = fit[: len(values)] / scales[:, 0]
        weights[0, ~weights.any(axis=0)] = 1  # an item that is constant
        midpoints = fit[kernels.MIDPOINT] + (weights * centres[:, 0]).sum(axis=0)
        length = np.linalg.norm(weights, axis=0)
        return cls(weights / length, midpoints / length)

    @classmethod
    def of_features(cls, values: Singles, resampler: Resampler) -> Self:
        """Step one, with the first tissue's weight positive."""
        return cls._of_tissues(cls.towards_class_1(values, resampler).weights, values, resampler)

    @classmethod
    def of_members(cls, first: Singles, second: Singles, resampler: Resampler) -> tuple[Self, Self]:
        """The parts of each pair's joint projection that lie in its first and second member.

        Step two on those parts gives the joint projection itself.
        """
        scaled, _, scales = standardised(np.concatenate([first, second]))
        points, n = scaled.T.astype(np.float64), scaled.shape[1]  # pairs x samples x values
        scatter, means = np.zeros((len(points), len(scaled), len(scaled))), []
        for members in resampler.classes:
            means.append(points[:, members].mean(axis=1, keepdims=True))
            deviations = points[:, members] - means[-1]
            scatter += len(members) / n * deviations.mT @ deviations
        ridge = _LEAST_VARIANCE * n * np.eye(len(scaled))
        weights = np.linalg.solve(scatter + ridge, (means[1] - means[0]).mT)[:, :, 0].T
        of_first, of_second = np.split(weights / scales[:, 0], 2)
        return (
            cls._of_tissues(of_first, first, resampler),
            cls._of_tissues(of_second, second, resampler),
        )

    @classmethod
    def _of_tissues(cls, weights: Floats, values: Singles, resampler: Resampler) -> Self:
        weights = weights.copy()
        weights[0, ~weights.any(axis=0)] = 1  # it plays no part, so any direction will do
        sign = np.sign(np.where(weights[0] == 0, weights[-1], weights[0]))
        weights *= sign / np.linalg.norm(weights, axis=0)
        low, high = (values[:, each].mean(axis=1, dtype=np.float64) for each in resampler.classes)
        return cls(weights, (weights * (low + high)).sum(axis=0) / 2)

    def __call__(self, values: Singles) -> Singles:
        projected = np.einsum("tk,tik->ik", self.weights, values) - self.midpoints
        return np.asarray(projected, np.float32)
