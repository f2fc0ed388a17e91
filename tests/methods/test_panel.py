from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import multivariate_normal
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import KernelCenterer

from markerlab.methods.models.predictors import fit, fit_panel, nonlinear
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.methods.panel.design import Design
from markerlab.methods.panel.procedure import PanelProcedure
from markerlab.methods.panel.selector import PanelSelector
from markerlab.methods.simulation import simulate
from markerlab.methods.top_k import FilterSelector
from markerlab.methods.training import Training

NEW_CODES = np.arange(1000) % 2
NEW_NOISE = np.random.default_rng(1000).standard_normal((1000, 2000), np.float32)


def training_of(values, outcome):
    return Training.of(values, outcome, np.arange(len(values)), 0)


def z_scores(values):
    return ((values - values.mean(axis=0)) / values.std(axis=0)).clip(-3, 3).astype(float)


def shifted(n_samples, shifts, seed):
    """Two equal classes and 2,000 independent genes, of which the first differ by `shifts`."""
    codes = np.arange(n_samples) % 2
    values = np.random.default_rng(seed).standard_normal((n_samples, 2000), np.float32)
    values[:, : len(shifts)] += np.outer(codes, shifts)
    return training_of(values, Classes(codes))


def new_patients(shifts):
    values = NEW_NOISE.copy()
    values[:, : len(shifts)] += np.outer(NEW_CODES, shifts)
    return values


def chosen(training, max_features=10):
    return PanelSelector(max_features, signature_only=True).select(training).features.tolist()


def ridge_ensemble(z, response, spreads=None):
    """The linear half of the reference."""
    order = np.argsort(-np.abs(response @ z) / (z.std(axis=0) if spreads is None else spreads))
    sizes = [size for size in (25, 100, 400) if size < len(order)] + [len(order)]
    tops = [z[:, order[:size]] for size in sizes]
    return np.mean([Ridge(2 * top.shape[1]).fit(top, response).predict(top) for top in tops], 0)


def radial_ridge(z, response):
    distances = squareform(pdist(z, "sqeuclidean"))
    kernel = KernelCenterer().fit_transform(np.exp(-distances / distances.mean()))
    return KernelRidge(alpha=1, kernel="precomputed").fit(kernel, response).predict(kernel)


@pytest.mark.parametrize("n_features", [40, 500])
@pytest.mark.parametrize("n_left_out", [0, 15])
def test_the_reference_and_the_panel_equal_ridge_fits_and_brute_force(n_features, n_left_out):
    cohort = simulate(60 + n_left_out, n_features, n_markers=20, effect=1, seed=0)
    rows = np.random.default_rng(0).permutation(60 + n_left_out) < 60
    y, z = cohort.continuous.values[rows], z_scores(cohort.values)[rows]
    response = (y - y.mean()) / y.std()
    spreads = z_scores(cohort.values).std(axis=0)  # which inner folds share
    target = (ridge_ensemble(z, response, spreads) + radial_ridge(z, response)) / 2
    procedure = PanelProcedure(training_of(cohort.values, cohort.continuous), 5).on_samples(rows)
    [reference] = procedure.references([Continuous(y)])
    np.testing.assert_allclose(reference.fitted[0], target, atol=1e-4)

    def penalised_error(features):
        ridge = Ridge(36).fit(z[:, features], target)
        return ((target - ridge.predict(z[:, features])) ** 2).sum() + 36 * (ridge.coef_**2).sum()

    best = []
    for _ in range(5):
        others = {*range(n_features)} - {*best}
        best.append(min(others, key=lambda k: penalised_error([*best, k])))
    panel = procedure.select(reference)
    assert panel.tolist() == best
    [weights], [intercept] = procedure.linear_fit(reference, panel)
    ridge = Ridge(36).fit(z[:, best], target)
    np.testing.assert_allclose([*weights, intercept], [*ridge.coef_, ridge.intercept_], atol=1e-4)
    explained = LinearRegression().fit(z[:, best], target).score(z[:, best], target)
    assert procedure.shares(reference, panel).sum() == pytest.approx(explained, abs=2e-3)


def test_in_a_large_cohort_the_radial_kernel_is_approximated_closely():
    cohort = simulate(800, 30, n_markers=5, effect=1, seed=0)
    response = cohort.continuous.response().T.astype(np.float32)
    [fitted] = Design.of(cohort.values).radial_ridge().fitted(response)
    assert np.corrcoef(fitted, radial_ridge(z_scores(cohort.values), response[0]))[0, 1] > 0.98


@pytest.mark.parametrize("n_features", [20, 200])
def test_a_ridge_fits_evidence_is_a_ratio_of_normal_densities(n_features):
    cohort = simulate(50, n_features, n_markers=10, effect=2, seed=0)
    z, response = z_scores(cohort.values), cohort.continuous.response()[:, 0]
    z -= z.mean(axis=0)

    def log_density(covariance):
        variance = response @ np.linalg.solve(covariance, response) / 50
        return multivariate_normal(cov=variance * covariance).logpdf(response)

    expected = log_density(np.eye(50) + z @ z.T / 100) - log_density(np.eye(50))
    ours = (
        Design.of(cohort.values)
        .linear_ridge(100 / n_features)
        .evidence(response.astype(np.float32))
    )
    assert ours == pytest.approx(expected, abs=1e-3)


def test_a_lone_gene_is_found_and_left_alone():
    new, scores, sizes = new_patients([2]), [], []
    for seed in range(40):
        training = shifted(80, [2], seed)
        panel = np.array(chosen(training))
        predictions = fit_panel(training, panel, fixed=False).predictor.predict(new[:, panel])
        scores.append(roc_auc_score(NEW_CODES, predictions.score))
        sizes.append(len(panel))
    assert np.mean(scores) >= 0.90
    assert np.mean(sizes) <= 2


@pytest.mark.parametrize(("n_samples", "shift"), [(80, 0.7), (200, 0.5)])
def test_twenty_weak_genes_do_about_as_well_as_ten_markers_forced_on_the_linear_reference(
    n_samples, shift
):
    new, losses = new_patients([shift] * 20), []
    for seed in range(25):
        training = shifted(n_samples, [shift] * 20, seed)
        [[ours]] = PanelProcedure(training, 10).scores([training.outcome], new)
        z = z_scores(training.values)
        target = ridge_ensemble(z, training.outcome.response()[:, 0])
        # Rows of a diagonal matrix below the values turn least squares into a ridge fit.
        left = np.vstack([z - z.mean(axis=0), np.zeros((10, 2000))])
        residual, ten = np.append(target, np.zeros(10)), []
        for step in range(10):
            gains = (residual @ left) ** 2 / ((left**2).sum(axis=0) + 0.2 * n_samples)
            gains[ten] = -1
            ten.append(gains.argmax())
            left[n_samples + step, ten[-1]] = np.sqrt(0.2 * n_samples)
            direction = left[:, ten[-1]] / np.linalg.norm(left[:, ten[-1]])
            left -= np.outer(direction, direction @ left)
            residual -= direction * (direction @ residual)
        forced = Ridge(0.2 * n_samples).fit(z[:, ten], target).predict(new[:, ten])
        losses.append(roc_auc_score(NEW_CODES, forced) - roc_auc_score(NEW_CODES, ours))
    assert np.mean(losses) <= 0.025


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_three_clear_markers_make_a_panel_of_three(kind):
    cohorts = [simulate(300, 3000, n_markers=3, effect=2, seed=seed) for seed in range(5)]
    panels = [chosen(training_of(each.values, getattr(each, kind))) for each in cohorts]
    assert all(sorted(panel[:3]) == [0, 1, 2] for panel in panels)
    assert np.median([len(panel) for panel in panels]) == 3


def test_a_copy_earns_no_place_and_a_required_feature_needs_none():
    training = shifted(80, [2], seed=0)
    training.values[:, 1500] = training.values[:, 0]
    assert chosen(training) == [0]
    assert chosen(replace(training, required=np.arange(2000) == 7)) == [7, 0]


def test_with_paired_tissues_a_marker_brings_both_its_columns():
    training = shifted(80, [2], seed=0)
    training.values[:, 1000] += training.values[:, 0]
    paired = replace(training, required=np.zeros(1000, bool), n_tissues=2)
    signature = PanelSelector().select(paired)
    assert signature.features.tolist() == [0]
    assert 0.6 < signature.scores[0] < 1


def test_replicates_are_no_further_evidence_for_a_marker():
    def tripled(training):
        patients = np.repeat(np.arange(len(training.values)), 3)
        return Training.of(training.values[patients], training.outcome[patients], patients, 0)

    assert chosen(tripled(shifted(80, [2], seed=0))) == [0]
    noise = tripled(shifted(40, [], seed=0))
    [reference] = PanelProcedure(noise, 10).references([noise.outcome])
    response = noise.outcome.response()[:, 0]
    z = z_scores(noise.values)
    broad = (ridge_ensemble(z, response) + radial_ridge(z, response)) / 2
    np.testing.assert_allclose(reference.fitted[0], broad, atol=1e-3)


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival", "three classes"])
def test_a_batch_of_outcomes_scores_as_each_ones_own_selection_and_model(kind):
    cohort, rng = simulate(90, 2500, n_markers=1, effect=3, seed=0), np.random.default_rng(0)
    thirds = Classes(cohort.continuous.case_mix_groups())
    truth = thirds if kind == "three classes" else getattr(cohort, kind)
    outcomes = [truth[:80], *(truth[rng.permutation(90)[:80]] for _ in range(15))]
    seen, unseen = cohort.values[:80], cohort.values[80:]
    batch = PanelProcedure(training_of(seen, outcomes[-1]), 6).scores(outcomes, unseen)
    assert batch.shape == (16, len(truth.heads()), 10)
    for outcome, scores in zip(outcomes[:4], batch, strict=False):
        training = training_of(seen, outcome)
        panel = np.array(chosen(training, 6))
        heads = fit_panel(training, panel, fixed=False).predictor.heads
        for head, own in zip(heads, scores, strict=True):
            # A continuous outcome's model is in its unit.
            assert np.corrcoef(head(unseen[:, panel]), own)[0, 1] > 0.99999


def test_an_outcome_with_nothing_to_learn_scores_zero():
    values = simulate(30, 50, 0, 0, seed=0).values
    outcomes = [Survival(np.arange(25.0), np.zeros(25, bool)), Continuous(np.ones(25))]
    procedure = PanelProcedure(training_of(values[:25], outcomes[0]), 10)
    assert not procedure.scores(outcomes, values[25:]).any()


def test_a_fixed_panel_is_calibrated_on_its_own_features():
    """Beside a strong gene that the panel lacks, it must not borrow that gene's confidence."""
    shifts, panel = [3, 0.5, 0.5], np.array([1, 2])
    fitted = fit_panel(shifted(300, shifts, seed=0), panel, fixed=True)
    predictions = fitted.predictor.predict(new_patients(shifts)[:, panel])
    on_new = roc_auc_score(NEW_CODES, predictions.score)
    assert roc_auc_score(np.arange(300) % 2, fitted.validation.score) == pytest.approx(
        on_new, abs=0.08
    )
    confidence = predictions.probability.max(axis=0).mean()
    assert confidence == pytest.approx((predictions.call == NEW_CODES).mean(), abs=0.05)


def test_the_nonlinear_baseline_finds_u_shapes_that_the_panel_misses_and_nothing_in_noise():
    rng = np.random.default_rng(0)
    training, new = shifted(120, [], seed=0), new_patients([])
    on_noise = fit(training, nonlinear).validation
    assert roc_auc_score(training.outcome.codes, on_noise.score) < 0.65
    for values, codes in (training.values, training.outcome.codes), (new, NEW_CODES):
        values[:, :10] += 2 * codes[:, None] * rng.choice([-1, 1], (len(codes), 10))
    [[linear]] = PanelProcedure(training, 10).scores([training.outcome], new)
    assert roc_auc_score(NEW_CODES, linear) < 0.6
    assert roc_auc_score(NEW_CODES, fit(training, nonlinear).predictor.predict(new).score) > 0.96


def test_the_nonlinear_baseline_predicts_a_continuous_outcome_in_its_unit():
    values = simulate(1200, 50, 50, 0, seed=0).values
    truth = 100 + 10 * np.abs(values[:, 3]) + 5 * values[:, 4]
    fitted = fit(training_of(values[:700], Continuous(truth[:700])), nonlinear)
    errors = fitted.predictor.predict(values[700:]).score - truth[700:]
    assert (errors**2).mean() < 0.25 * truth.var()


def test_the_score_by_size_levels_off_at_the_planted_number_and_is_at_chance_on_noise():
    cohort = simulate(300, 500, n_markers=4, effect=3, seed=0)
    scores = (
        PanelSelector(random_state=0)
        .fit(cohort.values, cohort.classes)
        .signature_.tables["sizes"]["score"]
    )
    assert len(scores) == 20
    assert scores[0] + 0.15 < scores[3] == pytest.approx(scores.max(), abs=0.01)
    noise = [simulate(80, 500, 0, 0, seed) for seed in range(20)]
    sizes = [
        PanelSelector(random_state=0).fit(each.values, each.classes).signature_.tables["sizes"]
        for each in noise
    ]
    assert np.mean([table["score"][9] for table in sizes]) == pytest.approx(0.5, abs=0.05)


def test_a_near_copy_stands_in_and_is_preferred_when_the_marker_is_often_missing():
    cohort, rng = simulate(200, 60, n_markers=3, effect=3, seed=0), np.random.default_rng(0)
    values = cohort.values.copy()
    values[:, 50] = -values[:, 0] + 0.75 * rng.standard_normal(200)
    training, selector = Training.of(values, cohort.continuous, np.arange(200), 0), PanelSelector(3)
    signature = selector.combine(training, [])
    assert set(signature.features) == {0, 1, 2}
    table = signature.tables["stand_ins"]
    best, second = np.flatnonzero(table["feature"] == 0)[:2]
    assert (table["feature_stand_in"][best], round(table["correlation"][best], 1)) == (50, -0.8)
    assert table["retained"][second] < 0.2 < 0.5 < table["retained"][best] < 1
    gappy = replace(training, completeness=np.where(np.arange(60) == 0, 0.7, 1))
    assert set(selector.combine(gappy, []).features) == {50, 1, 2}


@pytest.mark.parametrize(
    "selector",
    [PanelSelector(4), FilterSelector(4, "forest"), FilterSelector(4, "svm_rce")],
    ids=["panel", "forest", "svm_rce"],
)
def test_each_of_four_classes_gets_its_marker(selector):
    values, codes = simulate(100, 150, 4, 0, seed=0).values, np.arange(100) % 4
    values[:, :4] += 2.5 * np.eye(4, dtype=np.float32)[codes]
    signature = selector.set_params(random_state=0).fit(values, Classes(codes)).signature_
    assert len(set(signature.features) & {0, 1, 2, 3}) >= (
        2 if selector.get_params().get("ranking") == "svm_rce" else 4
    )


def test_a_forest_ranks_an_interaction_that_a_filter_cannot_see():
    values = simulate(300, 10, 10, 0, seed=0).values
    classes = Classes(1 * (values[:, 3] * values[:, 8] > 0))
    assert set(FilterSelector(2, "forest", 0).fit(values, classes).signature_.features) == {3, 8}
