"""Every model: its arrays against its library, and its scores on planted classes."""

import numpy as np
import pytest
import xgboost
from pydantic import TypeAdapter
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, NuSVR

from markerlab.contracts.evaluations import ModelChoice
from markerlab.evaluation.fitting import fit_model
from markerlab.methods.models import autoencoder, classifiers, ensembles
from markerlab.methods.models.machines import svm_learner
from markerlab.methods.models.scorers import Network
from markerlab.methods.outcomes import Classes
from markerlab.methods.simulation import simulate
from markerlab.methods.svm.machine import FittedMachine, SVMSettings
from markerlab.methods.training import Training

ANY_OUTCOME = ["panel", "svm", "ridge", "lasso"]
CLASSIFIERS = ["lda", "knn", "naive_bayes", "random_forest", "xgboost", "autoencoder"]
COHORT = simulate(1300, 8, n_markers=3, effect=2, seed=1)
SEEN, NEW = np.arange(300), np.arange(300, 1300)
X, Y, UNSEEN = COHORT.values[SEEN], COHORT.classes.codes[SEEN], COHORT.values[NEW]
TRAINING = Training.of(X, Classes(Y), SEEN, 0)


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(ensembles, "FOREST_TREES", 30)


def fitted(name, outcome, rows=SEEN):
    model = TypeAdapter(ModelChoice).validate_python({"name": name})
    return fit_model(
        model, Training.of(COHORT.values[rows], outcome[rows], rows, 0), np.arange(8), None
    )


def test_trees_score_as_their_libraries_do_on_the_thresholds_too():
    coarse, unseen = X.round(1), UNSEEN.round(1)
    forest = RandomForestClassifier(20, random_state=0).fit(coarse, Y)
    np.testing.assert_allclose(
        ensembles.from_forest(forest)(unseen), forest.predict_proba(unseen)[:, 1]
    )
    settings = {"objective": "binary:logistic", "base_score": 0.5, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(coarse, Y), 20)
    margins = booster.predict(xgboost.DMatrix(unseen), output_margin=True)
    np.testing.assert_allclose(ensembles.from_booster(booster)(unseen), margins, atol=1e-5)


def test_neighbours_bayes_and_lda_agree_with_scikit_learn():
    for ours in classifiers.nearest_neighbours(TRAINING):
        theirs = KNeighborsClassifier(ours.count).fit(X, Y).predict_proba(UNSEEN)[:, 1]
        np.testing.assert_allclose(ours(UNSEEN), theirs)
    bayes = GaussianNB(priors=[0.5, 0.5]).fit(X, Y).predict_proba(UNSEEN)[:, 1]
    np.testing.assert_allclose(
        expit(classifiers.naive_bayes(TRAINING)[-1](UNSEEN)), bayes, atol=2e-3
    )
    fisher = LinearDiscriminantAnalysis().fit(X, Y).decision_function(UNSEEN)
    assert np.corrcoef(classifiers.discriminants(TRAINING)[-1](UNSEEN), fisher)[0, 1] > 0.999999


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_machines_score_as_their_solvers_do(kernel):
    settings, size = SVMSettings(kernel, gamma=0.1), COHORT.continuous.values[SEEN]

    def ours(outcome):
        training = Training.of(X, outcome[SEEN], SEEN, 0)
        return svm_learner(settings, [1.0], [1.0])(training, SEEN % 3).scorer(UNSEEN)

    classifier = SVC(kernel=kernel, gamma=0.1, class_weight="balanced").fit(X, Y)
    regressor = NuSVR(kernel=kernel, gamma=0.1).fit(X, (size - size.mean()) / size.std())
    censored = FittedMachine(X, COHORT.survival[SEEN], settings)
    np.testing.assert_allclose(
        ours(COHORT.classes), classifier.decision_function(UNSEEN), atol=1e-6
    )
    np.testing.assert_allclose(
        ours(COHORT.continuous), size.mean() + size.std() * regressor.predict(UNSEEN)
    )
    np.testing.assert_allclose(ours(COHORT.survival), censored.score(UNSEEN), atol=1e-4)


def test_the_autoencoder_is_sized_by_its_rule_and_its_gradient_is_right():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((100, 3)) @ rng.standard_normal(
        (3, 12)
    ) + 0.1 * rng.standard_normal((100, 12))
    shallow, *_, deep = autoencoder.stacks(Training.of(values, Classes(Y[:100]), SEEN[:100], 0))
    assert shallow.widths.tolist() == [12, PCA(0.95).fit(values).n_components_, 1]
    assert len(deep.widths) == 5

    def loss(parameters):
        network = Network(deep.widths, parameters)
        return autoencoder.penalised_loss(network, values, lambda out: ((out**2).sum() / 2, out))

    point = rng.normal(0, 0.3, len(deep.parameters))
    np.testing.assert_allclose(
        loss(point)[1], approx_fprime(point, lambda p: loss(p)[0], 1e-7), atol=1e-3
    )
    held_out = np.outer(2 * Y - 1, [1, 2, 0.5, 9])
    assert autoencoder.while_loss_improves(held_out, Classes(Y), SEEN % 3) == 1


@pytest.mark.parametrize("name", ANY_OUTCOME)
@pytest.mark.parametrize("outcome_name", ["continuous", "survival"])
def test_a_higher_score_means_larger_or_worse(name, outcome_name):
    outcome = getattr(COHORT, outcome_name)
    predictions = fitted(name, outcome).predictor.predict(UNSEEN)
    assert outcome[NEW].agreement()(predictions.score[:, None]) > 0.78
    assert 0.35 < predictions.call.mean() < 0.6
    if outcome_name == "continuous":
        assert np.abs(predictions.score - outcome.values[NEW]).mean() < 10


@pytest.mark.parametrize("name", ANY_OUTCOME + CLASSIFIERS)
def test_planted_classes_get_calibrated_probabilities(name):
    predictions, truth = (
        fitted(name, COHORT.classes).predictor.predict(UNSEEN),
        COHORT.classes.codes[NEW],
    )
    chances = predictions.probability[1]
    assert roc_auc_score(truth, predictions.score) > 0.88
    assert brier_score_loss(truth, chances) < 0.14
    for third in np.array_split(np.argsort(chances), 3):
        assert chances[third].mean() == pytest.approx(truth[third].mean(), abs=0.08)


@pytest.mark.parametrize("name", ANY_OUTCOME + CLASSIFIERS)
def test_three_classes(name):
    classes = Classes(COHORT.values[:, :3].argmax(axis=1))
    predictions = fitted(name, classes).predictor.predict(UNSEEN)
    np.testing.assert_allclose(predictions.probability.sum(axis=0), 1)
    assert np.mean(predictions.call == classes.codes[NEW]) > 0.8


@pytest.mark.parametrize("name", ANY_OUTCOME + CLASSIFIERS)
def test_two_patients_a_class_are_enough_to_fit(name):
    rows = np.concatenate([np.flatnonzero(code == Y)[:2] for code in (0, 1)])
    assert np.isfinite(
        fitted(name, COHORT.classes, rows).predictor.predict(UNSEEN).probability
    ).all()
