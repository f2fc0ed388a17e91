"""Groups that no column's name gives away."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from markerlab.methods.arrays import Integers
from markerlab.methods.design.likeness import LARGEST_GROUP, Likeness
from markerlab.methods.design.shuffles import merged, numbered, varies_within
from markerlab.methods.outcomes import Outcome

Key = TypeVar("Key")

_FEWEST_GROUPS = 6
_LEAST_CORRELATION, _LEAST_Z = 0.08, 4.5


def labels_of_groups(
    candidates: Mapping[Key, Integers], groups: Integers, likeness: Likeness, outcome: Outcome
) -> list[Key]:
    """The candidates under which samples that share a label resemble each other.

    The clearest is taken first, and the rest are judged by what they add to it. So replicates are
    joined by their record's number, and not by their age, which other patients have too.
    """
    taken = []
    left = {key: labels for key, labels in candidates.items() if _could_group(labels, outcome)}
    while left:
        found = {key: likeness.resemblance(labels, groups) for key, labels in left.items()}
        left = {
            key: left[key]
            for key, each in found.items()
            if each.correlation >= _LEAST_CORRELATION and each.z >= _LEAST_Z
        }
        if left:
            best = max(left, key=lambda key: found[key].z)
            groups = merged(groups, left.pop(best))
            taken.append(best)
    return taken


def _could_group(labels: Integers, outcome: Outcome) -> bool:
    """Large levels are batches, unless each has one outcome, as an animal's many samples do."""
    sizes = np.bincount(labels)
    if len(sizes) < _FEWEST_GROUPS or sizes.max() == 1:
        return False
    if sizes.max() <= LARGEST_GROUP:
        return True
    mixed = varies_within(labels, numbered(*vars(outcome).values())).any()
    return not mixed and 3 * sizes.max() <= len(labels) and outcome.scarcest(labels) >= 3
