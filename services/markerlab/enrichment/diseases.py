"""The diseases that miRNAs have been reported in. Counts of reports, so they carry no p-value."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from markerlab.contracts.references import StoredReference
from markerlab.enrichment.coding import coded
from markerlab.enrichment.identifiers import resolve, sought_names
from markerlab.enrichment.schemas import Identifier
from markerlab.references.names import Names
from markerlab.references.spellings import mirna_key

_STEM = re.compile(r"(.*?\d[a-z]*)(-\d+)?(-[35]p|\*)?")
_ASSOCIATIONS = pa.schema(
    {
        "mirna": pa.string(),
        "disease": pa.string(),
        "n_publications": pa.int64(),
        "causal": pa.bool_(),
        "pmids": pa.string(),
    }
)
_DISEASES = pa.schema(
    {
        "disease": pa.string(),
        "n_mirnas": pa.int64(),
        "n_causal": pa.int64(),
        "n_publications": pa.int64(),
        "mirnas": pa.string(),
    }
)


class _Report(NamedTuple):
    disease: str
    pmid: str
    causal: str  # yes, no, or empty where the reference does not say


def _stem(name: str) -> str:
    """Without miRBase, mir-29b-1 and miR-29b-3p meet as mir-29b."""
    found = _STEM.fullmatch(key := mirna_key(name))
    return f"{found[1] if found else key} stem"


@lru_cache(maxsize=4)
def _reports(names: Names, key: str) -> dict[str, list[_Report]]:
    table = names.storage.read_table(key)
    codes, published = coded(table["mirna"])
    keys = [
        [mirna_key(name) for name in each.names] or [_stem(name) for name in sought_names(each)]
        for each in resolve(names, published, "mirna")
    ]
    reports = defaultdict(list)
    for code, *cells in zip(
        codes, *(table[name].to_pylist() for name in _Report._fields), strict=True
    ):
        for each in keys[code]:
            reports[each].append(_Report(*cells))
    return dict(reports)


def associations(
    names: Names, references: Sequence[StoredReference], mirnas: Sequence[Identifier]
) -> pa.Table:
    """A row for each miRNA, as it was sent, and disease."""
    rows, indexes = [], [_reports(names, reference.table) for reference in references]
    for mirna in mirnas:
        keys = {key for name in sought_names(mirna) for key in (mirna_key(name), _stem(name))}
        by_disease = defaultdict(list)
        for report in (each for index in indexes for key in keys for each in index.get(key, [])):
            by_disease[report.disease].append(report)
        for disease, reports in by_disease.items():
            pmids = sorted({report.pmid for report in reports} - {""})
            verdicts = {report.causal for report in reports} - {""}
            causal = "yes" in verdicts if verdicts else None
            cells = mirna.query, disease, len(pmids), causal, ";".join(pmids)
            rows.append(dict(zip(_ASSOCIATIONS.names, cells, strict=True)))
    order = [("n_publications", "descending"), ("mirna", "ascending"), ("disease", "ascending")]
    return pa.Table.from_pylist(rows, _ASSOCIATIONS).sort_by(order)


def by_disease(associated: pa.Table) -> pa.Table:
    groups = defaultdict(list)
    for row in associated.to_pylist():
        groups[row["disease"]].append(row)
    rows = [
        {
            "disease": disease,
            "n_mirnas": len(group),
            "n_causal": sum(bool(row["causal"]) for row in group),
            "n_publications": len({id for row in group for id in row["pmids"].split(";")} - {""}),
            "mirnas": ";".join(sorted(row["mirna"] for row in group)),
        }
        for disease, group in groups.items()
    ]
    order = [("n_mirnas", "descending"), ("n_publications", "descending"), ("disease", "ascending")]
    return pa.Table.from_pylist(rows, _DISEASES).sort_by(order)
