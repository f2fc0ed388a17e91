"""The JCD paper's formulas, one pair and one resample at a time, in double precision.

`values` is tissues x samples x features. `low` and `high` are the samples of the two classes.
"""

import numpy as np
from scipy.stats import ttest_ind


def fisher(points, low, high):
    """Equations 1 and 2, for points as samples x dimensions: the direction and the offset."""
    means = [points[members].mean(axis=0) for members in (low, high)]
    scatter = sum(
        len(members) * sum(np.outer(x - mean, x - mean) for x in points[members])
        for members, mean in zip((low, high), means, strict=True)
    ) / (len(low) + len(high))
    direction = np.linalg.solve(scatter, means[1] - means[0])
    direction /= np.linalg.norm(direction)
    return direction, -direction @ (means[0] + means[1]) / 2


def combined(values, feature, low, high):
    """Step one, with the tumour's weight positive."""
    points = values[:, :, feature].T.astype(np.float64)
    direction, offset = fisher(points, low, high)
    return (points @ direction + offset) * np.sign(direction[0])


def stepwise(values, pair, low, high):
    """Step two. A sample is called class 1 where this is at least 0."""
    points = np.column_stack([combined(values, feature, low, high) for feature in {*pair}])
    direction, offset = fisher(points, low, high)
    return points @ direction + offset


def joint(values, pair, low, high):
    """Not the paper's: the same equations on all of a pair's values at once."""
    points = np.hstack([values[:, :, feature].T for feature in {*pair}]).astype(np.float64)
    direction, offset = fisher(points, low, high)
    return points @ direction + offset


def welch_t(scores, values, pair, low, high):
    projected = scores(values, pair, low, high)
    return ttest_ind(projected[high], projected[low], equal_var=False).statistic


def hotelling(values, pair, low, high):
    """Not the paper's: Student's t on the least-squares projection."""
    points, members = values[0][:, [*{*pair}]].astype(np.float64), np.append(low, high)
    centred = points - points[members].mean(axis=0)
    projected = centred @ np.linalg.lstsq(centred[members], np.isin(members, high) * 1.0)[0]
    return ttest_ind(projected[high], projected[low]).statistic


def balanced_error(scores, values, pair, low, high, test_low, test_high):
    projected = scores(values, pair, low, high)
    return (np.mean(projected[test_low] >= 0) + np.mean(projected[test_high] < 0)) / 2


def votes(rank):
    """Table 6."""
    for last, earned in (3, 20), (5, 15), (10, 10), (15, 5), (20, 1):
        if rank <= last:
            return earned
    return 0


def round_votes(p_values, errors, t_values):
    items = range(len(errors))
    by_p = sorted(items, key=lambda k: (p_values[k], -t_values[k]))
    by_error = sorted(items, key=lambda k: (round(errors[k], 12), -t_values[k]))
    earned = [(votes(by_p.index(k) + 1), votes(by_error.index(k) + 1)) for k in items]
    return np.array([first + second if first and second else 0 for first, second in earned])
