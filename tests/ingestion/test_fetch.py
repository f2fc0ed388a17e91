"""`markerlab fetch`, against a stand-in for GEO on the loopback address."""

import gzip
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from tests.ingestion.writing import series_matrix
from tests.support.cohorts import simulated_frames
from tests.support.processes import MARKERLAB, environment
from tests.support.servers import ADMIN_KEY

EXPRESSION, SAMPLES = simulated_frames(12, 8)
SERIES = gzip.compress(series_matrix(EXPRESSION, ["stage: " + SAMPLES["stage"]]))
COUNTS = (2**EXPRESSION).round().set_axis(map(str, range(7100, 7108))).rename_axis("GeneID")
EMPTY_SERIES = gzip.compress(series_matrix(EXPRESSION[:0], ["stage: " + SAMPLES["stage"]]))
COUNTS_URL = (
    "/download/?type=rnaseq_counts&acc=GSE20&format=file"
    "&file=GSE20_raw_counts_GRCh38.p13_NCBI.tsv.gz"
)
FILES = {
    "GSEnnn/GSE20/matrix/GSE20_series_matrix.txt.gz": EMPTY_SERIES,
    "GSEnnn/GSE21/matrix/GSE21_series_matrix.txt.gz": EMPTY_SERIES,
    "counts": gzip.compress(COUNTS.to_csv(sep="\t").encode()),
    "GSE6nnn/GSE6857/matrix/GSE6857_series_matrix.txt.gz": SERIES,
    "GSEnnn/GSE12/matrix/GSE12-GPL1_series_matrix.txt.gz": SERIES[:-30],
    "GSEnnn/GSE12/matrix/GSE12-GPL2_series_matrix.txt.gz": SERIES,
}


@pytest.fixture
def fetch(tmp_path, embedded):
    for name, content in FILES.items():
        (path := tmp_path / "series" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    keys = []

    class Geo(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path("/series/counts" if path == COUNTS_URL else path)

        def log_request(self, *arguments):
            keys.append(self.headers["Authorization"])

    with HTTPServer(("127.0.0.1", 0), partial(Geo, directory=tmp_path)) as geo:
        threading.Thread(target=geo.serve_forever, args=[0.01], daemon=True).start()
        geo_url = f"http://127.0.0.1:{geo.server_port}"
        env = environment(geo_url=geo_url, url=embedded.url, api_key=ADMIN_KEY) | {"no_proxy": "*"}
        yield lambda *arguments: subprocess.run(
            [*MARKERLAB, "fetch", *arguments], env=env, capture_output=True, text=True
        )
        geo.shutdown()
    assert not any(keys)


@pytest.mark.parametrize("arguments", [["GSE6857"], ["gse12", "--platform", "gpl2"]])
def test_a_series_becomes_a_dataset(fetch, embedded, arguments):
    done = fetch(*arguments)
    assert done.returncode == 0, done.stderr
    assert "stage: early, late" in done.stderr
    dataset = embedded.admin.refreshed({"url": f"/v1/datasets/{done.stdout.strip()}"})
    matrix = embedded.admin.table(dataset, "matrix").set_index("feature")
    np.testing.assert_allclose(matrix, EXPRESSION, rtol=1e-6)


def test_a_series_without_values_takes_ncbis_counts(fetch, embedded):
    done = fetch("GSE20")
    assert done.returncode == 0, done.stderr
    assert "unit counts" in done.stderr
    dataset = embedded.admin.refreshed({"url": f"/v1/datasets/{done.stdout.strip()}"})
    np.testing.assert_array_equal(embedded.admin.table(dataset, "matrix").iloc[:, 1:], COUNTS)
    assert list(embedded.admin.table(dataset, "samples")["stage"]) == list(SAMPLES["stage"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["GSE12"], "GPL1, GPL2. Choose one with --platform"),
        (["GSE12", "--platform", "GPL1"], "cut short"),
        (["GSE21"], "NCBI has made no counts"),
        (["GSE99"], "no public series GSE99"),
        (["GSM1/.."], "not a GEO series"),
    ],
)
def test_a_failure_is_one_line_that_names_its_cause(fetch, arguments, cause):
    done = fetch(*arguments)
    status = 3 if cause == "cut short" else 1  # only that one gets as far as a job
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert cause in done.stderr
