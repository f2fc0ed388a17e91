"""A permutation test that stops as soon as its answer is plain."""

from collections.abc import Sequence

from scipy.stats import binom

LEVEL = 0.05
# The numbers of shuffles after which it may stop.
LOOKS = (19, 59, 199)


def count_as_good(observed: float, nulls: Sequence[float]) -> int:
    """Ties, which small cohorts have, count against the result."""
    return sum(null >= observed - 1e-6 for null in nulls)


def p_value(as_good: int, shuffles: int) -> float:
    return (as_good + 1) / (shuffles + 1)


def next_look(as_good: int, shuffles: int) -> int | None:
    """How many shuffles to have run by the next look, or None to stop here.

    It stops when a true p-value of 0.05 would rarely give so many as good, or so few.
    """
    too_many = binom.sf(as_good - 1, shuffles, LEVEL) < LEVEL
    too_few = binom.cdf(as_good, shuffles, LEVEL) < LEVEL
    if too_many or too_few:
        return None
    return next((look for look in LOOKS if look > shuffles), None)
