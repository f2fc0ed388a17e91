"""How a kind of job says what to do.

A plan is a generator that yields one stage at a time and is sent back that stage's outputs. The
engine keeps no generator: when a stage ends, it replays the plan over the stored outputs. So a plan
must be quick and depend on its spec alone; all real work belongs in tasks.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import BaseModel, JsonValue

from markerlab.contracts.base import Notice
from markerlab.contracts.problems import Problem
from markerlab.runtime.jobs.context import Finished, StoredTable, TaskContext

Arguments = TypeVar("Arguments", bound=BaseModel)
Output = TypeVar("Output", bound=BaseModel)
Ending = TypeVar("Ending")
StepResult = TypeVar("StepResult")


@dataclass(frozen=True)
class StepJob:
    """A child that users see as an ordinary job."""

    kind: str
    spec: BaseModel
    request: dict[str, Any]
    optional: bool = False  # whether its parent goes on if it fails


class EndedStep(BaseModel, Generic[StepResult]):
    id: str
    kind: str
    error: Problem | None
    result: StepResult
    tables: dict[str, StoredTable]
    artifacts: dict[str, JsonValue]
    warnings: list[Notice]


@dataclass(frozen=True)
class Stage:
    """Tasks that call `function` or hidden jobs of `child_kind`, one for each input; or `steps`."""

    name: str
    inputs: Sequence[BaseModel]
    later: int  # tasks and children in the stages to come, for progress
    function: str | None = None
    child_kind: str | None = None
    steps: Sequence[StepJob] = ()


Plan = Generator[Stage, list[JsonValue], Ending]


def function_name(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__qualname__}"


def run_tasks(
    name: str,
    function: Callable[[Arguments, TaskContext], Output],
    inputs: Sequence[Arguments],
    later: int = 0,
) -> Plan[list[Output]]:
    """`function` must be importable, and its result must depend on its arguments alone."""
    outputs = yield Stage(name, inputs, later, function=function_name(function))
    output_type: type[Output] = get_type_hints(function)["return"]
    return [output_type.model_validate(output) for output in outputs]


def run_children(
    name: str, kind: str, specs: Sequence[BaseModel], result_type: type[Output], later: int = 0
) -> Plan[list[Output]]:
    results = yield Stage(name, specs, later, child_kind=kind)
    return [result_type.model_validate(result) for result in results]


def run_steps(
    name: str, steps: Sequence[StepJob], later: int = 0
) -> Plan[list[EndedStep[JsonValue]]]:
    ended = yield Stage(name, [step.spec for step in steps], later, steps=steps)
    return [EndedStep[JsonValue].model_validate(each) for each in ended]


def replay(plan: Plan[Finished[Any]], outputs: Sequence[list[JsonValue]]) -> Stage | Finished[Any]:
    """What comes after the stages that gave `outputs`."""
    try:
        stage = next(plan)
        for stage_outputs in outputs:
            stage = plan.send(stage_outputs)
    except StopIteration as end:
        finished: Finished[Any] = end.value
        return finished
    return stage
