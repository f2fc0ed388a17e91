"""The default study on simulated cohorts, many at a time."""

import json
import os
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from markerlab.client.studies import on_dataset
from markerlab.python.importing import import_dataset
from markerlab.python.local import LocalWorkspace
from markerlab.python.requests import split_keywords
from markerlab.python.workers import Pool
from markerlab.studies.schemas import StudyRequest
from markerlab.studies.studies import STUDY
from tests.support.designs import OUTCOMES
from tests.support.studies import evaluate_study

# They are most of a study's cost, and neither a verdict nor an interval reads them.
NO_BASELINES = {"baselines": []}


def study_of(built, **options):
    options = {"evaluation": NO_BASELINES} | options
    return evaluate_study(*built.frames(), OUTCOMES[built.outcome], unit=built.unit, **options)


def validate_study(expression, samples, outcome, **options):
    """What `validate` answers."""
    with closing(LocalWorkspace(Pool())) as workspace, TemporaryDirectory() as folder:
        request, of_dataset = split_keywords(options | {"outcome": outcome}, StudyRequest)
        run = partial(workspace.run, on_progress=lambda progress: None)
        dataset = import_dataset(run, expression, samples, of_dataset, Path(folder))
        return STUDY.check(StudyRequest(**on_dataset(request, dataset)), workspace)[1]


def measured(name, count, measure):
    """What `measure` makes of each of `count` random generators.

    With MARKERLAB_EVIDENCE set to a folder, they are kept there, and a stopped run goes on.
    """
    folder = os.environ.get("MARKERLAB_EVIDENCE")
    record = Path(folder, f"{name}.jsonl") if folder else Path(os.devnull)
    lines = record.read_text().splitlines() if record.exists() else []
    found = [json.loads(line) for line in lines[:count]]
    for number in range(len(found), count):
        found.append(measure(np.random.default_rng([crc32(name.encode()), number])))
        with record.open("a") as file:
            print(json.dumps(found[-1]), file=file)
    return found


def verdicts(name, build, count):
    return measured(name, count, lambda rng: study_of(build(rng)).verdict)
