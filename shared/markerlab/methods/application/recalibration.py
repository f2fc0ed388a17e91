"""Calibration against nested predictions.

A model's own inner folds have seen the outcomes that chose its features, so they make it too sure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from markerlab.methods.arrays import Floats
from markerlab.methods.models.calibration import (
    baseline_hazard,
    fit_confidence,
    rising_line,
    tempered,
)
from markerlab.methods.models.scorers import Scalar
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.predictions import Predictions


@dataclass(frozen=True)
class Recalibration:
    # For classes the weight of the evidence; for survival the log hazard ratio per unit of score.
    slope: Scalar
    centre: Scalar
    times: Floats
    hazards: Floats  # cumulative, at the centre
    follow_up: Scalar

    @classmethod
    def fit(cls, scores: Floats, probabilities: Floats, outcome: Outcome) -> Self:
        none = np.empty(0)
        match outcome:
            case Classes():
                priors = outcome.class_sizes() / len(outcome)
                return cls(fit_confidence(probabilities, priors, outcome), 0.0, none, none, 0.0)
            case Continuous():
                return cls(1.0, 0.0, none, none, 0.0)
            case Survival():
                slope, centre = rising_line(scores, outcome)[0], float(scores.mean())
                times, hazards = baseline_hazard(slope * (scores - centre), outcome)
                return cls(slope, centre, times, hazards, float(outcome.time.max()))

    def __call__(self, predictions: Predictions, priors: Floats) -> Predictions:
        if not len(priors):
            return predictions
        chances = tempered(predictions.probability, priors, float(self.slope))
        called = np.take_along_axis(chances, predictions.call[None], axis=0)[0]
        score = called if len(priors) > 2 else predictions.score
        return replace(predictions, score=score, probability=chances)

    def log_hazards(self, scores: Floats) -> Floats:
        return np.asarray(self.slope * (scores - self.centre))

    def survival(self, scores: Floats, horizons: Sequence[float]) -> Floats:
        """Horizons x samples; NaN past the end of the training patients' follow-up."""
        hazards = self.hazards[np.searchsorted(self.times, horizons, "right") - 1]
        hazards = np.where(np.array(horizons) > self.follow_up, np.nan, hazards)
        return np.asarray(
            np.exp(-np.outer(hazards, np.exp(self.log_hazards(scores).clip(-50, 50))))
        )
