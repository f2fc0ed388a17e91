"""What a model learns beside its markers' weights: its covariates, calibration and cut-off."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.covariates import named_covariates
from markerlab.cohorts.features import Prepared
from markerlab.contracts.clinical import OperatingPoint
from markerlab.contracts.models import Freezing, Performance
from markerlab.evaluation.models.file import StoredClinical
from markerlab.evaluation.tables import metrics_of, probability_columns
from markerlab.methods.application.recalibration import Recalibration
from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.bootstrap import Bootstrap
from markerlab.methods.assessment.pooled import head_scores
from markerlab.methods.clinical.covariates import filled, fit_clinical, means_of
from markerlab.methods.clinical.decisions import cut_off_for
from markerlab.methods.models.predictors import Fitted
from markerlab.methods.predictions import Predictions
from markerlab.runtime.storage import Storage

_NEED_NO_CALLS = ("auc", "brier")


@dataclass(frozen=True)
class Nested:
    """The model's predictions from one repeat of its evaluation, in the cohort's order."""

    cohort: Cohort
    scores: Floats
    probabilities: Floats
    folds: Integers

    @classmethod
    def read(cls, storage: Storage, work: Freezing, cohort: Cohort) -> Self:
        table = storage.read_table(work.predictions)
        if work.contender is not None:
            table = table.filter(pc.field("model") == work.contender)
        first = table.slice(0, len(cohort.rows))
        names = probability_columns(cohort.class_names)
        chances = np.array([first[name] for name in names if name])
        if len(chances) == 1:
            chances = np.vstack([1 - chances, chances])
        return cls(cohort, np.asarray(first["score"]), chances, np.asarray(first["fold"]))

    def recalibration(self) -> Recalibration:
        return Recalibration.fit(self.scores, self.probabilities, self.cohort.outcome)

    def cut_off(self, point: OperatingPoint) -> float:
        """The model's own inner folds may have helped to choose its markers. These never did."""
        return cut_off_for(self.scores, self.cohort.outcome.strata(), *point.target)

    def performance_at(self, point: OperatingPoint, performance: Performance) -> Performance:
        """With each fold called at the cut-off that the other folds give."""
        outcome, calls = self.cohort.outcome, np.zeros(len(self.scores), np.int64)
        for own in (self.folds == fold for fold in np.unique(self.folds)):
            cut_off = cut_off_for(self.scores[~own], outcome.strata()[~own], *point.target)
            calls[own] = self.scores[own] > cut_off
        rng = np.random.default_rng(0)
        bootstrap = Bootstrap(outcome, self.cohort.patients, self.folds[None], rng)
        draws = bootstrap.draws([Predictions(self.scores, self.probabilities, calls)])
        found = metrics_of(bootstrap.estimates(draws))
        changed = {name: each for name, each in found.items() if name not in _NEED_NO_CALLS}
        return performance.model_copy(update={"metrics": performance.metrics | changed})


def clinical_part(
    work: Freezing, cohort: Cohort, prepared: Prepared, features: Integers, signature: Fitted
) -> StoredClinical | None:
    """`work.covariates` begin with those that the selection was adjusted for."""
    if not work.covariates:
        return None
    covariates, training = named_covariates(cohort, work.covariates), prepared.training
    means = means_of(covariates)
    covariates = filled(covariates, means)
    predictor = fit_clinical(training, covariates, head_scores(signature.validation).T).predictor
    columns = training.columns(features)
    slopes = np.zeros((len(means), len(columns)), np.float32)
    if prepared.adjustment is not None:
        slopes[: len(prepared.adjustment.slopes)] = prepared.adjustment.slopes[:, columns]
    # Wide, since it is only to catch another unit, such as an age in days.
    span = np.ptp(covariates, axis=0)
    return StoredClinical(
        means=means,
        slopes=slopes,
        limits=np.stack([covariates.min(axis=0) - span, covariates.max(axis=0) + span]),
        heads=[{"kind": "linear", **vars(head)} for head in predictor.heads],
        decision=vars(predictor.decision),
    )
