"""Whether a list of features was taken from an earlier analysis of the same patients.

True markers would be in both anyway, so only the rest of the list can show it.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from scipy.stats import hypergeom

# A list of more of the features leaves out too few to have made a choice.
LARGEST_SHARE = 0.75


@dataclass(frozen=True)
class Findings:
    """What an analysis showed of the features."""

    chosen: Set[str]
    ranking: Sequence[str]  # the top of one, best first; empty if it showed none
    pool: Set[str]  # those that it could have chosen


def taken_from(findings: Findings, given: Set[str], established: Set[str]) -> Set[str]:
    """The features of `given` that look copied. The `established` ones are markers beyond doubt."""
    given = given & findings.pool
    if not given or len(given) > LARGEST_SHARE * len(findings.pool):
        return set()
    chosen, top = findings.chosen, set(findings.ranking[: len(given)])
    shared = given & chosen
    if not shared and given.isdisjoint(top):
        return set()
    if len(shared) > 1 and 3 * len(shared) >= 2 * len(given | chosen):
        return shared  # the very answer, which even true markers seldom are
    doubtful, pool = given - established, findings.pool - established

    def beyond_chance(singled_out: Set[str], level: float) -> bool:
        counts = len(pool), len(singled_out & pool), len(doubtful)
        return bool(hypergeom.sf(len(doubtful & singled_out) - 1, *counts) <= level)

    # Much of the list comes from there.
    for singled_out, share in (chosen, 0.5), (top, 0.7):
        copied = len(doubtful & singled_out)
        needed = max(share * len(doubtful), 0.4 * len(given))
        if copied >= needed and beyond_chance(singled_out, 0.05):
            return given & singled_out
    # Or the list is all that was shown, padded out.
    for singled_out, share in (chosen, 0.8), (top, 0.98):
        copied = len(doubtful & singled_out)
        needed = max(share * len(singled_out), 3, len(given) / 20)
        if copied >= needed and beyond_chance(singled_out, 0.001):
            return given & singled_out
    return set()
