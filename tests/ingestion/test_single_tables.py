"""One table with a row for each sample, and both labels and features in its columns."""

import numpy as np
import pandas as pd
import pytest

from tests.ingestion.reading import assert_matrix, read, refused
from tests.ingestion.writing import workbook

N = 80
RNG = np.random.default_rng(0)
IDS = [f"K{number}" for number in range(N)]
MARKERS = pd.DataFrame(
    RNG.lognormal(5, 1, (N, 14)).round(2),
    IDS,
    ["BMI1", "OS9", "AGER", "iNOS", "Programmed cell death 1", "MHC class I", *"ABCDEFGH"],
)
CODES, AMOUNTS = np.arange(N) // 40, RNG.uniform(20, 80, N).round(1)
CLINICAL = {
    "Relapse": CODES,
    "Age at diagnosis": AMOUNTS,
    "days_to_progression": AMOUNTS,
    "OS.time": AMOUNTS,
    "BMI": AMOUNTS,
    "_tau [ng/L]": AMOUNTS,
    "Rezidiv": CODES + 1,
    "Nummer": 3 * np.arange(N) + 100,
    "Lab ID": RNG.permutation(N) + 100,
    "Site": ["Lyon", "Oslo"] * 40,
    "Notes": [None] * 70 + ["redrawn"] * 10,
    "Remark": ["thawed"] + [None] * 79,
}


@pytest.mark.parametrize("name", CLINICAL)
@pytest.mark.parametrize("place", [0, 7, 14])
def test_a_clinical_column_is_a_label_wherever_it_stands(name, place):
    table = MARKERS.copy()
    table.insert(place, name, CLINICAL[name])
    result = read(table.to_csv(index_label="Patient ID"))
    assert_matrix(result, MARKERS.T)
    assert result.column(name) == list(CLINICAL[name])


def test_numbers_that_stand_apart_from_the_markers_are_labels():
    table = MARKERS.assign(Smoker=["yes", "no"] * 40, Creatinine=AMOUNTS)
    assert_matrix(read(table.to_csv()), MARKERS.T)
    mirnas = MARKERS.set_axis([f"hsa-miR-{number}" for number in range(14)], axis=1).assign(
        U6=AMOUNTS
    )
    assert_matrix(read(mirnas.assign(psa_value=AMOUNTS).to_csv()), mirnas.T)


def test_options_overrule_the_guess_either_way():
    content = MARKERS.assign(Dosage=CODES).to_csv(index_label="SampleID")
    result = read(content, label_columns=["A"], feature_roles={"Dosage": "marker"})
    assert result.column("A") == list(MARKERS["A"])
    assert {"A", "Dosage"} & set(result.matrix.index) == {"Dosage"}
    assert "'AGER'" in refused("unknown_column", content, label_columns=["ager"])


def test_genotypes_and_sparse_counts_stay_features():
    table = pd.DataFrame(RNG.integers(0, 3, (N, 30)), IDS).add_prefix("rs")
    assert_matrix(read(table.to_csv(index_label="SampleID")), table.T)


@pytest.mark.parametrize("first", ["BMI1", "Class", "Age", "Arm"])
def test_rows_without_ids_are_numbered(first):
    table = MARKERS.assign(Class=["a", "b"] * 40, Age=AMOUNTS.round(), Arm=["x", "y"] * 40)
    table.insert(0, first, table.pop(first))
    result = read(table.to_csv(index=False))
    assert_matrix(result, MARKERS.set_axis([f"sample_{n + 1}" for n in range(N)]).T)
    assert result.column("Class") == ["a", "b"] * 40


def test_the_samples_ids_are_taken_before_row_numbers_and_patients():
    table = MARKERS.reset_index(names="SampleID")
    table.insert(0, "Patient", [f"P{number // 2}" for number in range(N)])
    for content in table.to_csv(index=False), table.to_csv(index_label="Idx"):
        result = read(content)
        assert_matrix(result, MARKERS.T)
        assert result.dataset.patient_column == "Patient"


def test_a_label_row_at_the_foot_of_a_matrix_is_no_feature():
    matrix = MARKERS.T
    content = MARKERS.assign(Rezidiv=CODES).T.to_csv(index_label="gene")
    assert_matrix(read(content), matrix)


def test_rare_genes_at_the_ends_of_a_matrix_of_counts_stay_features():
    matrix = MARKERS.round().assign(EFS=AMOUNTS.round(), OR4F5=CODES).T
    assert_matrix(read(matrix.to_csv(index_label="gene")), matrix)


def test_a_row_of_means_is_no_sample_and_numbers_may_be_ids():
    table = MARKERS.set_axis(map(str, RNG.permutation(N) + 1000)).assign(Class=CODES)
    content = pd.concat([table, table.agg(["mean"])]).to_csv(index_label="Pat")
    assert_matrix(read(content), table.iloc[:, :-1].T)
    assert_matrix(read(table.to_csv(index_label="Pat")), table.iloc[:, :-1].T)


def test_a_features_class_does_not_turn_a_matrix():
    matrix = MARKERS.T.iloc[:, :6]
    assert_matrix(read(matrix.assign(Class="lipid").to_csv(index_label="Compound name")), matrix)


def test_gene_symbols_tell_which_way_a_matrix_lies():
    table = MARKERS.iloc[:, :5].set_axis(["IL6", "CD4", "MYC", "TP53", "CXCL8"], axis=1)
    assert_matrix(read(table.to_csv()), table.T)


def test_a_workbook_given_twice_takes_its_labels_from_the_data_and_not_the_list_of_peaks():
    table = MARKERS.assign(Class=["a", "b"] * 40).reset_index(names="SampleID")
    book = workbook(
        Data=[list(table), *table.to_numpy().tolist()],
        Peak=[["Name", "Label"], *([name, "a peak"] for name in MARKERS)],
    )
    result = read(book, book)
    assert_matrix(result, MARKERS.T)
    assert result.column("Class") == ["a", "b"] * 40


def test_where_both_edges_are_numbered_the_sample_table_is_as_long_as_the_samples():
    table, labels = pd.DataFrame(MARKERS.to_numpy()), pd.DataFrame({"arm": CODES}).to_csv()
    for content in table.to_csv(), table.T.to_csv():
        np.testing.assert_allclose(read(content, labels).matrix, table.T, rtol=1e-6)
