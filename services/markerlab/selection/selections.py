"""The selection kind. One planner serves every method."""

from markerlab.analyses.selections import by_block, specify_selection
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.selections import (
    SelectionRequest,
    SelectionResult,
    SelectionSpec,
)
from markerlab.figures.catalogue import PLOTS
from markerlab.methods.selector import final_inputs
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks
from markerlab.selection import tasks
from markerlab.selection.tasks import Part, StateKey


def check(request: SelectionRequest, inputs: Inputs) -> tuple[SelectionSpec, CohortPreview]:
    spec, designed, seconds = specify_selection(request, inputs)
    return spec, CohortPreview.with_design(designed, spec.request, seconds, spec.hindsight)


def plan(spec: SelectionSpec) -> Plan[Finished[SelectionResult]]:
    if spec.request.candidates.per_block:
        blocks = tasks.Blocks(spec=spec, selections={})
        for name, own in by_block(spec).items():
            blocks.selections[name] = yield from plan(own)
        [whole] = yield from run_tasks("joining the blocks", tasks.concatenate, [blocks])
        return whole
    [prepared] = yield from run_tasks("preparing", tasks.prepare_cohort, [spec], later=1)
    steps = tasks.steps_of(spec, prepared)
    later = sum(step.parts for step in steps) + 1
    states: list[list[StateKey]] = []
    for number, step in enumerate(steps):
        later -= step.parts
        parts = [
            Part(
                spec=spec,
                prepared=prepared,
                inputs=step.inputs(part, states),
                step=number,
                part=part,
            )
            for part in range(step.parts)
        ]
        states.append((yield from run_tasks(step.name, tasks.run_part, parts, later)))
    last = Part(spec=spec, prepared=prepared, inputs=final_inputs(steps, states))
    [finished] = yield from run_tasks("ranking", tasks.combine, [last])
    return finished


SELECTION = Kind(
    name="selection",
    service="selection",
    summary="Select a signature on all of a cohort. An evaluation then says how well that works.",
    request_type=SelectionRequest,
    preview_type=CohortPreview,
    spec_type=SelectionSpec,
    result_type=SelectionResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
    plots=PLOTS["selection"],
)
