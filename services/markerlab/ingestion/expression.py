"""From the expression files of a request to one matrix, with features in rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.detection import mark_undetected, with_limits
from markerlab.ingestion.features import without_false_features
from markerlab.ingestion.layouts.measures import FILE_NAME
from markerlab.ingestion.layouts.recognition import read_matrix
from markerlab.ingestion.matrix import Axis, Matrix, StatedUnit, repeated
from markerlab.ingestion.orientation import features_in_rows
from markerlab.ingestion.readers.opening import SAMPLE_TABLE_NAME, member_filter
from markerlab.ingestion.readers.source import Reading, Source
from markerlab.ingestion.repeats import merge_repeated_rows, merge_rows
from markerlab.ingestion.roles import with_roles
from markerlab.ingestion.samples import gdc
from markerlab.ingestion.samples.description import aliases_among, no_match
from markerlab.ingestion.samples.files import SampleFiles
from markerlab.ingestion.samples.matching import Matcher
from markerlab.ingestion.samples.table import TextTable
from markerlab.ingestion.stacking import stack, tissues_in_names, with_tissues
from markerlab.ingestion.units import decide_unit, stated_unit
from markerlab.uploads.containers import is_paperwork, unpack


@dataclass(frozen=True)
class ExpressionFile:
    name: str
    upload: int  # its place in the request
    matrix: Matrix


def read_expression(reading: Reading, uploads: Iterable[Source]) -> list[ExpressionFile]:
    wanted = member_filter(reading, "member", SAMPLE_TABLE_NAME.search)
    files: list[ExpressionFile] = []
    for place, upload in enumerate(uploads):
        if len(reading.options.expression) > 1 and is_paperwork(upload.name):
            upload.decide("skipped_files", "Not read, as its name says that it holds no data.")
            continue
        for source in unpack(upload, wanted):
            if (matrix := _read(source, is_member=source.name != upload.name)) is None:
                continue
            if files and matrix.rows == files[0].matrix.rows:  # one copy serves hundreds of files
                matrix = replace(matrix, rows=files[0].matrix.rows)
            files.append(ExpressionFile(source.base_name, place, matrix))
    if not files:
        raise Refusal("empty_file", "No file holds expression. Check 'member' and 'format'.")
    return files


def _read(source: Source, is_member: bool) -> Matrix | None:
    try:
        return read_matrix(source)
    except Refusal as refusal:
        problem = refusal.problem
        hint = " To read only some of an archive's files, set 'member'." if is_member else ""
        raise Refusal(problem.code, problem.detail + hint, problem.status) from None


def assemble(
    reading: Reading, files: list[ExpressionFile], sample_files: SampleFiles
) -> tuple[Matrix, StatedUnit]:
    """Empties `files`, so that their memory is freed as it goes."""
    names, options = [file.name for file in files], reading.options
    tissues = [options.file_tissues[file.upload] for file in files if options.file_tissues]
    matrices = [
        features_in_rows(reading, file.name, file.matrix, sample_files.tables) for file in files
    ]
    files.clear()
    is_uniform = all(matrix.rows == matrices[0].rows for matrix in matrices)
    if not is_uniform:
        matrices = [_tidy_features(reading, matrix) for matrix in matrices]
    if tissues := tissues or ([] if matrices[0].per_sample else tissues_in_names(names)):
        matrices = with_tissues(reading, matrices, tissues)
    matrix = stack(reading, list(zip(names, matrices, strict=True)))
    del matrices
    if is_uniform:
        matrix = without_false_features(reading, matrix)
    unit = decide_unit(reading, matrix)
    matrix = merge_repeated_rows(reading, with_limits(reading, matrix, unit), "feature")
    matrix = replace(matrix, rows=with_roles(reading, matrix.rows, unit.unit))
    samples = with_ordered_labels(matrix.columns, sample_files.in_order)
    if matrix.per_sample:
        samples = _named_by_sheet(samples, sample_files.tables)
    turned = replace(matrix, columns=samples).transposed()
    if matrix.is_plate and options.duplicate_samples is None:
        turned = _across_plates(reading, turned)
    return merge_repeated_rows(reading, turned, "sample").transposed(), unit


def _across_plates(reading: Reading, by_sample: Matrix) -> Matrix:
    """A sample's assays may be spread over plates, each of which repeats its references.

    If two plates have the same marker in 'Sample 1', that may be two patients, and is not merged.
    """
    if not (twins := repeated(by_sample.rows.ids)):
        return by_sample
    measured = np.delete(~np.isnan(by_sample.values), list(by_sample.columns.roles), axis=1)
    counts = replace(by_sample, values=measured.astype(np.float32))
    if (merge_rows(counts, "sum").values > 1).any():
        return by_sample
    message = f"{listed(twins)} are on several plates, which were put together"
    reading.decisions.add("duplicate_samples", f"{message} (option 'duplicate_samples').")
    return merge_rows(by_sample, "mean")


def _tidy_features(reading: Reading, matrix: Matrix) -> Matrix:
    """Before files with different features are stacked."""
    matrix = without_false_features(reading, matrix)
    if unit := stated_unit(reading, matrix):
        mark_undetected(reading, matrix.values, unit.unit, matrix.upper_limit)
    return merge_repeated_rows(reading, matrix, "feature")


def with_ordered_labels(samples: Axis, tables: Sequence[TextTable]) -> Axis:
    labels = dict(samples.labels)
    for table in tables:
        for name, cells in table.columns.items():
            if len(cells) != len(samples.ids):
                detail = (
                    f"It has {len(cells)} labels, but the matrix has {len(samples.ids)} samples."
                )
                raise table.source.refusal("no_matching_samples", detail)
            labels[f"{name} ({table.source.base_name})" if name in labels else name] = list(cells)
    return Axis(samples.ids, labels)


def _named_by_sheet(samples: Axis, tables: Sequence[TextTable]) -> Axis:
    """Each file takes the name of the sample that a sample sheet gives it."""
    ids, matcher = list(samples.ids), Matcher(samples.ids, aliases_among(samples.labels))
    matches = [matcher.locate(table) for table in tables]
    if matches and not any(match.rows for match in matches):
        raise no_match(samples.labels[FILE_NAME], matches[0])
    for match in matches:
        column = gdc.sample_name_column(match.table)
        if match.rows and column not in (None, match.column):
            cells = match.table.columns[column]
            for sample, rows in match.rows.items():
                ids[sample] = cells[rows[0]] or ids[sample]
            match.table.source.decide(
                "sample_names", f"{listed([column])} names each file's sample."
            )
    return Axis(ids, samples.labels)
