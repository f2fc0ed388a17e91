"""`markerlab run` on one table that holds both labels and features."""

import json
import subprocess

import pandas as pd
import pytest

from tests.support.cohorts import PLANTED, simulated_frames
from tests.support.processes import MARKERLAB, environment
from tests.support.servers import ADMIN_KEY

EXPRESSION, SAMPLES = simulated_frames(60, 12)
QUICKLY = ["--method", "filter", "--preset", "quick", "--request", "short.json"]
START = pd.Timestamp("2020-01-01")
DAYS = (365 * SAMPLES["days"] / SAMPLES["days"].median()).clip(1, 9000).round()


@pytest.fixture
def run(tmp_path, embedded):
    def study(table, *arguments):
        table.to_csv(tmp_path / "table.csv", index=False)
        (tmp_path / "short.json").write_text('{"skip": ["model", "marker_statistics", "rule_set"]}')
        done = subprocess.run(
            [*MARKERLAB, "run", "table.csv", *arguments, "--out", "out", "--json", *QUICKLY],
            cwd=tmp_path,
            env=environment(url=embedded.url, api_key=ADMIN_KEY),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        envelope = json.loads(done.stdout)
        dataset = embedded.admin.refreshed(
            {"url": f"/v1/datasets/{envelope['request']['dataset_id']}"}
        )
        return envelope["result"]["features"], embedded.admin.table(dataset, "samples")

    return study


def test_an_outcome_that_looks_like_a_feature_is_no_candidate(run):
    features, samples = run(EXPRESSION.T.assign(g999=SAMPLES["size"]), "--outcome", "g999")
    assert "g999" not in features
    assert features[0] in PLANTED
    assert list(samples["g999"]) == pytest.approx(list(SAMPLES["size"]))


def test_survival_runs_between_two_dates(run):
    table = EXPRESSION.T.assign(
        op=START.date(), seen=START + pd.to_timedelta(DAYS, "D"), died=SAMPLES["died"]
    )
    features, samples = run(table, "--start", "op", "--time", "seen", "--event", "died")
    assert features[0] in PLANTED
    assert list(samples["follow_up_days"]) == list(DAYS)
