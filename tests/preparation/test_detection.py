"""Values below the limit of detection, empty cells, pseudocounts and reference assays."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.metrics import roc_auc_score

from markerlab.cohorts.restated import restating_features
from markerlab.contracts.datasets import NOT_DETECTED
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.preparation.floor import Floor
from markerlab.preparation.pipeline import fit_preparation
from markerlab.preparation.scale import Scale
from markerlab.preparation.step import Measurements, Recipe
from tests.support.preparation import Preparation

CASE = np.arange(200) % 2 == 1


def logged(values, unit, **choice):
    recipe = Recipe.plain(values.shape[1], unit, **choice)
    return fit_preparation(Measurements(values.astype(np.float32)), recipe, until=Scale)


def plate(loading, seed=0):
    """Ct values of 30 assays, the last ten of which lie about the limit of 35."""
    rng = np.random.default_rng(seed)
    ct = np.append(rng.uniform(20, 30, 20), np.full(10, 34)) + rng.normal(0, 1, (200, 30))
    ct[:, :4] = 20 + rng.normal(0, 0.1, (200, 4))
    ct -= loading[:, None]
    return np.where(ct > 35, NOT_DETECTED, ct)


def test_what_was_not_detected_lies_just_below_what_was():
    rng = np.random.default_rng(0)
    values = 2 ** rng.normal(25, 1, (200, 5))
    values[~CASE, 0] = NOT_DETECTED
    marker = logged(values, "linear").training.values[:, 0]
    assert marker[~CASE] == pytest.approx(np.log2(values[CASE, 0].min() / 2), abs=0.02)
    assert marker[CASE] == pytest.approx(np.log2(values[CASE, 0]), abs=0.02)


def test_a_new_sample_may_lack_what_training_always_showed():
    values = np.random.default_rng(0).normal(10, 1, (50, 3))
    preparation = Preparation().fit(values)
    [new] = preparation.transform([[NOT_DETECTED, np.nan, 2]])
    assert -5 < new[0] < preparation.fitted.training.values[:, 0].min()
    assert abs(new[1]) < 0.5
    assert new[2] < -6  # as measured, so that a model's guard sees it


def test_the_amount_of_rna_shows_neither_in_values_nor_in_what_is_detected():
    loading = 2.0 * CASE + np.random.default_rng(1).normal(0, 0.5, 200)
    ct = plate(loading)
    assert np.isinf(ct[~CASE]).sum() > 5 * np.isinf(ct[CASE]).sum()
    fitted = logged(ct, "ct")
    assert set(fitted.reference_genes()) <= {"0", "1", "2", "3"}
    values = fitted.training.values
    assert ttest_ind(values[CASE], values[~CASE]).pvalue.min() > 0.05 / values.shape[1]
    scarce = values[:, -10:].mean(axis=1)
    assert roc_auc_score(CASE, scarce) == pytest.approx(0.5, abs=0.08)


def test_a_marker_that_cancels_the_loading_is_no_reference():
    ct = plate(2.0 * CASE)
    ct[:, 4] = 19 + np.random.default_rng(0).normal(0, 0.05, 200)
    assert "4" not in logged(ct, "ct").reference_genes()


def test_declared_housekeeping_assays_come_before_steady_ones_and_0_turns_both_off():
    ct = plate(np.zeros(200)).astype(np.float32)
    declared = {"housekeeping": np.isin(np.arange(30), [7, 29])}  # the last has undetected wells
    assert Preparation("ct", features=declared).fit(ct).fitted.reference_genes() == ["7"]
    unnormalised = Preparation("ct", features=declared, reference_count=0).fit(ct).fitted
    assert unnormalised.reference_genes() == []
    assert "no reference assay" in unnormalised.sentences[0]


@pytest.mark.parametrize("failures", [0, 0.1])
def test_a_marker_that_is_empty_in_every_control_survives_among_random_failures(failures):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((200, 50)) < failures, np.nan, rng.normal(10, 1, (200, 50)))
    values[~CASE, 0] = np.nan
    fitted = logged(values, "log", empty_means="auto")
    assert fitted.preparation.step(Floor).empty_is_undetected.tolist() == [0]
    assert roc_auc_score(CASE, fitted.training.values[:, 0]) > 0.9


def test_empty_cells_are_undetected_if_they_go_with_scarcity_but_not_with_batches():
    rng = np.random.default_rng(0)
    values = rng.normal(20, 2, 300) + rng.normal(0, 1, (200, 300))
    by_batch = (rng.random((20, 300)) < rng.beta(0.5, 2, 300)).repeat(10, axis=0)
    for gaps, expected in (values < 18, (values < 18).any(axis=0).sum()), (by_batch, 0):
        fitted = logged(np.where(gaps, np.nan, values), "log", empty_means="auto")
        assert len(fitted.preparation.step(Floor).empty_is_undetected) == expected


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
@pytest.mark.parametrize("zeros", [0, 3])
def test_a_fold_change_does_not_depend_on_the_scale(scale, zeros):
    values = scale * 2 ** np.random.default_rng(0).normal(0, 0.5, (200, 20))
    values[CASE, 0] *= 4
    values[:zeros, 1] = 0
    first, second = logged(values, "linear").training.values.T[:2]
    exact = np.log2(values[CASE, 0]).mean() - np.log2(values[~CASE, 0]).mean()
    assert first[CASE].mean() - first[~CASE].mean() == pytest.approx(
        exact, rel=0.2 if zeros else 0.01
    )
    assert second.min() > second.mean() - 4


def test_features_too_scarce_to_assay_go_where_the_unit_tells():
    rng = np.random.default_rng(0)
    values = 2 ** rng.normal([20, 3, -2, -2], 0.3, (200, 4))
    values[:16, 3] = 8  # a class of its own
    per_million = values / values.sum(axis=1, keepdims=True) * 1e6
    kept = {
        name: logged(each, "linear", min_abundant=share).features.rows.tolist()
        for name, each, share in [
            ("per million", per_million, 0.056),
            ("no limit", per_million, 0),
            ("unknown unit", per_million / 100, 0.056),
        ]
    }
    assert kept == {
        "per million": [0, 1, 3],
        "no limit": [0, 1, 2, 3],
        "unknown unit": [0, 1, 2, 3],
    }


def test_the_outcome_is_recognised_under_any_name_and_a_marker_is_not():
    rng = np.random.default_rng(0)
    time, noise = rng.exponential(500, 200), rng.poisson(0.02, (200, 2000))
    present_in_cases = np.where(CASE, rng.normal(10, 1, 200), NOT_DETECTED)
    columns = [2 - CASE, np.round(time / 30), -np.log(time), rng.random(200), present_in_cases]
    values = np.column_stack([*columns, noise]).astype(np.float32)
    ids = np.array(["coded", "months", "hazard", "STAGE", *map(str, range(2001))], object)
    survival = Survival(time, CASE)
    for outcome, expected in [
        (Classes(1 * CASE), ["coded", "STAGE"]),
        (Continuous(time), ["months", "hazard", "STAGE"]),
        (survival, ["coded", "months", "hazard", "STAGE"]),
        (replace(survival, event=np.ones(200, bool)), ["months", "hazard", "STAGE"]),
    ]:
        assert ids[restating_features(values, ids, outcome, ["stage"])].tolist() == expected
