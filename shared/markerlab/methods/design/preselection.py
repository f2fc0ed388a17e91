"""A matrix that was cut down to the features which go with this very outcome."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import beta, binom

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.design.profiles import outcome_shares, unit_length
from markerlab.methods.design.shuffles import numbered
from markerlab.methods.design.strata import Strata, Variable, centred_within, level_means
from markerlab.methods.outcomes import Outcome

_FEWEST_FEATURES = 5
_SHUFFLES = 199
_NULL_Z = 1.2  # the median of null features is 0.67


def feature_p_values(profiles: Floats, outcome: Outcome, groups: Integers) -> Floats:
    """The F test of each feature, with a group's samples of one outcome counted once."""
    cells = numbered(groups, *vars(outcome).values())
    own, means = outcome[np.unique(cells, return_index=True)[1]], level_means(profiles, cells)
    used = np.linalg.matrix_rank(own.response())
    shares = outcome_shares(means - means.mean(axis=0), own)
    return np.asarray(beta.sf(shares, used / 2, max(len(own) - 1 - used, 1) / 2))


def looks_preselected(
    profiles: Floats, outcome: Outcome, groups: Integers, confounders: Sequence[Variable]
) -> bool:
    """Whether the features that have nothing to do with the outcome are missing."""
    if profiles.shape[1] < _FEWEST_FEATURES:
        return False
    if not _lacks_nulls(feature_p_values(profiles, outcome, groups)):
        return False
    # Features that move as one all go with the outcome, or none does, by one throw of the dice.
    sources = Strata.of(outcome, groups).shuffles(_SHUFFLES, np.random.default_rng(0))
    response = outcome.response()
    observed, *nulls = (
        np.square(each.T @ profiles).sum() for each in (response, *response[sources])
    )
    if np.mean(np.array(nulls) > observed * (1 + 1e-9)) > 0.01:
        return False
    # So they do if a confounder moves them all. A sample's level moves them all one way.
    rising = np.mean(response[:, 0] @ profiles > 0)
    for variable in confounders:
        if variable.technical and 0.15 < rising < 0.85:
            continue
        if _explains(variable, profiles, response):
            return False
    return True


def _lacks_nulls(p_values: Floats) -> bool:
    """However strong the biology, the commonest effect in a whole matrix is none.

    So a quarter of the z-scores, or more, are under half of their median. A cut leaves a gap there.
    """
    if p_values.max() < 0.05:
        return True
    z = -ndtri(np.maximum(p_values, 1e-300) / 2)
    small = int((z < np.median(z) / 2).sum())
    # Correlated features make the count vary more than a binomial's, so the gap must be stark.
    stark = small <= len(z) / 20 and binom.cdf(small, len(z), 1 / 4) < 0.01
    return bool(stark and np.median(z) > 1)


def _explains(variable: Variable, profiles: Floats, response: Floats) -> bool:
    """Whether the typical feature looks null within the variable's levels."""
    own, theirs = (
        unit_length(centred_within(each, variable.levels, variable.amounts), axis=0)
        for each in (response, profiles)
    )
    freedom = len(profiles) - variable.levels.max() - 1
    return bool(np.median(np.abs(own.T @ theirs).mean(axis=0)) * np.sqrt(freedom) < _NULL_Z)
