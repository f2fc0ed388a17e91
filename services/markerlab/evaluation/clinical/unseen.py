"""What a model said about patients that it had not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.clinical import Metric
from markerlab.methods.arrays import Floats
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.predictions import Predictions

Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class Unseen:
    cohort: Cohort
    predictions: Predictions
    signature: Floats  # heads x samples: the score of the markers alone
    # Classes, or horizons, x samples: the chance of that class, or of an event by then.
    risks: Floats
    log_hazards: Floats  # empty unless the outcome is survival
    rivals: Mapping[str, Floats]  # the risks that other models give
    horizons: Sequence[float]
    time_unit: str | None
    cross_validated: bool
    # What variances are multiplied by, for cross-validation and for picking the best model.
    inflation: float


def as_metric(estimate: Estimate) -> Metric:
    return Metric(**asdict(estimate))


def with_limits(name: str, estimate: Estimate | Metric) -> dict[str, float | None]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def table_of(rows: Sequence[Mapping[str, object]], texts: Sequence[str] = ()) -> pa.Table:
    """A column with no value still gets a type: text if it is among `texts`, or else numbers."""
    table = pa.Table.from_pylist(rows)
    fields = [
        field.with_type(pa.string() if field.name in texts else pa.float64())
        if pa.types.is_null(field.type)
        else field
        for field in table.schema
    ]
    return table.cast(pa.schema(fields))
