"""Everything that a study's jobs found."""

from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, JsonValue

from markerlab.contracts.enrichments import EnrichmentResult, NetworkResult
from markerlab.contracts.evaluations import DRAWS, EvaluationResult, Metric
from markerlab.contracts.marker_statistics import MarkerStatisticsResult
from markerlab.contracts.models import ModelResult
from markerlab.contracts.ranked_enrichments import RankedEnrichmentResult
from markerlab.contracts.rule_sets import RuleSetResult
from markerlab.contracts.selections import SelectionResult
from markerlab.methods.assessment.intervals import difference_interval
from markerlab.methods.outcomes import OUTCOME_TYPES, Outcome
from markerlab.runtime.jobs.plans import EndedStep
from markerlab.studies.schemas import MethodScore, StudySpec, StudyStep

Selected = EndedStep[SelectionResult]
Evaluated = EndedStep[EvaluationResult]
Result = TypeVar("Result", bound=BaseModel)


class Findings(BaseModel):
    spec: StudySpec
    selections: list[Selected]  # by arm
    evaluations: list[Evaluated]
    others: list[EndedStep[JsonValue]]  # any of which may have failed

    @property
    def selected(self) -> SelectionResult:
        return self.selections[0].result

    @property
    def evaluated(self) -> EvaluationResult:
        return self.evaluations[0].result

    @property
    def markers(self) -> MarkerStatisticsResult | None:
        return self._result("marker_statistics", MarkerStatisticsResult)

    @property
    def model(self) -> ModelResult | None:
        return self._result("model", ModelResult)

    @property
    def rules(self) -> RuleSetResult | None:
        return self._result("rule_set", RuleSetResult)

    @property
    def enrichment(self) -> EnrichmentResult | None:
        return self._result("enrichment", EnrichmentResult)

    @property
    def ranked_enrichment(self) -> RankedEnrichmentResult | None:
        return self._result("ranked_enrichment", RankedEnrichmentResult)

    @property
    def network(self) -> NetworkResult | None:
        return self._result("network", NetworkResult)

    def _result(self, kind: str, result_type: type[Result]) -> Result | None:
        step = self.succeeded.get(kind)
        return None if step is None else result_type.model_validate(step.result)

    @cached_property
    def succeeded(self) -> dict[str, EndedStep[Any]]:
        """The jobs of the study's own method, by kind."""
        return {step.kind: step for step in self._own() if step.error is None}

    def _own(self) -> list[EndedStep[Any]]:
        return [self.selections[0], self.evaluations[0], *self.others]

    @property
    def outcome_type(self) -> type[Outcome]:
        return OUTCOME_TYPES[self.spec.request.outcome.type]

    def steps(self) -> list[StudyStep]:
        ran = [
            StudyStep(
                kind=step.kind,
                status="failed" if step.error else "succeeded",
                id=step.id,
                reason=step.error and step.error.detail,
            )
            for step in self._own()
        ]
        skipped = self.spec.skipped.items()
        return ran + [
            StudyStep(kind=kind, status="skipped", id=None, reason=why) for kind, why in skipped
        ]

    def method_scores(self) -> list[MethodScore]:
        """Every arm met the same folds and resamples, so the differences are paired."""
        draws = np.array([DRAWS.of(each) for each in self.evaluations], np.float64)
        inflation = self.outcome_type.variance_inflation
        scores = []
        for number, arm in enumerate(self.spec.arms):
            method, result = arm.selection.request.method, self.evaluations[number].result
            difference = difference_interval(draws[number] - draws[0], inflation)
            scores.append(
                MethodScore(
                    method=f"{method.name} ({method.preset})",
                    selection_id=self.selections[number].id,
                    evaluation_id=self.evaluations[number].id,
                    n_features=len(self.selections[number].result.features),
                    metric=result.metrics[result.primary_metric],
                    difference=Metric(**vars(difference)) if number else None,
                    nogueira=result.stability.nogueira,
                )
            )
        return scores
