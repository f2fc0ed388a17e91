"""The dataset kind."""

import numpy as np
import pyarrow as pa

from markerlab.contracts.datasets import FEATURE_ID, MANIFEST, SAMPLE_ID, StoredDataset
from markerlab.figures.components import pca
from markerlab.ingestion import tasks
from markerlab.ingestion.joining import join_datasets, name_blocks
from markerlab.ingestion.schemas import (
    DatasetPreview,
    DatasetRequest,
    DatasetResult,
    DatasetSpec,
)
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind, Plot, Rows, stored_rows
from markerlab.runtime.jobs.plans import Plan, run_tasks
from markerlab.runtime.schema import Record
from markerlab.runtime.storage import Storage
from markerlab.uploads.files import Limits

_BYTES_PER_SECOND = 3e7


def check(request: DatasetRequest, inputs: Inputs) -> tuple[DatasetSpec, DatasetPreview]:
    file_ids = [*request.expression, *request.samples, request.probes]
    files = [inputs.file(file_id) for file_id in dict.fromkeys(file_ids) if file_id]
    datasets = [
        MANIFEST.of(inputs.job("dataset", each))
        for each in request.join or filter(None, [request.dataset_id])
    ]
    name_blocks(datasets, request.block_names)
    spec = DatasetSpec(
        request=request,
        file_names={file.id: file.name for file in files},
        datasets=datasets,
        limits=Limits.of(inputs.settings),
    )
    seconds = round(sum(file.size for file in files) / _BYTES_PER_SECOND, 2)
    return spec, DatasetPreview(request=request.model_dump(mode="json"), cpu_seconds=seconds)


def plan(spec: DatasetSpec) -> Plan[Finished[DatasetResult]]:
    task = tasks.read_dataset if spec.request.expression else tasks.relabel_dataset
    task = join_datasets if spec.request.join else task
    [finished] = yield from run_tasks("reading", task, [spec])
    return finished


class MatrixRows:
    """The matrix as a table, read from its memory map a slice at a time."""

    def __init__(self, storage: Storage, dataset: StoredDataset) -> None:
        self._values = storage.read_array(dataset.matrix)
        self._ids = storage.read_table(dataset.features)[FEATURE_ID]
        samples = storage.read_table(dataset.samples)[SAMPLE_ID].to_pylist()
        id_name = FEATURE_ID
        while id_name in samples:
            id_name += "_"
        self.schema = pa.schema(
            [(id_name, pa.string()), *((name, pa.float32()) for name in samples)]
        )
        self.num_rows = dataset.n_features

    def slice(self, offset: int, length: int) -> pa.Table:
        columns = np.ascontiguousarray(self._values[offset : offset + length].T)
        return pa.table([self._ids.slice(offset, length), *columns], schema=self.schema)


def open_table(storage: Storage, job: Record, name: str) -> Rows:
    if name == "matrix":
        return MatrixRows(storage, MANIFEST.of(job))
    return stored_rows(storage, job, name)


DATASET = Kind(
    name="dataset",
    service="ingestion",
    summary="Make a dataset from uploaded files, from another with new labels, or by a join.",
    request_type=DatasetRequest,
    preview_type=DatasetPreview,
    spec_type=DatasetSpec,
    result_type=DatasetResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
    open_table=open_table,
    plots={"pca": Plot(("quality", "components", "samples"), pca, coloured=True)},
)
