"""Summaries of how each sample was measured, from features that are no markers."""

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Singles
from markerlab.methods.design.profiles import beyond_outcome, outcome_shares, unit_length
from markerlab.methods.design.strata import centred_within
from markerlab.methods.imputation import column_medians
from markerlab.methods.outcomes import Outcome

# Among fewer features, the markers may well be most of them.
_FEWEST_FEATURES = 20
# Among this many, a shift of most of them is technical even if it only follows the outcome.
_MANY_FEATURES = 100
_LEAST_RELIABILITY = 0.5
_MARKER_Z = 3.3


def sample_levels(logs: Singles, outcome: Outcome) -> Floats | None:
    """How far each sample's features lie above their usual values: its depth or its input.

    None if the samples do not differ so. `logs` is samples x features, NaN where not seen.
    """
    logs = logs[:, np.isfinite(logs).mean(axis=0) >= 0.7]
    if logs.shape[1] < _FEWEST_FEATURES:
        return None
    ratios = (logs - column_medians(logs)).astype(np.float64)
    levels = _row_medians(ratios)
    for _ in range(3):
        ordinary = _least_associated(np.nan_to_num(ratios - levels[:, None]), outcome)
        levels = _row_medians(ratios[:, ordinary])
    # First and last by id, so that a family of genes, which rises as one, is in one half only.
    halves = np.column_stack(
        [_row_medians(half) for half in np.array_split(ratios[:, ordinary], 2, axis=1)]
    )
    if logs.shape[1] < _MANY_FEATURES:
        halves = beyond_outcome(halves, outcome)
    # What differs between two halves of the features is their own noise, not the sample's level.
    shared, noise = halves.sum(axis=1).var(), (halves[:, 0] - halves[:, 1]).var()
    return levels if noise < (1 - _LEAST_RELIABILITY) * shared else None


def detection_rates(detected: Flags, outcome: Outcome) -> Floats | None:
    """The share of features seen in each sample, of those that are seen in some but not all."""
    share = detected.mean(axis=0)
    seen = detected[:, (share > 0) & (share < 1)].astype(np.float64)
    if seen.shape[1] < _FEWEST_FEATURES:
        return None
    # Markers that are on in one class only would raise it. Only clear ones are left out: faint
    # features go with the outcome wherever the rate does, and it would be blind without them.
    rates, whole = seen.mean(axis=1), np.zeros(len(seen), np.int64)
    for _ in range(3):
        own, theirs = (
            unit_length(centred_within(each, whole, rates), axis=0)
            for each in (outcome.response(), seen)
        )
        z = np.abs(own.T @ theirs).max(axis=0) * np.sqrt(len(seen))
        rates = seen[:, z <= max(_MARKER_Z, np.median(z))].mean(axis=1)
    return np.asarray(rates) if np.ptp(rates) else None


def _row_medians(values: Floats) -> Floats:
    return np.nan_to_num(column_medians(values.T.astype(np.float32))).astype(np.float64)


def _least_associated(deviations: Floats, outcome: Outcome) -> Flags:
    """The deviations are from the summary itself, so that a shift of all features is kept."""
    shares = outcome_shares(deviations - deviations.mean(axis=0), outcome)
    return np.asarray(shares <= np.quantile(shares, 2 / 3))
