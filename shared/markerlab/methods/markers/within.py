"""Each feature against the outcome, within the levels of a design variable."""

import numpy as np
from scipy.stats import t

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.design.profiles import unit_length
from markerlab.methods.design.shuffles import numbered
from markerlab.methods.design.strata import centred_within, level_means
from markerlab.methods.markers.columns import Columns, ranks


def within_levels(
    values: Floats, response: Floats, levels: Integers, amounts: Floats | None
) -> Columns:
    """The t test of the partial correlation between a feature's ranks and the response.

    With several classes it is that of the class most affected, corrected for their number.
    """
    levels, measured = numbered(levels), ~np.isnan(values)
    ranked = np.nan_to_num(ranks(values))
    shares = level_means(measured.astype(np.float64), levels)
    # A missing value takes its level's mean, and so counts for nothing.
    means = level_means(ranked, levels) / np.maximum(shares, 1e-300)
    own = centred_within(np.where(measured, ranked, means[levels]), levels, amounts)
    theirs = centred_within(response, levels, amounts)
    lengths = np.sqrt(np.square(theirs).T @ measured)
    correlations = theirs.T @ unit_length(own, axis=0) / np.where(lengths > 1e-6, lengths, np.inf)
    largest = np.abs(correlations).max(axis=0).clip(0, 1 - 1e-12)
    freedom = measured.sum(axis=0) - (shares > 0).sum(axis=0) - (1 if amounts is None else 2)
    statistic = largest * np.sqrt(np.maximum(freedom, 0) / (1 - largest**2))
    p_values = 2 * response.shape[1] * t.sf(statistic, np.maximum(freedom, 1))
    return {"p_within": np.minimum(p_values, 1)}
