"""What all methods owe."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sksurv.util import Surv

from markerlab.errors import UnusableData
from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.panel.selector import PanelSelector
from markerlab.methods.pso import PSOSelector
from markerlab.methods.simulation import simulate
from markerlab.methods.top_k import FilterSelector

SELECTORS = [
    PanelSelector(max_features=6, random_state=0),
    FilterSelector(max_features=6),
    PSOSelector(max_features=6, particles=20, iterations=60, repeats=1, random_state=0),
    IBCGASelector(min_features=4, max_features=6, runs=3, max_evaluations=4000, random_state=0),
]


@pytest.fixture(params=SELECTORS, ids=lambda selector: type(selector).__name__)
def selector(request):
    return clone(request.param)


@pytest.mark.parametrize("outcome", ["classes", "continuous", "survival"])
def test_planted_markers_are_found(selector, outcome):
    cohort = simulate(200, 300, n_markers=4, effect=2.5, seed=1, censoring=0.5)
    assert cohort.survival.event.mean() == 0.5
    features = selector.fit(cohort.values, getattr(cohort, outcome)).signature_.features
    assert set(features[:4]) == {0, 1, 2, 3}
    assert len(features) <= 6


def test_a_pipeline_is_at_chance_on_shuffled_labels(selector):
    cohort, rng = simulate(80, 300, n_markers=4, effect=2.5, seed=2), np.random.default_rng(0)
    pipeline = make_pipeline(selector, LogisticRegression())
    aucs = [
        cross_val_score(
            pipeline, cohort.values, rng.permutation(cohort.classes.codes), scoring="roc_auc", cv=3
        )
        for _ in range(20)
    ]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)


def test_required_features_are_kept_within_the_limit(selector):
    cohort = simulate(100, 40, n_markers=2, effect=3, seed=3)
    features = selector.fit(cohort.values, cohort.classes, required=[30, 31]).signature_.features
    assert {0, 1, 30, 31} <= set(features)
    assert len(set(features)) == len(features) <= 6
    with pytest.raises(UnusableData, match="nothing to select"):
        selector.fit(cohort.values, cohort.classes, required=range(6))


@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_fewer_features_than_asked_for_are_no_error(selector, n_features):
    cohort = simulate(40, n_features, n_markers=1, effect=3, seed=4)
    assert selector.fit_transform(cohort.values, cohort.continuous.values).shape[1] <= n_features
    assert selector.get_support()[0]


def test_a_scikit_survival_outcome_is_understood(selector):
    cohort = simulate(60, 20, n_markers=2, effect=2, seed=5)
    record = Surv.from_arrays(cohort.survival.event, cohort.survival.time)
    ours, theirs = (
        clone(selector).fit(cohort.values, y).signature_ for y in (cohort.survival, record)
    )
    np.testing.assert_array_equal(ours.features, theirs.features)
