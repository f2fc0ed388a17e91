"""Datasets measured on the same patients, joined as blocks of one matrix."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from markerlab.contracts.datasets import (
    DETECTION_LIMIT,
    FEATURE_ID,
    ROLE,
    SAMPLE_ID,
    Block,
    StoredDataset,
    level_text,
)
from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.features import require_short_ids
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.samples import barcodes
from markerlab.ingestion.samples.columns import combine
from markerlab.ingestion.schemas import DatasetRequest, DatasetResult, DatasetSpec
from markerlab.ingestion.storing import Dataset, store
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.uploads.files import Notices

Origin = tuple[str, str]  # a patient and a tissue


@dataclass(frozen=True)
class Part:
    """One of the datasets being joined."""

    name: str
    dataset: StoredDataset
    samples: pa.Table
    ids: list[str]

    def by_sample(self, column: str | None) -> dict[str, str]:
        cells = self.samples[column].to_pylist() if column else []
        pairs = zip(self.ids, cells, strict=False)
        return {sample: level_text(cell) for sample, cell in pairs if cell is not None}


def name_blocks(datasets: Sequence[StoredDataset], names: Sequence[str]) -> list[Block]:
    blocks = [block for dataset in datasets for block in dataset.blocks]
    names = names or [f"block{number}" for number in range(1, len(blocks) + 1)]
    if not len(set(names)) == len(names) == len(blocks):
        detail = f"'block_names' must hold {len(blocks)} different names, one for each block."
        raise Refusal("invalid_request", detail)
    return [
        block.model_copy(update={"name": name}) for block, name in zip(blocks, names, strict=True)
    ]


def join_datasets(spec: DatasetSpec, context: TaskContext) -> Finished[DatasetResult]:
    storage, request = context.storage, spec.request
    blocks = name_blocks(spec.datasets, request.block_names)
    names = (block.name for block in blocks)
    parts = []
    for dataset in spec.datasets:
        table = storage.read_table(dataset.samples)
        name = "+".join(next(names) for _ in dataset.blocks)
        parts.append(Part(name, dataset, table, table[SAMPLE_ID].to_pylist()))
    reading = Reading(request, limits=spec.limits)
    decisions, warnings = reading.decisions, reading.warnings
    rows = np.array(_match(parts, request, decisions)).T
    values = np.concatenate(
        [
            storage.read_array(part.dataset.matrix).take(taken, axis=1)
            for part, taken in zip(parts, rows, strict=True)
        ]
    )
    tables = [storage.read_table(dataset.features) for dataset in spec.datasets]
    ids = [table[FEATURE_ID].to_pylist() for table in tables]
    features = _features([each for part in ids for each in part], blocks, decisions)
    for name, kind in (DETECTION_LIMIT, pa.float64()), (ROLE, pa.string()):
        pairs = zip(spec.datasets, tables, strict=True)
        cells = [cell for dataset, table in pairs for cell in dataset.feature_column(table, name)]
        if any(cell is not None for cell in cells):
            features = features.append_column(name, pa.array(cells, kind))
    patient = next(filter(None, (each.patient_column for each in spec.datasets)), None)
    tissue = next(filter(None, (each.tissue_column for each in spec.datasets)), None)
    left_out = _left_out(parts, rows.tolist(), warnings)
    samples = _samples(parts, rows.tolist(), [patient, tissue], warnings)
    joined = Dataset(values, features, samples, blocks, "join", patient, tissue, left_out)
    return store(joined, reading, context)


def _origins(parts: list[Part]) -> list[list[Origin]]:
    """Each sample's patient and tissue, spelt alike in every part."""
    patients = [part.by_sample(part.dataset.patient_column) for part in parts]
    tissues = [part.by_sample(part.dataset.tissue_column) for part in parts]
    for known in patients, tissues:
        # A dataset without the column may still share its sample ids with one that has it.
        lent = {sample: value for each in reversed(known) for sample, value in each.items()}
        known[:] = [each or lent for each in known]
    if all(barcodes.tissue_of(sample) for part in parts for sample in part.ids):
        tissues = [{each: barcodes.tissue_of(each) or "" for each in part.ids} for part in parts]
    untold = [
        part.name for part, told in zip(parts, tissues, strict=True) if not told.keys() & part.ids
    ]
    levels = sorted({_tissue_key(tissue) for told in tissues for tissue in told.values()})
    if untold and len(levels) > 1:
        raise Refusal(
            "no_tissue_column",
            f"The samples are of the tissues {listed(levels)}, but {listed(untold)} does not say "
            "which its own are. Add a tissue column to it, with 'dataset_id' and 'samples'.",
        )
    return [
        [
            (
                _patient_key(patient.get(sample, sample)),
                _tissue_key(tissue.get(sample, "")) if not untold else "",
            )
            for sample in part.ids
        ]
        for part, patient, tissue in zip(parts, patients, tissues, strict=True)
    ]


def _patient_key(patient: str) -> str:
    return barcodes.patient_of(patient) or patient.casefold()


def _tissue_key(tissue: str) -> str:
    return tissue.casefold().replace("tumor", "tumour")


def _match(parts: list[Part], request: DatasetRequest, decisions: Notices) -> list[list[int]]:
    """For each joined sample, its row in every part."""
    excluded = set(request.exclude_samples)
    if unknown := excluded.difference(*(part.ids for part in parts)):
        detail = f"'exclude_samples' names samples that no dataset has: {listed(sorted(unknown))}."
        raise Refusal("unknown_sample", detail)
    origins = _origins(parts)
    groups: dict[Origin, list[list[int]]] = defaultdict(lambda: [[] for _ in parts])
    for place, part in enumerate(parts):
        for row, origin in enumerate(origins[place]):
            if part.ids[row] not in excluded:
                groups[origin][place].append(row)
    matched, ambiguous = [], []
    for group in filter(all, groups.values()):
        ids = [[part.ids[row] for row in rows] for part, rows in zip(parts, group, strict=True)]
        if (places := _pair_replicates(ids)) is None:
            ambiguous += [sample for each in ids if len(each) > 1 for sample in each]
            places = [[each.index(min(each)) for each in ids]]
        matched += [[rows[at] for rows, at in zip(group, each, strict=True)] for each in places]
    if ambiguous and request.duplicate_samples != "first":
        raise Refusal(
            "ambiguous_replicates",
            f"These samples share a patient and a tissue, and nothing says which goes with which "
            f"in the other dataset: {listed(ambiguous, 20)}. Leave some out with "
            "'exclude_samples', or set 'duplicate_samples' to 'first'.",
        )
    if ambiguous:
        message = f"Of the replicates {listed(ambiguous, 20)}, each patient's first id was taken."
        decisions.add("duplicate_samples", message)
    if not matched:
        examples = "; ".join(
            f"{listed([part.name])} has {listed((' '.join(each).strip() for each in found), 3)}"
            for part, found in zip(parts, origins, strict=True)
        )
        raise Refusal(
            "no_matching_samples",
            f"No patient has the same tissue in every dataset: {examples}. "
            "Check each dataset's 'patient_column' and 'tissue_column'.",
        )
    message = f"{len(matched)} samples have their patient and tissue in every dataset."
    decisions.add("join", message)
    return sorted(matched)


def _pair_replicates(ids: list[list[str]]) -> list[list[int]] | None:
    """Places in `ids` that are the same specimen: the only ones, or the same id or TCGA vial."""
    if all(len(each) == 1 for each in ids):
        return [[0] * len(ids)]
    for specimen in str.casefold, lambda sample: barcodes.vial_of(sample) or sample:
        keys = [[specimen(sample) for sample in each] for each in ids]
        shared = [key for key in keys[0] if all(key in each for each in keys)]
        if shared and all(each.count(key) == 1 for each in keys for key in shared):
            return [[each.index(key) for each in keys] for key in shared]
    return None


def _features(ids: list[str], blocks: list[Block], decisions: Notices) -> pa.Table:
    names = [block.name for block in blocks for _ in range(block.n_features)]
    counts = Counter(ids)
    if shared := [each for each, count in counts.items() if count > 1]:
        message = f"{listed(shared)} are in several blocks, so each is now 'BLOCK:ID'."
        decisions.add("shared_features", message)
        pairs = zip(names, ids, strict=True)
        ids = [f"{name}:{each}" if counts[each] > 1 else each for name, each in pairs]
        if len(set(ids)) < len(ids):
            detail = "Some features are already called 'BLOCK:ID'. Choose other 'block_names'."
            raise Refusal("duplicate_id", detail)
        require_short_ids(ids)
    return pa.table({FEATURE_ID: ids, "block": names})


def _samples(
    parts: list[Part], rows: list[list[int]], roles: list[str | None], warnings: Notices
) -> pa.Table:
    described = [
        (
            part.name,
            {
                name: part.samples[name].take(taken).combine_chunks()
                for name in part.samples.column_names
            },
        )
        for part, taken in zip(parts, rows, strict=True)
    ]
    return pa.table(combine(described, warnings, first_wins=[SAMPLE_ID, *roles]))


def _left_out(
    parts: list[Part], rows: list[list[int]], warnings: Notices
) -> list[tuple[str, str, str]]:
    left_out = [
        (part.ids[row], part.name, "join")
        for part, taken in zip(parts, rows, strict=True)
        for row in sorted(set(range(len(part.ids))) - set(taken))
    ]
    if left_out:
        warnings.add(
            "unmatched_samples",
            f"{len(left_out)} samples have no partner in every other dataset and were left out "
            f"(table 'unmatched'): {listed((sample for sample, _, _ in left_out), 20)}.",
        )
    return left_out
