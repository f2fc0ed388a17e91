"""The estimators, as a user of scikit-learn meets them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from markerlab import estimators
from markerlab.estimators import (
    Classes,
    Continuous,
    FilterSelector,
    PanelSelector,
    PSOSelector,
    as_outcome,
)
from tests.support.cohorts import PLANTED, simulated_frames

EXPRESSION, SAMPLES = simulated_frames(200, 40)
X = EXPRESSION.T - 8


@pytest.mark.parametrize("name", [name for name in estimators.__all__ if "Selector" in name])
@pytest.mark.parametrize("preset", ["quick", "standard", "paper"])
def test_a_preset_sets_parameters_that_survive_cloning(name, preset):
    selector_type = getattr(estimators, name)
    changes = {"preset": preset, **selector_type.presets.get(preset, {})}
    selector = selector_type(preset=preset)
    for each in (
        selector,
        clone(selector),
        pickle.loads(pickle.dumps(selector)),
        selector_type(preset="paper").set_params(preset=preset),
    ):
        assert each.get_params() == selector_type().get_params() | changes


def test_a_parameter_beside_a_preset_wins_even_with_its_default_value():
    selector = clone(PSOSelector(30, preset="paper", iterations=200))
    assert (selector.max_features, selector.iterations, selector.inertia) == (30, 200, 0.9)
    assert PSOSelector(max_features=5).set_params(preset="paper").max_features == 5
    with pytest.raises(ValueError, match="'quick', 'standard', 'paper'"):
        PSOSelector(preset="fast")


def test_presets_can_be_searched_on_a_whole_number_outcome():
    years = SAMPLES["size"].round().astype(int)
    grid = {"filterselector__preset": ["standard", "paper"]}
    search = GridSearchCV(make_pipeline(FilterSelector(), Ridge()), grid, cv=3).fit(X, years)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert set(search.best_estimator_[0].get_feature_names_out()) >= PLANTED


@pytest.mark.parametrize(
    ("y", "outcome_type"),
    [
        (np.arange(40, 80), Continuous),
        (np.arange(40.0, 80), Continuous),
        ([0.5, 1.5] * 5, Continuous),
        ([0, 1, 2] * 5, Classes),
        ([True, False], Classes),
        (list("abcdefghijklmn"), Classes),
        (pd.Series(range(20), dtype="category"), Classes),
        (pd.DataFrame({"stage": ["early", "late"]}), Classes),
    ],
)
def test_the_type_of_an_outcome_is_read_from_its_values(y, outcome_type):
    assert type(as_outcome(y)) is outcome_type


def test_survival_is_two_columns_in_either_order():
    frames = SAMPLES[["days", "died"]], SAMPLES[["died", "days"]].astype({"died": bool})
    for y in *frames, frames[0].to_numpy():
        outcome = as_outcome(y)
        assert (outcome.time == SAMPLES["days"]).all()
        assert (outcome.event == SAMPLES["died"]).all()
    selector = PanelSelector(4, preset="quick", random_state=0).fit(X, frames[1])
    assert set(selector.get_feature_names_out()) == PLANTED


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (SAMPLES[["days", "size"]], "two columns"),
        (SAMPLES[["days", "stage"]], "two columns"),
        (SAMPLES[["days", "died", "size"]], "two columns"),
        (SAMPLES[["days", "died"]].shift(), "missing"),
        (SAMPLES[["days", "died"]] * [-1, 1], "negative"),
        (SAMPLES[["days", "died"]].rename(columns={"died": "censored"}), "may mean censored"),
        (SAMPLES["size"].shift(), "NaN"),
        (SAMPLES["stage"].shift(), "NaN"),
    ],
)
def test_an_unclear_outcome_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        FilterSelector().fit(X, y)
