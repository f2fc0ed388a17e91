"""What some tests need beyond Python. Its absence skips them, except in CI, where it fails them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    return shutil.which(name, path=os.pathsep.join(folders)) or unavailable(
        f"{name} is not installed"
    )


def real_cohort(name):
    """The folder of a cohort that the project may not ship."""
    data = os.environ.get("MARKERLAB_TEST_DATA") or unavailable("MARKERLAB_TEST_DATA is not set")
    return Path(data, "cohorts", name)


def make(target):
    made = subprocess.run(
        ["make", target, f"PYTHON={sys.executable}"], cwd=ROOT, capture_output=True, text=True
    )
    assert made.returncode == 0, made.stdout + made.stderr


def r_script(code, package):
    """What R prints, with the package loaded."""
    rscript = program("Rscript")
    if subprocess.run([rscript, "-e", f"library({package})"], capture_output=True).returncode:
        unavailable(f"R's package {package} is not installed")
    command = [rscript, "-e", f"library({package}); {code}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
