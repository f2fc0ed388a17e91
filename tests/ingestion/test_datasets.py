import hashlib

import numpy as np
import pandas as pd
import pytest

from tests.support.api import expect, problem
from tests.support.cohorts import simulated_frames, tsv, upload_real
from tests.support.requirements import real_cohort

MATRIX = b"gene,007,8,x\ng1,1,200,3\ng2,4,5,6\n"


def codes(notices):
    return {notice["code"]: notice["message"] for notice in notices}


def test_an_upload_is_stored_whole(api):
    content = np.random.default_rng(0).bytes(3_000_000)
    file = expect(api.post("/v1/files", files={"file": ("../x.tsv", content)}), 201)
    assert (file["size"], file["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert expect(api.get("/v1/files"), 200)["items"] == [file]


def test_a_real_cohort_reads_as_pandas_reads_it(embedded_api):
    dataset = upload_real(embedded_api, "lihc_mirna")
    result = dataset["result"]
    assert (result["n_features"], result["n_samples"], result["unit"]) == (1881, 425, "linear")
    assert (result["patient_column"], result["tissue_column"]) == ("patient", "tissue")
    expected = pd.read_csv(real_cohort("lihc_mirna") / "expression.tsv.gz", sep="\t")
    pd.testing.assert_frame_equal(
        embedded_api.table(dataset, "matrix"), expected, check_dtype=False, rtol=1e-6
    )


def test_ids_and_classes_stay_verbatim_and_numbers_are_typed(embedded_api):
    table = (
        b'"","Subject ID",id,class,age,code\n1,01,8,None,61.5,010\n2,1,007,NA,NA,11\n3,2,9,x,1,1\n'
    )
    dataset = embedded_api.dataset(MATRIX, table)
    rows = expect(embedded_api.get(f"/v1/datasets/{dataset['id']}/tables/samples"), 200)["items"]
    picked = [
        [row[name] for name in ("sample", "Subject ID", "class", "age", "code")] for row in rows
    ]
    assert picked == [
        ["007", "1", None, None, "11"],
        ["8", "01", "None", 61.5, "010"],
        ["x", *[None] * 4],
    ]
    assert dataset["result"]["patient_column"] == "Subject ID"
    assert "'id'" in codes(dataset["result"]["decisions"])["sample_column"]
    warnings = codes(dataset["warnings"])
    assert "'x'" in warnings["unmatched_samples"]
    assert "'9'" in warnings["unmatched_rows"]


def test_samples_in_rows_are_recognised(embedded_api):
    expression, samples = simulated_frames(10, 7)
    usual, turned = (
        embedded_api.dataset(tsv(each), tsv(samples)) for each in (expression, expression.T)
    )
    assert embedded_api.table(turned, "matrix").equals(embedded_api.table(usual, "matrix"))


def test_tcga_barcodes_give_patient_and_tissue(embedded_api):
    dataset = embedded_api.dataset(
        b"gene,TCGA-AB-0001-01A,TCGA-AB-0001-11A,TCGA-AB-0002-06\ng,1,2,3\n"
    )
    samples = embedded_api.table(dataset, "samples")
    assert samples["patient"].tolist() == ["TCGA-AB-0001", "TCGA-AB-0001", "TCGA-AB-0002"]
    assert samples["tissue"].tolist() == ["tumour", "normal", "metastasis"]


@pytest.mark.parametrize(
    ("cell", "unit"), [(b"200", "counts"), (b"200.5", "linear"), (b"12.5", "log")]
)
def test_a_guessed_unit_is_listed_as_a_decision(embedded_api, cell, unit):
    result = embedded_api.dataset(MATRIX.replace(b"200", cell))["result"]
    assert result["unit"] == unit
    assert f"'{unit}'" in codes(result["decisions"])["unit"]


def test_an_empty_upload_is_refused_and_not_stored(api):
    assert "'a.csv'" in problem(
        api.post("/v1/files", files={"file": ("a.csv", b"")}), 422, "empty_file"
    )
    assert expect(api.get("/v1/files"), 200)["items"] == []


@pytest.mark.parametrize(
    ("matrix", "table", "options", "code", "cause"),
    [
        (b"\n\n", None, {}, "empty_file", "'expression.tsv'"),
        (
            MATRIX.replace(b"200", b"high"),
            None,
            {},
            "not_numeric",
            "'g1'), column '8' holds 'high'",
        ),
        (MATRIX, b"id,y\nA,a\nB,b\n", {}, "no_matching_samples", "'007', '8', 'x'"),
        (MATRIX, b"id,y\nx,a\nx,b\n", {}, "duplicate_id", "'x'"),
        (MATRIX, b"id,who\nx,a\n", {"patient_column": "Who"}, "unknown_column", "mean 'who'"),
        (
            MATRIX.replace(b"200", b"-1"),
            None,
            {"unit": "counts"},
            "wrong_unit",
            "'g1' is -1 in '8'",
        ),
    ],
)
def test_bad_files_fail_the_job_by_name_and_store_nothing(
    server, api, matrix, table, options, code, cause
):
    job = api.ended(api.submit_dataset(matrix, table, **options))
    assert (job["status"], job["result"], job["tables"]) == ("failed", None, [])
    assert (job["error"]["code"], job["error"]["status"]) == (code, 422)
    assert cause in job["error"]["detail"]
    assert not (server.storage / "jobs" / job["id"]).exists()
    assert cause in problem(api.get(f"/v1/datasets/{job['id']}/tables/matrix"), 409, "no_result")


def test_new_labels_make_a_new_dataset_that_shares_the_matrix(server, api):
    old = api.dataset(MATRIX, b"id,patient,arm\n007,P1,a\n8,P1,a\nx,P2,b\n")
    labels = api.upload(b"case,arm,response\nP1,a,yes\nP2,c,no\n")
    new = api.run("datasets", {"dataset_id": old["id"], "samples": [labels]})
    samples = api.table(new, "samples")[["response", "arm", "arm (previous)"]]
    assert samples.values.tolist() == [["yes", "a", "a"], ["yes", "a", "a"], ["no", "c", "b"]]
    assert new["result"]["patient_column"] == "patient"
    assert "response" not in api.table(old, "samples")
    assert api.table(new, "matrix").equals(api.table(old, "matrix"))
    assert not list((server.storage / "jobs" / new["id"]).rglob("*.npy"))
    assert new["id"] in problem(api.delete(f"/v1/datasets/{old['id']}"), 409, "in_use")
    expect(api.delete(f"/v1/datasets/{new['id']}"), 204)
    assert len(api.table(old, "matrix")) == 2


def test_an_option_that_would_do_nothing_is_refused(embedded_api):
    body = {"dataset_id": "any", "unit": "log"}
    assert "'unit'" in problem(embedded_api.post("/v1/datasets", json=body), 422, "invalid_request")


PLATE = b"gene,a,b,c\nX,25.5,Undetermined,\nGAPDH,18.5,19.5,20.5\n"


def test_what_was_not_detected_stays_so_in_tables_joins_and_new_labels(embedded_api):
    api = embedded_api
    plate = api.dataset(PLATE)
    assert (plate["result"]["n_missing"], plate["result"]["n_not_detected"]) == (1, 1)
    exported = api.get(f"{plate['url']}/tables/matrix/csv").content
    assert b'"X",25.5,-inf,\n' in exported
    other = api.dataset(b"gene,a,b,c,role\nY,< 3,70.5,80.5,enzyme\n")
    joined = api.run("datasets", {"join": [api.dataset(exported, unit="ct")["id"], other["id"]]})
    labels = api.upload(b"sample,arm\na,1\n")
    relabelled = api.run("datasets", {"dataset_id": joined["id"], "samples": [labels]})
    assert relabelled["result"]["n_not_detected"] == 2
    features = api.table(relabelled, "features").fillna({"role": ""})
    assert list(features["detection_limit"]) == [40, 40, 3]
    assert list(features["role"]) == ["", "reference", ""]
    assert np.isfinite(api.table(relabelled, "quality")[["distance", "pc1", "pc2"]]).all(axis=None)
