"""How predictions compare with what happened."""

import numpy as np
from scipy.special import expit, logit

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.clinical.regression import independent_columns, regress, spline_columns
from markerlab.methods.outcomes import Classes
from markerlab.methods.outcomes.metric import Z

_POINTS = 50
_LEAST_FOR_BEND = 15  # of the smaller class; with fewer the curve is straight in the log odds


def log_odds(chances: Floats) -> Floats:
    return np.asarray(logit(chances.clip(1e-9, 1 - 1e-9)))


def risk_bins(risks: Floats, least: int, most_bins: int) -> list[Flags]:
    """Groups of about one size, of at least `least` samples, by rising risk."""
    count = min(max(len(risks) // least, 1), most_bins)
    bins = np.searchsorted(np.quantile(risks, np.linspace(0, 1, count + 1)[1:-1]), risks)
    return [bins == each for each in np.unique(bins)]


def smooth_curve(chances: Floats, truth: Flags, patients: Integers) -> Floats:
    """Predicted, observed, low and high x points, by logistic regression on a spline of the log
    odds. It has no points if the predictions are constant, or separate the classes.
    """
    x, outcome = log_odds(chances), Classes(truth.astype(np.int64))
    columns = x[:, None]
    if min(truth.sum(), (~truth).sum()) >= _LEAST_FOR_BEND:
        columns = np.column_stack([x, spline_columns(x, 3)])
    columns = columns[:, independent_columns(columns)]
    if not columns.shape[1] or truth.all() or not truth.any():
        return np.empty((4, 0))
    fit = regress(columns, outcome, patients)
    if not fit.finite.all():
        return np.empty((4, 0))
    ranks = np.unique(np.linspace(0, len(x) - 1, _POINTS).round().astype(np.int64))
    shown = np.argsort(x)[ranks]
    points = np.column_stack([columns[shown] - columns.mean(axis=0), np.ones(len(shown))])
    variances = ((points @ fit.covariance) * points).sum(axis=1) * fit.design_effects.max()
    middle, margin = points @ fit.coefficients, Z * np.sqrt(np.maximum(variances, 0))
    return np.vstack([chances[shown], expit([middle, middle - margin, middle + margin])])
