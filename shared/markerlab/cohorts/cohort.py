"""The samples of an analysis, with their patients and outcome. No expression values are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from markerlab.cohorts.outcomes import exclude_unlabelled, read_outcome
from markerlab.cohorts.samples import MISSING, Samples, among
from markerlab.cohorts.tissues import pair_controls, refuse_mixed_tissues, set_controls_aside
from markerlab.contracts.cohorts import (
    CohortRequest,
    CohortSummary,
    OutcomeChoice,
    SampleChoice,
)
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.designs import DesignChoice
from markerlab.contracts.problems import Refusal, listed
from markerlab.methods.arrays import Integers, Texts
from markerlab.methods.design.shuffles import joined_sets, merged, numbered
from markerlab.methods.outcomes import Outcome
from markerlab.runtime.storage import Storage


@dataclass(frozen=True)
class Members:
    """In order of sample id, so that the order of a file changes no result."""

    table: Samples
    columns: list[str]  # of the table
    rows: Integers  # of the sample table, which are the matrix's columns
    sample_ids: Texts
    patient_ids: Texts
    control_rows: Integers | None  # with paired tissues, the partner of each of `rows`

    @property
    def tissue_rows(self) -> Integers:
        """Tissues x samples."""
        return np.stack(
            [self.rows] if self.control_rows is None else [self.rows, self.control_rows]
        )


@dataclass(frozen=True)
class Cohort(Members):
    outcome: Outcome
    class_names: list[str]  # by code; the positive class is last
    group_labels: Integers  # equal for samples that stay in one fold and count once

    @cached_property
    def patients(self) -> Integers:
        """The number of each sample's group: its patient, animal, or matched set."""
        return numbered(self.group_labels)

    def grouped(self, design: DesignChoice) -> Self:
        """With the groups joined as the design says."""
        groups, sets = self.patients, design.groups or []
        for column, role in design.roles.items():
            if role == "group":
                groups = merged(groups, own_where_missing(self.table.levels(column)[self.rows]))
        if unknown := sorted(set().union(*sets) - set(self.table.ids)):
            detail = f"'design' names samples that the dataset lacks: {listed(unknown)}."
            raise Refusal("unknown_sample", detail)
        place = {name: row for row, name in enumerate(self.sample_ids)}
        rows = [[place[name] for name in members if name in place] for members in sets]
        return replace(self, group_labels=joined_sets(groups, rows))

    def groups(self, column: str) -> tuple[Texts, Integers]:
        """A column's levels, and the number of each sample's."""
        return np.unique(self.table.levels(column)[self.rows], return_inverse=True)

    def scarcest(self) -> int:
        """As the outcome's, but 0 if the samples or a whole class have gone."""
        if not len(self.outcome) or len(self.outcome.class_sizes()) < len(self.class_names):
            return 0
        return self.outcome.scarcest(self.patients)

    def without(self, sample_ids: Sequence[str]) -> Self:
        kept = ~among(self.sample_ids, sample_ids)
        return replace(
            self,
            rows=self.rows[kept],
            sample_ids=self.sample_ids[kept],
            patient_ids=self.patient_ids[kept],
            control_rows=None if self.control_rows is None else self.control_rows[kept],
            outcome=self.outcome[kept],
            group_labels=self.group_labels[kept],
        )

    def summary(self) -> CohortSummary:
        counts = self.outcome.class_sizes().tolist()
        return CohortSummary(
            n_samples=len(self.rows),
            n_patients=self.patients.max() + 1,
            n_excluded=len(self.table.excluded),
            classes=dict(zip(self.class_names, counts, strict=True)) or None,
            n_events=self.outcome.n_events(),
        )

    def require_folds(self, n_folds: int, cure: str) -> None:
        if self.scarcest() < n_folds:
            code, shortage = self.outcome.shortage(self.patients, self.class_names)
            if self.patients.max() + 1 < len(set(self.patient_ids)):
                cure += " Samples of one group count once; see 'design'."
            raise Refusal(code, f"{shortage}: too few for {n_folds} folds. {cure}")


def load_members(
    storage: Storage,
    dataset: StoredDataset,
    choice: SampleChoice,
    labelled: OutcomeChoice | None = None,
) -> Members:
    """Samples without the `labelled` outcome are left out."""
    stored = storage.read_table(dataset.samples)
    samples = Samples(stored)
    _apply_filters(samples, choice)
    tissues = choice.tissues
    controls = None if tissues is None else set_controls_aside(samples, dataset, tissues)
    if labelled is not None:
        exclude_unlabelled(samples, labelled)
    patient_ids = patients_of(samples, dataset.patient_column)
    partners = None if controls is None else pair_controls(samples, controls, patient_ids)
    rows = np.flatnonzero(samples.kept)
    rows = rows[np.argsort(samples.ids[rows])]
    control_rows = None if partners is None else partners[rows]
    return Members(
        samples, stored.column_names, rows, samples.ids[rows], patient_ids[rows], control_rows
    )


def load_cohort(storage: Storage, dataset: StoredDataset, request: CohortRequest) -> Cohort:
    members = load_members(storage, dataset, request, request.outcome)
    outcome, class_names = read_outcome(members.table, request.outcome)
    if request.tissues is None and dataset.tissue_column is not None:
        refuse_mixed_tissues(members.table, dataset.tissue_column, outcome, request)
    cohort = Cohort(
        **vars(members),
        outcome=outcome[members.rows],
        class_names=class_names,
        group_labels=own_where_missing(members.patient_ids),
    )
    return cohort.grouped(request.design)


def own_where_missing(cells: Texts) -> Integers:
    """Numbers the values, whatever their letter case. Each missing one has a number of its own."""
    numbers = np.unique([cell.casefold() for cell in cells], return_inverse=True)[1]
    return numbered(np.where(cells == MISSING, len(cells) + np.arange(len(cells)), numbers))


def patients_of(samples: Samples, column: str | None) -> Texts:
    """Spellings that differ in case become one, since taking one patient for two would leak."""
    named = samples.ids if column is None else samples.levels(column)
    named = np.where(named == MISSING, samples.ids, named)
    spelling = {name.casefold(): name for name in sorted(named, reverse=True)}
    return np.array([spelling[name.casefold()] for name in named], object)


def _apply_filters(samples: Samples, request: SampleChoice) -> None:
    if unknown := sorted(set(request.exclude_samples) - set(samples.ids)):
        detail = f"'exclude_samples' names samples that the dataset lacks: {listed(unknown)}."
        raise Refusal("unknown_sample", detail)
    for column, values in sorted(request.where.items()):
        samples.require_levels(column, values)
        samples.refuse_other_cases(column, values, "where")
        samples.exclude(~samples.having(column, values), f"{listed([column])} is not in 'where'")
    samples.exclude(among(samples.ids, request.exclude_samples), "in 'exclude_samples'")
    for column, limits in sorted(request.ranges.items()):
        numbers = samples.numbers(column)
        low = -np.inf if limits.min is None else limits.min
        high = np.inf if limits.max is None else limits.max
        inside = (numbers >= low) & (numbers <= high)
        samples.exclude(~inside, f"{listed([column])} is not within 'ranges'")
