"""The rankings that look at features together: the rivals in the JCD paper."""

import warnings

import numpy as np

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.filters import strengths, strongest
from markerlab.methods.folds import inner_folds
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.methods.svm.machine import SVMSettings
from markerlab.methods.svm.subsets import SubsetScorer
from markerlab.methods.training import Training

_TREES = 500
_POOL, _FIRST_CLUSTERS, _LAST_CLUSTERS, _DROPPED = 1000, 100, 2, 0.1


def forest_importance(training: Training) -> Floats:
    """The mean decrease in impurity. For survival the forest fits martingale residuals."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor  # slow to import

    outcome, settings = training.outcome, {"max_features": "sqrt", "random_state": training.seed}
    match outcome:
        case Classes():
            forest, target = RandomForestClassifier(_TREES, **settings), 1.0 * outcome.codes
        case Continuous() | Survival():
            forest = RandomForestRegressor(_TREES, min_samples_leaf=5, **settings)
            target = outcome.response()[:, 0]
    return np.asarray(forest.fit(training.values, target).feature_importances_)


def cluster_elimination(training: Training) -> Floats:
    """SVM-RCE (Yousef et al., BMC Bioinformatics 8, 2007): the rounds that each feature outlasts.

    A round clusters the features by k-means and drops the tenth of the clusters on which a linear
    SVM does worst. The filter statistic, as a fraction, breaks ties.
    """
    [strength] = strengths(training.values, training.outcome)
    pool = np.sort(strongest(strength, _POOL))
    folds = inner_folds(training.outcome, training.patients, 3, 2, training.rng())
    scorers = [
        SubsetScorer(
            Training.of(training.values, outcome, training.patients, training.seed),
            pool,
            folds,
            SVMSettings("linear", cost=0.1),
            pooled=True,
        )
        for outcome in training.outcome.heads()
    ]
    outlasted, alive, count = strength / (1 + strength), np.arange(len(pool)), _FIRST_CLUSTERS
    while True:
        outlasted[pool[alive]] += 1
        labels = _clusters(training, pool[alive], min(count, len(alive)))
        names = np.unique(labels)
        if len(names) <= _LAST_CLUSTERS:
            return np.asarray(outlasted)
        subsets = np.zeros((len(names), len(pool)), np.bool_)
        subsets[:, alive] = labels == names[:, None]
        count = len(names) - max(int(_DROPPED * len(names)), 1)
        best = strongest(np.mean([scorer(subsets) for scorer in scorers], axis=0), count)
        alive = np.flatnonzero(subsets[best].any(axis=0))


def _clusters(training: Training, features: Integers, count: int) -> Integers:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # copied features
        means = KMeans(count, init="random", n_init=1, random_state=training.seed)
        return np.asarray(means.fit_predict(training.values[:, features].T))
