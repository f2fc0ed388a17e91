"""Do 95% intervals hold the truth, and is "signal" rare on noise?

The truth is the score, on 3,000 new patients, of the model built from the whole cohort.
"""

import numpy as np
import pytest

from markerlab.methods.assessment.bootstrap import Bootstrap
from markerlab.methods.folds import assign_folds
from markerlab.methods.models.machines import svm_learner
from markerlab.methods.models.predictors import fit, penalised
from markerlab.methods.predictions import Predictions
from markerlab.methods.simulation import simulate
from markerlab.methods.svm.machine import SVMSettings
from markerlab.methods.top_k import FilterSelector
from markerlab.methods.training import Training

pytestmark = pytest.mark.slow
COHORTS, NEW_PATIENTS = 300, 3000


def fit_and_predict(values, outcome, seen, unseen, seed):
    training = Training.of(values[seen], outcome[seen], seen, seed)
    features = FilterSelector().combine(training, []).features
    training = training.with_features(features)
    learner = svm_learner(SVMSettings(), [1.0], [1.0]) if seed % 2 else penalised(0.0)
    return fit(training, learner).predictor.predict(values[unseen][:, features])


def one_cohort(outcome_name, n, effect, seed):
    cohort, rng = simulate(n + NEW_PATIENTS, 200, 5, effect, seed), np.random.default_rng(seed)
    values, outcome = cohort.values, getattr(cohort, outcome_name)
    own, new = np.arange(n), np.arange(n, n + NEW_PATIENTS)
    n_folds = min(10, outcome[own].scarcest(own))
    [folds] = assign_folds(outcome[own], own, n_folds, 1, rng)
    parts = [
        fit_and_predict(values, outcome, own[folds != k], own[folds == k], seed)
        for k in range(n_folds)
    ]
    bootstrap = Bootstrap(outcome[own], own, folds[None], rng)
    estimates = bootstrap.estimates(bootstrap.draws([Predictions.from_folds(parts, folds)]))

    future, covered = fit_and_predict(values, outcome, own, new, seed), {}
    for metric in outcome[new].metrics():
        [truth] = metric.value(metric.summation(future, new - n, np.ones((NEW_PATIENTS, 1))))
        estimate = estimates[metric.name]
        if estimate.value is not None and not np.isnan(truth):
            covered[metric.name] = estimate.low <= truth <= estimate.high
    return covered, bootstrap.shows_signal(estimates[bootstrap.primary.name])


@pytest.mark.parametrize("outcome_name", ["classes", "continuous", "survival"])
@pytest.mark.parametrize("n", [40, 200])
@pytest.mark.parametrize("effect", [0, 1, 3])
def test_intervals_cover_and_the_verdict_holds_its_level(outcome_name, n, effect):
    covered, signal = zip(
        *(one_cohort(outcome_name, n, effect, seed) for seed in range(COHORTS)), strict=True
    )
    names = dict.fromkeys(name for each in covered for name in each)
    coverage = {name: np.mean([each[name] for each in covered if name in each]) for name in names}
    shown = ", ".join(f"{name} {share:.1%}" for name, share in coverage.items())
    print(f"\n{outcome_name}, n={n}, effect={effect}: signal {np.mean(signal):.1%}; {shown}")
    assert min(coverage.values()) >= 0.9
    assert effect or np.mean(signal) <= 0.05
