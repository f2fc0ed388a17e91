"""Choosing the reference genes of a block, relative to which its other features are taken."""

import numpy as np

from markerlab.contracts.datasets import Block
from markerlab.errors import UnusableData
from markerlab.methods.arrays import Integers, Singles
from markerlab.preparation.normalisers import log_levels
from markerlab.preparation.step import Features

_DEFAULT_COUNT = 3  # as geNorm advises


def choose_references(
    measured: Singles, block: Block, features: Features, count: int | None
) -> Integers:
    """Those named, else `count` steady ones. Without a count only Ct values get any."""
    if features.references.any() or count == 0 or (count is None and block.unit != "ct"):
        return np.flatnonzero(features.references)
    logs = log_levels(measured, block.unit)
    # A constant is a detection limit or a filled-in value, and would correct nothing.
    complete = ~np.isnan(logs).any(axis=0) & (logs != logs[0]).any(axis=0)
    eligible = complete & ~(features.required | features.named | features.restating)
    if count is None and (eligible & features.housekeeping).any():
        return np.flatnonzero(eligible & features.housekeeping)
    usable = np.flatnonzero(eligible)
    means = logs[:, usable].mean(axis=0)
    usable = usable[means >= (np.median(means) if len(means) else 0)]
    if count is None:
        count = min(_DEFAULT_COUNT, len(usable), int(complete.sum()) // 3)
    if len(usable) < count:
        raise UnusableData(
            f"Only {len(usable)} features are well expressed in every sample, which is too few "
            f"for {count} reference features. Lower 'reference_count'."
        )
    if not count:
        return np.empty(0, np.int64)
    # Steady means following the amount loaded, which the typical feature shows. A feature that
    # merely varies little may be a marker whose change cancels a difference in loading.
    loading = np.median(logs[:, complete] - logs[:, complete].mean(axis=0), axis=1)
    spreads = (logs[:, usable] - loading[:, None]).std(axis=0)
    return np.sort(usable[np.argsort(spreads, kind="stable")[:count]])
