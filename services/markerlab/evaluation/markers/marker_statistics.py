"""The marker statistics kind."""

from markerlab.cohorts.design import work_out_design
from markerlab.cohorts.features import load_features
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.datasets import MANIFEST
from markerlab.contracts.marker_statistics import (
    MarkerStatisticsRequest,
    MarkerStatisticsResult,
    MarkerStatisticsSpec,
)
from markerlab.contracts.selections import SelectionResult, SelectionSpec
from markerlab.evaluation.markers import tasks
from markerlab.figures.catalogue import PLOTS
from markerlab.methods.markers.designs import Design
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks

_SECONDS_PER_CELL = 2e-7


def check(
    request: MarkerStatisticsRequest, inputs: Inputs
) -> tuple[MarkerStatisticsSpec, CohortPreview]:
    spec = _spec(request, inputs)
    designed = work_out_design(inputs.storage, spec.dataset, spec.panel)
    cohort = designed.cohort
    preparation = spec.panel.preparation.with_defaults(cohort.summary(), assayable=False)
    spec.panel = designed.request.model_copy(update={"preparation": preparation})
    ids = load_features(inputs.storage, spec.dataset, spec.panel).ids
    Design.of(cohort.outcome, cohort.patients, request.pairing)
    seconds = _SECONDS_PER_CELL * cohort.tissue_rows.size * len(ids)
    return spec, CohortPreview.with_design(designed, request, seconds)


def _spec(request: MarkerStatisticsRequest, inputs: Inputs) -> MarkerStatisticsSpec:
    signature = list(dict.fromkeys(request.features or []))
    if request.selection_id:
        job = inputs.job("selection", request.selection_id)
        own = MarkerStatisticsSpec.of_selection(
            SelectionSpec.model_validate(job.spec),
            SelectionResult.model_validate(job.result),
            request,
        )
        if not request.dataset_id:
            return own
        signature = own.panel.features
    panel = request.panel(signature)
    dataset = MANIFEST.of(inputs.job("dataset", panel.dataset_id))
    return MarkerStatisticsSpec(options=request, dataset=dataset, panel=panel)


def plan(spec: MarkerStatisticsSpec) -> Plan[Finished[MarkerStatisticsResult]]:
    [finished] = yield from run_tasks("testing", tasks.describe_markers, [spec])
    return finished


MARKER_STATISTICS = Kind(
    name="marker_statistics",
    plural="marker_statistics",
    service="evaluation",
    summary="Test each feature on its own, and describe those of a signature.",
    request_type=MarkerStatisticsRequest,
    preview_type=CohortPreview,
    spec_type=MarkerStatisticsSpec,
    result_type=MarkerStatisticsResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
    plots=PLOTS["marker_statistics"],
)
