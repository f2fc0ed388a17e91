"""Fisher's two projections, Welch's t and the test error, refitted for every resample.

`values` is tissues x samples x features. A resample is an `order` of samples, cut by `sizes` into
the training samples of class 0 and of class 1, then the test samples of each.

Step one leaves every feature with a within-class scatter of 1. The scatter matrix of a pair is then
[[1, r], [r, 1]], so step two needs one product per pair, and for a tile of pairs those are a matrix
product. A feature paired with itself is that feature alone.
"""

import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.compiled import inner_kernel, kernel

Counts = NDArray[np.int32]

# Features are padded to a multiple of this, so that vectorised loops have no scalar tail.
LANES = 32
# Clipping r is the smallest ridge that keeps the scatter's condition number below 20,000.
MOST_CORRELATION = float32(1 - 1e-4)

_STRIP = 2 * LANES  # rows per matrix product
# For values of variance 1, less than these is rounding error.
_LEAST_SCATTER, _LEAST_GAP = float32(1e-6), float32(1e-5)
_TINY = float32(1e-30)
# The rows of a fit. GAP is the difference of the class means and VARIANCE is Welch's, of that gap.
FIRST_WEIGHT, SECOND_WEIGHT, MIDPOINT, GAP, VARIANCE = range(5)


@inner_kernel
def _direction(gap_a: float32, gap_b: float32, r: float32) -> tuple[float32, float32]:
    """Equation 1, up to a positive factor."""
    r = min(max(r, -MOST_CORRELATION), MOST_CORRELATION)
    return gap_a - r * gap_b, gap_b - r * gap_a


@inner_kernel
def _welch_factors(sizes: Integers) -> tuple[float32, float32]:
    """From each class's part of the scatter (equation 2) to its part of Welch's variance."""
    n0, n1 = float(sizes[0]), float(sizes[1])
    return float32((n0 + n1) / (n0 * n0 * (n0 - 1))), float32((n0 + n1) / (n1 * n1 * (n1 - 1)))


@inner_kernel
def _t_square(
    gap_a: float32,
    gap_b: float32,
    variance_a: float32,
    variance_b: float32,
    r: float32,
    covariance: float32,
) -> float32:
    """The square of equation 3, on a pair's projection."""
    u, v = _direction(gap_a, gap_b, r)
    apart = u * u * variance_a + v * v * variance_b
    variance = max(apart + float32(2) * u * v * covariance, float32(1e-5) * apart + _TINY)
    gap = u * gap_a + v * gap_b
    return gap * gap / variance


@inner_kernel
def _slope(gap_a: float32, gap_b: float32, r: float32) -> tuple[float32, bool]:
    """Class 0 is called where slope * a + b < 0, or class 1 if the flag is set."""
    u, v = _direction(gap_a, gap_b, r)
    return u / (v if abs(v) > float32(1e-20) else float32(1e-20)), bool(v < float32(-1e-20))


@inner_kernel
def _misses(below_0: int32, below_1: int32, swapped: bool, n0: int32, n1: int32) -> int32:
    """The balanced error times 2 n0 n1: a whole number, so that equal errors tie exactly."""
    lead = int32(int32(below_1 * n0) - int32(below_0 * n1))
    return int32(int32(n0 * n1) + (int32(-lead) if swapped else lead))


@inner_kernel
def _gain(pair: float32, member: float32, inverse_freedom: float32) -> float32:
    """Rao's statistic for what a pair adds to a member, from the squares of their t."""
    return (pair - member) / (float32(1) + member * inverse_freedom)


@kernel
def gains(pairs: Singles, members: Singles, n_samples: int) -> Singles:
    result = np.empty(len(pairs), float32)
    for k in range(len(pairs)):
        result[k] = _gain(pairs[k], members[k], float32(1 / (n_samples - 2)))
    return result


@kernel
def _class_moments(values: Singles, members: Integers, share: float) -> Singles:
    """Both tissues' means, then `share` of the squares and of the product of their deviations."""
    moments = np.zeros((5, values.shape[2]), float32)
    first, second, first_squares, second_squares, products = moments
    paired = len(values) == 2
    for tissue in range(len(values)):
        mean = moments[tissue]
        for i in members:
            row = values[tissue, i]
            for k in range(len(mean)):
                mean[k] += row[k]
        mean /= float32(len(members))
    for i in members:
        x, y = values[0, i], values[-1, i]
        if paired:
            for k in range(len(x)):
                dx, dy = x[k] - first[k], y[k] - second[k]
                first_squares[k] += dx * dx
                second_squares[k] += dy * dy
                products[k] += dx * dy
        else:
            for k in range(len(x)):
                first_squares[k] += (x[k] - first[k]) * (x[k] - first[k])
    moments[2:] *= float32(share)
    return moments


@inner_kernel
def _scatter_along(moments: Singles, k: int, u: float32, v: float32) -> float32:
    return float32(u * u * moments[2, k] + v * v * moments[3, k] + (u + u) * v * moments[4, k])


@kernel
def fit_features(values: Singles, order: Integers, sizes: Integers) -> Singles:
    """Step one. Each projection rises towards class 1."""
    n0, n = sizes[0], sizes[0] + sizes[1]
    low = _class_moments(values, order[:n0], n0 / n)
    high = _class_moments(values, order[n0:n], 1 - n0 / n)
    factor_0, factor_1 = _welch_factors(sizes)
    fit = np.empty((5, values.shape[2]), float32)
    for k in range(values.shape[2]):
        scale_x = float32(1) / np.sqrt(max(low[2, k] + high[2, k], _LEAST_SCATTER))
        scale_y = float32(1) / np.sqrt(max(low[3, k] + high[3, k], _LEAST_SCATTER))
        gap_x, gap_y = high[0, k] - low[0, k], high[1, k] - low[1, k]
        gap_x = gap_x if abs(gap_x) > _LEAST_GAP else float32(0)
        gap_y = gap_y if abs(gap_y) > _LEAST_GAP else float32(0)
        r = (low[4, k] + high[4, k]) * scale_x * scale_y
        u, v = _direction(gap_x * scale_x, gap_y * scale_y, r)
        u = u if abs(u) + abs(v) > 0 else float32(1)  # no gap: any direction will do
        r = min(max(r, -MOST_CORRELATION), MOST_CORRELATION)
        length = np.sqrt(u * u + v * v + float32(2) * u * v * r)
        u, v = u * scale_x / length, v * scale_y / length
        fit[FIRST_WEIGHT, k], fit[SECOND_WEIGHT, k] = u, v
        fit[MIDPOINT, k] = (u * (low[0, k] + high[0, k]) + v * (low[1, k] + high[1, k])) / float32(
            2
        )
        fit[GAP, k] = u * gap_x + v * gap_y
        welch = factor_0 * _scatter_along(low, k, u, v) + factor_1 * _scatter_along(high, k, u, v)
        fit[VARIANCE, k] = max(welch, min(factor_0, factor_1))
    return fit


@kernel
def _projected(
    values: Singles, fit: Singles, members: Integers, shift: float, share: float, multiple: int
) -> Singles:
    """Samples x features, measured from `shift` gaps past the midpoint, and padded with zeros."""
    scale = float32(np.sqrt(share))
    u, v = scale * fit[FIRST_WEIGHT], scale * fit[SECOND_WEIGHT]
    centre = scale * (fit[MIDPOINT] + float32(shift) * fit[GAP])
    rows = np.empty((-(-len(members) // multiple) * multiple, len(u)), float32)
    rows[len(members) :] = 0
    for place, i in enumerate(members):
        x, y, row = values[0, i], values[-1, i], rows[place]
        for k in range(len(row)):
            row[k] = u[k] * x[k] + v[k] * y[k] - centre[k]
    return rows


@kernel
def _by_feature(rows: Singles) -> Singles:
    n, width = rows.shape
    columns = np.empty((width, n), float32)
    for k in range(width):
        for i in range(n):
            columns[k, i] = rows[i, k]
    return columns


@kernel
def _deviations(
    values: Singles, fit: Singles, order: Integers, sizes: Integers, code: int, multiple: int
) -> Singles:
    """One class's training samples (features x samples); their products are its part of r."""
    members = order[code * sizes[0] :][: sizes[code]]
    share = sizes[code] / (sizes[0] + sizes[1])
    return _by_feature(_projected(values, fit, members, code - 0.5, share, multiple))


@kernel
def _tested(
    values: Singles, fit: Singles, order: Integers, sizes: Integers, code: int, multiple: int
) -> Singles:
    """One class's test samples (samples x features), measured from the threshold."""
    members = order[sizes[0] + sizes[1] + code * sizes[2] :][: sizes[2 + code]]
    return _projected(values, fit, members, 0.0, 1.0, multiple)


@kernel
def _training(
    values: Singles, order: Integers, sizes: Integers, multiple: int
) -> tuple[Singles, Singles, Singles]:
    fit = fit_features(values, order, sizes)
    low = _deviations(values, fit, order, sizes, 0, multiple)
    return fit, low, _deviations(values, fit, order, sizes, 1, multiple)


@inner_kernel
def _product(columns: Singles, a: int, b: int) -> float32:
    total = float32(0)
    for i in range(columns.shape[1]):
        total += columns[a, i] * columns[b, i]
    return total


@kernel
def listed_t_squares(
    values: Singles, pairs: Integers, orders: Integers, sizes: Integers
) -> Singles:
    """Resamples x pairs."""
    squares = np.empty((len(orders), len(pairs)), float32)
    factor_0, factor_1 = _welch_factors(sizes)
    for resample, order in enumerate(orders):
        fit, low, high = _training(values, order, sizes, LANES)
        gap, variance = fit[GAP], fit[VARIANCE]
        for k in range(len(pairs)):
            a, b = pairs[k, 0], pairs[k, 1]
            if a == b:
                squares[resample, k] = gap[a] * gap[a] / variance[a]
                continue
            r0, r1 = _product(low, a, b), _product(high, a, b)
            squares[resample, k] = _t_square(
                gap[a], gap[b], variance[a], variance[b], r0 + r1, factor_0 * r0 + factor_1 * r1
            )
    return squares


@inner_kernel
def _count_below(columns: Singles, a: int, b: int, slope: float32) -> int32:
    count = int32(0)
    for i in range(columns.shape[1]):
        count = int32(count + (slope * columns[a, i] + columns[b, i] < 0))
    return count


@kernel
def listed_misses(values: Singles, pairs: Integers, orders: Integers, sizes: Integers) -> Counts:
    """For each pair, summed over the resamples."""
    misses = np.zeros(len(pairs), int32)
    for order in orders:
        fit, low, high = _training(values, order, sizes, LANES)
        test_0 = _by_feature(_tested(values, fit, order, sizes, 0, LANES))
        test_1 = _by_feature(_tested(values, fit, order, sizes, 1, LANES))
        for k in range(len(pairs)):
            a, b = pairs[k, 0], pairs[k, 1]
            r = float32(1) if a == b else _product(low, a, b) + _product(high, a, b)
            slope, swapped = _slope(fit[GAP, a], fit[GAP, b], r)
            below_0, below_1 = _count_below(test_0, a, b, slope), _count_below(test_1, a, b, slope)
            misses[k] += _misses(below_0, below_1, swapped, int32(sizes[2]), int32(sizes[3]))
    return misses


@inner_kernel
def _row_end(a: int, width: int, diagonal: bool) -> int:
    """A tile on the diagonal is symmetric, so a row stops soon after its own feature."""
    return (a // LANES + 1) * LANES if diagonal else width


@kernel
def tile_t_squares(
    rows: Singles,
    columns: Singles,
    diagonal: bool,
    order: Integers,
    sizes: Integers,
    squares: Singles,
) -> tuple[Singles, Singles]:
    """Write to `squares` those of every feature of `rows` with every one of `columns`.

    Returns the squares of the rows alone, and of the columns.
    """
    height, width = squares.shape
    factor_0, factor_1 = _welch_factors(sizes)
    own = fit, low, high = _training(rows, order, sizes, 1)
    other, other_low, other_high = own if diagonal else _training(columns, order, sizes, 1)
    gaps, variances = other[GAP], other[VARIANCE]
    for first in range(0, height, _STRIP):
        last = min(first + _STRIP, height)
        end = _row_end(last - 1, width, diagonal)
        part_0 = low[first:last] @ other_low[:end].T
        part_1 = high[first:last] @ other_high[:end].T
        for a in range(first, last):
            gap, variance, written = fit[GAP, a], fit[VARIANCE, a], squares[a]
            r0, r1 = part_0[a - first], part_1[a - first]
            for b in range(_row_end(a, width, diagonal)):
                covariance = factor_0 * r0[b] + factor_1 * r1[b]
                written[b] = _t_square(
                    gap, gaps[b], variance, variances[b], r0[b] + r1[b], covariance
                )
    return fit[GAP] ** 2 / fit[VARIANCE], gaps**2 / variances


@kernel
def tally(
    squares: Singles,
    rows_alone: Singles,
    columns_alone: Singles,
    diagonal: bool,
    n_samples: int,
    thresholds: Singles,
    reached: Counts,
) -> tuple[float32, float32]:
    """Count in `reached` a tile's squares of t that reach `thresholds`.

    Returns the largest square, and the largest gain.
    """
    height, width = squares.shape
    inverse_freedom = float32(1 / (n_samples - 2))
    # As integers: the compiler vectorises their maximum, and they sort as positive floats do.
    top_t = top_gain = int32(0)
    for a in range(height):
        row, own, threshold, count = squares[a], rows_alone[a], thresholds[a], reached[a]
        for b in range(_row_end(a, width, diagonal)):
            gain = _gain(row[b], min(own, columns_alone[b]), inverse_freedom)
            top_t = max(top_t, float32(row[b]).view(int32))
            top_gain = max(top_gain, float32(gain).view(int32))
            count[b] = int32(count[b] + (row[b] >= threshold[b]))
    return int32(top_t).view(float32), int32(top_gain).view(float32)


@inner_kernel
def _count_row_below(
    own: Singles, others: Singles, a: int, slopes: Singles, end: int, below: Counts
) -> None:
    """Four test samples at a time, so that slopes and counts are read a quarter as often."""
    for b in range(end):
        below[b] = 0
    for i in range(0, len(own), 4):
        x0, x1, x2, x3 = own[i, a], own[i + 1, a], own[i + 2, a], own[i + 3, a]
        y0, y1, y2, y3 = others[i], others[i + 1], others[i + 2], others[i + 3]
        for b in range(end):
            slope = slopes[b]
            count = int32(below[b] + (slope * x0 + y0[b] < 0))
            count = int32(count + (slope * x1 + y1[b] < 0))
            count = int32(count + (slope * x2 + y2[b] < 0))
            below[b] = int32(count + (slope * x3 + y3[b] < 0))


@kernel
def _split(
    values: Singles, order: Integers, sizes: Integers
) -> tuple[Singles, Singles, Singles, Singles]:
    """The gaps, the training deviations of both classes together, and each class's test samples."""
    fit = fit_features(values, order, sizes)
    n0, n = sizes[0], sizes[0] + sizes[1]
    low = _projected(values, fit, order[:n0], -0.5, n0 / n, 1)
    high = _projected(values, fit, order[n0:n], 0.5, 1 - n0 / n, 1)
    return (
        fit[GAP],
        _by_feature(np.concatenate((low, high))),
        _tested(values, fit, order, sizes, 0, 4),
        _tested(values, fit, order, sizes, 1, 4),
    )


@kernel
def tile_misses(
    rows: Singles, columns: Singles, diagonal: bool, orders: Integers, sizes: Integers
) -> Counts:
    """For every feature of `rows` with every one of `columns`, summed over the resamples."""
    height, width = rows.shape[2], columns.shape[2]
    n0, n1 = int32(sizes[2]), int32(sizes[3])
    misses = np.zeros((height, width), int32)
    slopes, swapped = np.empty(width, float32), np.empty(width, int32)
    below_0, below_1 = np.empty(width, int32), np.empty(width, int32)
    for order in orders:
        own = gaps, training, test_0, test_1 = _split(rows, order, sizes)
        other_gaps, other, other_0, other_1 = own if diagonal else _split(columns, order, sizes)
        for first in range(0, height, _STRIP):
            last = min(first + _STRIP, height)
            products = training[first:last] @ other[: _row_end(last - 1, width, diagonal)].T
            for a in range(first, last):
                end, gap, r, row = (
                    _row_end(a, width, diagonal),
                    gaps[a],
                    products[a - first],
                    misses[a],
                )
                for b in range(end):
                    slopes[b], swapped[b] = _slope(gap, other_gaps[b], r[b])
                _count_row_below(test_0, other_0, a, slopes, end, below_0)
                _count_row_below(test_1, other_1, a, slopes, end, below_1)
                for b in range(end):
                    row[b] = int32(
                        row[b] + _misses(below_0[b], below_1[b], swapped[b] != 0, n0, n1)
                    )
    return misses
