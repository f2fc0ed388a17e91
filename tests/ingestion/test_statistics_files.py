"""Files of R, SPSS, Stata and SAS."""

import gzip
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.ingestion.reading import assert_matrix, read, refused
from tests.support.requirements import program

MATRIX = pd.DataFrame([[100, 300, 500], [200, np.nan, 600]], ["gene1", "gene2"], ["a", "b", "é"])
# Bioconductor's classes are declared here with the slots that hold the data.
SCRIPT = """
m <- matrix(c(100, 200, 300, NA, 500, 600), 2,
            dimnames = list(c("gene1", "gene2"), c("a", "b", "\\u00e9")))
who <- data.frame(group = factor(c("y", "x", NA)), seen = as.Date("2020-02-28") + 0:2,
                  row.names = colnames(m))
s4 <- function(class, ...) {
  slots <- list(...)
  do.call(setClass(class, slots = sapply(slots, function(slot) "ANY")), slots)
}
frame <- function(columns, rows) s4("DFrame", listData = as.list(columns), rownames = rows)
saveRDS(m, "matrix.rds")
saveRDS(m, "text.rds", ascii = TRUE, compress = "xz")
saveRDS(data.frame(gene = rownames(m), m, check.names = FALSE), "frame.rds", version = 2)
saveRDS(cbind(who, t(m)), "single.rds")
saveRDS(list(values = m, who = who[1]), "list.rds")
saveRDS(s4("ExpressionSet", assayData = list2env(list(se = m / 10, exprs = m)),
           phenoData = s4("AnnotatedDataFrame", data = who)), "eset.rds")
assays <- s4("SimpleList", listData = list(tpm = unname(m) / 10, counts = unname(m)))
saveRDS(s4("SummarizedExperiment", assays = s4("SimpleAssays", data = assays), NAMES = rownames(m),
           colData = frame(who, colnames(m))), "experiment.rds")
double <- function(x) 2 * x
arms <- who[1]
save(m, arms, double, file = "workspace.RData")
saveRDS(double, "function.rds")
saveRDS(1:2e9, "sequence.rds")
"""


@pytest.fixture(scope="module")
def r_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    (folder / "write.R").write_text(SCRIPT)
    subprocess.run([program("Rscript"), "write.R"], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("name", ["matrix", "text", "frame", "single", "eset", "experiment"])
def test_what_r_saves_is_read(r_files, name):
    result = read(r_files / f"{name}.rds")
    assert_matrix(result, MATRIX)
    if name in ("single", "eset", "experiment"):
        assert result.column("group") == ["y", "x", None]
        assert result.column("seen") == ["2020-02-28", "2020-02-29", "2020-03-01"]


@pytest.mark.parametrize("name", ["workspace.RData", "list.rds"])
def test_one_r_file_may_hold_the_matrix_and_the_samples(r_files, name):
    result = read(r_files / name, r_files / name)
    assert_matrix(result, MATRIX)
    assert result.column("group") == ["y", "x", None]


def test_an_r_files_other_assays_and_its_faults_are_named(r_files):
    assert_matrix(read(r_files / "experiment.rds", layer="tpm"), MATRIX / 10)
    assert "'exprs'" in refused("unknown_layer", r_files / "eset.rds", layer="counts")
    assert "'arms'" in refused("unknown_sheet", r_files / "workspace.RData", sheet="arm")
    assert "no matrix" in refused("unsupported_format", r_files / "function.rds")
    refused("too_large", r_files / "sequence.rds")


def test_an_r_file_cut_anywhere_is_refused(r_files):
    content = gzip.decompress((r_files / "frame.rds").read_bytes())
    for end in range(6, len(content), 7):
        assert "cut short" in refused("malformed_file", content[:end])


@pytest.mark.parametrize("kind", ["sav", "dta", "xport"])
def test_a_sample_table_of_a_statistics_package_has_its_labels_and_dates(tmp_path, kind):
    days = [date(2020, 2, 28), date(2020, 3, 1), None]
    table = pd.DataFrame(
        {"id": list("bac"), "arm": [1, 2, 1], "pain": [1, 5, np.nan], "seen": days}
    )
    labels = {"arm": {1: "drug", 2: "placebo"}, "pain": {1: "none"}}
    options = {} if kind == "xport" else {"variable_value_labels": labels}
    getattr(pyreadstat, f"write_{kind}")(table, path := tmp_path / "table", **options)
    matrix = MATRIX.set_axis(list("abc"), axis=1).to_csv()
    result = read(matrix, path)
    assert result.column("arm") == ([2, 1, 1] if kind == "xport" else ["placebo", "drug", "drug"])
    assert result.column("pain") == [5, 1, None]
    assert result.column("seen") == ["2020-03-01", "2020-02-28", None]
    assert "cut short" in refused("malformed_file", matrix, path.read_bytes()[:200])
