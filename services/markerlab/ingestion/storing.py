"""Writing a dataset, however it was made, and describing it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from markerlab.contracts.datasets import MANIFEST, SAMPLE_ID, Block, StoredDataset, level_text
from markerlab.contracts.problems import listed
from markerlab.ingestion.quality import Inspection, inspect
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.schemas import DatasetResult, Quality, SampleColumn
from markerlab.methods.arrays import Singles
from markerlab.runtime.jobs.context import Finished, StoredTable, TaskContext, column_type

_MOST_LEVELS = 30
_MOST_OUTLIERS = 100
_UNMATCHED = pa.schema([(name, pa.string()) for name in ("id", "found_in", "absent_from")])


@dataclass(frozen=True)
class Dataset:
    values: Singles
    features: pa.Table
    samples: pa.Table
    blocks: list[Block]
    format: str
    patient_column: str | None
    tissue_column: str | None
    unmatched: list[tuple[str, str, str]]
    stored_matrix: str | None = None  # the key of `values`, if another dataset has them already


def store(dataset: Dataset, reading: Reading, context: TaskContext) -> Finished[DatasetResult]:
    n_features, n_samples = dataset.values.shape
    samples = dataset.samples
    with ThreadPoolExecutor(1) as pool:  # writing mostly waits for the disk
        saved = pool.submit(_save_matrix, dataset, context)
        inspection = inspect(dataset.values, dataset.blocks, samples[SAMPLE_ID])
    matrix = saved.result()
    unmatched = [[row[place] for row in dataset.unmatched] for place in range(len(_UNMATCHED))]
    contents = {
        "samples": samples,
        "features": dataset.features.append_column("n_missing", [inspection.missing_by_feature]),
        "quality": inspection.samples,
        "components": inspection.components,
        "unmatched": pa.table(unmatched, schema=_UNMATCHED),
    }
    tables = {name: context.save_table(name, table) for name, table in contents.items()}
    tables["matrix"] = StoredTable(key=matrix, n_rows=n_features)
    manifest = StoredDataset(
        matrix=matrix,
        samples=tables["samples"].key,
        features=tables["features"].key,
        n_samples=n_samples,
        n_features=n_features,
        blocks=dataset.blocks,
        patient_column=dataset.patient_column,
        tissue_column=dataset.tissue_column,
    )
    quality = _summarise(dataset, inspection)
    if quality.outliers:
        message = f"These samples stand out (table 'quality'): {listed(quality.outliers, 20)}."
        reading.warnings.add("outliers", f"{message} They stay in, unless you exclude them.")
    units = {block.unit for block in dataset.blocks}
    result = DatasetResult(
        **manifest.model_dump(),
        unit=units.pop() if len(units) == 1 else "mixed",
        n_missing=inspection.missing_by_feature.sum(),
        n_not_detected=inspection.n_not_detected,
        format=dataset.format,
        sample_columns=[_describe(name, samples[name]) for name in samples.column_names],
        quality=quality,
        decisions=reading.decisions.all(),
    )
    return Finished[DatasetResult](
        result=result,
        tables=tables,
        artifacts=MANIFEST.entry(manifest),
        warnings=reading.warnings.all(),
    )


def _save_matrix(dataset: Dataset, context: TaskContext) -> str:
    key = f"{context.results}/matrix.npy"
    return dataset.stored_matrix or context.save_array(key, np.ascontiguousarray(dataset.values))


def _summarise(dataset: Dataset, inspection: Inspection) -> Quality:
    table = inspection.samples
    sizes = table["library_size"].drop_null().to_numpy()
    return Quality(
        missing_share=inspection.missing_by_feature.sum() / dataset.values.size,
        median_library_size=np.median(sizes) if len(sizes) else None,
        outliers=table[SAMPLE_ID].filter(table["outlier"].is_valid())[:_MOST_OUTLIERS].to_pylist(),
        n_unmatched=len(dataset.unmatched),
        explained_variance=inspection.components["explained_variance"].to_pylist(),
    )


def _describe(name: str, cells: pa.ChunkedArray) -> SampleColumn:
    levels = cells.drop_null().unique().sort().to_pylist()
    return SampleColumn(
        name=name,
        type=column_type(cells.type),
        n_missing=cells.null_count,
        levels=[level_text(level) for level in levels] if len(levels) <= _MOST_LEVELS else None,
    )
