"""Held-out scores of all folds together, compared only within the levels of some strata.

Scores are heads x samples, each centred and scaled on its own fold's training samples.
"""

import numpy as np

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.assessment.intervals import (
    Estimate,
    variance_of,
    wilson_interval,
)
from markerlab.methods.concordance import Pairs
from markerlab.methods.design.profiles import unit_length
from markerlab.methods.design.strata import Strata, centred_within, level_means
from markerlab.methods.outcomes import Classes, Continuous, Outcome
from markerlab.methods.predictions import Predictions


def head_scores(predictions: Predictions) -> Floats:
    many_classes = len(predictions.probability) > 2
    return predictions.probability if many_classes else predictions.score[None]


def poolable_scores(unseen: Predictions, training: Predictions) -> Floats:
    """A model's scores of unseen samples, on the scale of those that it gives its training ones."""
    own = head_scores(training)
    spreads = own.std(axis=1, keepdims=True)
    deviations = head_scores(unseen) - own.mean(axis=1, keepdims=True)
    return np.asarray(deviations / np.where(spreads > 1e-12, spreads, np.inf))


def agreement(scores: Floats, outcome: Outcome, sources: Integers, strata: Strata) -> Floats:
    """The statistic of the permutation test: the scores' correlation with the outcome.

    `scores` is shuffles x heads x samples, each for the outcome that its row of `sources` gives.
    """
    count, _, n = scores.shape
    responses = outcome.response()[sources.T].reshape(n, -1)
    own, theirs = (
        unit_length(strata.centred(each), axis=0) for each in (scores.reshape(-1, n).T, responses)
    )
    return np.asarray((own * theirs).sum(axis=0).reshape(count, -1).mean(axis=1))


def pooled_metric(scores: Floats, outcome: Outcome, strata: Strata, weights: Floats) -> Floats:
    """The primary metric within the levels, for each column of weights; NaN if undefined."""
    if strata.amounts is not None:
        scores = strata.centred(scores.T).T
    if isinstance(outcome, Continuous):
        return _correlation(scores[0], outcome.values, strata.levels, weights)
    pairs = [head.pairs() for head in outcome.heads()]
    by_head = np.array(
        [_concordance(*each, strata.levels, weights) for each in zip(scores, pairs, strict=True)]
    )
    defined = np.isfinite(by_head).sum(axis=0)
    return np.asarray(np.nansum(by_head, axis=0) / np.where(defined, defined, np.nan))


def pooled_estimate(
    repeats: Floats, outcome: Outcome, groups: Integers, strata: Strata, weights: Floats
) -> Estimate:
    """The mean over `repeats` of scores. `weights` are all ones, and then each resample's."""
    draws = np.mean([pooled_metric(scores, outcome, strata, weights) for scores in repeats], axis=0)
    if np.isnan(draws[0]):
        return Estimate(None, reason="No two patients of one level differ in outcome.")
    return wilson_interval(
        float(draws[0]),
        variance_of(draws),
        outcome.metrics()[0].bounds,
        _support(outcome, groups, strata.levels),
        outcome.variance_inflation,
    )


def _concordance(score: Floats, pairs: Pairs, levels: Integers, weights: Floats) -> Floats:
    """A level's pairs are divided by its size, as in van Elteren's test."""
    counts = np.zeros((2, weights.shape[1]))
    for level in np.flatnonzero(np.bincount(levels) > 1):
        rows = np.flatnonzero(levels == level)
        counts += pairs[rows].count_weighted(score[rows], weights[rows]) / len(rows)
    return np.asarray(counts[0] / np.where(counts[1] > 0, counts[1], np.nan))


def _correlation(score: Floats, truth: Floats, levels: Integers, weights: Floats) -> Floats:
    x, y = centred_within(np.column_stack([score, truth]), levels).T
    xy, xx, yy = np.stack([x * y, x * x, y * y]) @ weights
    defined = yy > 1e-12 * (truth**2).sum()
    return np.where(defined, xy / np.sqrt(np.maximum(xx * yy, 1e-300)), np.nan)


def _support(outcome: Outcome, groups: Integers, levels: Integers) -> float:
    """How many independent comparisons a perfect score rests on."""
    once = np.unique(np.column_stack([groups, outcome.strata()]), axis=0, return_index=True)[1]
    if not isinstance(outcome, Classes):
        spare = len(once) - len(np.unique(levels[once]))
        return max(min(spare, 2 * outcome.scarcest(groups)), 1)
    members = np.eye(outcome.n_classes)[outcome.codes[once]]
    own = np.unique(levels[once], return_inverse=True)[1]
    counts = level_means(members, own) * np.bincount(own)[:, None]
    return max(float((counts.sum(axis=1) - counts.max(axis=1)).sum()), 1)
