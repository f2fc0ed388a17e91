"""The examples of docs/python.md, as written, in one script."""

import re
import subprocess
import sys

from markerlab.cli.demo import simulated_files
from tests.support.processes import environment
from tests.support.requirements import ROOT


def test_the_examples_run(embedded_api, tmp_path):
    for name, content in zip(("expression", "samples"), simulated_files(), strict=True):
        (tmp_path / f"simulated-{name}.tsv").write_bytes(content)
    examples = re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    (tmp_path / "examples.py").write_text("\n".join(examples))
    key = embedded_api.headers["Authorization"].removeprefix("Bearer ")
    env = environment(url=embedded_api.base_url, api_key=key, data_dir=tmp_path / "no-data")
    ran = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.startswith("signal\n")
    assert "planted-1" in ran.stdout
    assert re.search(r"simulated-240 +ok +(early|late)", ran.stdout)
    assert len(embedded_api.get("/v1/studies").json()["items"]) == 1
