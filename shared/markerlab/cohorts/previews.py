"""What `validate` says about any job on a cohort."""

from typing import Any, Self

from pydantic import BaseModel

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.design import Designed
from markerlab.cohorts.outcomes import NO_OUTCOME
from markerlab.cohorts.tissues import NO_PARTNER
from markerlab.contracts.base import JobRequest, Notice
from markerlab.contracts.cohorts import CohortSummary
from markerlab.contracts.designs import DesignSummary
from markerlab.contracts.problems import listed
from markerlab.runtime.jobs.kinds import Preview


class ExcludedSample(BaseModel):
    sample: str
    reason: str


class CohortPreview(Preview, CohortSummary):
    included: list[str]
    excluded: list[ExcludedSample]
    design: DesignSummary | None = None

    @classmethod
    def of(
        cls, cohort: Cohort, request: JobRequest, cpu_seconds: float, *warnings: Notice | None
    ) -> Self:
        excluded = cohort.table.excluded
        return cls(
            **dict(cohort.summary()),
            request=request.model_dump(mode="json"),
            cpu_seconds=round(cpu_seconds, 2),
            warnings=[*_warnings(excluded), *filter(None, warnings)],
            included=cohort.table.ids[cohort.tissue_rows.T.ravel()].tolist(),
            excluded=[ExcludedSample(sample=name, reason=why) for name, why in excluded.items()],
        )

    @classmethod
    def with_design(
        cls,
        designed: Designed[Any],
        request: JobRequest,
        cpu_seconds: float,
        *warnings: Notice | None,
    ) -> Self:
        preview = cls.of(designed.cohort, request, cpu_seconds, *warnings, *designed.warnings)
        return preview.model_copy(update={"design": designed.summary})


def _warnings(excluded: dict[str, str]) -> list[Notice]:
    warnings = []
    if unlabelled := sum(reason.startswith(NO_OUTCOME) for reason in excluded.values()):
        message = f"{unlabelled} samples have no outcome and are left out."
        warnings.append(Notice(code="missing_outcome", message=message))
    if unpaired := sorted(name for name, reason in excluded.items() if reason == NO_PARTNER):
        message = (
            f"{len(unpaired)} samples are left out because their patient has no usable sample of "
            f"the other tissue: {listed(unpaired)}. The selection's table 'excluded' has them all."
        )
        warnings.append(Notice(code="unpaired_patients", message=message))
    return warnings
