"""NumPy arrays as fields of a stored format."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator

from markerlab.contracts.base import Strict


class _StoredArray(Strict):
    type: Literal["float32", "float64", "int64"]
    shape: list[Annotated[int, Field(ge=0)]] = Field(max_length=2)
    values: list[float | None]  # null for NaN


def _read(value: object) -> NDArray[Any]:
    if isinstance(value, np.ndarray | np.number | float | int):
        return np.asarray(value)
    stored = _StoredArray.model_validate(value)
    return np.array(stored.values, stored.type).reshape(stored.shape)


def _write(array: NDArray[Any]) -> _StoredArray:
    values = np.ma.masked_invalid(array.ravel()).tolist()
    return _StoredArray(type=array.dtype.name, shape=array.shape, values=values)


Array = Annotated[NDArray[Any], PlainValidator(_read), PlainSerializer(_write, when_used="json")]
