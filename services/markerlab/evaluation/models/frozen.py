"""A model file, opened: everything from measured values to a prediction."""

import json
from functools import lru_cache

import numpy as np
from scipy.special import logit

from markerlab.cohorts.covariates import terms_of
from markerlab.evaluation.models.clinical import ClinicalModel
from markerlab.evaluation.models.exports import DIGEST
from markerlab.evaluation.models.file import ModelFile
from markerlab.methods.application.guard import Guard
from markerlab.methods.application.recalibration import Recalibration
from markerlab.methods.application.shift import Population
from markerlab.methods.arrays import Floats, Singles
from markerlab.methods.clinical.decisions import called_above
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
        self.clinical = ClinicalModel.of(file.clinical) if file.clinical else None
        self.decision = (self.clinical or self.predictor).decision
        # The covariate that each of their terms belongs to.
        self.covariate_of_term = np.array(
            [covariate.name for covariate, _ in terms_of(self.description.covariates)], object
        )
        self.recalibration = Recalibration(**dict(file.recalibration))
        self.guard = Guard(**dict(file.guard))
        self.population = Population(**dict(file.population))
        self.sentinel_population = Population(**dict(file.sentinel_population))

    def scale(self, measured: Measurements) -> Measurements:
        """From its inputs to the markers and sentinels, with missing values still missing."""
        return self.preparation[:-1](measured)

    def impute(self, markers: Measurements) -> Measurements:
        return self.preparation[-1:](markers)

    @property
    def cut_off(self) -> float | None:
        """Above it a score is called positive, or high risk. None where no score does that."""
        if self.description.cut_off is not None:
            return self.description.cut_off
        if self.description.outcome_type == "survival":
            return float(self.decision.cut)
        if len(self.decision.priors) != 2 or self.decision.lines[0, 0] <= 0:
            return None
        [(slope, intercept)] = self.decision.lines
        return float((logit(self.decision.priors[1]) - intercept) / slope)

    def adjust(self, values: Singles, covariates: Floats) -> Singles:
        """From imputed markers to what the signature takes."""
        return values if self.clinical is None else self.clinical.adjustment(values, covariates)

    def conclude(self, signature: Predictions, covariates: Floats) -> Predictions:
        """From what its markers alone say to the model's prediction."""
        own = signature if self.clinical is None else self.clinical.predict(covariates, signature)
        own = self.recalibration(own, self.decision.priors)
        cut_off = self.description.cut_off
        return own if cut_off is None else called_above(own, cut_off)

    def contributions(
        self, values: Singles, covariates: Floats, predictions: Predictions
    ) -> dict[str, Floats] | None:
        """Each marker's and covariate's part of the score's distance from the training mean's.

        With more than two classes, they are parts of the called class's own score.
        """
        heads = [head for head in self.predictor.heads if isinstance(head, Linear)]
        if not heads or (self.clinical and len(heads) > 1):
            return None
        terms = np.stack(
            [head.terms(values) - head.terms(self.population.means[None]) for head in heads]
        )
        own = terms[predictions.call if len(heads) > 1 else 0, np.arange(len(values))]
        by_marker = own.reshape(len(values), self.n_tissues, -1).sum(axis=1).T
        if self.clinical is None:
            return dict(zip(self.markers, by_marker, strict=True))
        *weights, signature_weight = self.clinical.heads[0].weights
        parts = dict(zip(self.markers, signature_weight * by_marker, strict=True))
        by_term = weights * (covariates - self.clinical.adjustment.means)
        for name, part in zip(self.covariate_of_term, by_term.T, strict=True):
            parts[name] = parts.get(name, 0) + part
        return parts


@lru_cache(maxsize=32)  # a stored model never changes
def open_model(storage: Storage, key: str) -> FrozenModel:
    document = json.loads(storage.read_bytes(key))
    document.pop(DIGEST, None)
    return FrozenModel(ModelFile.model_validate(document))
