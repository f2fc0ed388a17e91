"""A kind of job whose tasks only do as they are told, for testing the engine."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from markerlab.contracts.base import JobRequest
from markerlab.contracts.problems import Refusal
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.jobs.kinds import Kind, Preview
from markerlab.runtime.jobs.plans import StepJob, run_children, run_steps, run_tasks


class Toy(JobRequest):
    """Each stage is a list of actions; then come the children, and the optional steps."""

    stages: list[list[str]]
    children: list["Toy"] | None = None
    steps: list["Toy"] | None = None


class Action(BaseModel):
    text: str


class Said(BaseModel):
    words: list[str]


def act(action: Action, context: TaskContext) -> Said:
    context.save_array(f"{context.scratch}/trace.npy", np.zeros(1))
    verb, _, path = action.text.partition(" ")
    if verb == "hang":
        Path(path).write_text(str(os.getpid()))
        time.sleep(600)
    if verb == "crash-once" and not Path(path).exists():
        Path(path).touch()
        verb = "crash"
    if verb == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if verb == "refuse":
        raise Refusal("toy_refusal", "As asked.")
    if verb == "raise":
        raise KeyError("a secret")
    if verb == "wait":
        time.sleep(float(path))
    if verb == "overflow":
        Path("/dev/full").write_bytes(b"more")
    if verb == "hoard":
        np.ones(2**29)
    return Said(words=[verb])


def plan(toy):
    assert toy.stages or toy.children, "a plan that breaks at once"
    said = []
    for number, stage in enumerate(toy.stages):
        said += yield from run_tasks(f"stage {number}", act, [Action(text=text) for text in stage])
    if toy.children is not None:
        said += yield from run_children("children", "toy", toy.children, Said)
    words = [word for each in said for word in each.words]
    if toy.steps is not None:
        steps = [StepJob("toy", step, {}, optional=True) for step in toy.steps]
        for step in (yield from run_steps("steps", steps)):
            words += [step.error.code] if step.error else step.result["words"]
    assert "break-the-plan" not in words
    return Finished(result=Said(words=words))


def warm_up():
    """There is nothing to compile."""


TOY = Kind(
    name="toy",
    service="toys",
    summary="",
    request_type=Toy,
    preview_type=Preview,
    spec_type=Toy,
    result_type=Said,
    check=lambda toy, inputs: (toy, Preview(request={}, cpu_seconds=len(toy.stages[0]))),
    plan=plan,
    warm_up=warm_up,
)
