"""The role of each sample column, from its name and from the data."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import spearmanr

from markerlab.cohorts.cohort import Cohort
from markerlab.cohorts.design.column_names import words_of
from markerlab.cohorts.design.columns import Column
from markerlab.cohorts.samples import MISSING
from markerlab.contracts.designs import DesignRole
from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.design.shifts import acts_as_batch
from markerlab.methods.design.shuffles import numbered, varies_within
from markerlab.methods.outcomes import Continuous

_STATES = {"case", "cases", "control", "controls", "ctrl", "healthy", "normal", "hc", "patient"}
_AGES = {"young", "old", "younger", "older", "aged", "elderly", "adult"}


def role_by_name(column: Column, cohort: Cohort, outcomes: Sequence[Column]) -> DesignRole | None:
    """None if the name says nothing. `outcomes` are the outcome's own columns."""
    n, meaning = len(column.cells), column.meaning
    if meaning == "group":
        # With fewer values it is a kind of subject, such as "healthy", not a subject's name.
        largest = np.bincount(column.levels[column.cells != MISSING]).max()
        return "group" if 3 * largest <= n else "none"
    if meaning == "unknown":
        return None
    if meaning == "clinical" or _names_samples(column):
        return "none"
    if follows_from_outcome(column, cohort, outcomes):
        return "none"
    return "batch" if meaning in ("batch", "setting") else "demographic"


def follows_from_outcome(column: Column, cohort: Cohort, outcomes: Sequence[Column]) -> bool:
    """A batch that merely coincides with the outcome does not: that is the worst confounding."""
    if column.meaning in ("batch", "setting") and any(
        each.meaning in ("batch", "setting") for each in outcomes
    ):
        return determines_outcome(column, cohort)  # the outcome is a batch, and this a finer one
    if column.meaning == "batch":
        return False
    class_words = {word for name in cohort.class_names for word in words_of(name) if len(word) > 1}
    if column.meaning in {each.meaning for each in outcomes}:
        return True
    if column.meaning == "age" and class_words & _AGES:
        return True
    empty = column.cells == MISSING
    if any(empty[cohort.outcome.strata() == code].all() for code in range(len(cohort.class_names))):
        return True  # such as the age at diagnosis, which controls lack
    if column.meaning == "setting" and column.amounts is None:
        words = {word for cell in column.present for word in words_of(cell)}
        return bool(words & (class_words | _STATES)) and determines_outcome(column, cohort)
    return isinstance(cohort.outcome, Continuous) and _mirrors(column, cohort.outcome.values)


def determines_outcome(column: Column, cohort: Cohort) -> bool:
    """Whether a sample's value gives its outcome away, as the stage gives "early" or "late"."""
    known, outcome = column.cells != MISSING, cohort.outcome
    if isinstance(outcome, Continuous):
        return _mirrors(column, outcome.values) or _cuts(
            outcome.values[known], column.levels[known]
        )
    if column.amounts is None:
        return not varies_within(column.levels[known], outcome.strata()[known]).any()
    known = ~np.isnan(column.amounts)
    return _cuts(column.amounts[known], outcome.strata()[known])


def is_unnamed_batch(column: Column, cohort: Cohort, profiles: Floats, groups: Integers) -> bool:
    """Quantities are left alone: one that moves many features may well measure the disease."""
    if column.amounts is not None or 3 * len(column.present) > len(column.cells):
        return False
    if determines_outcome(column, cohort):
        return False
    return acts_as_batch(profiles, column.levels, cohort.outcome, groups)


def _names_samples(column: Column) -> bool:
    """Such as an archive's run accession."""
    return column.amounts is None and len(column.present) > 0.9 * len(column.cells)


def _mirrors(column: Column, values: Floats) -> bool:
    if column.amounts is None:
        return False
    known = ~np.isnan(column.amounts)
    return bool(
        np.ptp(values[known]) and abs(spearmanr(column.amounts[known], values[known])[0]) > 0.98
    )


def _cuts(amounts: Floats, levels: Integers) -> bool:
    """Whether the levels are ranges of the amounts."""
    ordered = numbered(levels)[np.lexsort((levels, amounts))]
    return bool(np.count_nonzero(np.diff(ordered)) == ordered.max())
