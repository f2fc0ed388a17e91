"""What each sample is told."""

from collections.abc import Iterable

import numpy as np

from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.evaluation.predictions.application import Applied
from markerlab.evaluation.predictions.schemas import SamplePrediction, SurvivalAt


def answers(
    model: FrozenModel, applied: Applied, sample_ids: Iterable[str], horizons: list[float]
) -> list[SamplePrediction]:
    return [_describe(model, applied, row, name, horizons) for row, name in enumerate(sample_ids)]


def _describe(
    model: FrozenModel, applied: Applied, row: int, name: str, horizons: list[float]
) -> SamplePrediction:
    sample = SamplePrediction(
        id=name,
        status=applied.statuses[row],
        detail=applied.details[row],
        imputed=applied.imputed[row],
    )
    if not applied.scored[row]:
        return sample
    predictions, classes = applied.predictions, model.description.classes
    sample.score, call = float(predictions.score[row]), predictions.call[row]
    if applied.contributions is not None:
        sample.contributions = {key: float(own[row]) for key, own in applied.contributions.items()}
    if applied.withheld:
        return sample
    if classes:
        chances = predictions.probability[:, row].tolist()
        sample.predicted, sample.probabilities = (
            classes[call],
            dict(zip(classes, chances, strict=True)),
        )
        own = call if len(classes) > 2 else 1
        sample.probability, sample.prevalence = chances[own], float(applied.prevalences[own])
        sample.likelihood_ratio = float(applied.likelihood_ratios[row])
    elif model.description.outcome_type == "survival":
        sample.risk_group = "high" if call else "low"
        sample.survival = [
            SurvivalAt(time=time, probability=None if np.isnan(chance) else chance)
            for time, chance in zip(horizons, applied.survival[:, row], strict=True)
        ]
    return sample
