"""Whatever form a cohort has in a notebook, it is imported as the same dataset."""

from contextlib import closing

import anndata
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import markerlab
from markerlab.contracts.datasets import MANIFEST
from markerlab.ingestion.schemas import DatasetRequest
from markerlab.python.importing import import_dataset
from markerlab.python.local import LocalWorkspace
from markerlab.python.requests import split_keywords
from markerlab.python.workers import Pool
from markerlab.studies.schemas import StudyRequest
from tests.support.cohorts import simulated_frames

EXPRESSION, SAMPLES = simulated_frames(12, 8)


@pytest.fixture
def imported(tmp_path):
    """Gives the stored matrix and sample table."""
    with closing(LocalWorkspace(Pool())) as workspace:

        def run(collection, request):
            return workspace.run(collection, request, lambda progress: None)

        def read(expression, samples=None, **options):
            job = import_dataset(run, expression, samples, options, tmp_path)
            dataset, storage = MANIFEST.of(workspace.job("dataset", job["id"])), workspace.storage
            table = storage.read_table(dataset.samples).to_pandas().set_index("sample")
            features = storage.read_table(dataset.features)["feature"].to_pylist()
            return pd.DataFrame(storage.read_array(dataset.matrix), features, table.index), table

        yield read


def as_anndata(values=np.asarray, **more):
    features = pd.DataFrame(index=EXPRESSION.index)
    return anndata.AnnData(values(EXPRESSION.T.to_numpy()), SAMPLES.copy(), features, **more)


FORMS = {
    "features in rows": lambda: (EXPRESSION, SAMPLES),
    "samples in rows": lambda: (EXPRESSION.T, SAMPLES[::-1]),
    "no names on the axes": lambda: (
        EXPRESSION.T.rename_axis(index=None, columns=None),
        SAMPLES.rename_axis(None),
    ),
    "ids in columns": lambda: (EXPRESSION.reset_index(), SAMPLES.reset_index()),
    "sorted since": lambda: (
        EXPRESSION.T.reset_index().sort_values("g000"),
        SAMPLES.reset_index().sort_values("size"),
    ),
    "other types": lambda: (
        EXPRESSION.astype("Float64").astype({"s0001": object, "s0002": pd.SparseDtype(float)}),
        SAMPLES.astype({"stage": "category", "died": "Int64", "size": object}),
    ),
    "in pieces": lambda: (
        [EXPRESSION.iloc[:, :5], EXPRESSION.iloc[:, 5:]],
        [SAMPLES["stage"], SAMPLES.drop(columns="stage")],
    ),
    "AnnData": lambda: (as_anndata(uns={"unwritable": object()}),),
    "sparse AnnData": lambda: (as_anndata(sparse.csr_matrix),),
    "a view of AnnData": lambda: (as_anndata()[::-1],),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_dataset(imported, form):
    matrix, samples = imported(*FORMS[form]())
    assert_frame_equal(matrix.sort_index(axis=1), EXPRESSION, check_names=False, check_exact=True)
    assert_frame_equal(samples.sort_index()[SAMPLES.columns], SAMPLES, check_dtype=False)


@pytest.mark.parametrize("options", [{}, {"orientation": "samples_in_rows"}])
def test_a_wide_frame_gives_the_same_dataset_and_its_labels_stay_labels(imported, options):
    expression, samples = simulated_frames(12, 1200)
    matrix, _ = imported(expression.T, samples, **options)
    assert_frame_equal(matrix, expression, check_names=False, check_exact=True)
    labelled = expression.T.assign(_response=samples["size"].astype(np.float32))
    matrix, table = imported(labelled, samples, **options)
    assert len(matrix) == 1200
    assert "_response" in table


def test_a_layer_or_the_raw_values_of_anndata_which_is_left_unchanged(imported):
    data = as_anndata(layers={"doubled": 2 * EXPRESSION.T.to_numpy()})
    data.raw = as_anndata(np.negative)
    before = data.obs.dtypes
    assert (imported(data, layer="doubled")[0] == 2 * EXPRESSION).all(axis=None)
    assert (imported(data, layer="raw")[0] == -EXPRESSION).all(axis=None)
    assert data.obs.dtypes.equals(before)


def test_numbers_as_ids_are_matched_as_ids_and_never_as_row_numbers(imported):
    ids = np.random.default_rng(0).permutation(12)
    expression = EXPRESSION.set_axis(ids, axis=1).rename_axis("gene")
    for samples in SAMPLES.set_axis(ids), SAMPLES.assign(id=ids).reset_index(drop=True):
        _, table = imported(expression, samples)
        assert list(table.loc[ids.astype(str), "days"]) == list(SAMPLES["days"])


def test_a_frame_made_of_an_array_is_never_read_the_wrong_way_round(imported):
    numbered, labels = pd.DataFrame(EXPRESSION.T.to_numpy()), pd.Series(SAMPLES["days"].to_numpy())
    for frame in numbered, numbered.T:
        assert np.array_equal(imported(frame, labels)[0], EXPRESSION)
    for frame, samples in (numbered, labels[:-1]), (numbered[:8], labels[:8]):
        with pytest.raises(markerlab.Refused, match="Give orientation"):
            imported(frame, samples)


def test_booleans_are_spelt_as_in_a_request(imported):
    late = SAMPLES["stage"] == "late"
    flags = pd.DataFrame({kind: late.astype(kind) for kind in ("bool", "boolean", "O", "category")})
    data = as_anndata()
    data.obs = flags
    for given in (EXPRESSION, flags), (data,):
        assert set(imported(*given)[1][flags.columns].to_numpy().ravel()) == {"true", "false"}


def test_a_file_that_has_changed_is_read_again(imported, tmp_path):
    for factor in 1, 2:
        (factor * EXPRESSION).to_csv(tmp_path / "matrix.csv")
        matrix, _ = imported(str(tmp_path / "matrix.csv"), SAMPLES)
        assert np.allclose(matrix, factor * EXPRESSION)


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        (EXPRESSION.to_numpy(), TypeError, "not ndarray"),
        ("no-such-file.tsv", FileNotFoundError, "no-such-file"),
        (EXPRESSION[:0], markerlab.Refused, "empty"),
        (pd.concat({"a": EXPRESSION}, axis=1), markerlab.Refused, "several levels"),
        (EXPRESSION.iloc[:, [0, 1, 2, 2]], markerlab.JobFailed, "s0002"),
    ],
)
def test_what_cannot_be_read_is_named(imported, expression, error, message):
    with pytest.raises(error, match=message):
        imported(expression, SAMPLES)


def test_every_field_is_a_keyword_and_takes_numpys_values():
    filled_in = {"dataset_id", "expression", "samples", "join", "block_names"}
    names = (StudyRequest.model_fields.keys() | DatasetRequest.model_fields.keys()) - filled_in
    request, options = split_keywords(dict.fromkeys(names, 1), StudyRequest)
    assert request.keys() == StudyRequest.model_fields.keys() - filled_in
    assert options.keys() == names - request.keys()

    where = {"site": np.array(["a", "b"]), "grade": np.int64(2), "sex": {"male"}}
    request, _ = split_keywords(
        {"where": where, "exclude_samples": SAMPLES.index[:1]}, StudyRequest
    )
    assert request == {
        "where": {"site": ["a", "b"], "grade": [2], "sex": ["male"]},
        "exclude_samples": ["s0000"],
    }
