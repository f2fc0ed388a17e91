"""Deciding the open checks by shuffles, and the verdict that follows from them all."""

from collections.abc import Sequence

import numpy as np

from markerlab.contracts.evaluations import (
    AssociationTest,
    Check,
    EvaluationResult,
    EvaluationSpec,
    PermutationTest,
    Verdict,
)
from markerlab.evaluation.shuffling import ShuffleBatch, ShuffleScores, score_shuffles
from markerlab.methods.assessment.sequential import LEVEL, LOOKS, count_as_good, next_look, p_value
from markerlab.runtime.jobs.plans import Plan, run_tasks

# A batch takes about this long, but is never so small that preparing its folds is most of it.
_BATCH_SECONDS, _LEAST_CHEAP_BATCH = 2.0, 20


def verdict_of(estimate: str, checks: Sequence[Check], association: AssociationTest) -> Verdict:
    """`checks` has the overall one first."""
    overall, *within = checks
    if estimate == "apparent":
        return "apparent"
    if overall.passed:
        return "signal" if all(check.passed for check in within) else "confounded"
    if association.p_value <= LEVEL:
        return "association"
    inseparable = any(check.estimate.value is None for check in within)
    if inseparable and association.overall_p_value <= LEVEL:
        return "confounded"
    return "no evidence of signal"


def finish_checks(
    spec: EvaluationSpec, result: EvaluationResult, later: int
) -> Plan[EvaluationResult]:
    """Shuffles stop as soon as the verdict is known, which leaves any other check open."""
    checks, asked = list(result.checks), spec.options.validation.permutations
    permutation_test = None
    if asked:
        scores = yield from _shuffle(spec, 0, 0, 1 + asked, later)
        permutation_test = _permutation_test(scores)
        # Fewer could not reach the level, and a score no better than chance needs no test.
        if asked >= LOOKS[0] and checks[0].passed is not False:
            checks[0] = _tested(checks[0], permutation_test)
    # The overall check comes first, then single variables, with the likeliest to fail ahead.
    order = sorted(
        range(len(checks)), key=lambda k: (len(checks[k].within), checks[k].estimate.value or 0)
    )
    for number in order:
        if checks[number].passed is None and result.estimate != "apparent":
            if spec.shuffles.affordable:
                test = yield from _sequential_test(spec, number, later)
                checks[number] = _tested(checks[number], test)
                if number == 0:
                    permutation_test = permutation_test or test
            else:
                checks[number] = checks[number].model_copy(update={"passed": False})
        if not checks[number].passed:
            break
    assert result.association is not None
    verdict = verdict_of(result.estimate, checks, result.association)
    return result.model_copy(
        update={"checks": checks, "verdict": verdict, "permutation_test": permutation_test}
    )


def _sequential_test(spec: EvaluationSpec, check: int, later: int) -> Plan[PermutationTest]:
    scores, wanted = ShuffleScores(statistics=[], metrics=[]), LOOKS[0]
    while True:
        scores += yield from _shuffle(spec, check, len(scores.statistics), 1 + wanted, later)
        observed, *nulls = scores.statistics
        if (more := next_look(count_as_good(observed, nulls), len(nulls))) is None:
            return _permutation_test(scores)
        wanted = more


def _shuffle(
    spec: EvaluationSpec, check: int, start: int, stop: int, later: int
) -> Plan[ShuffleScores]:
    least = _LEAST_CHEAP_BATCH if spec.shuffles.affordable else 1
    size = max(int(_BATCH_SECONDS / spec.shuffles.seconds), least)
    batches = [
        ShuffleBatch(spec=spec, check=check, start=first, stop=min(first + size, stop))
        for first in range(start, stop, size)
    ]
    first, *others = yield from run_tasks("shuffling outcomes", score_shuffles, batches, later)
    return sum(others, first)


def _permutation_test(scores: ShuffleScores) -> PermutationTest:
    observed, *nulls = scores.statistics
    defined = [metric for metric in scores.metrics[1:] if metric is not None]
    return PermutationTest(
        permutations=len(nulls),
        p_value=p_value(count_as_good(observed, nulls), len(nulls)),
        null_mean=np.mean(defined) if defined else None,
    )


def _tested(check: Check, test: PermutationTest) -> Check:
    found = {"p_value": test.p_value, "shuffles": test.permutations}
    return check.model_copy(update=found | {"passed": test.p_value <= LEVEL})
