"""The design that a checked request states, as arrays."""

from collections.abc import Mapping, Sequence

import numpy as np

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.design.columns import Column, read_columns
from markerlab.cohorts.design.measurements import read_measurements
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.designs import DesignRole, DesignSummary, DesignVariable
from markerlab.methods.arrays import Integers
from markerlab.methods.design.strata import Design, Variable
from markerlab.runtime.storage import Storage


def load_design(
    storage: Storage,
    dataset: StoredDataset,
    request: CohortRequest,
    cohort: Cohort,
    sites: Integers | None = None,
) -> Design:
    """`sites` are levels that every shuffle and every comparison stays within."""
    roles, summaries = request.design.roles, []
    if "technical" in roles.values():
        for block in read_measurements(storage, dataset, cohort):
            summaries += block.summaries(cohort.outcome)
    variables = variables_with_roles(roles, read_columns(cohort), summaries)
    return Design.of(cohort.outcome, cohort.patients, variables, sites)


def variables_with_roles(
    roles: Mapping[str, DesignRole], columns: Mapping[str, Column], summaries: Sequence[Variable]
) -> list[Variable]:
    """Those that could stand in for the outcome, in order of name."""
    wanted = {name for name, role in roles.items() if role not in ("group", "none")}
    variables = [columns[name].variable() for name in wanted & set(columns)]
    variables += [each for each in summaries if each.name in wanted]
    return sorted(variables, key=lambda each: each.name)


def summarise_design(request: CohortRequest, cohort: Cohort, design: Design) -> DesignSummary:
    return DesignSummary(
        variables=[
            DesignVariable(name=name, role=role, goes_with_outcome=name in design.p_values)
            for name, role in request.design.roles.items()
        ],
        n_grouped=(np.bincount(cohort.patients)[cohort.patients] > 1).sum(),
    )
