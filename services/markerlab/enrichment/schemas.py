from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from markerlab.contracts.base import JobRequest, Level, Name, Seed, Strict
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.enrichments import (
    Arm,
    EnrichmentOptions,
    Molecule,
    NetworkOptions,
    TargetOptions,
)
from markerlab.contracts.ranked_enrichments import RankingOptions
from markerlab.contracts.references import Citation, Evidence, ReferenceFile, ReferenceType
from markerlab.runtime.http.tables import TablePage
from markerlab.runtime.jobs.kinds import Preview
from markerlab.uploads.files import Limits

# Entrez ids may be sent as numbers.
Identifiers = Annotated[list[Level], Field(min_length=1, max_length=100_000)]
References = Annotated[
    list[Name] | None,
    Field(max_length=20, description="Reference ids. Default: the newest under each name."),
]


class ReferenceRequest(JobRequest):
    type: ReferenceType
    name: Name = Field(description="A later import under this name becomes the default.")
    files: list[Name] = Field(min_length=1, max_length=20, description="File ids.")
    release: Name | None = Field(None, description="Default: what the files or their names say.")
    species: Literal["human", "mouse", "rat"] = Field(
        "human", description="Whose rows to keep from a published table of targets."
    )
    evidence: Evidence = Field("predicted", description="Of a plain table of miRNAs and genes.")
    min_score: float = Field(0.7, ge=0, le=1, description="Of DIANA-microT's predictions.")


class ReferencePreview(Preview):
    """Only the files' ids are checked here; reading them is the job."""


class Upload(BaseModel):
    id: str
    name: str
    sha256: str


class ReferenceSpec(BaseModel):
    request: ReferenceRequest
    files: list[Upload]
    limits: Limits


class ReferenceResult(BaseModel):
    type: str
    name: str
    release: str
    sha256: str
    files: list[ReferenceFile]
    n_rows: int = Field(description="In the files.")
    n_records: int = Field(description="The different records kept: the table 'records'.")
    counts: dict[str, int] = Field(description="Different miRNAs, genes, terms and so on.")
    dropped: dict[str, int] = Field(description="Rows left out, by reason.")


# No model, as a background makes tens of thousands of these.
@dataclass(slots=True)
class Identifier:
    query: str
    molecule: Annotated[str, Field(description="mirna or gene.")]
    status: Annotated[str, Field(description="resolved, ambiguous or unknown.")]
    via: Annotated[str | None, Field(description="current, accession, previous, alias or loci.")]
    names: Annotated[Sequence[str], Field(description="The gene's symbol, or the mature miRNAs.")]
    accessions: Annotated[Sequence[str], Field(description="Of those names.")]
    candidates: Annotated[Sequence[str], Field(description="What else it means, or has meant.")]


class ResolutionRequest(Strict):
    identifiers: Identifiers
    molecule: Molecule | None = Field(None, description="Default: by each name's shape.")
    arm: Arm = Field("both", description="Which products a precursor's name stands for.")


class Resolution(BaseModel):
    items: list[Identifier]
    ambiguous: list[str]
    unknown: list[str]
    references: list[Citation]


class Subject(Strict):
    """Give one of mirnas, genes and selection_id."""

    mirnas: Identifiers | None = None
    genes: Identifiers | None = None
    selection_id: Name | None = None
    molecule: Molecule | None = Field(
        None, description="Which of a selection's features to take. Default: both."
    )
    targets: References = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if sum(each is not None for each in (self.mirnas, self.genes, self.selection_id)) != 1:
            raise ValueError("give exactly one of 'mirnas', 'genes' and 'selection_id'")
        if self.molecule and not self.selection_id:
            raise ValueError("'molecule' goes with 'selection_id'")
        return self


class EnrichmentRequest(JobRequest, Subject, EnrichmentOptions):
    gene_sets: References = None
    diseases: References = None
    background: Identifiers | None = Field(
        None,
        description="The miRNAs or genes that could have been chosen. Default: a selection's "
        "candidates, else all that the references hold.",
    )
    seed: Seed = None


class RankedEnrichmentRequest(CohortRequest, RankingOptions):
    gene_sets: References = None
    targets: References = None
    seed: Seed = None


class NetworkRequest(JobRequest, Subject, NetworkOptions):
    pass


class SubjectPreview(Preview):
    included: list[str] = Field(description="Mature miRNAs or gene symbols.")
    excluded: list[str] = Field(description="Features that would count for nothing.")


class TargetLookup(Subject, TargetOptions):
    pass


class DiseaseLookup(Strict):
    mirnas: Identifiers
    diseases: References = None


class Found(TablePage):
    n_rows: int
    unused: list[str] = Field(description="Features of which the references hold nothing.")
    references: list[Citation]


class CytoscapeElement(BaseModel):
    data: dict[str, str | int | bool]


class CytoscapeElements(BaseModel):
    nodes: list[CytoscapeElement]
    edges: list[CytoscapeElement]


class CytoscapeNetwork(BaseModel):
    """A .cyjs document, for Cytoscape and Cytoscape.js."""

    data: dict[str, str]
    elements: CytoscapeElements
