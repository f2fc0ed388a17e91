"""A selection's tables, with names in place of the numbers that a method works with."""

from collections.abc import Sequence

import pyarrow as pa

from markerlab.cohorts.cohort import Cohort, patients_of
from markerlab.cohorts.samples import among
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.selections import SelectedFeature
from markerlab.methods.arrays import Texts
from markerlab.methods.selector import Table


def named_table(columns: Table, feature_ids: Texts, cohort: Cohort) -> pa.Table:
    names = {"feature": feature_ids, "sample": cohort.sample_ids, "class": cohort.class_names}
    table = {}
    for key, cells in columns.items():
        table[key] = pa.array(cells, from_pandas=True)  # which takes NaN as null
        if (known := names.get(key.partition("_")[0])) is not None:
            table[key] = pa.array(known, pa.string()).take(table[key])
    return pa.table(table)


def features_table(features: Sequence[SelectedFeature]) -> pa.Table:
    table = pa.Table.from_pylist([each.model_dump() for each in features])
    level = table.schema.get_field_index("level")  # which may be null throughout
    table = table.set_column(level, "level", table["level"].cast(pa.float64()))
    return table.rename_columns({"id": "feature"})


def excluded_table(cohort: Cohort, dataset: StoredDataset) -> pa.Table:
    samples = cohort.table
    rows = among(samples.ids, samples.excluded)
    columns = {
        "sample": samples.ids[rows],
        "patient": patients_of(samples, dataset.patient_column)[rows],
        "reason": [samples.excluded[name] for name in samples.ids[rows]],
    }
    table = pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})
    return table.sort_by("sample")
