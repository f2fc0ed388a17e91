"""Fitting a model, with its tuning and calibration, on training samples alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.folds import inner_folds
from markerlab.methods.models.calibration import regression_line, rising_line
from markerlab.methods.models.elastic_net import fit_tuned
from markerlab.methods.models.scorers import Linear, Scalar, Scorer, Values
from markerlab.methods.models.tuning import Head, Learner
from markerlab.methods.outcomes import Continuous, Outcome
from markerlab.methods.panel.projection import linear_heads
from markerlab.methods.panel.reference import Design, reference_fit
from markerlab.methods.panel.selector import held_out_scores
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
    heads: Sequence[Scorer]  # one, or one for each of more than two classes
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


def fit_panel(training: Training, features: Integers) -> Fitted:
    """The reference model of all features, projected on `features`, which are all that it takes.

    The inner folds choose panels of their own, since `features` have seen their outcomes.
    """
    design, folds = Design.of(training.values), _tuning_folds(training)
    scorers = linear_heads(design, training.columns(features), reference_fit(design, training))
    held_out = np.empty((len(folds), len(scorers)))
    for rows, [scores] in held_out_scores(design, training, folds, [len(features)]):
        held_out[rows] = scores
    if isinstance(training.outcome, Continuous):
        # Into the outcome's unit. The slope stays above 0, so that the ranking is kept.
        truth = training.outcome.values
        slope = max(regression_line(held_out[:, 0], training.outcome)[0], 0.01 * truth.std())
        scorers, held_out = (
            [scorers[0].scaled(slope, truth.mean())],
            slope * held_out + truth.mean(),
        )
    heads = [Head(scorer, scores) for scorer, scores in zip(scorers, held_out.T, strict=True)]
    return _calibrated(training.with_features(features), folds, heads)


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
