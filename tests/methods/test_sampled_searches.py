"""PSO and IBCGA on cohorts of more than `search_patients`."""

from dataclasses import replace

import numpy as np
import pytest

from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.outcomes import Classes
from markerlab.methods.pso import PSOSelector
from markerlab.methods.simulation import simulate
from markerlab.methods.svm.sampling import search_sample
from markerlab.methods.training import Training

SMALL_SEARCHES = [
    PSOSelector(max_features=8, particles=10, iterations=10, repeats=1, search_patients=100),
    IBCGASelector(8, 8, runs=1, max_evaluations=150, search_patients=100),
]


def test_the_sample_holds_whole_patients_and_all_of_a_rare_class():
    patients = np.repeat(np.arange(500), 2)
    values = np.zeros((1000, 1), np.float32)
    training = Training.of(values, Classes(1 * (patients < 30)), patients, 0)
    sample = search_sample(training, 100)
    assert np.bincount(sample.outcome.codes).tolist() == [140, 60]
    assert set(np.unique(sample.patients, return_counts=True)[1]) == {2}
    assert set(search_sample(replace(training, seed=1), 100).patients) != set(sample.patients)
    assert search_sample(training, 500) is search_sample(training, None) is training


@pytest.mark.parametrize("selector", SMALL_SEARCHES, ids=["pso", "ibcga"])
@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_markers_too_weak_for_the_sample_are_found_and_scored_on_everyone(selector, kind):
    cohort = simulate(900, 200, n_markers=7, effect=1, seed=0)
    training = Training.of(cohort.values, getattr(cohort, kind), np.arange(900), 0)
    training = replace(training, required=np.arange(200) == 199)
    signature = selector.select(training)
    assert set(signature.features) == {*range(7), 199}
    scorer = selector.scorer(training, np.arange(7))
    settings = signature.svm.parameters(cohort.values[:, signature.features].var(0).sum()[None])
    [on_everyone] = scorer(np.ones((1, 7), bool), settings)
    assert signature.search_score == pytest.approx(on_everyone, abs=2e-3)


def test_the_searchs_own_answer_wins_where_a_linear_rival_is_blind():
    values = simulate(600, 8, n_markers=8, effect=0, seed=0).values
    outcome = Classes(1 * (values[:, 2] * values[:, 5] > 0))
    selector = PSOSelector(2, particles=15, iterations=15, search_patients=150, random_state=0)
    assert set(selector.fit(values, outcome).signature_.features) == {2, 5}
