"""Studies in this process, cheap enough to run by the thousand."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from markerlab.client.studies import on_dataset
from markerlab.contracts.evaluations import EvaluationResult
from markerlab.python.importing import import_dataset
from markerlab.python.local import LocalWorkspace
from markerlab.python.requests import split_keywords
from markerlab.python.workers import Pool
from markerlab.runtime.jobs.context import Finished
from markerlab.studies.schemas import StudyRequest
from markerlab.studies.studies import STUDY

_SKIPPED = ["model", "marker_statistics", "rule_set", "enrichment", "network"]


def _until_evaluated(spec):
    """The study's own plan, left as soon as its evaluation has ended."""
    plan = STUDY.plan(spec)
    stage = next(plan)
    while True:
        outputs = yield stage
        if stage.steps and stage.steps[0].kind == "evaluation":
            step = outputs[0]
            return Finished[EvaluationResult](result=step["result"], warnings=step["warnings"])
        stage = plan.send(outputs)


def evaluate_study(expression, samples, outcome, **options):
    """The `EvaluationResult` of a study, on one core, with nothing interpreted, drawn or frozen.

    `outcome` is the request's, and `options` are as for `markerlab.study`.
    """
    with closing(LocalWorkspace(Pool())) as workspace, TemporaryDirectory() as folder:
        workspace.kinds["study"] = replace(STUDY, plan=_until_evaluated)

        def run(collection, request):
            return workspace.run(collection, request, lambda progress: None)

        keywords = options | {"outcome": outcome, "skip": _SKIPPED}
        request, of_dataset = split_keywords(keywords, StudyRequest)
        dataset = import_dataset(run, expression, samples, of_dataset, Path(folder))
        return EvaluationResult(**run("studies", on_dataset(request, dataset))["result"])
