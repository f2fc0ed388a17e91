"""The matrices of several files, side by side."""

import re
from dataclasses import replace

import numpy as np

from markerlab.contracts.datasets import Role
from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.matrix import Axis, Matrix, repeated
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.samples import barcodes

_TISSUE_IN_NAME = {
    "normal": re.compile(r"(?<![a-z])(normal|non.?tumou?r)", re.IGNORECASE),
    "tumour": re.compile(r"(?<![a-z])tumou?r", re.IGNORECASE),
}
_TISSUE_ENDING = re.compile(r"(?<=[\d_.-])[NT]$")


def stack(reading: Reading, files: list[tuple[str, Matrix]]) -> Matrix:
    """The matrices have the same rows, or else each has distinct ones."""
    (_, first), matrices = files[0], [matrix for _, matrix in files]
    if len(files) == 1:
        return first
    kinds = {
        (each.format if each.per_sample else "matrix", each.unit and each.unit.unit): name
        for name, each in files
    }
    if len(kinds) > 1:
        raise Refusal(
            "mixed_formats",
            f"The files are of different kinds: {listed(kinds.values())} are "
            f"{listed(kind for kind, _ in kinds)}. Choose one kind with 'format' or 'member', and "
            "make a dataset of each.",
        )
    rows = _all_features(reading, files)
    place_of = {feature: place for place, feature in enumerate(rows.ids)}
    columns = _concatenated([matrix.columns for matrix in matrices])
    if (n_cells := len(rows.ids) * len(columns.ids)) > reading.limits.cells:
        detail = f"Side by side, the files have {n_cells:,} cells (MARKERLAB_MAX_CELLS)."
        raise Refusal("too_large", detail, 413)
    absent = 0 if first.format == "gdc_isoform" else np.nan
    by_sample, start = np.full((len(columns.ids), len(rows.ids)), absent, np.float32), 0
    for matrix in matrices:
        is_complete = matrix.rows.ids == rows.ids
        places = slice(None) if is_complete else [place_of[each] for each in matrix.rows.ids]
        by_sample[start : start + len(matrix.columns.ids), places] = matrix.values.T
        start += len(matrix.columns.ids)
    if not first.per_sample:
        columns.labels.setdefault("file", [name for name, each in files for _ in each.columns.ids])
    return replace(
        first,
        rows=_with_marks(rows, matrices, place_of),
        columns=columns,
        values=by_sample.T,
        upper_limit=np.fmin.reduce([matrix.upper_limit for matrix in matrices]),
        says_cycles=any(matrix.says_cycles for matrix in matrices),
        is_plate=all(matrix.is_plate for matrix in matrices),
    )


def _with_marks(rows: Axis, matrices: list[Matrix], place_of: dict[str, int]) -> Axis:
    """The limits and roles that any file gives."""
    limits, roles = dict[int, float](), dict[int, Role]()
    for own in (matrix.rows for matrix in reversed(matrices)):
        if own.limits or own.roles:
            places = (
                range(len(own.ids)) if own.ids == rows.ids else [place_of[each] for each in own.ids]
            )
            limits |= {places[at]: limit for at, limit in own.limits.items()}
            roles |= {places[at]: role for at, role in own.roles.items()}
    return replace(rows, limits=limits, roles=roles)


def _all_features(reading: Reading, files: list[tuple[str, Matrix]]) -> Axis:
    first_name, first = files[0]
    others = [(name, each) for name, each in files if each.rows.ids != first.rows.ids]
    ids = dict.fromkeys(first.rows.ids)
    for name, matrix in others:
        differing = set(first.rows.ids).symmetric_difference(matrix.rows.ids)
        is_disjoint = len(differing) == len(first.rows.ids) + len(matrix.rows.ids)
        if differing and first.format != "gdc_isoform" and not first.is_plate:
            found = f"{listed([first_name, name])} differ in {listed(sorted(differing), 3)}"
            if first.per_sample or is_disjoint:
                raise Refusal(
                    "different_features",
                    f"The files {found}. Is one cut short, or from another platform? Choose files "
                    "with 'member', or make a dataset of each and 'join' them.",
                )
            reading.warnings.add("different_features", f"{found}, which are missing where absent.")
        ids |= dict.fromkeys(matrix.rows.ids)
    padding = [""] * (len(ids) - len(first.rows.ids))
    return Axis(list(ids), {name: cells + padding for name, cells in first.rows.labels.items()})


def _concatenated(axes: list[Axis]) -> Axis:
    names = dict.fromkeys(name for axis in axes for name in axis.labels)
    labels = {
        name: [cell for axis in axes for cell in axis.labels.get(name, [""] * len(axis.ids))]
        for name in names
    }
    return Axis([each for axis in axes for each in axis.ids], labels)


def tissues_in_names(names: list[str]) -> list[str]:
    """Of files such as proteomics_tumor.cct and proteomics_normal.cct; else none."""
    found = [
        next((key for key, word in _TISSUE_IN_NAME.items() if word.search(name)), "")
        for name in names
    ]
    return found if set(found) == set(_TISSUE_IN_NAME) else []


def with_tissues(reading: Reading, matrices: list[Matrix], tissues: list[str]) -> list[Matrix]:
    """Where each tissue has a file, ids are of patients, perhaps with an N or a T added."""
    has_repeats = bool(repeated([each for matrix in matrices for each in matrix.columns.ids]))
    labelled = []
    for matrix, tissue in zip(matrices, tissues, strict=True):
        ids = patients = matrix.columns.ids
        if all(map(_TISSUE_ENDING.search, ids)):
            patients = [each[:-1].rstrip("_.-") for each in ids]
        labels = {"tissue": [tissue] * len(ids)}
        if not any(map(barcodes.barcode, ids)):
            labels["patient"] = patients
        ids = [f"{each}-{tissue}" for each in ids] if has_repeats else ids
        labelled.append(replace(matrix, columns=Axis(ids, labels | matrix.columns.labels)))
    named = [each.columns.labels.get("patient", []) for each in labelled]
    if not repeated([patient for patients in named for patient in set(patients)]):
        for matrix, original in zip(labelled, matrices, strict=True):  # nothing pairs up
            if "patient" not in original.columns.labels:
                matrix.columns.labels.pop("patient", None)
    message = f"The files are of the tissues {listed(tissues)} (option 'file_tissues')."
    if has_repeats:
        message += " Ids now end in them."
    reading.decisions.add("file_tissues", message)
    return labelled
