"""The tutorial's examples, as written today and in the release, and the generated clients."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from markerlab.cli.demo import simulated_files
from tests.support.processes import environment
from tests.support.requirements import ROOT, make, program

TUTORIALS = {"released": "tests/release/tutorial.md", "current": "docs/tutorial.md"}


def examples(language):
    """Runs a test on each tutorial's example, or once if they are the same."""
    names = {}
    for name, path in TUTORIALS.items():
        [code] = re.findall(f"```{language}\n(.*?)```", (ROOT / path).read_text(), re.DOTALL)
        names[code] = name
    return pytest.mark.parametrize("code", names, ids=list(names.values()))


@pytest.fixture
def run_example(embedded_api, tmp_path):
    for name, content in zip(("expression", "samples"), simulated_files(), strict=True):
        (tmp_path / f"simulated-{name}.tsv").write_bytes(content)
    key = embedded_api.headers["Authorization"].removeprefix("Bearer ")
    env = environment(url=str(embedded_api.base_url).rstrip("/"), api_key=key)
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    env["PYTHONPATH"] = os.pathsep.join([str(ROOT / "sdk/python"), env.get("PYTHONPATH", "")])

    def run(code, *interpreter):
        ran = subprocess.run(
            [*interpreter, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
        assert "There is a strong signal." in ran.stdout
        return ran.stdout

    return run


@examples("sh")
def test_the_command_line(code, run_example, tmp_path):
    assert "planted-1" in run_example(code, "sh")
    assert {path.name for path in (tmp_path / "study").iterdir()} == {
        "report.html",
        "study.json",
        "study.zip",
    }


@examples("bash")
def test_curl(code, run_example, tmp_path):
    program("curl"), program("jq")
    assert '"status": "ok"' in run_example(code, "bash", "-euo", "pipefail")
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 241
    assert "<h2>Methods</h2>" in (tmp_path / "report.html").read_text()


@examples("python")
def test_the_generated_python_client(code, run_example, tmp_path):
    make("sdk-python")
    assert "tube-1 ok" in run_example(code, sys.executable)
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")
    assert "<h2>Methods</h2>" in (tmp_path / "report.html").read_text()


def test_the_typescript_client_compiles():
    program("npm")
    make("sdk-typescript")
    assert '"/v1/studies/{id}/report"' in (ROOT / "sdk/typescript/schema.ts").read_text()
