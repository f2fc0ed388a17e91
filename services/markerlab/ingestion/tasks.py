"""Reading uploads into a stored dataset, and adding labels to one."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from markerlab.contracts.datasets import (
    DETECTION_LIMIT,
    FEATURE_ID,
    ROLE,
    SAMPLE_ID,
    Block,
    StoredDataset,
)
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.ingestion import families
from markerlab.ingestion.expression import assemble, read_expression, with_ordered_labels
from markerlab.ingestion.features import require_short_ids
from markerlab.ingestion.matrix import Axis, Matrix, numbered
from markerlab.ingestion.probes import probes_to_genes, read_probe_table
from markerlab.ingestion.readers.numbers import NumberReader
from markerlab.ingestion.readers.source import Reading, Source
from markerlab.ingestion.samples.columns import Columns, reconciled
from markerlab.ingestion.samples.dates import follow_up
from markerlab.ingestion.samples.description import Description, is_alias
from markerlab.ingestion.samples.files import Edges, read_sample_files
from markerlab.ingestion.samples.identities import identify
from markerlab.ingestion.samples.matching import Matcher
from markerlab.ingestion.schemas import DatasetResult, DatasetSpec
from markerlab.ingestion.storing import Dataset, store
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.storage import Storage, upload_key

# From file ids to the files, each open until the next is asked for.
Uploads = Callable[[Iterable[str]], Iterator[Source]]
_RESERVED = (FEATURE_ID, "n_missing", DETECTION_LIMIT, ROLE)


def warm_up() -> None:
    NumberReader(None, ";").read(pa.array(["1,5"]))


def _uploads(spec: DatasetSpec, reading: Reading, context: TaskContext) -> Uploads:
    def opened(file_ids: Iterable[str]) -> Iterator[Source]:
        for file_id in file_ids:
            with context.storage.open(upload_key(file_id)) as content:
                yield Source(spec.file_names[file_id], content, reading)

    return opened


def read_dataset(spec: DatasetSpec, context: TaskContext) -> Finished[DatasetResult]:
    reading = Reading(spec.request, limits=spec.limits)
    return store(build_dataset(reading, _uploads(spec, reading, context)), reading, context)


def build_dataset(reading: Reading, uploads: Uploads) -> Dataset:
    options = reading.options
    files = read_expression(reading, uploads(options.expression))
    edges = _edges(files[0].matrix) if options.samples else Edges([])
    sample_files = read_sample_files(uploads(options.samples), edges)
    matrix, unit = assemble(reading, files, sample_files)
    for upload in uploads(filter(None, [options.probes])):
        matrix = probes_to_genes(matrix, read_probe_table(upload))
    require_short_ids(matrix.rows.ids)

    description, ids = Description(reading, matrix.columns), matrix.columns.ids
    description.add_labels("matrix", matrix.columns.labels)
    description.add_tables(sample_files.tables)
    columns = {SAMPLE_ID: pa.array(ids, pa.string())} | description.columns()
    _overlay(reading, columns, follow_up(columns, ids, reading))
    patient = identify("patient", options.patient_column, columns, ids, reading.decisions)
    tissue = identify("tissue", options.tissue_column, columns, ids, reading.decisions)
    for name in options.label_columns:
        if name not in columns:
            detail = f"The file has no column {listed([name])}."
            raise Refusal(
                "unknown_column", f"{detail} {choices(name, [*columns, *matrix.rows.ids])}"
            )

    block = Block(
        name="expression",
        unit=unit.unit,
        n_features=len(matrix.values),
        unit_reason=unit.reason,
        log_base=unit.log_base,
    )
    return Dataset(
        matrix.values,
        _feature_table(matrix.rows),
        pa.table(columns),
        [block],
        matrix.format,
        patient,
        tissue,
        description.unmatched,
    )


def _edges(matrix: Matrix) -> Edges:
    rows, columns = (Matcher(families.some(axis.ids)) for axis in (matrix.rows, matrix.columns))
    return Edges([rows] if matrix.names_samples else [rows, columns], [rows, columns])


def _feature_table(features: Axis) -> pa.Table:
    names = numbered([*_RESERVED, *features.labels])[len(_RESERVED) :]
    table = pa.table([features.ids, *features.labels.values()], names=[FEATURE_ID, *names])
    places = range(len(features.ids))
    if features.limits:
        table = table.append_column(
            DETECTION_LIMIT, pa.array(map(features.limits.get, places), pa.float64())
        )
    if features.roles:
        table = table.append_column(ROLE, pa.array(map(features.roles.get, places), pa.string()))
    return table


def _old_features(storage: Storage, old: StoredDataset) -> pa.Table:
    table = storage.read_table(old.features).drop_columns("n_missing")
    if old.format_version > 1:
        return table
    # A user's own annotation must not take on the meaning that its name now has.
    names = numbered([*_RESERVED, *table.column_names[1:]])[len(_RESERVED) :]
    return table.rename_columns([FEATURE_ID, *names])


def relabel_dataset(spec: DatasetSpec, context: TaskContext) -> Finished[DatasetResult]:
    """The new dataset shares the old one's matrix, and so keeps it from being deleted."""
    [old], storage, options = spec.datasets, context.storage, spec.request
    reading = Reading(options, limits=spec.limits)
    table = storage.read_table(old.samples)
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    ids = columns[SAMPLE_ID].to_pylist()
    aliases = {
        name: columns[name].cast(pa.string()).fill_null("").to_pylist()
        for name in filter(is_alias, columns)
    }
    files = read_sample_files(
        _uploads(spec, reading, context)(options.samples), Edges([Matcher(ids)])
    )
    description = Description(reading, Axis(ids, aliases))
    description.add_labels("classes", with_ordered_labels(Axis(ids), files.in_order).labels)
    patients = {"patient": columns[old.patient_column]} if old.patient_column else {}
    description.add_tables(files.tables, patients)
    roles = {
        "patient": options.patient_column or old.patient_column,
        "tissue": options.tissue_column or old.tissue_column,
    }
    _overlay(reading, columns, description.columns())
    _overlay(reading, columns, follow_up(columns, ids, reading))
    patient, tissue = (
        identify(role, named, columns, ids, reading.decisions) for role, named in roles.items()
    )
    dataset = Dataset(
        storage.read_array(old.matrix),
        _old_features(storage, old),
        pa.table(columns),
        old.blocks,
        "relabelled",
        patient,
        tissue,
        description.unmatched,
        stored_matrix=old.matrix,
    )
    return store(dataset, reading, context)


def _overlay(reading: Reading, columns: Columns, new: Columns) -> None:
    for name, cells in new.items():
        merged = reconciled([columns[name], cells]) if name in columns else cells
        if merged is None:
            previous = numbered([*columns, f"{name} (previous)"])[-1]
            columns[previous], merged = columns[name], cells
            message = (
                f"{listed([name])} has new values, and its old ones are now {listed([previous])}."
            )
            reading.warnings.add("replaced_column", message)
        columns[name] = merged
