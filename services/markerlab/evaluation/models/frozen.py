"""A model file, opened: everything from measured values to a prediction."""

import json
from functools import lru_cache

import numpy as np

from markerlab.evaluation.models.exports import DIGEST
from markerlab.evaluation.models.file import ModelFile
from markerlab.methods.application.guard import Guard
from markerlab.methods.application.recalibration import Recalibration
from markerlab.methods.application.shift import Population
from markerlab.methods.arrays import Floats, Singles
from markerlab.methods.models.predictors import Decision, Predictor
from markerlab.methods.models.scorers import SCORERS, Linear
from markerlab.methods.predictions import Predictions
from markerlab.preparation.normalise import Normalise
from markerlab.preparation.pipeline import Preparation
from markerlab.preparation.step import Measurements
from markerlab.runtime.storage import Storage


class FrozenModel:
    def __init__(self, file: ModelFile) -> None:
        self.file, self.description = file, file.description
        self.markers = [marker.id for marker in self.description.features]
        self.n_tissues = 2 if self.description.tissues else 1
        self.inputs = [*self.markers, *file.sentinels, *file.other_inputs]
        self.block_of_marker = np.array([each.block for each in self.description.features], object)
        self.preparation = Preparation(file.steps)
        normalisers = self.preparation.step(Normalise).normalisers
        self.normalisers = {each.name: each for each in normalisers}
        heads = [SCORERS[head.kind](**head.model_dump(exclude={"kind"})) for head in file.heads]
        self.predictor = Predictor(heads, Decision(**dict(file.decision)))
        self.recalibration = Recalibration(**dict(file.recalibration))
        self.guard = Guard(**dict(file.guard))
        self.population = Population(**dict(file.population))
        self.sentinel_population = Population(**dict(file.sentinel_population))

    def scale(self, measured: Measurements) -> Measurements:
        """From its inputs to the markers and sentinels, with missing values still missing."""
        return self.preparation[:-1](measured)

    def impute(self, markers: Measurements) -> Measurements:
        return self.preparation[-1:](markers)

    def predict(self, values: Singles) -> Predictions:
        return self.recalibration(self.predictor.predict(values), self.predictor.decision.priors)

    def contributions(self, values: Singles, predictions: Predictions) -> Floats | None:
        """Samples x markers: each one's part of the score's distance from the training mean's.

        With more than two classes, they are parts of the called class's own score.
        """
        heads = [head for head in self.predictor.heads if isinstance(head, Linear)]
        if not heads:
            return None
        terms = np.stack(
            [head.terms(values) - head.terms(self.population.means[None]) for head in heads]
        )
        own = terms[predictions.call if len(heads) > 1 else 0, np.arange(len(values))]
        return np.asarray(own.reshape(len(values), self.n_tissues, -1).sum(axis=1))


@lru_cache(maxsize=32)  # a stored model never changes
def open_model(storage: Storage, key: str) -> FrozenModel:
    document = json.loads(storage.read_bytes(key))
    document.pop(DIGEST, None)
    return FrozenModel(ModelFile.model_validate(document))
