"""Working out what a request leaves unsaid of its cohort's design."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from markerlab.cohorts.cohort import Cohort, load_cohort, own_where_missing
from markerlab.cohorts.design.columns import Column, id_stems, read_columns
from markerlab.cohorts.design.loading import summarise_design, variables_with_roles
from markerlab.cohorts.design.measurements import read_measurements
from markerlab.cohorts.design.roles import is_unnamed_batch, role_by_name
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.datasets import SAMPLE_ID, StoredDataset
from markerlab.contracts.designs import DesignChoice, DesignRole, DesignSummary
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.design.grouping import labels_of_groups
from markerlab.methods.design.likeness import FEWEST_FEATURES, Likeness
from markerlab.methods.design.preselection import looks_preselected
from markerlab.methods.design.shuffles import merged, varies_within
from markerlab.methods.design.strata import CLEAR_P, Design
from markerlab.runtime.storage import Storage

Request = TypeVar("Request", bound=CohortRequest)


@dataclass(frozen=True)
class Designed(Generic[Request]):
    request: Request  # with its `design` filled in, from which every task reads it
    cohort: Cohort
    summary: DesignSummary
    warnings: list[Notice]
    preselected_blocks: list[str]  # in which no feature looks null


def work_out_design(
    storage: Storage, dataset: StoredDataset, request: Request, batch_column: str | None = None
) -> Designed[Request]:
    def with_design(roles: dict[str, DesignRole], groups: list[list[str]] | None) -> Request:
        said = {name: role for name, role in roles.items() if role != "none" or name in given.roles}
        choice = DesignChoice(roles=dict(sorted(said.items())), groups=groups)
        return request.model_copy(update={"design": choice})

    given = request.design
    if batch_column is not None:
        given = given.model_copy(update={"roles": {batch_column: "batch"} | given.roles})
        request = request.model_copy(update={"design": given})
    cohort = load_cohort(storage, dataset, request)
    columns, blocks = read_columns(cohort), read_measurements(storage, dataset, cohort)
    summaries = [each for block in blocks for each in block.summaries(cohort.outcome)]
    _check_roles(request, dataset, cohort, [*columns, *(each.name for each in summaries)])
    roles = _named_roles(request, dataset, cohort, columns)
    for summary in summaries:
        roles.setdefault(summary.name, "technical")
    cohort = cohort.grouped(with_design(roles, given.groups).design)

    by_block = [block.profiles() for block in blocks]
    profiles, groups, warnings = np.hstack(by_block), given.groups or [], []
    if profiles.shape[1] >= FEWEST_FEATURES:
        if given.groups is None:
            found, groups = _find_groups(cohort, columns, roles, given, profiles)
            roles |= found
            before, cohort = cohort, cohort.grouped(with_design(roles, groups).design)
            warnings += _grouping_warning(before, cohort, list(found))
        for name in sorted(set(columns) - set(roles)):
            if is_unnamed_batch(columns[name], cohort, profiles, cohort.patients):
                roles[name] = "batch"

    filled = with_design(roles, groups)
    variables = variables_with_roles(roles, columns, summaries)
    design = Design.of(cohort.outcome, cohort.patients, variables)
    if batch_column and design.p_values.get(batch_column, 1) <= CLEAR_P:
        warnings.append(_batch_warning(batch_column, design.p_values[batch_column]))
    preselected = [
        block.name
        for block, own in zip(dataset.blocks, by_block, strict=True)
        if looks_preselected(own, cohort.outcome, cohort.patients, design.variables)
    ]
    return Designed(filled, cohort, summarise_design(filled, cohort, design), warnings, preselected)


def _check_roles(
    request: CohortRequest, dataset: StoredDataset, cohort: Cohort, derived: list[str]
) -> None:
    known = list(dict.fromkeys([*cohort.columns, *derived]))
    for name, role in request.design.roles.items():
        if name not in known:
            detail = f"'design' names {listed([name])}, which is no sample column."
            raise Refusal("unknown_column", f"{detail} {choices(name, known)}")
        if name in request.outcome.columns and role != "none":
            detail = f"{listed([name])} is the outcome, so it can have no role in 'design'."
            raise Refusal("invalid_design", detail)
        if name == dataset.patient_column and role != "group":
            raise Refusal(
                "invalid_design",
                f"{listed([name])} is the dataset's patient column, so it is always a group. "
                "If it does not name patients, create the dataset again with 'patient_column'.",
            )


def _named_roles(
    request: CohortRequest, dataset: StoredDataset, cohort: Cohort, columns: dict[str, Column]
) -> dict[str, DesignRole]:
    """Those that the request gives, and those that names do. The data may decide the others."""
    own = request.outcome.columns
    outcomes = [columns[name] for name in own if name in columns]
    by_name = {name: role_by_name(each, cohort, outcomes) for name, each in columns.items()}
    roles = {name: role for name, role in by_name.items() if role}
    if dataset.patient_column is not None:
        roles[dataset.patient_column] = "group"
    for name in SAMPLE_ID, dataset.tissue_column, *own:
        if name is not None and name != dataset.patient_column:
            roles[name] = "none"
    return roles | request.design.roles


def _find_groups(
    cohort: Cohort,
    columns: dict[str, Column],
    roles: dict[str, DesignRole],
    given: DesignChoice,
    profiles: Floats,
) -> tuple[dict[str, DesignRole], list[list[str]]]:
    """The columns that turn out to be groups, and the sets of samples that something else joins."""
    batches = [name for name in columns if roles.get(name) == "batch"]
    levels = [columns[name].levels for name in batches if columns[name].amounts is None]
    likeness = Likeness(profiles, cohort.outcome, levels)
    # A column with no role comes first, so that it wins a tie with one that it merely implies.
    names = sorted(set(columns) - {*batches, *given.roles}, key=lambda name: (name in roles, name))
    candidates: dict[str | int, Integers] = {
        name: own_where_missing(columns[name].cells) for name in names
    }
    for number, stems in enumerate(id_stems(cohort.sample_ids)):
        candidates[number] = own_where_missing(stems)
    found: dict[str, DesignRole] = {}
    by_columns = groups = cohort.patients
    for key in labels_of_groups(candidates, groups, likeness, cohort.outcome):
        groups = merged(groups, candidates[key])
        if isinstance(key, str) and key not in roles:
            found[key], by_columns = "group", merged(by_columns, candidates[key])
    groups = likeness.outlying_groups(groups)
    further = np.unique(groups[varies_within(groups, by_columns)])
    return found, [cohort.sample_ids[groups == group].tolist() for group in further]


def _grouping_warning(before: Cohort, after: Cohort, columns: list[str]) -> list[Notice]:
    if after.patients.max() == before.patients.max():
        return []
    joined = varies_within(after.patients, before.patients)
    sharing = f" that share a value of {listed(columns)}" if columns else ""
    message = (
        f"Some samples{sharing} are as alike as one patient's, so {joined.sum()} of them are "
        f"taken as {len(np.unique(after.patients[joined]))} groups. A group stays in one fold and "
        "counts once. The request's 'design' shows them, and overrides them."
    )
    return [Notice(code="samples_grouped", message=message)]


def _batch_warning(name: str, p_value: float) -> Notice:
    message = (
        f"The outcome is confounded with {listed([name])} (p = {p_value:.1g}), so markers of the "
        "batch would score as markers of the outcome. A signature counts as a signal only if it "
        "predicts within its levels too."
    )
    return Notice(code="confounded_with_batch", message=message)
