"""Samples' profiles, on the footing on which the design is worked out."""

import numpy as np

from markerlab.methods.arrays import Floats, Reals, Singles
from markerlab.methods.outcomes import Outcome

_CLIP = 3.0  # standard deviations


def standardised(logs: Singles | Floats) -> Floats:
    """Clipped z-scores of the features that vary and are mostly measured; 0 where missing."""
    measured = np.isfinite(logs)
    usable = measured.mean(axis=0) >= 0.5
    values = np.where(measured, logs, np.nan)[:, usable].astype(np.float64)
    # A feature that is at its floor in most samples has a few huge z-scores, and little else.
    values = values[:, (values > np.nanmin(values, axis=0)).mean(axis=0) >= 0.25]
    scores = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    clipped = np.nan_to_num(scores).clip(-_CLIP, _CLIP)
    return np.asarray(clipped - clipped.mean(axis=0))


def beyond_outcome(values: Floats, outcome: Outcome) -> Floats:
    """Samples x columns, less their means and what the outcome explains of them."""
    response = np.column_stack([np.ones(len(values)), outcome.response()])
    return np.asarray(values - response @ (np.linalg.pinv(response, 1e-9) @ values))


def unit_length(values: Reals, axis: int) -> Reals:
    """What is constant, but for rounding, becomes 0."""
    lengths = np.linalg.norm(values, axis=axis, keepdims=True)
    return np.asarray(values / np.where(lengths > 1e-6, lengths, np.inf).astype(values.dtype))


def outcome_shares(profiles: Floats, outcome: Outcome) -> Floats:
    """The share of each centred feature's variance that the outcome explains."""
    left = (beyond_outcome(profiles, outcome) ** 2).sum(axis=0)
    return np.asarray(1 - left / np.maximum((profiles**2).sum(axis=0), 1e-300)).clip(0, 1)
