"""Which values a test compares, so that no patient counts twice."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Integers, Singles
from markerlab.methods.markers import correlation, differences, hazards
from markerlab.methods.markers.columns import Columns, in_blocks
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival

Pairing = Literal["auto", "paired", "unpaired"]

_FEWEST = 3  # patients in a class, or pairs


@dataclass(frozen=True)
class Design:
    """A row is the mean of one patient's samples of one class.

    When `paired`, the rows are those of class 0, and then the same patients' of class 1.
    """

    row_of: Integers  # for each sample; -1 if it is not used
    samples: Integers  # the first of each row
    outcome: Outcome  # of each row
    paired: bool

    @classmethod
    def of(cls, outcome: Outcome, patients: Integers, pairing: Pairing = "auto") -> Self:
        classes = outcome if isinstance(outcome, Classes) else Classes(np.zeros_like(patients))
        has = np.zeros((classes.n_classes, patients.max() + 1), np.bool_)
        has[classes.codes, patients] = True
        paired = _is_paired(has, pairing)
        if paired:
            has &= has.all(axis=0)
        else:  # a patient in several classes stays in the smallest
            smallest = np.where(has, has.sum(axis=1, keepdims=True), np.inf).argmin(axis=0)
            has &= np.arange(len(has))[:, None] == smallest
        if has.sum(axis=1).min() < _FEWEST:
            what = " in each class" if len(has) > 1 else ""
            if paired:
                what = " with a sample of each class"
            raise UnusableData(
                f"A test needs at least {_FEWEST} patients{what}, and counts none twice. "
                "Use more samples, or another 'pairing'."
            )
        row_of = np.where(has, np.cumsum(has).reshape(has.shape) - 1, -1)[classes.codes, patients]
        samples = np.unique(row_of, return_index=True)[1][-has.sum() :]
        if isinstance(outcome, Continuous):
            means = np.bincount(row_of, outcome.values) / np.bincount(row_of)
            return cls(row_of, samples, Continuous(means), paired)
        return cls(row_of, samples, outcome[samples], paired)

    @property
    def test(self) -> str:
        match self.outcome:
            case Survival():
                return "cox"
            case Continuous():
                return "spearman"
            case Classes():
                if self.paired:
                    return "wilcoxon_signed_rank"
                return "mann_whitney" if self.outcome.n_classes == 2 else "kruskal_wallis"

    @property
    def independent(self) -> slice:
        """A row for each patient."""
        return slice(len(self.samples) // 2 if self.paired else 0, None)

    def rows(self, values: Singles) -> Singles:
        """From samples x features."""
        used = np.flatnonzero(self.row_of >= 0)
        if len(used) == len(self.samples):
            return values[self.samples]
        shape = len(self.samples), len(values)
        members = csr_array((np.ones(len(used), np.float32), (self.row_of[used], used)), shape)
        with np.errstate(invalid="ignore"):
            return np.asarray(members @ np.nan_to_num(values) / (members @ ~np.isnan(values)))

    def compare(self, rows: Singles) -> Columns:
        match outcome := self.outcome:
            case Survival():
                return in_blocks(partial(hazards.against_survival, outcome=outcome), rows)
            case Continuous():
                return in_blocks(partial(correlation.with_outcome, outcome=outcome.values), rows)
            case Classes():
                if self.paired:
                    return in_blocks(differences.paired, rows)
                two = outcome.n_classes == 2
                test = differences.two_groups if two else differences.several_groups
                return in_blocks(partial(test, codes=outcome.codes), rows)


def _is_paired(has: Flags, pairing: Pairing) -> bool:
    """`has` is classes x patients. Pairing pays when it keeps half of the smaller class."""
    if pairing == "paired" and len(has) != 2:
        raise UnusableData("A paired test needs an outcome with two classes.")
    if pairing != "auto":
        return pairing == "paired"
    return len(has) == 2 and has.all(axis=0).sum() >= max(has.sum(axis=1).min() / 2, _FEWEST)
