"""One SMO solver for C-SVC, nu-SVR and censored nu-SVR.

All three duals are: minimise b'Kb / 2 - target'b, where b is the sum of one or two *sides*. A side
is a vector inside a box, with a fixed total. C-SVC has one side, with total 0. nu-SVR has one for
the samples above the tube and one for those below, with opposite totals.

Because b sums to zero, K can be replaced by -D, where D[i, j] is half the squared distance between
two samples in the kernel's feature space; only the intercept changes. D keeps its precision in
float32 when gamma is tiny, where K would round to 1, and 2 D[i, j] is the curvature of an SMO step.

A held-out sample has an empty box. It takes no part in the fit, yet its residual is kept up to date
like any other, so its prediction costs nothing.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005), as in libsvm.
"""

import numpy as np
from numpy import float32, int32

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.compiled import inner_kernel, kernel

# Samples are padded to a multiple of this, so that vectorised loops have no scalar tail.
LANES = 32
# The gamma that stands for the linear kernel.
LINEAR = 0.0

_BAND = 2 * LANES  # rows per matrix product: fewer, and BLAS spends its time packing
_BARRED = float32(1e30)
_LEAST_DISTANCE = float32(1e-12)
_ROUNDING = float(np.finfo(np.float32).eps)
_RISE, _FALL = 0, 1


@kernel
def aligned(size: int) -> Singles:
    """Starts on a cache line, so that no vector straddles two."""
    memory = np.empty(size + 15, float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + size]


@inner_kernel
def _one_minus_exp2(power: float32) -> float32:
    """1 - 2**power for power <= 0, to float32 precision. Unlike libm's, it vectorises."""
    power = max(power, float32(-60))
    whole = np.rint(power)
    rest = power - whole
    series = float32(1.5403530e-4) + rest * float32(1.5252734e-5)
    series = float32(1.3333558e-3) + rest * series
    series = float32(9.6181291e-3) + rest * series
    series = float32(5.5504109e-2) + rest * series
    series = float32(2.4022651e-1) + rest * series
    series = float32(6.9314718e-1) + rest * series
    scale = int32((int32(whole) + 127) << 23).view(float32)
    return float32((float32(1) - scale) - scale * (rest * series))


@inner_kernel
def _distances_from_products(
    products: Singles, halves: Singles, first: int, gamma: float, distances: Singles
) -> None:
    rate = float32(-2 * gamma / np.log(2))
    for row in range(products.shape[0]):
        own = halves[first + row]
        target = distances[first + row]
        for k in range(products.shape[1]):
            half_square = max(own + halves[k] - products[row, k], float32(0))
            target[k] = half_square if gamma == LINEAR else _one_minus_exp2(rate * half_square)
        target[first + row] = 0


@inner_kernel
def _mirror_strip(distances: Singles, first: int) -> None:
    for column in range(first):
        target = distances[column, first : first + LANES]
        for k in range(LANES):
            target[k] = distances[np.uint64(first + k), column]


@kernel
def fill_distances(columns: Singles, subset: Flags, gamma: float, distances: Singles) -> None:
    """D over a subset of `columns` (features x padded samples): one half, then its mirror image."""
    n = columns.shape[1]
    features = np.flatnonzero(subset)
    points, halves = np.empty((n, len(features)), float32), np.zeros(n, float32)
    for place in range(len(features)):
        column = columns[features[place]]
        for k in range(n):
            halves[k] += float32(0.5) * column[k] * column[k]
        for k in range(n):
            points[k, place] = column[k]
    scratch = np.empty(_BAND * n, float32)
    for first in range(0, n, _BAND):
        end = min(first + _BAND, n)
        products = scratch[: (end - first) * end].reshape(end - first, end)
        np.dot(points[first:end], points[:end].T, products)
        _distances_from_products(products, halves, first, gamma, distances)
        for strip in range(first, end, LANES):
            _mirror_strip(distances, strip)


@inner_kernel
def _index_mask(n: int) -> int32:
    mask = int32(LANES - 1)
    while mask < n - 1:
        mask = int32(2 * mask + 1)
    return mask


@inner_kernel
def _tagged(value: float32, index: int, index_mask: int32) -> int32:
    """An integer that sorts as `value` does and has `index` in its last bits.

    The compiler vectorises an integer maximum, but not a float argmax.
    """
    bits = float32(value).view(int32)
    ordered = int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
    return int32((ordered & ~index_mask) | index)


@inner_kernel
def _set_bars(bars: Singles, side: int, k: int, value: float, low: float, high: float) -> None:
    """Bars are subtracted from residuals, so that the loops over samples need no branches."""
    bars[side, _RISE, k] = 0 if value < high else _BARRED
    bars[side, _FALL, k] = 0 if value > low else _BARRED


@inner_kernel
def _move_and_pick(
    distances: Singles,
    residual: Singles,
    i: int,
    j: int,
    step: float32,
    bars: Singles,
    level: float32,
    index_mask: int32,
) -> int:
    """Apply a step from j to i, and return the largest residual's sample among those free to rise.

    Measuring from `level` leaves the tag enough precision as the residuals close in on it.
    """
    best = int32(-(2**31))
    for k in range(len(residual)):
        moved = residual[k] + step * (distances[i, k] - distances[j, k])
        residual[k] = moved
        best = max(best, _tagged(moved - level - bars[k], k, index_mask))
    return int(best & index_mask)


@inner_kernel
def _pick_partner(
    distances: Singles, residual: Singles, i: int, bars: Singles, index_mask: int32
) -> tuple[int, float32]:
    """The sample whose fall, with i's rise, gains most; and the largest violation."""
    top = residual[i]
    best, widest = int32(0), int32(0)
    for k in range(len(residual)):
        gap = max(top - residual[k] - bars[k], float32(0))
        gain = gap * gap / max(distances[i, k], _LEAST_DISTANCE)
        best = max(best, int32((float32(gain).view(int32) & ~index_mask) | k))
        widest = max(widest, float32(gap).view(int32))
    return int(best & index_mask), int32(widest).view(float32)


@inner_kernel
def _add_row(distances: Singles, residual: Singles, i: int, step: float32) -> None:
    for k in range(len(residual)):
        residual[k] += step * distances[i, k]


@inner_kernel
def _restore_total(
    distances: Singles,
    residual: Singles,
    values: Floats,
    low: Floats,
    high: Floats,
    total: float,
) -> None:
    """Pull a side into its box, then make up its total where the residuals most call for it."""
    missing, index_mask = total, _index_mask(len(values))
    for k in range(len(values)):
        clipped = min(max(values[k], low[k]), high[k])
        if clipped != values[k]:
            _add_row(distances, residual, k, float32(clipped - values[k]))
            values[k] = clipped
        missing -= clipped
    while missing != 0:
        limit, sign = (high, 1) if missing > 0 else (low, -1)
        best = int32(-(2**31))
        for k in range(len(values)):
            urge = float32(sign) * residual[k] if values[k] != limit[k] else -_BARRED
            best = max(best, _tagged(urge, k, index_mask))
        chosen = int(best & index_mask)
        if values[chosen] == limit[chosen]:
            return
        room = limit[chosen] - values[chosen]
        step = room if abs(room) <= abs(missing) else missing
        values[chosen] = limit[chosen] if step == room else values[chosen] + step
        _add_row(distances, residual, chosen, float32(step))
        missing -= step


@inner_kernel
def _descend(
    distances: Singles,
    residual: Singles,
    sides: Floats,
    low: Floats,
    high: Floats,
    bars: Singles,
    tolerance: float,
    max_steps: int,
) -> tuple[int, float]:
    """SMO steps, on each side in turn. Returns their number and a bound on float32 drift."""
    n_sides, n = sides.shape
    index_mask = _index_mask(n)
    for side in range(n_sides):
        for k in range(n):
            _set_bars(bars, side, k, sides[side, k], low[side, k], high[side, k])

    side = i = j = converged = steps = 0
    step = travel = 0.0
    level = other_level = float32(0)
    while converged < n_sides and steps < max_steps:
        i = _move_and_pick(
            distances, residual, i, j, float32(step), bars[side, _RISE], level, index_mask
        )
        j, violation = _pick_partner(distances, residual, i, bars[side, _FALL], index_mask)
        blur, level = abs(residual[i] - level) * index_mask * _ROUNDING, residual[i]
        if bars[side, _RISE, i] != 0:
            step, converged = 0.0, converged + 1
        elif violation < tolerance:
            # A pick made far from `level` may have missed the true maximum: look once more.
            step, converged = 0.0, converged + 1 if blur < tolerance / 8 else 0
        else:
            room_up, room_down = high[side, i] - sides[side, i], sides[side, j] - low[side, j]
            newton = (residual[i] - residual[j]) / (2 * max(distances[i, j], _LEAST_DISTANCE))
            # Over-relaxation: any factor below 2 still descends, and the longer a problem takes,
            # the worse its condition and the more it gains by overshooting.
            step = min(min(1.15 + steps / (6 * n), 1.6) * newton, room_up, room_down)
            sides[side, i] = high[side, i] if step == room_up else sides[side, i] + step
            sides[side, j] = low[side, j] if step == room_down else sides[side, j] - step
            _set_bars(bars, side, i, sides[side, i], low[side, i], high[side, i])
            _set_bars(bars, side, j, sides[side, j], low[side, j], high[side, j])
            travel += (step * distances[i, j]) ** 2 + level**2
            converged = 0
        steps += 1
        if n_sides == 2:
            side, level, other_level = 1 - side, other_level, level
    if step != 0:
        _move_and_pick(distances, residual, i, j, float32(step), bars[0, _RISE], level, index_mask)
    return steps, _ROUNDING * np.sqrt(travel)


@kernel
def _recompute_residual(
    distances: Singles, target: Singles, sides: Floats, residual: Singles
) -> None:
    coefficients = sides.sum(axis=0)
    for i in range(len(residual)):
        exact = np.float64(target[i])
        for k in range(len(residual)):
            exact += coefficients[k] * distances[i, k]
        residual[i] = exact


@inner_kernel
def _intercept(residual: Singles, sides: Floats, low: Floats, high: Floats) -> float:
    """libsvm's rule: per side, the mean residual of free samples, or the middle of the gap."""
    intercept = 0.0
    for side in range(len(sides)):
        free, free_sum, below, above = 0, 0.0, -float(_BARRED), float(_BARRED)
        for k in range(len(residual)):
            # Rounding in a side's total must not make a sample at its bound look free.
            slack = 1e-9 * (high[side, k] - low[side, k])
            rises = sides[side, k] < high[side, k] - slack
            falls = sides[side, k] > low[side, k] + slack
            if rises and falls:
                free, free_sum = free + 1, free_sum + residual[k]
            elif rises:
                below = max(below, float(residual[k]))
            elif falls:
                above = min(above, float(residual[k]))
        if free:
            intercept += free_sum / free
        elif below == -_BARRED or above == _BARRED:
            intercept += above if below == -_BARRED else below
        else:
            intercept += (below + above) / 2
    return intercept / len(sides)


@kernel
def solve(
    distances: Singles,
    target: Singles,
    low: Floats,
    high: Floats,
    totals: Floats,
    tolerance: float,
    max_steps: int,
    sides: Floats,
    residual: Singles,
) -> float:
    """Optimise `sides` (sides x samples) in place, from any start, and return the intercept.

    `residual` is target + D b, on entry and on return. The prediction for sample k is
    target[k] - residual[k] + intercept.
    """
    bars = aligned(2 * sides.size).reshape(len(sides), 2, -1)
    for side in range(len(sides)):
        _restore_total(distances, residual, sides[side], low[side], high[side], totals[side])
    while max_steps > 0:
        steps, drift = _descend(distances, residual, sides, low, high, bars, tolerance, max_steps)
        if drift < tolerance / 8:
            break
        _recompute_residual(distances, target, sides, residual)
        max_steps = max_steps - steps if steps > 2 * len(sides) else 0
    return _intercept(residual, sides, low, high)


@kernel
def cross_validate(
    columns: Singles,
    subsets: Flags,
    parameters: Floats,
    target: Singles,
    unit_low: Floats,
    unit_high: Floats,
    unit_totals: Floats,
    folds: Integers,
    tolerance: float,
    max_steps: int,
    distances: Singles,
) -> Floats:
    """Out-of-fold predictions (repeats x samples x subsets) for each subset of the features.

    `columns` is features x padded samples, and a row of `parameters` is (gamma, C, nu). Boxes and
    totals, one per repeat and fold, are those for C = nu = 1. Each fold starts from the solution of
    the one before, which changes the work but not the optimum.
    """
    n_repeats, n_samples = folds.shape
    predictions = np.empty((n_repeats, n_samples, len(subsets)))
    residual = aligned(len(target))
    for s in range(len(subsets)):
        gamma, cost, nu = parameters[s]
        fill_distances(columns, subsets[s], gamma, distances)
        sides, residual[:] = np.zeros(unit_low.shape[2:]), target
        for repeat in range(n_repeats):
            for fold in range(unit_low.shape[1]):
                low, high = cost * unit_low[repeat, fold], cost * unit_high[repeat, fold]
                totals = cost * nu * unit_totals[repeat, fold]
                intercept = solve(
                    distances, target, low, high, totals, tolerance, max_steps, sides, residual
                )
                for k in range(n_samples):
                    if folds[repeat, k] == fold:
                        predictions[repeat, k, s] = np.float64(target[k]) - residual[k] + intercept
    return predictions
