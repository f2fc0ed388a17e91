"""Fisher's projection of a pair's four values at once, with Welch's t and the test error.

`values` is 2 x samples x features, and every column has mean 0 and variance 1 (or is all 0). The
scatter of four values is made of three 2 x 2 blocks: each feature's own, and the one that they
share. A feature paired with itself is that feature alone.

A resample's scatter is never summed over all its samples. It is a `base` that all resamples have
in common, less the products of a few `removed` rows: those of the smaller class for a permutation,
and those of the test samples for a split.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.compiled import inner_kernel, kernel

Counts = NDArray[np.int32]
Two = tuple[float32, float32]
Own = tuple[float32, float32, float32]  # a symmetric block: first, mixed, second
Four = tuple[float32, float32, float32, float32]  # weights, or a shared block by rows
Products = tuple[Singles, Singles, Singles, Singles]  # shared blocks, as rows x columns

_STRIP = 64  # features per matrix product
_VECTOR = 8  # values that the processor takes at once
# Of a column's scatter. What is left of it below this is rounding error, as in a copied feature.
_LEAST_SHARE = 1e-4
_TINY = float32(1e-30)


class Base(NamedTuple):
    """What the resamples of a batch have in common."""

    means: Singles  # groups x 2 x features: of all samples, or for splits of each class
    rows: Singles  # 2 x features x samples: deviations, weighted as in equation 2
    own: Singles  # 3 x features: the products of those rows


class Fit(NamedTuple):
    """What one resample makes of each feature."""

    gaps: Singles  # 2 x features: the difference of the class means
    removed: Singles  # 2 x features x rows
    own_removed: Singles  # 3 x features: the products of those rows
    own: Singles  # 3 x features: the scatter


class Shares(NamedTuple):
    """The constants of a permutation: a class's part of equation 2, and of Welch's variance."""

    small: float32
    large: float32
    small_welch: float32
    large_welch: float32
    between: float32  # times the square of the gap, it is the scatter between the classes
    least: float32  # scatter


@inner_kernel
def _direction(a: Own, b: Own, shared: Four, gap_a: Two, gap_b: Two, least: float32) -> Four:
    """Equation 1, by eliminating the four values in turn. No pivot may fall below `least`."""
    inverse_0 = float32(1) / max(a[0], least)
    l10, l20, l30 = a[1] * inverse_0, shared[0] * inverse_0, shared[1] * inverse_0
    inverse_1 = float32(1) / max(a[2] - l10 * a[1], least)
    s21, s31 = shared[2] - l10 * shared[0], shared[3] - l10 * shared[1]
    l21, l31 = s21 * inverse_1, s31 * inverse_1
    inverse_2 = float32(1) / max(b[0] - l20 * shared[0] - l21 * s21, least)
    s32 = b[1] - l20 * shared[1] - l21 * s31
    l32 = s32 * inverse_2
    pivot_3 = max(b[2] - l30 * shared[1] - l31 * s31 - l32 * s32, least)

    g0 = gap_a[0]
    g1 = gap_a[1] - l10 * g0
    g2 = gap_b[0] - l20 * g0 - l21 * g1
    g3 = gap_b[1] - l30 * g0 - l31 * g1 - l32 * g2

    w3 = g3 / pivot_3
    w2 = g2 * inverse_2 - l32 * w3
    w1 = g1 * inverse_1 - l21 * w2 - l31 * w3
    return g0 * inverse_0 - l10 * w1 - l20 * w2 - l30 * w3, w1, w2, w3


@inner_kernel
def _along(own: Own, u: float32, v: float32) -> float32:
    return u * (u * own[0] + (v + v) * own[1]) + v * v * own[2]


@inner_kernel
def _less(base: Four, removed: Four, factor: float32) -> Four:
    return (
        base[0] - factor * removed[0],
        base[1] - factor * removed[1],
        base[2] - factor * removed[2],
        base[3] - factor * removed[3],
    )


@inner_kernel
def _feature(fit: Fit, k: int) -> tuple[Two, Own, Own]:
    gaps, own, removed = fit.gaps, fit.own, fit.own_removed
    return (
        (gaps[0, k], gaps[1, k]),
        (own[0, k], own[1, k], own[2, k]),
        (removed[0, k], removed[1, k], removed[2, k]),
    )


@inner_kernel
def _t_square(
    a: tuple[Two, Own, Own], b: tuple[Two, Own, Own], base: Four, removed: Four, shares: Shares
) -> float32:
    """The square of equation 3.

    The scatter solved here also holds that between the classes, which turns no direction.
    """
    (gap_a, own_a, removed_a), (gap_b, own_b, removed_b) = a, b
    shared = _less(base, removed, shares.large - shares.small)
    w0, w1, w2, w3 = _direction(own_a, own_b, shared, gap_a, gap_b, shares.least)
    gap = w0 * gap_a[0] + w1 * gap_a[1] + w2 * gap_b[0] + w3 * gap_b[1]
    mixed = w0 * (w2 * removed[0] + w3 * removed[1]) + w1 * (w2 * removed[2] + w3 * removed[3])
    small = _along(removed_a, w0, w1) + _along(removed_b, w2, w3) + mixed + mixed
    # Along Fisher's direction the whole scatter equals the gap, which gives the other class's.
    large = (gap - shares.small * small) / shares.large - shares.between * gap * gap
    variance = shares.small_welch * small + shares.large_welch * large
    return gap * gap / max(variance, float32(1e-5) * shares.large_welch * abs(gap) + _TINY)


@inner_kernel
def _least_scatter(sizes: Integers) -> float32:
    return float32(_LEAST_SHARE * max(sizes[0], sizes[1]))


@inner_kernel
def _shares(sizes: Integers) -> Shares:
    small, large = float(min(sizes[0], sizes[1])), float(max(sizes[0], sizes[1]))
    n = small + large
    return Shares(
        float32(small / n),
        float32(large / n),
        float32(1 / (small * (small - 1))),
        float32(1 / (large * (large - 1))),
        float32(small * large / n),
        _least_scatter(sizes),
    )


@kernel
def _sums(values: Singles, members: Integers) -> Singles:
    sums = np.zeros((2, values.shape[2]), float32)
    for tissue in range(2):
        total = sums[tissue]
        for i in members:
            row = values[tissue, i]
            for k in range(len(row)):
                total[k] += row[k]
    return sums


@kernel
def _shifted(
    values: Singles, members: Integers, origin: Singles, scale: float, out: Singles
) -> None:
    """Write `scale` * (values - `origin`) of the members to the first rows of `out`."""
    factor = float32(scale)
    for tissue in range(2):
        centre = origin[tissue]
        for place, i in enumerate(members):
            row, written = values[tissue, i], out[tissue, place]
            for k in range(len(row)):
                written[k] = factor * (row[k] - centre[k])


@kernel
def _by_feature(rows: Singles) -> Singles:
    """From 2 x samples x features to 2 x features x samples."""
    _, n_rows, width = rows.shape
    columns = np.empty((2, width, n_rows), float32)
    for tissue in range(2):
        for k in range(width):
            for i in range(n_rows):
                columns[tissue, k, i] = rows[tissue, i, k]
    return columns


@kernel
def _own_products(rows: Singles) -> Singles:
    _, n_rows, width = rows.shape
    own = np.zeros((3, width), float32)
    first, mixed, second = own[0], own[1], own[2]
    for i in range(n_rows):
        x, y = rows[0, i], rows[1, i]
        for k in range(width):
            first[k] += x[k] * x[k]
            mixed[k] += x[k] * y[k]
            second[k] += y[k] * y[k]
    return own


@kernel
def _fit(gaps: Singles, rows: Singles, own_base: Singles, factor: float32) -> Fit:
    """From the removed rows, as 2 x rows x features."""
    removed = _own_products(rows)
    return Fit(gaps, _by_feature(rows), removed, own_base - factor * removed)


@kernel
def base_of(means: Singles, deviations: Singles) -> Base:
    return Base(means, _by_feature(deviations), _own_products(deviations))


@kernel
def fit_permutation(values: Singles, base: Base, order: Integers, sizes: Integers) -> Fit:
    low, high = order[: sizes[0]], order[sizes[0] :]
    # The same division of the samples must round the same way, or it would not tie with itself.
    members = np.sort(low if (len(low), low.min()) < (len(high), high.min()) else high)
    mean = _sums(values, members) / float32(len(members))
    rows = np.empty((2, len(members), values.shape[2]), float32)
    _shifted(values, members, mean, 1.0, rows)
    gaps = (mean - base.means[0]) * float32(len(order) / (len(order) - len(members)))
    shares = _shares(sizes)
    return _fit(gaps, rows, base.own, shares.large - shares.small)


@kernel
def fit_split(
    values: Singles, base: Base, order: Integers, sizes: Integers
) -> tuple[Fit, Singles, Singles]:
    """With each class's test samples, measured from the threshold.

    The test samples are padded with zeros to a multiple of four.
    """
    width, n_fitted = values.shape[2], sizes[0] + sizes[1]
    tested = order[n_fitted : n_fitted + sizes[2]], order[n_fitted + sizes[2] :]
    rows = np.empty((2, sizes[2] + sizes[3], width), float32)
    fitted_means = np.empty((2, 2, width), float32)
    for code, members in enumerate(tested):
        n_train, n_test, mean = sizes[code], len(members), base.means[code]
        excess = _sums(values, members) - float32(n_test) * mean
        fitted_means[code] = mean - excess / float32(n_train)
        # From this origin, the rows' products also allow for the move of the class's mean.
        origin = mean - excess * float32((np.sqrt(1 + n_test / n_train) - 1) / n_test)
        _shifted(values, members, origin, np.sqrt(n_train / n_fitted), rows[:, code * sizes[2] :])
    midpoints = (fitted_means[0] + fitted_means[1]) / float32(2)
    test_0 = np.zeros((2, -(-sizes[2] // 4) * 4, width), float32)
    test_1 = np.zeros((2, -(-sizes[3] // 4) * 4, width), float32)
    _shifted(values, tested[0], midpoints, 1.0, test_0)
    _shifted(values, tested[1], midpoints, 1.0, test_1)
    return _fit(fitted_means[1] - fitted_means[0], rows, base.own, float32(1)), test_0, test_1


@inner_kernel
def _block(matrices: Products, a: int, b: int) -> Four:
    return matrices[0][a, b], matrices[1][a, b], matrices[2][a, b], matrices[3][a, b]


@kernel
def products(rows: Singles, first: int, last: int, columns: Singles, end: int) -> Products:
    """Of the features of `rows` from `first` to `last` with those of `columns` up to `end`."""
    height = last - first
    strip = rows[:, first:last].copy().reshape(2 * height, rows.shape[2])
    with_0, with_1 = strip @ columns[0, :end].T, strip @ columns[1, :end].T
    return with_0[:height], with_1[:height], with_0[height:], with_1[height:]


@inner_kernel
def _pair_products(removed: Singles, a: int, b: int) -> Four:
    p00 = p01 = p10 = p11 = float32(0)
    for i in range(removed.shape[2]):
        p00 += removed[0, a, i] * removed[0, b, i]
        p01 += removed[0, a, i] * removed[1, b, i]
        p10 += removed[1, a, i] * removed[0, b, i]
        p11 += removed[1, a, i] * removed[1, b, i]
    return p00, p01, p10, p11


@kernel
def single_t_squares(fit: Fit, sizes: Integers) -> Singles:
    """Each feature beside one that is always 0."""
    shares, squares = _shares(sizes), np.empty(fit.gaps.shape[1], float32)
    zero = float32(0)
    nothing = (zero, zero), (zero, zero, zero), (zero, zero, zero)
    unshared = zero, zero, zero, zero
    for k in range(len(squares)):
        squares[k] = _t_square(_feature(fit, k), nothing, unshared, unshared, shares)
    return squares


@kernel
def listed_t_squares(
    values: Singles, base: Base, pairs: Integers, orders: Integers, sizes: Integers
) -> Singles:
    """Resamples x pairs."""
    shares, squares = _shares(sizes), np.empty((len(orders), len(pairs)), float32)
    shared = [_pair_products(base.rows, a, b) for a, b in pairs]
    for resample, order in enumerate(orders):
        fit = fit_permutation(values, base, order, sizes)
        alone = single_t_squares(fit, sizes)
        for k in range(len(pairs)):
            a, b = pairs[k, 0], pairs[k, 1]
            if a == b:
                squares[resample, k] = alone[a]
                continue
            removed = _pair_products(fit.removed, a, b)
            squares[resample, k] = _t_square(
                _feature(fit, a), _feature(fit, b), shared[k], removed, shares
            )
    return squares


@kernel
def tile_t_squares(
    rows: Fit, columns: Fit, base: Products, diagonal: bool, sizes: Integers, squares: Singles
) -> None:
    """Write to `squares` those of every feature of `rows` with every one of `columns`."""
    shares, (height, width) = _shares(sizes), squares.shape
    for first in range(0, height, _STRIP):
        last = min(first + _STRIP, height)
        end = last if diagonal else width
        removed = products(rows.removed, first, last, columns.removed, end)
        for a in range(first, last):
            own, written = _feature(rows, a), squares[a]
            for b in range(end):
                written[b] = _t_square(
                    own,
                    _feature(columns, b),
                    _block(base, a, b),
                    _block(removed, a - first, b),
                    shares,
                )


@inner_kernel
def _split_direction(
    a: tuple[Two, Own, Own], b: tuple[Two, Own, Own], base: Four, removed: Four, least: float32
) -> Four:
    return _direction(a[1], b[1], _less(base, removed, float32(1)), a[0], b[0], least)


@inner_kernel
def _is_below(w: Four, x0: float32, x1: float32, y0: float32, y1: float32) -> bool:
    return bool(w[0] * x0 + w[1] * x1 + w[2] * y0 + w[3] * y1 < 0)


@inner_kernel
def _add_row_below(
    own: Singles, others: Singles, a: int, weights: Singles, end: int, below: Counts
) -> None:
    """Count the test samples that are called class 0.

    Four samples at a time, so that weights and counts are read a quarter as often.
    """
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    for i in range(0, own.shape[1], 4):
        x0, x1, x2, x3 = own[0, i, a], own[0, i + 1, a], own[0, i + 2, a], own[0, i + 3, a]
        y0, y1, y2, y3 = own[1, i, a], own[1, i + 1, a], own[1, i + 2, a], own[1, i + 3, a]
        p0, p1, p2, p3 = others[0, i], others[0, i + 1], others[0, i + 2], others[0, i + 3]
        q0, q1, q2, q3 = others[1, i], others[1, i + 1], others[1, i + 2], others[1, i + 3]
        for b in range(end):
            w = w0[b], w1[b], w2[b], w3[b]
            count = int32(below[b] + _is_below(w, x0, y0, p0[b], q0[b]))
            count = int32(count + _is_below(w, x1, y1, p1[b], q1[b]))
            count = int32(count + _is_below(w, x2, y2, p2[b], q2[b]))
            below[b] = int32(count + _is_below(w, x3, y3, p3[b], q3[b]))


@kernel
def add_tile_below(
    rows: tuple[Fit, Singles, Singles],
    columns: tuple[Fit, Singles, Singles],
    base: Products,
    diagonal: bool,
    sizes: Integers,
    below: Counts,
) -> None:
    """Add to `below` (classes x rows x columns) one split's test samples called class 0."""
    (fit, test_0, test_1), (other, other_0, other_1) = rows, columns
    least, (height, width) = _least_scatter(sizes), below[0].shape
    weights = np.empty((4, width), float32)
    for first in range(0, height, _STRIP):
        last = min(first + _STRIP, height)
        end = last if diagonal else width
        removed = products(fit.removed, first, last, other.removed, end)
        for a in range(first, last):
            own = _feature(fit, a)
            if diagonal:
                end = (a // _VECTOR + 1) * _VECTOR
            for b in range(end):
                weights[0, b], weights[1, b], weights[2, b], weights[3, b] = _split_direction(
                    own,
                    _feature(other, b),
                    _block(base, a, b),
                    _block(removed, a - first, b),
                    least,
                )
            _add_row_below(test_0, other_0, a, weights, end, below[0, a])
            _add_row_below(test_1, other_1, a, weights, end, below[1, a])


@inner_kernel
def _count_below(tested: Singles, a: int, b: int, w: Four) -> int32:
    count = int32(0)
    for i in range(tested.shape[2]):
        below = _is_below(w, tested[0, a, i], tested[1, a, i], tested[0, b, i], tested[1, b, i])
        count = int32(count + below)
    return count


@kernel
def listed_below(
    values: Singles, base: Base, pairs: Integers, orders: Integers, sizes: Integers
) -> Counts:
    """Classes x pairs: the test samples that are called class 0, summed over the splits."""
    least, below = _least_scatter(sizes), np.zeros((2, len(pairs)), int32)
    shared = [_pair_products(base.rows, a, b) for a, b in pairs]
    for order in orders:
        fit, test_0, test_1 = fit_split(values, base, order, sizes)
        low, high = _by_feature(test_0), _by_feature(test_1)
        for k in range(len(pairs)):
            a, b = pairs[k, 0], pairs[k, 1]
            removed = _pair_products(fit.removed, a, b)
            w = _split_direction(_feature(fit, a), _feature(fit, b), shared[k], removed, least)
            below[0, k] += _count_below(low, a, b, w)
            below[1, k] += _count_below(high, a, b, w)
    return below
