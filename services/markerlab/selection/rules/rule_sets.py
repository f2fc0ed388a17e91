"""The rule set kind."""

from math import ceil

from markerlab.cohorts.cohort import load_cohort
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.base import seed_or_default
from markerlab.contracts.rule_sets import RuleSetRequest, RuleSetResult, RuleSetSpec
from markerlab.figures.catalogue import PLOTS
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks
from markerlab.selection.rules import tasks
from markerlab.selection.rules.options import check_rules

_TASK_SECONDS = 3
_MOST_TASKS = 1000


def check(request: RuleSetRequest, inputs: Inputs) -> tuple[RuleSetSpec, CohortPreview]:
    job, seed = inputs.job("selection", request.selection_id), seed_or_default(request.seed)
    spec = RuleSetSpec(options=request, selection=job.spec, selected=job.result, seed=seed)
    cohort = load_cohort(inputs.storage, spec.selection.dataset, spec.selection.request)
    checked = check_rules(spec, cohort)
    request = request.model_copy(update=dict(checked.options) | {"seed": seed})
    seconds = checked.permuting_seconds + checked.mining_seconds
    spec = spec.model_copy(update={"options": checked.options})
    return spec, CohortPreview.of(cohort, request, seconds)


def plan(spec: RuleSetSpec) -> Plan[Finished[RuleSetResult]]:
    by_chance = [] if spec.options.permutations == 0 else (yield from _permute(spec))
    mining = tasks.Mining(spec=spec, by_chance=by_chance)
    [finished] = yield from run_tasks("mining", tasks.mine_rules, [mining])
    return finished


def _permute(spec: RuleSetSpec) -> Plan[list[float]]:
    [forecast] = yield from run_tasks("planning", tasks.forecast_permutations, [spec], later=1)
    if not forecast.count:
        return []
    parts = min(ceil(forecast.seconds / _TASK_SECONDS), forecast.count, _MOST_TASKS)
    work = [
        tasks.Permutations(spec=spec, numbers=list(range(part, forecast.count, parts)))
        for part in range(parts)
    ]
    done = yield from run_tasks("selecting on shuffled classes", tasks.permute, work, later=1)
    return [statistic for each in done for statistic in each.statistics]


RULE_SET = Kind(
    name="rule_set",
    service="selection",
    summary="Find the levels of a signature's features that go with each class, or each other.",
    request_type=RuleSetRequest,
    preview_type=CohortPreview,
    spec_type=RuleSetSpec,
    result_type=RuleSetResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
    plots=PLOTS["rule_set"],
)
