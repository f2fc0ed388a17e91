"""From an array's probes to genes."""

import re
from collections import defaultdict
from dataclasses import replace

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts.names import matching
from markerlab.ingestion.matrix import Matrix
from markerlab.ingestion.readers.numbers import MISSING_TOKENS
from markerlab.ingestion.readers.opening import open_grids
from markerlab.ingestion.readers.sheet import find_sheet
from markerlab.ingestion.readers.source import Source
from markerlab.ingestion.repeats import merge_rows
from markerlab.ingestion.samples.table import TextTable
from markerlab.uploads.containers import unpack

_GENE_NAMES = [
    re.compile(pattern)
    for pattern in (
        "(gene|hgnc|hugo)?symbol",
        "geneassignment",
        "(external)?gene(name|id)?|ilmngene|mirna(id)?(list)?",
    )
]
_SEVERAL = re.compile(r"\s*(?:///|[;,])\s*")
_NO_GENE = {*MISSING_TOKENS, "---", "-"}


def read_probe_table(upload: Source) -> TextTable:
    tables = [
        TextTable.read(find_sheet(open_grids(source)[0], None))
        for source in unpack(upload, lambda name: "__MACOSX" not in name)
    ]
    if len(tables) != 1:
        raise upload.refusal("malformed_file", "A probe table must be one file. Unpack it.")
    return tables[0]


def probes_to_genes(matrix: Matrix, table: TextTable) -> Matrix:
    source, options, probes = table.source, table.source.options, matrix.rows.ids
    probe_column, gene_column = _columns(table, set(probes))
    genes_of: dict[str, set[str]] = defaultdict(set)
    for probe, cell in zip(table.columns[probe_column], table.columns[gene_column], strict=True):
        genes_of[probe] |= _genes(cell)
    unmapped = [place for place, probe in enumerate(probes) if len(genes_of[probe]) != 1]
    if len(unmapped) == len(probes):
        raise source.refusal(
            "no_matching_probes",
            f"It gives a gene for none of the probes, such as {listed(probes, 3)}. Is it of this "
            "platform? If so, set 'probe_column' and 'gene_column'.",
        )
    if unmapped:
        fate = "were left out" if options.unmapped_probes == "drop" else "keep their ids"
        source.warn(
            "unmapped_probes",
            f"{len(unmapped)} probes have no gene, or several, and {fate} (option "
            f"'unmapped_probes'): {listed(probes[place] for place in unmapped)}.",
        )
    genes = [min(genes_of[probe]) if len(genes_of[probe]) == 1 else probe for probe in probes]
    labels = matrix.rows.labels | {"probe": probes}
    matrix = replace(matrix, rows=replace(matrix.rows, ids=genes, labels=labels))
    if options.unmapped_probes == "drop":
        matrix = matrix.without_rows(unmapped)
    rule = options.duplicate_features or "highest_mean"
    source.decide(
        "probes",
        f"{listed([probe_column])} was mapped to {listed([gene_column])}, and a gene's probes were "
        f"merged by the rule '{rule}' (options 'probe_column', 'gene_column' and "
        "'duplicate_features').",
    )
    return merge_rows(matrix, rule)


def _genes(cell: str) -> set[str]:
    """Affymetrix lists transcripts: 'NM_1 // SYMBOL // description // ... /// NM_2 // ...'."""
    if " // " in cell:
        transcripts = (each.split("//") for each in cell.split("///"))
        genes = [fields[1].strip() for fields in transcripts if len(fields) > 1]
    else:
        genes = _SEVERAL.split(cell)
    return {gene for gene in genes if gene.lower() not in _NO_GENE}


def _columns(table: TextTable, probes: set[str]) -> tuple[str, str]:
    source, columns = table.source, table.columns
    probe, gene = source.options.probe_column, source.options.gene_column
    if probe is None:
        probe = max(columns, key=lambda name: len(probes.intersection(columns[name])))
    source.require("probe_column", probe, columns, "column")
    others = [name for name in columns if name != probe]
    usual = [others[place] for pattern in _GENE_NAMES for place in matching(pattern, others)]
    if gene is None and not usual and len(others) > 1:
        detail = f"Say with 'gene_column' which of {listed(others, 20)} holds the genes."
        raise source.refusal("ambiguous_columns", detail)
    gene = (usual or others)[0] if gene is None else gene
    source.require("gene_column", gene, columns, "column")
    return probe, gene
