"""What a signature predicts. Each type of outcome is one record, in a module of its own."""

from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from markerlab.methods.outcomes.classes import Classes as Classes
from markerlab.methods.outcomes.continuous import Continuous as Continuous
from markerlab.methods.outcomes.survival import Survival as Survival

# mypy checks that every `match` on an outcome covers all of these.
Outcome = Classes | Continuous | Survival
OUTCOME_TYPES: dict[str, type[Outcome]] = {each.type: each for each in get_args(Outcome)}


def as_outcome(y: Outcome | ArrayLike) -> Outcome:
    """Read `y` as scikit-learn does, or as scikit-survival does if it is an (event, time) record.

    Whole numbers are classes; wrap them in `Continuous` to say otherwise.
    """
    if isinstance(y, Outcome):
        return y
    y = np.asarray(y)
    if y.dtype.names:
        event, time = y.dtype.names
        return Survival(y[time].astype(np.float64), y[event].astype(np.bool_))
    if type_of_target(y, raise_unknown=True) == "continuous":
        return Continuous(y.astype(np.float64))
    return Classes(np.unique(y, return_inverse=True)[1])
