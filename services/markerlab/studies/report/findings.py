"""Everything that a study's jobs found."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from markerlab.contracts.evaluations import DRAWS, EvaluationResult, Metric
from markerlab.contracts.selections import SelectionResult
from markerlab.methods.assessment.intervals import difference_interval, inflation_for
from markerlab.runtime.jobs.plans import EndedStep
from markerlab.studies.schemas import MethodScore, StudySpec, StudyStep


class Findings(BaseModel):
    spec: StudySpec
    selections: list[EndedStep]  # by arm
    evaluations: list[EndedStep]
    others: list[EndedStep]

    @cached_property
    def selected(self) -> SelectionResult:
        return SelectionResult(**self.selections[0].result)

    @cached_property
    def evaluated(self) -> EvaluationResult:
        return EvaluationResult(**self.evaluations[0].result)

    @cached_property
    def succeeded(self) -> dict[str, EndedStep]:
        """The jobs of the study's own method, by kind."""
        own = self.selections[0], self.evaluations[0], *self.others
        return {step.kind: step for step in own if step.error is None}

    def steps(self) -> list[StudyStep]:
        ran = [
            StudyStep(
                kind=step.kind,
                status="failed" if step.error else "succeeded",
                id=step.id,
                reason=step.error and step.error.detail,
            )
            for step in (self.selections[0], self.evaluations[0], *self.others)
        ]
        skipped = self.spec.skipped.items()
        return ran + [
            StudyStep(kind=kind, status="skipped", id=None, reason=why) for kind, why in skipped
        ]

    def method_scores(self) -> list[MethodScore]:
        """Every arm met the same folds and resamples, so the differences are paired."""
        draws = np.array([DRAWS.of(each) for each in self.evaluations], np.float64)
        inflation = inflation_for(self.spec.request.outcome.type == "continuous")
        scores = []
        for number, arm in enumerate(self.spec.arms):
            method, result = (
                arm.selection.request.method,
                EvaluationResult(**self.evaluations[number].result),
            )
            difference = difference_interval(draws[number] - draws[0], inflation)
            scores.append(
                MethodScore(
                    method=f"{method.name} ({method.preset})",
                    selection_id=self.selections[number].id,
                    evaluation_id=self.evaluations[number].id,
                    n_features=len(SelectionResult(**self.selections[number].result).features),
                    metric=result.metrics[result.primary_metric],
                    difference=Metric(**vars(difference)) if number else None,
                    nogueira=result.stability.nogueira,
                )
            )
        return scores
