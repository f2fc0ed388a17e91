"""Reading an outcome from sample columns."""

import numpy as np

from markerlab.cohorts.samples import MISSING, Samples
from markerlab.contracts.cohorts import (
    ClassOutcome,
    ContinuousOutcome,
    OutcomeChoice,
    SurvivalOutcome,
)
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.methods.arrays import Floats
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.outcomes.reading import SUGGESTS_NO_EVENT

NO_OUTCOME = "no outcome"


def exclude_unlabelled(samples: Samples, choice: OutcomeChoice) -> None:
    for column in choice.columns:
        samples.exclude(samples.levels(column) == MISSING, f"{NO_OUTCOME} in {listed([column])}")
    match choice:
        case ContinuousOutcome():
            return
        case ClassOutcome():
            if not choice.groups:  # or a slip would leave a class in
                samples.require_levels(choice.column, choice.exclude)
            unwanted = samples.having(choice.column, choice.exclude)
        case SurvivalOutcome():
            unwanted = samples.having(choice.event_column, choice.exclude)
    samples.exclude(unwanted, "in the outcome's 'exclude'")


def read_outcome(samples: Samples, choice: OutcomeChoice) -> tuple[Outcome, list[str]]:
    """The outcome of every sample, meaningful for those kept, and the class names by code."""
    match choice:
        case ClassOutcome():
            return _read_classes(samples, choice)
        case ContinuousOutcome():
            return Continuous(_varying_numbers(samples, choice.column)), []
        case SurvivalOutcome():
            return _read_survival(samples, choice), []


def _varying_numbers(samples: Samples, column: str) -> Floats:
    numbers = samples.numbers(column)
    if np.ptp(numbers[samples.kept]) == 0:
        detail = (
            f"Every sample has the same value in {listed([column])}: there is nothing to predict."
        )
        raise Refusal("constant_outcome", detail)
    return numbers


def _sort_levels(
    samples: Samples, column: str, groups: dict[str, list[str]], cure: str
) -> dict[str, str]:
    """The group of each level that kept samples have."""
    group_of: dict[str, str] = {}
    for group, values in groups.items():
        for level in samples.spelled(column, values):
            if group_of.setdefault(level, group) != group:
                detail = (
                    f"The value {listed([level])} is in both {listed([group_of[level], group])}."
                )
                raise Refusal("overlapping_levels", detail)
    present = samples.present(column)
    if unsorted := [level for level in present if level not in group_of]:
        detail = (
            f"It is not clear what {listed(unsorted, 20)} in {listed([column])} should count as."
        )
        raise Refusal("unassigned_level", f"{detail} List each in {cure} or in 'exclude'.")
    return {level: group_of[level] for level in present}


def _read_classes(samples: Samples, choice: ClassOutcome) -> tuple[Classes, list[str]]:
    column = choice.column
    groups = choice.groups or {level: [level] for level in samples.present(column)}
    class_of = _sort_levels(samples, column, groups, "one of the 'groups'")
    names = sorted(set(class_of.values()))
    if len(names) == 1:
        raise Refusal(
            "single_class",
            f"Every sample of this cohort has the class {listed(names)} in {listed([column])}. "
            "At least two classes are needed: check 'where', 'groups' and 'exclude'.",
        )
    if len(names) > 2 and choice.positive is not None:
        raise Refusal(
            "too_many_classes",
            f"'positive' is for two classes, but {listed([column])} has {listed(names, 20)}. "
            "Merge some with the outcome's 'groups', or leave some out with its 'exclude'.",
        )
    if len(names) == 2:
        if choice.positive is None:
            detail = f"Say which of {listed(names)} is the outcome's 'positive' class."
            raise Refusal("positive_class_required", detail)
        [positive] = (
            [choice.positive] if choice.groups else samples.spelled(column, [choice.positive])
        )
        if positive not in names:
            detail = f"There is no class {listed([positive])} to be the positive one."
            raise Refusal("unknown_level", f"{detail} {choices(positive, names)}")
        names.sort(key=lambda name: name == positive)
    code_of = {name: code for code, name in enumerate(names)}
    codes = [
        code_of[class_of[level]] if level in class_of else 0 for level in samples.levels(column)
    ]
    return Classes(np.array(codes)), names


def _event_meanings(samples: Samples, choice: SurvivalOutcome) -> dict[str, list[str]]:
    events, censored = choice.event_values, choice.censored_values
    if not (events or censored or SUGGESTS_NO_EVENT.search(choice.event_column)):
        levels = samples.present(choice.event_column)
        yes = [level for level in levels if level.lower() in ("1", "true")]
        no = [level for level in levels if level.lower() in ("0", "false")]
        if len(yes + no) == len(levels):
            events, censored = yes, no
    return {"event_values": events, "censored_values": censored}


def _read_survival(samples: Samples, choice: SurvivalOutcome) -> Survival:
    column, meanings = choice.event_column, _event_meanings(samples, choice)
    _sort_levels(samples, column, meanings, "the outcome's 'event_values', in 'censored_values'")
    event = samples.having(column, meanings["event_values"])
    if not event[samples.kept].any():
        raise Refusal(
            "no_events",
            f"No sample of this cohort had an event: {listed([column])} holds only "
            f"{listed(samples.present(column))}. Check 'event_values' and 'where'.",
        )
    time = _varying_numbers(samples, choice.time_column)
    if (negative := time < 0).any():
        raise Refusal(
            "negative_time",
            f"{listed([choice.time_column])} is negative for the samples "
            f"{listed(samples.ids[negative])}: {listed(time[negative].tolist())}. "
            "Correct it, or leave them out with 'ranges'.",
        )
    return Survival(time, event)
