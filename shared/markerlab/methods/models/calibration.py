"""From scores to probabilities and survival curves, fitted to held-out scores."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from markerlab.methods.arrays import Floats
from markerlab.methods.models.elastic_net import Centred, fit_path
from markerlab.methods.outcomes import Classes, Outcome, Survival

_LEAST_SLOPE = 1e-3  # log odds for each standard deviation of the scores


def regression_line(scores: Floats, outcome: Outcome) -> tuple[float, float]:
    """The slope and intercept of a logistic, linear or Cox regression on the scores.

    A weak ridge keeps it finite if they separate the classes.
    """
    centre, spread = scores.mean(), scores.std() or 1.0
    column = ((scores - centre) / spread).astype(np.float32)[:, None]
    [(fit, _)] = fit_path(
        Centred(column), outcome, np.ones(len(scores), np.bool_), 0.0, np.array([0.1 / len(scores)])
    )
    slope = float(fit.coefficients[0] / spread)
    return slope, float(fit.intercept - slope * centre)


def rising_line(scores: Floats, outcome: Outcome) -> tuple[float, float]:
    """Almost flat where it would fall, which would contradict the score.

    For classes, Platt's scaling. A line that was quite flat would call every sample one class.
    """
    slope, intercept = regression_line(scores, outcome)
    if slope > 0:
        return slope, intercept
    slope = _LEAST_SLOPE / float(scores.std() or 1.0)
    return slope, outcome.loss().intercept - slope * float(scores.mean())


def tempered(probabilities: Floats, priors: Floats, confidence: float) -> Floats:
    """Classes x samples, drawn towards the priors. The class most above its prior stays so."""
    log_priors = np.log(priors)[:, None]
    evidence = np.log(np.maximum(probabilities, 1e-12)) - log_priors
    return np.asarray(softmax(log_priors + confidence * evidence, axis=0))


def fit_confidence(probabilities: Floats, priors: Floats, outcome: Classes) -> float:
    """Targets are smoothed as Platt's are, so that a small, perfect sample claims no certainty."""
    truth = np.arange(len(priors))[:, None] == outcome.codes
    doubt = len(priors) / (len(outcome) + len(priors))
    targets = (1 - doubt) * truth + doubt * priors[:, None]
    best = minimize_scalar(
        lambda value: -(targets * np.log(tempered(probabilities, priors, value) + 1e-300)).sum(),
        bounds=(0, 3),
        method="bounded",
    )
    return float(best.x)


def baseline_hazard(log_hazards: Floats, outcome: Survival) -> tuple[Floats, Floats]:
    """Breslow's cumulative hazard, at time 0 and at each time when an event happened."""
    times, day = np.unique(outcome.time, return_inverse=True)
    events = np.bincount(day, outcome.event)
    at_risk = np.cumsum(np.bincount(day, np.exp(log_hazards))[::-1])[::-1]
    return np.append(0, times[events > 0]), np.append(0, np.cumsum(events / at_risk)[events > 0])
