"""The effect that a cohort could have missed."""

import numpy as np
from scipy.special import ndtri

from markerlab.methods.assessment.pooled import pooled_metric
from markerlab.methods.assessment.sequential import LEVEL
from markerlab.methods.design.shuffles import numbered
from markerlab.methods.design.strata import Strata
from markerlab.methods.outcomes import Outcome

_POWER = 0.8
_DRAWS = 200


def detectable_score(outcome: Outcome, strata: Strata, rng: np.random.Generator) -> float | None:
    """The nested score that the test would find four times in five; None if no score would do.

    It follows from how far a score that knows nothing strays from chance.
    """
    units = numbered(strata.groups, strata.outcomes)
    noise = rng.standard_normal((_DRAWS, len(outcome.heads()), units.max() + 1))[..., units]
    weights = np.ones((len(outcome), 1))
    variance = np.var([pooled_metric(scores, outcome, strata, weights) for scores in noise])
    margin = (ndtri(1 - LEVEL) + ndtri(_POWER)) * np.sqrt(outcome.variance_inflation * variance)
    return float(outcome.chance + margin) if outcome.chance + margin < 1 else None
