"""The survival of patients whose predicted risk is high, against the rest."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa

from markerlab.contracts.evaluations import Metric, RiskGroups
from markerlab.methods.arrays import Flags, Integers
from markerlab.methods.assessment.survival_curves import compare_groups
from markerlab.methods.outcomes import Survival
from markerlab.methods.outcomes.survival import LifeTable


def compare_risk_groups(
    outcome: Survival, patients: Integers, high: Flags, time_unit: str | None, inflation: float
) -> tuple[RiskGroups, dict[str, pa.Table]]:
    """Each patient counts once, in the group of their first sample."""
    _, first = np.unique(patients, return_index=True)
    outcome, high = outcome[first], high[first]
    comparison = compare_groups(outcome, high, inflation)
    ratio = comparison.hazard_ratio
    groups = RiskGroups(
        n_low=(~high).sum(),
        n_high=high.sum(),
        p_value=comparison.p_value,
        hazard_ratio=Metric(**asdict(ratio)),
        variance_factor=inflation,
    )
    numbers = {
        "p_value": comparison.p_value,
        "hazard_ratio": ratio.value,
        "low": ratio.low,
        "high": ratio.high,
    }
    return groups, {
        "kaplan_meier": pa.concat_tables(
            [_curve("low", outcome[~high]), _curve("high", outcome[high])]
        ),
        "log_rank": pa.table(
            {name: pa.array([value], pa.float64()) for name, value in numbers.items()}
            | {"time_unit": pa.array([time_unit], pa.string())}
        ),
    }


def _curve(group: str, outcome: Survival) -> pa.Table:
    table = LifeTable.of(outcome)
    low, high = table.survival_band()
    return pa.table(
        {
            "risk_group": pa.repeat(group, len(table.time)),
            **asdict(table),
            "survival": table.survival(),
            "low": low,
            "high": high,
        }
    )
