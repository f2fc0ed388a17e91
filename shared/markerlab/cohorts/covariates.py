"""Clinical columns as a design matrix."""

from collections.abc import Sequence

import numpy as np

from markerlab.cohorts.cohort import Members
from markerlab.cohorts.samples import MISSING
from markerlab.contracts.clinical import Covariate
from markerlab.contracts.problems import Refusal, listed
from markerlab.methods.arrays import Floats, Texts

MAX_LEVELS = 20


def describe_covariates(members: Members, columns: Sequence[str]) -> list[Covariate]:
    table, covariates = members.table, []
    for column in columns:
        present = table.present(column)
        if len(present) < 2:
            detail = f"The covariate {listed([column])} does not vary in this cohort. Leave it out."
            raise Refusal("unusable_covariate", detail)
        if table.is_numeric(column):
            table.numbers(column)
            present = []
        if len(present) > MAX_LEVELS:
            raise Refusal(
                "unusable_covariate",
                f"The covariate {listed([column])} is text with over {MAX_LEVELS} levels, such as "
                f"{listed([*present[:2], *present[-2:]])}. If it should hold numbers, correct it.",
            )
        covariates.append(Covariate(name=column, levels=present))
    return covariates


def terms_of(covariates: Sequence[Covariate]) -> list[tuple[Covariate, str | None]]:
    """What each column of the design matrix stands for: a number, or one level."""
    terms: list[tuple[Covariate, str | None]] = []
    for each in covariates:
        terms += [(each, level) for level in each.levels[1:]] if each.levels else [(each, None)]
    return terms


def term_name(covariate: Covariate, level: str | None) -> str:
    return covariate.name if level is None else f"{covariate.name}: {level}"


def indicators(covariate: Covariate, cells: Texts) -> Floats:
    """A column for each level but the first. NaN where a cell is none of its levels."""
    matches = cells[:, None] == np.array(covariate.levels, object)
    return np.where(matches.any(axis=1, keepdims=True), matches[:, 1:], np.nan)


def covariate_matrix(members: Members, covariates: Sequence[Covariate]) -> Floats:
    """Samples x terms; NaN where missing."""
    table = members.table
    design = [
        indicators(each, table.levels(each.name)) if each.levels else table.numbers(each.name)
        for each in covariates
    ]
    return np.column_stack([np.empty((len(table.ids), 0)), *design])[members.rows]


def named_covariates(members: Members, columns: Sequence[str]) -> Floats:
    return covariate_matrix(members, describe_covariates(members, columns))


def subgroups_of(members: Members, column: str) -> Texts:
    """Each sample's subgroup, or MISSING. A number with many values is cut at its median."""
    table = members.table
    present = table.present(column)
    if table.is_numeric(column) and len(present) > 5:
        values = table.numbers(column)[members.rows]
        median = np.nanquantile(values, 0.5, method="lower")
        halves = np.where(values <= median, f"≤ {median:g}", f"> {median:g}")
        return np.where(np.isnan(values), MISSING, halves).astype(object)
    if not 2 <= len(present) <= MAX_LEVELS:
        raise Refusal(
            "unusable_subgroups",
            f"The column {listed([column])} must have 2 to {MAX_LEVELS} values to make subgroups, "
            f"but has {listed(present)}.",
        )
    return np.asarray(table.levels(column)[members.rows])
