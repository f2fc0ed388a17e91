"""Classifiers for two classes. Each returns a fit for every setting that is to be tried."""

import numpy as np

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.jcd.projections import Projection, by_tissue
from markerlab.methods.jcd.resampling import Resampler
from markerlab.methods.models.scorers import Gaussians, Linear, Neighbours
from markerlab.methods.training import Training

_NEIGHBOURS = (31, 21, 15, 9, 5, 3)
_ADDED_VARIANCES = (1.0, 0.1, 1e-3)  # of the feature's own
# Of the correlations towards 0. It is tuned, not set by Ledoit and Wolf's rule: that would erase a
# pair whose signal lies in the small difference between two highly correlated members.
_SHRINKAGES = (0.9, 0.5, 0.1, 0.01, 1e-4)


def nearest_neighbours(training: Training) -> list[Neighbours]:
    points, codes = training.values.astype(np.float64), training.outcome.strata().astype(np.float64)
    return [Neighbours(points, codes, min(count, max(len(codes) // 2, 1))) for count in _NEIGHBOURS]


def naive_bayes(training: Training) -> list[Gaussians]:
    values, codes = training.values.astype(np.float64), training.outcome.strata()
    means = _class_means(values, codes)
    variances = np.stack([values[codes == code].var(axis=0) for code in (0, 1)])
    overall = np.maximum(values.var(axis=0), 1e-6)
    return [Gaussians(means, variances + added * overall) for added in _ADDED_VARIANCES]


def discriminants(training: Training) -> list[Linear]:
    """Fisher's. 0 is midway between the classes.

    With paired tissues it is tried on JCD's projection of each feature, and then on both tissues
    of all features at once, which a pair needs if its members are useless alone.
    """
    values, codes = training.values.astype(np.float64), training.outcome.strata()
    if training.n_tissues == 1 or np.bincount(codes).min() < 2:
        return _discriminants_of(values, codes, np.eye(values.shape[1]))
    case, control = Projection.of_features(
        by_tissue(training.values, 2), Resampler.of(training)
    ).weights
    projections = np.vstack([np.diag(case), np.diag(control)])
    # What each projection leaves out, made uncorrelated with it. Shrinking the tissues' own
    # correlation would bring back the effect of the patient, which their difference removes.
    rests = np.vstack([np.diag(-control), np.diag(case)])
    deviations = values - _class_means(values, codes)[codes]
    along, across = deviations @ projections, deviations @ rests
    rests -= projections * (along * across).sum(axis=0) / np.maximum((along**2).sum(axis=0), 1e-6)
    return [
        *_discriminants_of(values, codes, projections),
        *_discriminants_of(values, codes, np.hstack([projections, rests])),
    ]


def _class_means(values: Floats, codes: Integers) -> Floats:
    return np.stack([values[codes == code].mean(axis=0) for code in (0, 1)])


def _discriminants_of(values: Floats, codes: Integers, basis: Floats) -> list[Linear]:
    """One for each shrinkage, on the combinations of values that are the columns of `basis`."""
    projected = values @ basis
    means = _class_means(projected, codes)
    deviations = projected - means[codes]
    scales = np.maximum(deviations.std(axis=0), 1e-3)
    spreads, axes = np.linalg.eigh((deviations / scales).T @ (deviations / scales) / len(codes))
    gap, fits = axes.T @ ((means[1] - means[0]) / scales), []
    for shrinkage in _SHRINKAGES:
        weights = axes @ (gap / (spreads * (1 - shrinkage) + shrinkage)) / scales
        fits.append(Linear.of(basis @ weights, -means.mean(axis=0) @ weights))
    return fits
