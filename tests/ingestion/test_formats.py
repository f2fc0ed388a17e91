"""Simulated matrices, written by other programs in each format and container, and read back."""

import bz2
import gzip
import io
import lzma

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from tests.ingestion.reading import read, refused
from tests.ingestion.writing import series_matrix, tarred, written, zipped

FRAME = pd.DataFrame([[1.5, 0, 3], [4, 5, np.nan]], ["TP53", "MYC"], ["007", "s2", "s3"])


def h5ad(frame, kind=None):
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        values = frame.T.to_numpy()
        if kind is None:
            file["X"] = values
        else:
            packed, group = getattr(sparse, kind)(values), file.create_group("X")
            group.attrs.update({"encoding-type": kind, "shape": values.shape})
            group.update({name: getattr(packed, name) for name in ("data", "indices", "indptr")})
        file["layers/doubled"] = 2 * values
        for name, ids in ("obs", frame.columns), ("var", frame.index):
            file[f"{name}/_index"] = np.array(ids, h5py.string_dtype())
            file[name].attrs.update({"_index": "_index", "column-order": []})
        file["obs/arm/categories"] = np.array(["None", "drug"], h5py.string_dtype())
        file["obs/arm/codes"] = np.arange(len(values)) % 3 - 1
        file["obs/age/values"] = 50 + np.arange(len(values))
        file["obs/age/mask"] = np.arange(len(values)) == 1
        file["obs"].attrs["column-order"] = ["arm", "age"]
    return content.getvalue()


def gct(frame):
    body = frame.assign(Description="na")[["Description", *frame]].to_csv(
        sep="\t", index_label="Name"
    )
    return f"#1.2\n{len(frame)}\t{frame.shape[1]}\n{body}".encode()


def long(frame):
    rows = frame.rename_axis(index="Analyte", columns="Sample ID").stack().rename("Result")
    return rows.reset_index().assign(Lab="north").to_csv(index=False).encode()


WRITERS = {
    "tsv": lambda frame: frame.to_csv(sep="\t").encode(),
    "write.csv2": lambda frame: frame.to_csv(sep=";", decimal=",", quoting=2, na_rep="NA").encode(),
    "excel": lambda frame: written(frame.to_excel, startrow=2, startcol=1),
    "parquet": lambda frame: frame.to_parquet(),
    "anndata": h5ad,
    "anndata csr": lambda frame: h5ad(frame, "csr_matrix"),
    "anndata csc": lambda frame: h5ad(frame, "csc_matrix"),
    "gct": gct,
    "geo": series_matrix,
    "long": long,
}
CONTAINERS = [
    bytes,
    gzip.compress,
    bz2.compress,
    lzma.compress,
    lambda content: zipped({"a/data": content, "__MACOSX/a/._data": b"\0", "README.md": b"hi"}),
    lambda content: gzip.compress(tarred({"./data.gz": gzip.compress(content)})),
]


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=15)
@given(st.data())
def test_every_format_round_trips_in_every_container(writer, data):
    shape = data.draw(st.tuples(st.integers(2, 6), st.integers(2, 6)))
    cells = st.integers(-(10**6), 10**6).map(lambda number: number / 16) | st.just(np.nan)
    values = data.draw(arrays(np.float64, shape, elements=cells))
    values[0, 0] = 0.5
    frame = pd.DataFrame(
        values, [f"é{n}" for n in range(shape[0])], [f"0{n}" for n in range(shape[1])]
    )
    content = data.draw(st.sampled_from(CONTAINERS))(WRITERS[writer](frame))
    pd.testing.assert_frame_equal(read(content).matrix, frame, check_dtype=False, check_names=False)


@pytest.mark.parametrize("writer", ["excel", "parquet", "anndata", "gct", "geo"])
def test_a_format_that_can_tell_is_refused_when_cut_short(writer):
    content = WRITERS[writer](FRAME)
    is_text = writer in ("gct", "geo")
    cut = content[: content.rindex(b"\n", 0, -1) + 1] if is_text else content[:-40]
    assert "cut short" in refused("malformed_file", cut)


def test_a_long_parquet_file_keeps_every_row_as_a_matrix_or_a_table(monkeypatch):
    monkeypatch.setattr("markerlab.ingestion.readers.typed._BATCH_CELLS", 300)
    frame = pd.DataFrame(np.arange(500).reshape(250, 2), columns=["a", "b"]).add_prefix("s", axis=0)
    np.testing.assert_array_equal(read(frame.to_parquet()).matrix, frame)
    assert read(frame.T.to_csv(), frame.to_parquet()).column("b") == list(frame["b"])


def test_anndata_gives_its_layers_and_observations():
    result = read(h5ad(FRAME), layer="doubled")
    np.testing.assert_array_equal(result.matrix, 2 * FRAME)
    assert (result.column("arm"), result.column("age")) == ([None, "None", "drug"], [50, None, 52])
    assert "'doubled'" in refused("unknown_layer", h5ad(FRAME), layer="counts")


@pytest.mark.parametrize("how", ["link", "storage"])
def test_anndata_cannot_point_at_another_file(tmp_path, how):
    (other := tmp_path / "other").write_bytes(bytes(48))
    content = io.BytesIO(h5ad(FRAME))
    with h5py.File(content, "r+") as file:
        del file["X"]
        if how == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        else:
            file.create_dataset("X", (3, 2), "f8", external=[(other, 0, 48)])
    assert "'X' is a link" in refused("unsupported_format", content.getvalue())


def test_one_workbook_can_hold_notes_the_matrix_and_the_samples():
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        pd.DataFrame({"read me": ["first"]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="values")
        pd.DataFrame({"dose": [1.25, 2, 3]}, FRAME.columns).to_excel(book, sheet_name="who")
    result = read(content.getvalue(), content.getvalue(), decimal=",")
    np.testing.assert_array_equal(result.matrix, FRAME)
    assert result.column("dose") == [1.25, 2, 3]
    assert "'values'" in refused("unknown_sheet", content.getvalue(), sheet="value")


def test_gct_13_has_labels_along_both_edges():
    result = read("#1.3\n1\t2\t1\t1\nid\tentrez\ta\tb\ndose\tna\t1\t2\nx\t7157\t3\t4\n")
    assert (result.matrix.values.tolist(), result.column("dose")) == ([[3, 4]], [1, 2])
    assert result.features["entrez"].tolist() == ["7157"]


def test_geo_characteristics_are_known_by_name_not_by_line():
    lines = [["age: 61", "sex: F", ""], ["Sex: M", "", "time: 10:30"]]
    result = read(series_matrix(FRAME, lines))
    assert [result.column(name) for name in ("age", "sex", "time")] == [
        [61, None, None],
        ["M", "F", None],
        [None, None, "10:30"],
    ]


def test_a_series_matrix_without_values_serves_as_the_sample_table():
    empty = series_matrix(FRAME[:0], [["arm: a", "arm: b", "arm: c"]])
    assert "'samples'" in refused("no_values", empty)
    by_title = FRAME.rename(columns="title of {}".format).iloc[:, ::-1].to_csv()
    assert read(by_title, empty).column("arm") == ["c", "b", "a"]


LIMS = """Run,Sample Name,Analyte,Result,Arm
1,007,IL6,200,x
2,007,IL6,210,x
3,007,TNF,18,x
4,8,IL6,NA,y
5,8,TNF,19,y
"""


def test_a_long_table_merges_replicates_only_when_told():
    assert "'IL6' is measured more than once" in refused("duplicate_id", LIMS)
    result = read(LIMS, duplicate_samples="mean")
    np.testing.assert_array_equal(result.matrix, [[205, np.nan], [18, 19]])
    assert (result.column("sample"), result.column("Arm")) == (["007", "8"], ["x", "y"])
    assert "'Run'" in result.said["ignored_columns"]


def test_a_long_table_with_unknown_names_asks_for_them():
    content = "Röhrchen,Ziel,Wert\na,x,1\na,y,2\nb,x,3\nb,y,4\n"
    assert "'long_sample_column'" in refused("ambiguous_columns", content)
    result = read(content, long_sample_column="Röhrchen", id_column="Ziel")
    assert result.matrix.to_dict("list") == {"a": [1, 2], "b": [3, 4]}


@pytest.mark.parametrize(
    "content",
    [
        "sample,x,class,y,z,site\na,1,0,2,3,u\nb,4,1,5,6,v\n",
        "gene,a,b\nclass,0,1\nx,1,4\ny,2,5\nz,3,6\n",
        "gene,a,b\nx,1,4\ny,2,5\nz,3,6\nclass,0,1\n",
    ],
)
def test_an_outcome_inside_the_matrix_does_not_become_a_feature(content):
    result = read(content)
    assert result.matrix.to_dict("list") == {"a": [1, 2, 3], "b": [4, 5, 6]}
    assert result.column("class") == [0, 1]


def test_guesses_about_the_edges_can_be_overridden():
    content = "made,in,Lyon,2024\nid,a,b,dose\nage,1,2,3\nx,4,5,6\n__no_feature,7,8,9\n"
    result = read(
        content,
        header_line=2,
        label_rows=0,
        annotation_columns=["dose"],
        summary_rows="keep",
        orientation="samples_in_rows",
    )
    assert result.matrix.to_dict("list") == {"age": [1, 2], "x": [4, 5], "__no_feature": [7, 8]}
    assert result.column("dose") == [3, 6, 9]


@pytest.mark.parametrize("content", ["g1,5,7\ng2,1,2\n", "TP53,5.5,7\nMYC,1,2\n"])
def test_a_first_row_of_values_is_not_taken_for_ids(content):
    assert "'header'" in refused("no_sample_ids", content)
    assert read(content, header="none").matrix.shape == (2, 2)


def counts(*numbers):
    return "".join(f"ENSG{gene}\t{count}\n" for gene, count in enumerate(numbers)).encode()


def test_files_of_one_sample_each_are_named_by_any_sheet_that_lists_them():
    archive = zipped({"x/f1.counts.gz": gzip.compress(counts(1, 2)), "y/f2.counts": counts(3, 4)})
    result = read(archive, "file,sample,arm\nf2.counts,B,b\nf1.counts,A,a\n")
    assert result.matrix.to_dict("list") == {"A": [1, 2], "B": [3, 4]}
    assert result.column("arm") == ["a", "b"]
    entry = '{{"file_name": "{}", "file_id": "{}", "associated_entities": [{{{}}}]}}'
    entity = '"entity_submitter_id": "TCGA-AA-0001-{}A-11R-A000-07", "case_id": "c"'
    cart = ",\n".join(
        entry.format(name, name, entity.format(code))
        for name, code in (("f1.counts.gz", "11"), ("f2.counts", "01"))
    )
    assert read(archive, f"[{cart}]").column("tissue") == ["normal", "tumour"]


def test_headerless_fpkm_is_not_taken_for_counts():
    result = read([("a.FPKM.txt", counts(100.5, 2.5)), ("b.FPKM.txt", counts("NA", 0.5))])
    np.testing.assert_array_equal(result.matrix, [[100.5, np.nan], [2.5, 0.5]])
    assert (result.column("sample"), result.unit) == (["a", "b"], "linear")


def test_one_samples_file_cut_short_is_named():
    assert "'b.txt'" in refused(
        "different_features", [("a.txt", counts(1, 2, 3)), ("b.txt", counts(1, 2))]
    )


def test_an_archive_of_several_kinds_needs_a_choice():
    mirna = b"miRNA_ID\tread_count\treads_per_million_miRNA_mapped\nmir-1\t1\t2.5\n"
    archive = tarred({"a.counts": counts(1, 2), "b.txt": mirna})
    assert "'format'" in refused("mixed_formats", archive)
    assert read(archive, format="gdc_mirna").matrix.to_dict("list") == {"b": [2.5]}
    assert read(archive, member="*.counts").matrix.to_dict("list") == {"a": [1, 2]}


def test_a_file_for_each_tissue_may_use_the_same_ids():
    files = ["id,p1,p2\nx,1,2\ny,3,4\n", "id,p1\ny,5\nz,6\n"]
    result = read(files, file_tissues=["tumour", "blood"])
    np.testing.assert_array_equal(result.matrix, [[1, 2, np.nan], [3, 4, 5], [np.nan, np.nan, 6]])
    assert result.column("sample") == ["p1-tumour", "p2-tumour", "p1-blood"]
    assert result.column(result.dataset.patient_column) == ["p1", "p2", "p1"]


PLATFORM = """^PLATFORM = GPL1
#ID = probe
#Gene Symbol = symbol
!platform_table_begin
ID\tGB_ACC\tGene Symbol
p1\tU1\tA
p2\tU2\tA
p3\tU3\tA
p4\tU4\tB /// C
p5\tU5\t---
p6\tU6\tD
!platform_table_end
"""
PROBES = "id,s,t\np1,1,2\np2,9,NA\np3,2,8\np4,0,0\np5,0,0\np6,7,7\np7,0,0\n"


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        (None, [9, np.nan]),
        ("mean", [4, 5]),
        ("median", [2, 5]),
        ("sum", [12, 10]),
        ("first", [1, 2]),
    ],
)
def test_probes_become_genes_by_the_chosen_rule(rule, values):
    result = read(PROBES, probes=PLATFORM, duplicate_features=rule)
    assert list(result.matrix.index) == ["A", "D"]
    np.testing.assert_array_equal(result.matrix, [values, [7, 7]])
    assert "'p4', 'p5', 'p7'" in result.said["unmapped_probes"]


def test_probes_without_one_gene_can_stay_and_another_platform_is_refused():
    kept = read(PROBES, probes=PLATFORM, unmapped_probes="keep")
    assert kept.features["probe"].to_dict() == {
        "A": "p2",
        "p4": "p4",
        "p5": "p5",
        "D": "p6",
        "p7": "p7",
    }
    refused("no_matching_probes", PROBES, probes="probe,gene\nq1,A\n")


def test_affymetrix_assignments_give_one_gene_for_all_their_transcripts():
    platform = (
        "ID\tgene_assignment\n"
        "p1\tNM_1 // A // a gene, long // 1q1 // 11 /// ENST1 // A // a gene; long // 1q1 // 11\n"
        "p2\tNM_2 // B // b // 2q // 12 /// NM_3 // C // c // 2q // 13\n"
        "p3\t---\np6\tNM_4 // D // d // --- // 14\n"
    )
    assert read(PROBES, probes=platform).features["probe"].to_dict() == {"A": "p1", "D": "p6"}


def test_an_id_that_no_request_could_name_is_refused():
    assert read(f"gene,a,b\n{'g' * 1000},1,2\n").matrix.shape == (1, 2)
    assert "1,001 characters" in refused("id_too_long", f"gene,a,b\n{'g' * 1001},1,2\n")
