import io
import zipfile

from tests.support.cohorts import selection_of, simulated_frames, upload_frames
from tests.support.processes import environment
from tests.support.servers import embedded_server

BROKEN_BOX_PLOTS = """
from matplotlib.axes import Axes

Axes.boxplot = None
"""


def test_a_study_outlives_a_figure_that_cannot_be_drawn(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BROKEN_BOX_PLOTS)
    path = f"PYTHONPATH={tmp_path}:{environment().get('PYTHONPATH', '')}"
    with embedded_server(tmp_path, workers=1, prefix=["env", path]) as server:
        api = server.admin
        short = {"evaluation": {"validation": {"folds": 3}}, "skip": ["model", "rule_set"]}
        study = api.run("studies", selection_of(upload_frames(api, *simulated_frames())) | short)
        report = api.get(f"{study['url']}/report").text
        bundle = zipfile.ZipFile(io.BytesIO(api.get(f"{study['url']}/bundle").content))
    [warning] = [each for each in study["warnings"] if each["code"] == "figure_failed"]
    assert "'box'" in warning["message"]
    assert "could not be drawn" in report
    assert "figures/evaluation/roc.svg" in bundle.namelist()
    assert "figures/marker_statistics/box.svg" not in bundle.namelist()
