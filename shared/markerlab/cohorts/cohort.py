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
    Shuffle,
)
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.problems import Refusal, listed
from markerlab.methods.arrays import Integers, Texts
from markerlab.methods.folds import shuffle_patients
from markerlab.methods.outcomes import Outcome
from markerlab.runtime.storage import Storage


@dataclass(frozen=True)
class Members:
    """In order of sample id, so that the order of a file changes no result."""

    table: Samples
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

    @cached_property
    def patients(self) -> Integers:
        return np.unique([name.casefold() for name in self.patient_ids], return_inverse=True)[1]

    def groups(self, column: str) -> tuple[Texts, Integers]:
        """A column's levels, and the number of each sample's."""
        return np.unique(self.table.levels(column)[self.rows], return_inverse=True)

    def scarcest(self) -> int:
        """As the outcome's, but 0 if the samples or a whole class have gone."""
        if not len(self.outcome) or len(self.outcome.class_sizes()) < len(self.class_names):
            return 0
        return self.outcome.scarcest(self.patients)

    def shuffled(self, shuffle: Shuffle | None) -> Self:
        if shuffle is None:
            return self
        rng, source = np.random.default_rng(shuffle.seed), np.arange(len(self.rows))
        groups = 0 * source if shuffle.within is None else self.groups(shuffle.within)[1]
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            source[rows] = rows[shuffle_patients(self.patients[rows], rng)]
        return replace(self, outcome=self.outcome[source])

    def without(self, sample_ids: Sequence[str]) -> Self:
        kept = ~among(self.sample_ids, sample_ids)
        return replace(
            self,
            rows=self.rows[kept],
            sample_ids=self.sample_ids[kept],
            patient_ids=self.patient_ids[kept],
            control_rows=None if self.control_rows is None else self.control_rows[kept],
            outcome=self.outcome[kept],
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
            raise Refusal(code, f"{shortage}: too few for {n_folds} folds. {cure}")


def load_members(
    storage: Storage,
    dataset: StoredDataset,
    choice: SampleChoice,
    labelled: OutcomeChoice | None = None,
) -> Members:
    """Samples without the `labelled` outcome are left out."""
    samples = Samples(storage.read_table(dataset.samples))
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
    return Members(samples, rows, samples.ids[rows], patient_ids[rows], control_rows)


def load_cohort(storage: Storage, dataset: StoredDataset, request: CohortRequest) -> Cohort:
    members = load_members(storage, dataset, request, request.outcome)
    outcome, class_names = read_outcome(members.table, request.outcome)
    if request.tissues is None and dataset.tissue_column is not None:
        refuse_mixed_tissues(members.table, dataset.tissue_column, outcome, request)
    return Cohort(**vars(members), outcome=outcome[members.rows], class_names=class_names)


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
