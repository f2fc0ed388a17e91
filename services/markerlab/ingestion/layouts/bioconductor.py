"""An experiment saved from R: assays of features by samples, with a table about each."""

import pyarrow as pa

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts.anndata import require_numbers
from markerlab.ingestion.matrix import Axis, Matrix, numbered
from markerlab.ingestion.readers.r import Experiment
from markerlab.ingestion.readers.source import Source
from markerlab.uploads.workbooks import cell_text


def read_experiment(source: Source, experiment: Experiment) -> Matrix:
    assays = experiment.assays
    assay = source.options.layer or next(iter(assays))
    source.require("layer", assay, assays, "layer")
    if source.options.layer is None and len(assays) > 1:
        message = f"The values are {listed([assay])}, of {listed(assays)} (option 'layer')."
        source.decide("layer", message)
    values = experiment.values(source, assay)
    source.spend("cells", values.size)
    if not values.size:
        raise source.refusal("empty_file", f"The assay {listed([assay])} is empty.")
    row_names, column_names = assays[assay].dimension_names()
    features = _axis(
        source, experiment.features, experiment.feature_names or row_names, len(values), "feature"
    )
    samples = _axis(source, experiment.samples, column_names, values.shape[1], "sample")
    matrix = Matrix(features, samples, values, "r", titles=(assay,))
    require_numbers(source, matrix)
    return matrix


def _axis(source: Source, table: pa.Table, names: list[str], length: int, what: str) -> Axis:
    decimal = source.options.decimal
    labels = {
        name: [cell_text(cell, decimal) for cell in column.to_pylist()]
        for name, column in zip(numbered(table.column_names), table.columns, strict=True)
    }
    ids = labels.pop("", names) or [f"{what}_{number}" for number in range(1, length + 1)]
    if any(len(cells) != length for cells in (ids, *labels.values())):
        raise source.damaged("The R file")
    return Axis(ids, labels)
