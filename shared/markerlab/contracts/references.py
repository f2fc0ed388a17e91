"""The stored form of a reference. It never changes once written."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from markerlab.contracts.artifacts import Artifact

ReferenceType = Literal["targets", "gene_sets", "mirna_names", "gene_names", "diseases"]
NAME_TYPES: tuple[ReferenceType, ...] = ("mirna_names", "gene_names")

# How well an interaction is supported, the best first.
Evidence = Literal["strong", "weak", "predicted"]
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)

# What a row of a name table says of its entry. 'latest' ends a history of names, and stands in
# where no table gives a 'current' one; the value of an 'arm' is a precursor's mature miRNA.
Relation = Literal["current", "latest", "accession", "previous", "alias", "arm"]
NAME_COLUMNS = ("entry", "relation", "value")


class ReferenceFile(BaseModel):
    name: str
    sha256: str
    layout: str


class Citation(BaseModel):
    """What a result says of each reference behind it."""

    id: str
    type: str
    name: str
    release: str = Field(description="'unknown' if neither the request nor the files give it.")
    sha256: str = Field(description="The file's; for several, that of their sorted checksums.")


class StoredReference(Citation):
    """`table` is the storage key of a Parquet file, whose columns depend on the type.

    targets: mirna, gene, gene_id, evidence. gene_sets: term, description, gene.
    diseases: mirna, disease, pmid, causal. mirna_names and gene_names: NAME_COLUMNS, where an entry
    is a miRBase accession or an HGNC id. Names are as published, and are resolved when used.
    """

    id: str = ""  # filled in when it is looked up: a task does not know its job's id
    format_version: Literal[1] = 1
    table: str

    def citation(self) -> Citation:
        return Citation(**self.model_dump())


REFERENCE_MANIFEST = Artifact("manifest", StoredReference)
