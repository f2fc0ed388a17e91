"""Ridge regression with a fixed penalty, for when there is no time to tune one."""

import numpy as np

from markerlab.methods.arrays import Floats, Singles
from markerlab.methods.outcomes import Outcome

_PENALTY_PER_SAMPLE = 0.5


def ridge_scores(values: Singles, outcome: Outcome, unseen: Singles) -> Floats:
    """Heads x unseen samples, in standard deviations of the outcome from its mean."""
    means, spreads = values.mean(axis=0, dtype=np.float64), values.std(axis=0) + 1e-9
    seen = (values - means) / spreads
    system = seen.T @ seen + _PENALTY_PER_SAMPLE * len(seen) * np.eye(len(means))
    weights = np.linalg.solve(system, seen.T @ outcome.response())
    return np.asarray(((unseen - means) / spreads @ weights).T)
