"""Fitting a model, with its tuning and calibration, on training samples alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.folds import inner_folds
from markerlab.methods.models.calibration import regression_line, rising_line
from markerlab.methods.models.elastic_net import fit_tuned
from markerlab.methods.models.nonlinear import fit_nonlinear
from markerlab.methods.models.scorers import Linear, Scalar, Scoring, Values
from markerlab.methods.models.tuning import Head, Learner
from markerlab.methods.outcomes import Continuous, Outcome
from markerlab.methods.panel.procedure import PanelProcedure, held_out_scores
from markerlab.methods.predictions import Predictions
from markerlab.methods.training import Training


@dataclass(frozen=True)
class Decision:
    """A class is called when it is most above its share in training, which favours balanced
    accuracy. Other outcomes are cut at the median training score."""

    lines: Floats  # heads x (slope, intercept): from a score to the log odds
    priors: Floats  # of each class; empty for other outcomes
    cut: Scalar

    def __call__(self, scores: Floats) -> Predictions:
        """`scores` is heads x samples."""
        if not len(self.priors):
            return Predictions(scores[0], scores[:0], (scores[0] > self.cut).astype(np.int64))
        chances = expit(self.lines[:, :1] * scores + self.lines[:, 1:]) + 1e-300
        chances = (
            np.vstack([1 - chances, chances]) if len(scores) == 1 else chances / chances.sum(axis=0)
        )
        call = (chances / self.priors[:, None]).round(9).argmax(axis=0)
        own = np.take_along_axis(chances, call[None], axis=0)
        return Predictions(scores[0] if len(scores) == 1 else own[0], chances, call)


@dataclass(frozen=True)
class Predictor:
    heads: Sequence[Scoring]  # one, or one for each of more than two classes
    decision: Decision

    def predict(self, values: Values) -> Predictions:
        return self.decision(np.stack([head(values) for head in self.heads]))

    def count_used(self, training: Training) -> int:
        """Of the features that it was fitted on."""
        linear = [head.weights != 0 for head in self.heads if isinstance(head, Linear)]
        if not linear:
            return training.n_features
        return int(np.reshape(linear, (-1, training.n_features)).any(axis=0).sum())


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    folds: Integers
    validation: Predictions  # from the inner folds that tuned it


def _tuning_folds(training: Training) -> Integers:
    return np.asarray(inner_folds(training.outcome, training.patients, 5, 1, training.rng())[0])


def _calibrated(training: Training, folds: Integers, heads: Sequence[Head]) -> Fitted:
    outcome, lines, cut = training.outcome, np.empty((0, 2)), 0.0
    priors = outcome.class_sizes() / len(outcome)
    if len(priors):
        outcomes: Sequence[Outcome] = outcome.heads()
        each = zip(heads, outcomes, strict=True)
        lines = np.array([rising_line(head.held_out, own) for head, own in each])
    else:
        cut = float(np.median(heads[0].scorer(training.values)))
    decision = Decision(lines, priors, cut)
    predictor = Predictor([head.scorer for head in heads], decision)
    return Fitted(predictor, folds, decision(np.stack([head.held_out for head in heads])))


def fit(training: Training, learner: Learner) -> Fitted:
    folds = _tuning_folds(training)
    outcomes = training.outcome.heads()
    return _calibrated(
        training, folds, [learner(replace(training, outcome=each), folds) for each in outcomes]
    )


def fit_panel(training: Training, features: Integers, fixed: bool) -> Fitted:
    """The reference model of all features, projected on `features`, which are all that it takes.

    Features that were not `fixed` beforehand have seen the outcomes of the inner folds, so those
    folds choose panels of their own.
    """
    if fixed:
        training = replace(training, required=np.isin(np.arange(training.n_features), features))
    procedure, folds = PanelProcedure(training, len(features)), _tuning_folds(training)
    [reference] = procedure.references([training.outcome])
    weights, intercepts = procedure.linear_fit(reference, features)
    held_out = np.empty((len(weights), len(folds)))
    for rows, [scores] in held_out_scores(procedure, training, folds):
        held_out[:, rows] = scores
    heads = []
    for own_weights, intercept, scores in zip(weights, intercepts, held_out, strict=True):
        scorer = procedure.design.whole.scorer(training.columns(features), own_weights, intercept)
        slope, offset = _line_into_unit(scores, training.outcome)
        heads.append(Head(scorer.scaled(slope, offset), slope * scores + offset))
    return _calibrated(training.with_features(features), folds, heads)


def nonlinear(training: Training, folds: Integers) -> Head:
    """A baseline only: it cannot be frozen."""
    held_out, seen = np.empty(len(folds)), [folds != fold for fold in np.unique(folds)]
    *inner, whole = fit_nonlinear(training, [*seen, np.ones(len(folds), np.bool_)])
    for model, rows in zip(inner, seen, strict=True):
        held_out[~rows] = model.on_own_features(training.values[:, model.features][~rows])
    slope, offset = _line_into_unit(held_out, training.outcome)
    return Head(replace(whole, slope=slope, offset=offset), slope * held_out + offset)


def _line_into_unit(held_out: Floats, outcome: Outcome) -> tuple[float, float]:
    """From a score in standard deviations to a prediction of a continuous outcome."""
    if not isinstance(outcome, Continuous):
        return 1.0, 0.0
    # The slope stays above 0, so that the ranking is kept.
    slope = max(regression_line(held_out, outcome)[0], 0.01 * outcome.values.std())
    return float(slope), float(outcome.values.mean())


def constant(training: Training, folds: Integers) -> Head:
    """The best that can be done with no features."""
    level = training.outcome.loss().intercept
    return Head(Linear.of(np.zeros(training.values.shape[1]), level), np.full(len(folds), level))


def penalised(l1_ratio: float) -> Learner:
    """Logistic, linear or Cox regression, as fits the outcome."""

    def learn(training: Training, folds: Integers) -> Head:
        best, held_out = fit_tuned(training.values, training.outcome, l1_ratio, folds)
        return Head(Linear.of(best.coefficients, best.intercept), held_out)

    return learn
