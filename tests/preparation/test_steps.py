import numpy as np
import pytest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from markerlab.contracts.datasets import Block
from markerlab.errors import UnusableData
from markerlab.preparation.normalisers import Normaliser
from markerlab.preparation.step import Measurements
from tests.support.preparation import Preparation


def counts(seed=0, n=40):
    rng = np.random.default_rng(seed)
    depth = rng.uniform(0.5, 2, n)
    return rng.poisson(depth[:, None] * rng.uniform(200, 2000, 50)).astype(np.float32), depth


def test_size_factors_are_the_median_of_ratios_and_ignore_a_dominant_gene():
    table, depth = counts()
    table[:, 0] *= np.arange(1, 41) * 50
    block = Block(name="genes", unit="counts", n_features=50)
    factors = 2 ** Normaliser.fit(table, block, np.empty(0, int), 1).sizes(table)[0]
    logs = np.log(table.astype(float))
    np.testing.assert_allclose(
        factors, np.exp(np.median(logs - logs.mean(axis=0), axis=1)), rtol=1e-5
    )
    np.testing.assert_allclose(factors / factors.mean(), depth / depth.mean(), rtol=0.03)


@pytest.mark.parametrize(
    ("unit", "transform"),
    [("log", lambda x: x), ("ct", lambda x: -x), ("linear", lambda x: np.log2(x.clip(0) + 1))],
)
@pytest.mark.parametrize(
    ("scaling", "scaler"), [("z_score", StandardScaler), ("min_max", MinMaxScaler)]
)
def test_new_samples_get_the_training_transform(unit, transform, scaling, scaler):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((60, 6)) < 0.1, np.nan, rng.normal(10, 8, (60, 6)))
    train, new = transform(table[:40]), transform(table[40:])
    expected = (
        scaler().fit(train).transform(SimpleImputer(strategy="median").fit(train).transform(new))
    )
    ours = (
        Preparation(unit, scaling=scaling, pseudocount=1, reference_count=0)
        .fit(table[:40])
        .transform(table[40:])
    )
    np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize("imputation", ["median", "knn"])
def test_a_sample_does_not_depend_on_those_transformed_with_it(imputation):
    table, _ = counts()
    table[::3, 4] = np.nan
    preparation = Preparation("counts", imputation).fit(table[:30])
    together = preparation.transform(table[30:])
    assert np.isfinite(together).all()
    np.testing.assert_allclose(
        together, np.vstack([preparation.transform([row]) for row in table[30:]]), atol=1e-6
    )


def test_uninformative_features_go_unless_required_and_the_input_is_untouched():
    table = np.random.default_rng(0).random((40, 6)).astype(np.float32)
    table[:, 0] = 3  # constant
    table[2:, 1] = table[2:, 2] = 0  # rarely expressed
    table[10:, 3] = np.nan  # mostly missing
    table[:, 4] = np.nan
    original = table.copy()
    assert Preparation(features={"required": np.arange(6) == 2}).fit(table).kept_.tolist() == [2, 5]
    np.testing.assert_array_equal(table, original)
    with pytest.raises(UnusableData, match="constant, rarely expressed or mostly missing"):
        Preparation().fit(table[:, :5])


def test_imputation_by_neighbours_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr("markerlab.methods.imputation._BLOCK", 7)
    rng = np.random.default_rng(0)
    table = np.where(rng.random((70, 30)) < 0.25, np.nan, rng.normal(10, 3, (70, 30)))
    scaled = StandardScaler().fit(table[:50]).transform(table)
    expected = KNNImputer(n_neighbors=10).fit(scaled[:50]).transform(scaled)
    ours = Preparation(imputation="knn").fit(table[:50]).transform(table)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_each_block_is_normalised_by_its_own_unit():
    (table, _), logs = counts(), np.random.default_rng(1).normal(size=(40, 50))
    mixed, blocks = np.stack([table, logs], axis=2).reshape(40, 100), np.arange(100) % 2
    together = Preparation(["counts", "log"], features={"blocks": blocks}).fit_transform(mixed)
    np.testing.assert_allclose(
        together[:, ::2], Preparation("counts").fit_transform(table), atol=1e-5
    )
    np.testing.assert_allclose(together[:, 1::2], Preparation("log").fit_transform(logs), atol=1e-5)


def test_stable_genes_are_found_and_values_are_delta_ct():
    rng = np.random.default_rng(0)
    ct = rng.normal(30, 2, (60, 20))
    ct[:, [3, 7]] = rng.normal(20, 0.1, (60, 2))
    ct += rng.normal(0, 0.7, (60, 1))  # the amount loaded
    preparation = Preparation("ct", reference_count=2)
    ours = preparation.fit_transform(ct)
    assert preparation.fitted.reference_genes() == ["3", "7"]
    delta = ct[:, [3, 7]].mean(axis=1, keepdims=True) - np.delete(ct, [3, 7], axis=1)
    np.testing.assert_allclose(ours, StandardScaler().fit_transform(delta), atol=1e-4)


@pytest.mark.parametrize("reference_count", [0, 3])
def test_restricted_to_some_markers_it_gives_their_columns_from_fewer_inputs(reference_count):
    (table, _), logs = counts(), np.random.default_rng(1).normal(size=(40, 50))
    mixed, blocks = np.hstack([logs, table]).astype(np.float32), np.arange(100) // 50
    mixed[::7, 60] = np.nan
    whole = Preparation(
        ["log", "counts"], features={"blocks": blocks}, reference_count=reference_count
    ).fit(mixed[:30])
    markers = np.array([np.searchsorted(whole.kept_, 60), 2, 80])
    restricted, inputs = whole.fitted.preparation.restrict(markers)
    assert inputs[:3].tolist() == whole.kept_[markers].tolist()
    assert len(inputs) == (3 + 2 * 3 if reference_count else 1 + 50)
    np.testing.assert_allclose(
        restricted(Measurements(mixed[30:, inputs])).values,
        whole.transform(mixed[30:])[:, markers],
        atol=1e-5,
    )
