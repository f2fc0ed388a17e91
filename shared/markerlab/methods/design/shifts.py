"""Whether a variable moves the profiles as a batch does."""

import numpy as np
from scipy.stats import beta

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.design.profiles import beyond_outcome, unit_length
from markerlab.methods.design.shuffles import numbered, shuffle_groups
from markerlab.methods.design.strata import level_means
from markerlab.methods.outcomes import Outcome

_SHUFFLES = 99
_MOST_FEATURES = 500
# A batch moves at least this share of the features, and this many. Markers are fewer.
_BROAD_SHARE, _BROAD_COUNT = 0.08, 12
# Or it explains this much of one feature, as sex does of XIST.
_DOMINANT_SHARE = 0.6


def acts_as_batch(profiles: Floats, levels: Integers, outcome: Outcome, groups: Integers) -> bool:
    """Whether the levels differ, broadly or starkly, among samples with the same outcome.

    A column that merely follows from the outcome does not.
    """
    n, k = len(levels), levels.max() + 1
    residuals = unit_length(beyond_outcome(profiles, outcome), axis=0)
    shares = _explained(unit_length(profiles, axis=0), levels)
    # Twice the excess of the features with p < 0.05, since about half of those moved will show it.
    moved = np.mean(shares > beta.isf(0.05, (k - 1) / 2, (n - k) / 2)) - 0.05
    broad = moved >= _BROAD_SHARE and moved * len(shares) >= _BROAD_COUNT
    if not broad and shares.max() < _DOMINANT_SHARE:
        return False
    if broad:
        residuals = residuals[:, :: -(-len(shares) // _MOST_FEATURES)]
    else:
        residuals = residuals[:, np.argsort(-shares)[:_MOST_FEATURES]]
    summary = np.mean if broad else np.max
    rng = np.random.default_rng(0)
    sources = shuffle_groups(levels, groups, numbered(outcome.strata()), _SHUFFLES, rng)
    observed = summary(_explained(residuals, levels))
    nulls = np.array([summary(_explained(residuals, numbered(levels[each]))) for each in sources])
    return bool(observed > nulls.max() * (1 + 1e-9) and (broad or observed > _DOMINANT_SHARE / 2))


def _explained(values: Floats, levels: Integers) -> Floats:
    """The share of each centred unit column that lies between the levels."""
    return np.asarray(np.bincount(levels) @ level_means(values, levels) ** 2)
