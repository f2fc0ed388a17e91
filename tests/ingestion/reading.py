"""Reading files as the job does, without a server."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from markerlab.contracts.problems import Refusal
from markerlab.ingestion.readers.source import Reading, Source
from markerlab.ingestion.schemas import DatasetRequest
from markerlab.ingestion.tasks import build_dataset
from markerlab.runtime.settings import Settings
from markerlab.uploads.files import Limits
from tests.support.requirements import real_cohort

LIMITS = {name: Settings.model_fields[f"max_{name}"].default for name in Limits.model_fields}


@dataclass
class Read:
    matrix: pd.DataFrame
    samples: pd.DataFrame
    features: pd.DataFrame
    dataset: object
    said: dict[str, str]  # decisions and warnings, by code

    @property
    def unit(self):
        return self.dataset.blocks[0].unit

    @property
    def roles(self):
        return self.features["role"].dropna().to_dict() if "role" in self.features else {}

    @property
    def limits(self):
        return self.features["detection_limit"].dropna().to_dict()

    def column(self, name):
        return self.dataset.samples[name].to_pylist()


def real_file(path, folder="formats"):
    return real_cohort("any").parents[1] / folder / path


def assert_matrix(result, expected):
    """The same ids in the same order, and the same values to the precision that is stored."""
    assert list(result.matrix.index) == list(expected.index)
    assert list(result.matrix.columns) == list(expected.columns)
    np.testing.assert_allclose(result.matrix, expected.astype(float), rtol=1e-6, atol=1e-30)


def read(expression, samples=(), probes=None, limits=None, **options):
    """A file is text, bytes, a path or (name, content); several are a list."""
    files = []

    def add(given):
        for file in given if isinstance(given, list) else [given] * bool(given):
            if isinstance(file, Path):
                file = file.name, file.read_bytes()
            name, content = file if isinstance(file, tuple) else (f"file{len(files)}.txt", file)
            files.append((name, content.encode() if isinstance(content, str) else content))
            yield str(len(files) - 1)

    request = DatasetRequest(
        expression=list(add(expression)),
        samples=list(add(samples)),
        probes=next(add(probes), None),
        **options,
    )
    reading = Reading(request, limits=Limits(**LIMITS | (limits or {})))

    def uploads(ids):
        return (Source(files[int(at)][0], io.BytesIO(files[int(at)][1]), reading) for at in ids)

    dataset = build_dataset(reading, uploads)
    samples = dataset.samples.to_pandas().set_index("sample")
    features = dataset.features.to_pandas().set_index("feature")
    said = {}
    for notice in reading.decisions.all() + reading.warnings.all():
        said[notice.code] = said.get(notice.code, "") + notice.message
    matrix = pd.DataFrame(dataset.values, features.index, samples.index)
    return Read(matrix, samples, features, dataset, said)


def refused(code, *files, **options):
    """The detail of the refusal."""
    with pytest.raises(Refusal) as refusal:
        read(*files, **options)
    assert refusal.value.problem.code == code, refusal.value.problem.detail
    return refusal.value.problem.detail
