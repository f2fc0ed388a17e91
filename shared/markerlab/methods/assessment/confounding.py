"""Whether the outcome goes with a batch."""

import numpy as np
from scipy.stats import f

from markerlab.methods.arrays import Integers
from markerlab.methods.filters import anova_f
from markerlab.methods.outcomes import Classes, Outcome


def batch_effect(outcome: Outcome, batches: Integers) -> tuple[float, float]:
    """The share of the outcome's variance that lies between batches, and its p-value.

    With more than two classes it is that of the class most affected, corrected for their number.
    """
    response, groups = (
        outcome.response(),
        Classes(np.unique(batches, return_inverse=True)[1]),
    )
    between, within = groups.n_classes - 1, len(batches) - groups.n_classes
    if not between or not within:
        return 0.0, 1.0
    ratio = anova_f(response, groups, np.ones((1, len(batches)))).max()
    p_value = min(float(f.sf(ratio, between, within)) * response.shape[1], 1.0)
    return float(ratio * between / (ratio * between + within)), p_value
