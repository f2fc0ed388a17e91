"""Reading uploads into a stored dataset, and adding labels to one."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from markerlab.contracts.datasets import FEATURE_ID, SAMPLE_ID, Block
from markerlab.contracts.problems import listed
from markerlab.ingestion.expression import assemble, read_expression, with_ordered_labels
from markerlab.ingestion.matrix import Axis, numbered
from markerlab.ingestion.orientation import some_ids
from markerlab.ingestion.probes import probes_to_genes, read_probe_table
from markerlab.ingestion.readers.numbers import NumberReader
from markerlab.ingestion.readers.source import Reading, Source
from markerlab.ingestion.samples.columns import Columns, reconciled
from markerlab.ingestion.samples.description import ALIASES, Description
from markerlab.ingestion.samples.files import read_sample_files
from markerlab.ingestion.samples.identities import identify
from markerlab.ingestion.samples.matching import Matcher
from markerlab.ingestion.schemas import DatasetResult, DatasetSpec
from markerlab.ingestion.storing import Dataset, store
from markerlab.ingestion.units import decide_unit
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.storage import upload_key

# From file ids to the files, each open until the next is asked for.
Uploads = Callable[[Iterable[str]], Iterator[Source]]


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
    edges = [Matcher(some_ids(axis)) for axis in (files[0].matrix.rows, files[0].matrix.columns)]
    sample_files = read_sample_files(uploads(options.samples), edges)
    matrix = assemble(reading, files, sample_files)
    unit = decide_unit(reading, matrix)
    for upload in uploads(filter(None, [options.probes])):
        matrix = probes_to_genes(matrix, read_probe_table(upload))

    description, ids = Description(reading, matrix.columns), matrix.columns.ids
    description.add_labels("matrix", matrix.columns.labels)
    description.add_tables(sample_files.tables)
    columns = {SAMPLE_ID: pa.array(ids, pa.string())} | description.columns()
    patient = identify("patient", options.patient_column, columns, ids, reading.decisions)
    tissue = identify("tissue", options.tissue_column, columns, ids, reading.decisions)

    _, *names = numbered(["n_missing", FEATURE_ID, *matrix.rows.labels])
    return Dataset(
        matrix.values,
        pa.table([matrix.rows.ids, *matrix.rows.labels.values()], names=names),
        pa.table(columns),
        [Block(name="expression", unit=unit, n_features=len(matrix.values))],
        matrix.format,
        patient,
        tissue,
        description.unmatched,
    )


def relabel_dataset(spec: DatasetSpec, context: TaskContext) -> Finished[DatasetResult]:
    """The new dataset shares the old one's matrix, and so keeps it from being deleted."""
    [old], storage, options = spec.datasets, context.storage, spec.request
    reading = Reading(options, limits=spec.limits)
    table = storage.read_table(old.samples)
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    ids = columns[SAMPLE_ID].to_pylist()
    aliases = {
        name: columns[name].cast(pa.string()).fill_null("").to_pylist()
        for name in ALIASES
        if name in columns
    }
    files = read_sample_files(_uploads(spec, reading, context)(options.samples), [Matcher(ids)])
    description = Description(reading, Axis(ids, aliases))
    description.add_labels("classes", with_ordered_labels(Axis(ids), files.in_order).labels)
    patients = {"patient": columns[old.patient_column]} if old.patient_column else {}
    description.add_tables(files.tables, patients)
    roles = {
        "patient": options.patient_column or old.patient_column,
        "tissue": options.tissue_column or old.tissue_column,
    }
    _overlay(reading, columns, description.columns())
    patient, tissue = (
        identify(role, named, columns, ids, reading.decisions) for role, named in roles.items()
    )
    dataset = Dataset(
        storage.read_array(old.matrix),
        storage.read_table(old.features).drop_columns("n_missing"),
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
