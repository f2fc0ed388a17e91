import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import NuSVR

from markerlab.errors import UnusableData
from markerlab.methods.ibcga.chromosomes import Chromosomes
from markerlab.methods.ibcga.crossover import Cross
from markerlab.methods.ibcga.selector import IBCGASelector, appearance_scores
from markerlab.methods.orthogonal import orthogonal_array
from markerlab.methods.simulation import simulate
from markerlab.methods.training import Training

shapes = st.integers(1, 200).flatmap(lambda pool: st.tuples(st.just(pool), st.integers(1, pool)))
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("n_factors", [1, 2, 3, 7, 8, 15, 50])
def test_the_array_is_balanced_and_orthogonal(n_factors):
    signs = 2 * orthogonal_array(n_factors) - 1
    assert not signs.sum(axis=0).any()
    np.testing.assert_array_equal(signs.T @ signs, len(signs) * np.eye(n_factors))


@given(shapes, seeds)
def test_crossover_keeps_exactly_r_ones_all_from_the_parents(shape, seed):
    rng, (pool, size) = np.random.default_rng(seed), shape
    parents = Chromosomes.random(2, pool, size, 3, rng)
    cross = Cross(parents, rng)
    trials = cross.trials()
    mixes = Chromosomes.join([trials, cross.children(rng.random(len(trials)))])
    assert len(trials) <= 16
    assert (mixes.bits.sum(axis=1) == size).all()
    assert (mixes.bits[:, None] == parents.bits).any(axis=1).all()
    assert (mixes.fields[:, None] == parents.fields).any(axis=1).all()


@given(shapes, seeds)
def test_mutation_keeps_r_and_inheritance_adds_one(shape, seed):
    rng, (pool, size) = np.random.default_rng(seed), shape
    mutants = Chromosomes.random(5, pool + 1, size, 3, rng).mutated(0.5, rng)
    heirs = mutants.inherited(rng)
    assert (mutants.bits.sum(axis=1) == size).all()
    assert (heirs.bits.sum(axis=1) == size + 1).all()
    assert (heirs.bits >= mutants.bits).all()


@given(seeds)
def test_under_additive_fitness_the_children_are_the_best_two_mixes(seed):
    rng = np.random.default_rng(seed)
    cross, worth = Cross(Chromosomes.random(2, 60, 6, 3, rng), rng), rng.standard_normal(63)

    def fitness(chromosomes):
        return np.hstack([chromosomes.bits, chromosomes.fields]) @ worth

    levels = (np.arange(2**cross.n_factors)[:, None] >> np.arange(cross.n_factors)) % 2 == 1
    best_two = np.sort(fitness(cross.mixes(levels)))[:-3:-1]
    np.testing.assert_allclose(fitness(cross.children(fitness(cross.trials()))), best_two)


def test_the_appearance_score_is_the_mean_count_of_a_signatures_features():
    signatures = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 1]], bool)
    np.testing.assert_allclose(appearance_scores(signatures), [5 / 2, 6 / 3, 4 / 2])


def test_the_answer_is_the_most_typical_run_and_scikit_learn_gives_it_the_same_score():
    cohort = simulate(80, 60, n_markers=4, effect=1, seed=0)
    selector = IBCGASelector(3, 6, max_evaluations=3000, random_state=3)
    signature = selector.fit(cohort.values, cohort.continuous).signature_
    runs, front, svm = signature.tables["runs"], signature.tables["front"], signature.svm
    assert runs["appearance_score"][runs["selected"]] == runs["appearance_score"].max()
    assert front["size"].tolist() == [3, 4, 5, 6] * 4
    np.testing.assert_array_equal(
        front["search_score"].reshape(4, 4).max(axis=1), runs["search_score"]
    )
    assert 2000 < signature.subsets_scored <= 3000

    y = cohort.continuous.values
    [folds] = selector.inner_folds(Training.of(cohort.values, cohort.continuous, np.arange(80), 3))
    oracle = NuSVR(gamma=svm.gamma, C=svm.cost, nu=svm.nu)
    predicted = cross_val_predict(
        oracle,
        cohort.values[:, signature.features],
        (y - y.mean()) / y.std(),
        cv=PredefinedSplit(folds),
    )
    assert signature.search_score == pytest.approx(np.corrcoef(predicted, y)[0, 1], abs=2e-3)


def test_a_budget_too_small_for_the_populations_is_refused():
    with pytest.raises(UnusableData, match="at least 480"):
        IBCGASelector(max_evaluations=100).check(simulate(40, 5, 1, 1, 0).survival, 5, 0)


def random_search(scorer, pool, size, budget, rng):
    candidates = Chromosomes.random(budget, pool, size, 3, rng)
    return scorer(candidates.bits, candidates.parameters()).max()


def plain_genetic_search(scorer, pool, size, budget, rng):
    """The same selection, mutation and elitism, with uniform crossover."""
    population = Chromosomes.random(50, pool, size, 3, rng)
    while True:
        scores = scorer(population.bits, population.parameters())
        if len(scorer.known) >= budget:
            return scores.max()
        rivals = rng.integers(50, size=(2, 2, 49))
        mothers, fathers = (population[np.where(scores[a] >= scores[b], a, b)] for a, b in rivals)
        claim = mothers.bits * 1.0 + fathers.bits + rng.random(mothers.bits.shape)
        bits = claim >= np.sort(claim, axis=1)[:, [-size]]
        fields = np.where(rng.random((49, 3)) < 0.5, mothers.fields, fathers.fields)
        children = Chromosomes(bits, fields).mutated(0.05, rng)
        population = Chromosomes.join([population[[scores.argmax()]], children])


@pytest.mark.slow
def test_on_equal_budgets_it_beats_random_search_and_a_plain_genetic_algorithm():
    budget, scores = 20_000, []
    for seed in range(6):
        cohort = simulate(133, 498, n_markers=10, effect=0.7, seed=seed)
        changes = {
            "runs": 1,
            "min_features": 25,
            "max_features": 25,
            "generations": 1000,
            "max_evaluations": budget,
        }
        selector = IBCGASelector(**IBCGASelector.presets["paper"] | changes, random_state=seed)
        ours = selector.fit(cohort.values, cohort.continuous).signature_.search_score
        training = Training.of(cohort.values, cohort.continuous, np.arange(133), seed)
        rivals = [
            search(
                selector.scorer(training, np.arange(498)),
                498,
                25,
                budget,
                np.random.default_rng(seed),
            )
            for search in (plain_genetic_search, random_search)
        ]
        scores.append([ours, *rivals])
    ours, plain, random = np.mean(scores, axis=0)
    print(f"\nIBCGA {ours:.3f}, plain GA {plain:.3f}, random {random:.3f}\n{np.round(scores, 3)}")
    assert ours > plain > random
