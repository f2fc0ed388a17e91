"""The broad reference model, whose fitted values are the outcome with much of its noise removed."""

import numpy as np

from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.panel.design import Design
from markerlab.methods.panel.ridge import ridge_on

SIZES = (25, 100, 400)  # of the fits on the strongest columns
PENALTY_PER_COLUMN = 2.0


def top_columns(strength: Singles, count: int) -> Integers:
    """The strongest of each row, in no order."""
    if count >= strength.shape[-1]:
        return np.broadcast_to(np.arange(strength.shape[-1]), strength.shape).copy()
    return np.argpartition(strength, -count, axis=-1)[..., -count:]


def ranked_columns(strength: Singles, count: int) -> Integers:
    """The strongest of each row, best first."""
    top = top_columns(strength, count)
    order = np.argsort(-np.take_along_axis(strength, top, axis=-1), axis=-1)
    return np.take_along_axis(top, order, axis=-1)


class BroadReference:
    """Half is a radial kernel ridge on all columns. The other half is the mean of linear ridge fits
    on the strongest columns, on more, and on all.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        self._sizes = [size for size in SIZES if size < design.n_columns]
        self._linear = design.linear_ridge(PENALTY_PER_COLUMN)
        self._radial = design.radial_ridge()

    def fitted(self, responses: Singles, strength: Singles) -> Singles:
        """`responses` is outcomes x heads x samples, and `strength` is outcomes x columns."""
        rows = responses.reshape(-1, self._design.n_samples)
        linear = self._linear.fitted(rows).reshape(responses.shape)
        if self._sizes:
            for outcome, ranked in enumerate(ranked_columns(strength, self._sizes[-1])):
                columns = self._design.take(ranked)
                for size in self._sizes:
                    ridge = ridge_on(columns[:size], PENALTY_PER_COLUMN * size)
                    linear[outcome] += ridge.fitted(responses[outcome])
        radial = self._radial.fitted(rows).reshape(responses.shape)
        linear /= len(self._sizes) + 1
        return np.asarray((linear + radial) / 2, np.float32)
