"""Quick PSO and IBCGA on 4,000 x 1,500: searching a sample of the patients, against all of them."""

import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.models.machines import svm_learner
from markerlab.methods.models.predictors import fit
from markerlab.methods.pso import PSOSelector
from markerlab.methods.simulation import simulate
from markerlab.methods.training import Training

N_SEEN, N_NEW, N_FEATURES = 4000, 4000, 1500
# The outcome, the number of markers, their joint effect, and the share of cases.
COHORTS = [
    ("classes", 5, 1.0, 0.4),
    ("classes", 10, 1.5, 0.4),
    ("classes", 20, 0.7, 0.4),
    ("classes", 40, 1.5, 0.4),
    ("classes", 10, 0.7, 0.1),
    ("survival", 10, 0.7, 0.4),
    ("survival", 20, 1.0, 0.4),
    ("continuous", 10, 0.7, 0.4),
]


def large_cohort(seed):
    """The training samples, and new patients' values and outcome."""
    kind, n_markers, effect, prevalence = COHORTS[seed]
    cohort = simulate(N_SEEN + N_NEW, N_FEATURES, n_markers, effect, seed, prevalence)
    outcome, seen = getattr(cohort, kind), np.arange(N_SEEN + N_NEW) < N_SEEN
    training = Training.of(cohort.values[seen], outcome[seen], np.arange(N_SEEN), seed)
    return training, cohort.values[~seen], outcome[~seen]


def search(selector, training, new_values, new_outcome):
    """Its CPU seconds, and what its signature and machine score on the new patients."""
    started = time.process_time()
    signature = selector.select(training)
    seconds = time.process_time() - started
    learner = svm_learner(signature.svm, [signature.svm.cost], [1.0])
    predictor = fit(training.with_features(signature.features), learner).predictor
    scores = predictor.predict(new_values[:, signature.features]).score
    return seconds, new_outcome.agreement()(scores[:, None])[0]


def main():
    rows = []
    for seed in range(len(COHORTS)):
        cohort = large_cohort(seed)
        for method in PSOSelector, IBCGASelector:
            quick = method.presets["quick"]
            on_all = search(method(**quick, search_patients=None), *cohort)
            rows.append([method.__name__, *on_all, *search(method(**quick), *cohort)])
    table = pd.DataFrame(rows, columns=["method", "all_seconds", "all_score", "seconds", "score"])
    table["ratio"] = table["all_seconds"] / table["seconds"]
    table["loss"] = table["all_score"] - table["score"]
    print(table.round(3).to_string())
    print(table.groupby("method").mean().round(4).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
