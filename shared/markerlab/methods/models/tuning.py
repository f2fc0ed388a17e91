"""Choosing among a model's settings by inner cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.models.scorers import Scorer, Scoring
from markerlab.methods.outcomes import Outcome
from markerlab.methods.training import Training


@dataclass(frozen=True)
class Head:
    """A score for two classes, a value or a risk, with each sample's from the inner folds."""

    scorer: Scoring
    held_out: Floats


Learner = Callable[[Training, Integers], Head]  # given the inner folds


def best_setting(held_out: Floats, outcome: Outcome, folds: Integers) -> int:
    """The column with the best mean score over the folds; of equals, the first."""
    scores = [outcome[folds == k].agreement()(held_out[folds == k]) for k in np.unique(folds)]
    return int(np.mean(scores, axis=0).round(9).argmax())


def tuned(
    fit_settings: Callable[[Training], Sequence[Scorer]],
    choose: Callable[[Floats, Outcome, Integers], int] = best_setting,
) -> Learner:
    """`fit_settings` gives a fit for each setting, simplest first."""

    def learn(training: Training, folds: Integers) -> Head:
        fits = fit_settings(training)
        held_out = np.empty((len(folds), len(fits)))
        for fold in np.unique(folds):
            rows = folds == fold
            for setting, fit in enumerate(fit_settings(training.with_samples(~rows))):
                held_out[rows, setting] = fit(training.values[rows])
        best = choose(held_out, training.outcome, folds)
        return Head(fits[best], held_out[:, best])

    return learn
