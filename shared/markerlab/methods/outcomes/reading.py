"""An outcome from the `y` that a user gives to an estimator."""

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, column_or_1d

from markerlab.errors import UnusableData
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival

# In a column with such a name, 1 may mean censored.
SUGGESTS_NO_EVENT = re.compile("cens|alive|living|surviv(ed|or)|^survival$|free$", re.IGNORECASE)
_MOST_NUMBERED_CLASSES = 10


def as_outcome(y: Outcome | ArrayLike) -> Outcome:
    """Text, booleans and categories are classes, and so are whole numbers with up to ten values.

    Other numbers are continuous. Two columns are a time and an event, in either order, and
    scikit-survival's records are survival too.

    To say otherwise, pass a `Classes`, `Continuous` or `Survival`.
    """
    if isinstance(y, Outcome):
        return y
    values = np.asarray(y)
    if values.dtype.names:
        event, time = values.dtype.names
        return Survival(values[time].astype(np.float64), values[event].astype(np.bool_))
    if values.ndim == 2 and values.shape[1] > 1:
        names = getattr(y, "columns", range(values.shape[1]))
        return _survival(values.T, [str(name) for name in names])
    values = column_or_1d(values)
    assert_all_finite(values, input_name="y")
    levels, codes = np.unique(values, return_inverse=True)
    is_categorical = str(getattr(y, "dtype", "")) == "category"
    if is_categorical or values.dtype.kind not in "iuf":
        return Classes(codes)
    if len(levels) > _MOST_NUMBERED_CLASSES or (levels % 1).any():
        return Continuous(values.astype(np.float64))
    return Classes(codes)


def _survival(columns: NDArray[Any], names: list[str]) -> Survival:
    form = "Survival takes two columns: the time, and an event that is 0/1 or true/false."
    try:
        numbers = columns.astype(np.float64)
    except (ValueError, TypeError):
        raise UnusableData(form) from None
    if not np.isfinite(numbers).all():
        raise UnusableData("A time or an event is missing. Leave those samples out.")
    is_event = [bool(np.isin(cells, [0, 1]).all()) for cells in numbers]
    if sorted(is_event) != [False, True]:
        raise UnusableData(form)
    event, time = is_event.index(True), is_event.index(False)
    if (numbers[time] < 0).any():
        raise UnusableData("A survival time is negative.")
    if SUGGESTS_NO_EVENT.search(name := names[event]):
        raise UnusableData(
            f"By its name, 1 in {name!r} may mean censored. Make it 1 for an event, and name it "
            "'event'."
        )
    return Survival(numbers[time], numbers[event] == 1)
