"""Further tests of the shortlist: more permutations at the p floor, and each pair's gain."""

from dataclasses import dataclass

import numpy as np

from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.jcd.blocks import Features
from markerlab.methods.jcd.resampling import BATCH, Resampler
from markerlab.methods.jcd.screen import Screen
from markerlab.methods.jcd.statistics import PairList, threshold


@dataclass(frozen=True)
class Retest:
    rows: Integers  # of the screen
    reached: Integers
    permutations: Integers
    gains: Singles  # over the member with the larger |t|
    gains_reached: Integers  # by the screen's permutations


def retest(
    screen: Screen, rows: Integers, features: Features, resampler: Resampler, done: int, most: int
) -> Retest:
    """Ten times the permutations, again and again, for whatever none has yet reached."""
    shortlist = screen[rows]
    gains, gains_reached = _test_gains(PairList(features, shortlist.pairs), resampler, done)
    reached, permutations = shortlist.reached.copy(), np.full(len(rows), done)
    while done < most and len(floor := np.flatnonzero(reached == 0)):
        more = min(10 * done, most) - done
        # From the first batch that has not been used.
        start = -(-done // BATCH)
        batches = resampler.permutations(start * BATCH + more, slice(start, None))
        listed = PairList(features, shortlist.pairs[floor])
        reached[floor] = listed.reached(shortlist.t_squares[floor], batches)
        done += more
        permutations[floor] = done
    return Retest(rows, reached, permutations, gains, gains_reached)


def _test_gains(listed: PairList, resampler: Resampler, count: int) -> tuple[Singles, Integers]:
    """Rao's statistic has about the same null whether or not the better member has a signal."""
    over_members = listed.with_gains(resampler.observed())[1][:, 0]
    better = over_members.argmin(axis=0)
    each = np.arange(len(better))
    gains, reached = over_members[better, each], np.zeros(len(each), np.int64)
    for batch in resampler.permutations(count):
        reached += (threshold(gains) <= listed.with_gains(batch)[1][better, :, each].T).sum(axis=0)
    return gains, reached
