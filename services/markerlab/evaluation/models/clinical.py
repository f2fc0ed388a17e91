"""The part of a frozen model that takes covariates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from markerlab.evaluation.models.file import StoredClinical
from markerlab.methods.arrays import Flags, Floats
from markerlab.methods.assessment.pooled import head_scores
from markerlab.methods.clinical.covariates import Adjustment
from markerlab.methods.models.predictors import Decision
from markerlab.methods.models.scorers import Linear
from markerlab.methods.predictions import Predictions


@dataclass(frozen=True)
class ClinicalModel:
    adjustment: Adjustment  # of the markers; its slopes are 0 unless the selection was adjusted
    limits: Floats  # the least and the most x terms
    heads: list[Linear]  # of the terms, and then of the signature's scores
    decision: Decision

    @classmethod
    def of(cls, stored: StoredClinical) -> Self:
        heads = [Linear(**head.model_dump(exclude={"kind"})) for head in stored.heads]
        adjustment = Adjustment(stored.means, stored.slopes)
        return cls(adjustment, stored.limits, heads, Decision(**dict(stored.decision)))

    def predict(self, covariates: Floats, signature: Predictions) -> Predictions:
        columns = np.column_stack([covariates, head_scores(signature).T])
        return self.decision(np.stack([head(columns) for head in self.heads]))

    def out_of_range(self, covariates: Floats) -> Flags:
        return np.asarray((covariates < self.limits[0]) | (covariates > self.limits[1]))
