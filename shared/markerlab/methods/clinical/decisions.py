"""Cut-offs, and what calls and probabilities mean at another prevalence."""

from dataclasses import replace
from math import ceil

import numpy as np

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.predictions import Predictions

_TINY = 1e-12


def least_for_target(share: float) -> int:
    """The patients of a class that it takes to place a cut-off for so large a share of it."""
    return ceil(round(1 / min(share, 1 - share), 6)) - 1


def cut_off_for(scores: Floats, codes: Integers, code: int, share: float) -> float:
    """The score that this share of new patients of one class will lie on the right side of.

    The k-th lowest of m scores has k / (m + 1) of new ones below it, on average.
    """
    below = 1 - share if code == 1 else share
    cut_off = np.quantile(scores[codes == code], below, method="weibull")
    # Scores that tie with it are called the class whose share is promised.
    return float(np.nextafter(cut_off, -np.inf) if code == 1 else cut_off)


def called_above(predictions: Predictions, cut_off: float) -> Predictions:
    return replace(predictions, call=(predictions.score > cut_off).astype(np.int64))


def at_prevalences(probabilities: Floats, trained: Floats, stated: Floats) -> Floats:
    """Bayes' rule, for classes x samples."""
    weighted = probabilities * (stated / trained)[:, None]
    return np.asarray(weighted / weighted.sum(axis=0))


def likelihood_ratios(probabilities: Floats, prevalences: Floats) -> Floats:
    """Classes x samples: by how much a sample multiplies the odds of each class."""
    # Summed, since one minus a probability near 1 has no digits left.
    others = (1 - np.eye(len(prevalences))) @ probabilities
    odds = np.maximum(probabilities, _TINY) / np.maximum(others, _TINY)
    return np.asarray(odds * ((1 - prevalences) / prevalences)[:, None])


def predictive_value(right: Estimate, others_right: Estimate, prevalence: float) -> Estimate:
    """The chance that a call of a class is right, from the shares of it, and of the other class,
    that are called rightly. The interval combines theirs on the log scale (Zou and Donner 2008).
    """
    hits = np.array([right.value, right.low, right.high], np.float64)
    slips = 1 - np.array([others_right.value, others_right.low, others_right.high], np.float64)
    if not hits[0] + slips[0] > 0:
        return Estimate(None, reason="Undefined when nobody is called this class.")
    hits, slips = np.log(np.maximum(hits, _TINY)), np.log(np.maximum(slips, _TINY))
    margins = np.hypot(hits[1:] - hits[0], slips[1:] - slips[0])
    # With a count of zero the margins are unbounded, so the limits themselves bound the ratio.
    low = hits[0] - slips[0] - margins[0]
    high = hits[0] - slips[0] + margins[1]
    if min(hits[0], slips[0]) <= np.log(_TINY):
        low, high = hits[1:] - slips[1:]
    odds = np.exp([hits[0] - slips[0], low, high]) * prevalence / (1 - prevalence)
    return Estimate(*(odds / (1 + odds)).tolist())


def net_benefit(treated: Floats, with_event: Floats, thresholds: Floats) -> Floats:
    """True positives, less false ones at the threshold's odds; all as shares of all patients."""
    return np.asarray(with_event - (treated - with_event) * thresholds / (1 - thresholds))
