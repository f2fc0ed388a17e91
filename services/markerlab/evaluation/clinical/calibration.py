"""Predicted against observed: in three numbers, and as a smooth curve."""

import numpy as np
import pyarrow as pa

from markerlab.contracts.clinical import Calibration
from markerlab.evaluation.clinical.unseen import Tables, Unseen
from markerlab.methods.arrays import Flags, Floats
from markerlab.methods.clinical.calibration import log_odds, smooth_curve
from markerlab.methods.models.calibration import regression_line
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.predictions import Predictions


def calibration_of(outcome: Outcome, predictions: Predictions, log_hazards: Floats) -> Calibration:
    score = predictions.score
    match outcome:
        case Survival():
            slope, _ = regression_line(log_hazards, outcome)
            return Calibration(slope=slope, mean_predicted=None, mean_observed=None)
        case Continuous():
            slope, observed = regression_line(score, outcome)[0], outcome.values.mean()
            return Calibration(slope=slope, mean_predicted=score.mean(), mean_observed=observed)
        case Classes():
            if len(predictions.probability) > 2:  # the event is then that the call is right
                return _of_chances(score, outcome.codes == predictions.call)
            return _of_chances(predictions.probability[1], outcome.codes == 1)


def _of_chances(chances: Floats, happened: Flags) -> Calibration:
    slope = None
    if 0 < happened.mean() < 1:
        slope, _ = regression_line(log_odds(chances), Classes(happened.astype(np.int64)))
    return Calibration(slope=slope, mean_predicted=chances.mean(), mean_observed=happened.mean())


def calibration_curves(unseen: Unseen, outcome: Classes) -> Tables:
    names, curves = unseen.cohort.class_names, []
    for code in range(len(names)) if len(names) > 2 else [1]:
        chances = unseen.predictions.probability[code]
        points = smooth_curve(chances, outcome.codes == code, unseen.cohort.patients)
        columns = dict(zip(["predicted", "observed", "low", "high"], points, strict=True))
        curves.append(pa.table({"class": pa.repeat(names[code], points.shape[1])} | columns))
    return {"calibration_curve": pa.concat_tables(curves)}
