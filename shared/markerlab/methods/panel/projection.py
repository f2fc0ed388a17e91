"""Forward selection of the features whose ridge fit comes closest to a target.

`columns` is columns x samples and `target` is heads x samples; every row has mean 0. With paired
tissues, `columns` holds every feature in one tissue and then every one in the other. A gain is a
share of the target's sum of squares. Entering a column is one step of Cholesky's method.
"""

from typing import NamedTuple

import numpy as np

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.compiled import inner_kernel, kernel

# Per sample: least squares, but for what keeps copies of a feature apart in single precision.
SLIGHT_PENALTY = 1e-3


class _Fit(NamedTuple):
    """For each column, given those entered: its products with the residual, and with itself."""

    pull: Floats  # heads x columns
    stiffness: Floats
    factors: Floats  # a row of the Cholesky factor for each column entered


@inner_kernel
def _dot(columns: Singles, j: int, others: Singles, k: int) -> float:
    # Not through BLAS, whose rounding depends on a column's place: copies must tie.
    total = np.float32(0)
    for i in range(columns.shape[1]):
        total += columns[j, i] * others[k, i]
    return float(total)


@kernel
def _start(columns: Singles, target: Singles, penalty: float, most_entered: int) -> _Fit:
    length = np.sqrt(max((target.astype(np.float64) ** 2).sum(), 1e-300))
    pull, stiffness = np.empty((len(target), len(columns))), np.empty(len(columns))
    for j in range(len(columns)):
        stiffness[j] = _dot(columns, j, columns, j) + penalty
        for head in range(len(target)):
            pull[head, j] = _dot(columns, j, target, head) / length
    return _Fit(pull, stiffness, np.empty((most_entered, len(columns))))


@inner_kernel
def _enter(fit: _Fit, columns: Singles, feature: int, n_features: int, n_before: int) -> float:
    """Add a feature's columns to a fit that has `n_before` features, and return their gain."""
    pull, stiffness, factors = fit
    step, gain = n_before * (len(columns) // n_features), 0.0
    for column in range(feature, len(columns), n_features):
        root = np.sqrt(stiffness[column])
        for j in range(len(columns)):
            factors[step, j] = _dot(columns, j, columns, column) / root
        for earlier in range(step):
            overlap = factors[earlier, column] / root
            for j in range(len(columns)):
                factors[step, j] -= overlap * factors[earlier, j]
        for head in range(len(pull)):
            weight = pull[head, column] / root
            gain += weight**2
            for j in range(len(columns)):
                pull[head, j] -= weight * factors[step, j]
        for j in range(len(columns)):
            stiffness[j] -= factors[step, j] ** 2
        step += 1
    return gain


@inner_kernel
def _next_gains(fit: _Fit, gains: Floats) -> None:
    """Of each feature. With paired tissues, it is the sum of what each column would add alone."""
    pull, stiffness, _ = fit
    gains[:] = 0
    for head in range(len(pull)):
        for first in range(0, len(stiffness), len(gains)):
            for k in range(len(gains)):
                gains[k] += pull[head, first + k] ** 2 / max(stiffness[first + k], 1e-12)


@kernel
def forward(
    columns: Singles,
    target: Singles,
    penalty: float,
    preference: Floats,
    given: Integers,
    size: int,
) -> Integers:
    """The `given` features, and then whichever has the most gain x `preference`, up to `size`."""
    n_features = len(preference)
    size = min(max(size, len(given)), n_features)
    fit = _start(columns, target, penalty, size * (len(columns) // n_features))
    path, gains = np.empty(size, np.int64), np.empty(n_features)
    available = np.ones(n_features, np.bool_)
    for place in range(size):
        if place < len(given):
            path[place] = given[place]
        else:
            _next_gains(fit, gains)
            best = np.float32(-1)
            for k in range(n_features):
                # In single precision, so that copies tie and the earlier one wins.
                worth = np.float32(gains[k] * preference[k])
                if worth > best and available[k]:
                    path[place], best = k, worth
        available[path[place]] = False
        if place < size - 1:
            _enter(fit, columns, path[place], n_features, place)
    return path


@kernel
def gains_in_turn(
    columns: Singles, target: Singles, n_features: int, n_given: int, least_share: float
) -> Floats:
    """What each feature adds to a least-squares fit on those before it.

    After the first `n_given`, one that adds under `least_share` of their total is left out: -1.
    """
    fit = _start(columns, target, SLIGHT_PENALTY * columns.shape[1], len(columns))
    added, gains = np.full(n_features, -1.0), np.empty(n_features)
    total, n_entered = 0.0, 0
    for feature in range(n_features):
        _next_gains(fit, gains)
        if feature < n_given or gains[feature] > least_share * total:
            added[feature] = _enter(fit, columns, feature, n_features, n_entered)
            total, n_entered = total + added[feature], n_entered + 1
    return added


@kernel
def gains_after(
    columns: Singles, target: Singles, penalty: float, n_features: int, n_given: int
) -> Floats:
    """What each of the other features would add to a ridge fit on the first `n_given`."""
    fit = _start(columns, target, penalty, len(columns))
    for feature in range(n_given):
        _enter(fit, columns, feature, n_features, feature)
    gains = np.empty(n_features)
    _next_gains(fit, gains)
    return gains[n_given:]


def panel_penalty(n_samples: int) -> float:
    """The constant keeps the weights of a small cohort's markers near to each other."""
    return 30 + 0.1 * n_samples


def ridge_weights(columns: Singles, target: Singles, penalty: float) -> Floats:
    """Heads x columns."""
    exact = columns.astype(np.float64)
    system = exact @ exact.T
    system.ravel()[:: len(system) + 1] += penalty
    return np.asarray(np.linalg.solve(system, exact @ target.T).T, np.float64)
