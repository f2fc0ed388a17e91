"""miRBase's genome annotation and old names, and HGNC's table of genes."""

import re
from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from markerlab.contracts.problems import listed
from markerlab.contracts.references import NAME_COLUMNS, Relation
from markerlab.enrichment.readers.columns import Layout, find_columns, kept
from markerlab.enrichment.readers.contents import Contents, text_table, unknown_layout
from markerlab.enrichment.readers.source import Source
from markerlab.enrichment.schemas import ReferenceRequest

Row = tuple[str, Relation, str]

_ALIASES = re.compile(r'[ "]*(MI(?:MAT)?\d{7})[ "]*\t(.*)')
# The database's table: row number, name, previous names, accession, ..., whether it is dead.
_MATURE = re.compile(r"\d+\t([^\t]+)\t([^\t]*)\t(MIMAT\d{7})\t")
_NAME = re.compile(r"\w{1,10}-[\w.*-]+")
_ANNOTATION = re.compile(r"\tmiRNA(_primary_transcript)?\t.{,200}ID=MI")
_RELEASE = re.compile(r"miRBase v(\d[\d.]*)")
# The headings of HGNC's custom downloads, and of its complete set.
_HGNC = Layout(
    "hgnc",
    {"entry": "hgncid", "current": "approvedsymbol symbol"},
    {
        "status": "status",
        "previous": "previoussymbols prevsymbol",
        "alias": "aliassymbols aliassymbol synonyms",
        "entrez": "ncbigeneid entrezid",
        "entrez_mapped": "ncbigeneidsuppliedbyncbi",
        "ensembl": "ensemblgeneid",
        "ensembl_mapped": "ensemblidsuppliedbyensembl",
        "uniprot": "uniprotids uniprotidsuppliedbyuniprot",
    },
)
_RELATIONS: dict[str, Relation] = {"current": "current", "previous": "previous", "alias": "alias"}


def read_mirna_names(sources: Sequence[Source], request: ReferenceRequest) -> Contents:
    rows: list[Row] = []
    layouts, release = [], None
    for source in sources:
        head = source.head
        if any(map(_ANNOTATION.search, head)):
            layouts.append("mirbase_gff3")
            rows += _annotation(source)
            release = stated[1] if (stated := _RELEASE.search("\n".join(head))) else release
        elif any(map(_ALIASES.match, head)):
            layouts.append("mirbase_aliases")
            rows += _aliases(source)
        elif any(map(_MATURE.match, head)):
            layouts.append("mirbase_mature")
            rows += _matures(source)
        else:
            raise unknown_layout(source, "miRBase's hsa.gff3, mirna_mature.txt or aliases.txt")
    return Contents(text_table(NAME_COLUMNS, list(dict.fromkeys(rows))), layouts, release)


def _annotation(source: Source) -> Iterator[Row]:
    for line in source.lines():
        fields = dict(re.findall(r'(\w{1,20})=([^;\s"]+)', line.rstrip().rpartition("\t")[2]))
        if not {"ID", "Name"} <= set(fields):
            detail = f"The line {listed([line])} lacks its ID or Name. Download the file again."
            raise source.refusal("malformed_file", detail)
        # A second copy in the genome has the id MIMAT0027618_1.
        entry = fields["ID"].partition("_")[0]
        yield entry, "current", fields["Name"]
        if precursor := fields.get("Derives_from"):
            yield precursor.partition("_")[0], "arm", entry


def _aliases(source: Source) -> Iterator[Row]:
    for line in source.lines():
        found = _ALIASES.match(line)
        if found and (names := _NAME.findall(found[2])):
            yield from ((found[1], "previous", name) for name in names[:-1])
            yield found[1], "latest", names[-1]
        else:
            source.dropped["incomplete"] += 1


def _matures(source: Source) -> Iterator[Row]:
    for line in map(str.strip, source.lines()):
        found = _MATURE.match(line)
        if found and not line.endswith("\t1"):
            yield from ((found[3], "previous", name) for name in _NAME.findall(found[2]))
            yield found[3], "latest", found[1]
        else:
            source.dropped["withdrawn" if found else "incomplete"] += 1


def read_gene_names(sources: Sequence[Source], request: ReferenceRequest) -> Contents:
    rows = dict.fromkeys(row for source in sources for row in _genes(source))
    return Contents(text_table(NAME_COLUMNS, list(rows)), [_HGNC.name] * len(sources))


def _genes(source: Source) -> Iterator[Row]:
    file = find_columns(source, [_HGNC])
    if file is None:
        raise unknown_layout(source, "HGNC's table, with its columns of HGNC ids and symbols")
    for block in file.blocks():
        approved = pc.utf8_lower(pc.field("status")).isin(["approved", ""])
        block = kept(source, block, "withdrawn", approved)
        named = (pc.field("entry") != "") & (pc.field("current") != "")
        columns = kept(source, block, "incomplete", named).drop_columns("status").to_pydict()
        entries = columns.pop("entry")
        for name, cells in columns.items():
            relation = _RELATIONS.get(name, "accession")
            for entry, cell in zip(entries, cells, strict=True):
                values = [_entrez_id(source, cell)] if "entrez" in name else re.split("[,|]", cell)
                yield from ((entry, relation, value.strip()) for value in values if value.strip())


def _entrez_id(source: Source, cell: str) -> str:
    """A spreadsheet's 144,568 would otherwise give the gene two other genes' ids."""
    if not re.fullmatch(r"(\d+(\.0)?)?", cell, re.ASCII):
        detail = f"{listed([cell])} is no NCBI gene id. Send the file as HGNC publishes it."
        raise source.refusal("malformed_file", detail)
    return cell.removesuffix(".0")
