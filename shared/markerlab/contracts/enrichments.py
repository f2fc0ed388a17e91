"""Enrichments and networks, which a study also asks for."""

from typing import Literal

from pydantic import BaseModel, Field

from markerlab.contracts.base import Strict
from markerlab.contracts.references import Citation, Evidence, ReferenceType, StoredReference
from markerlab.contracts.selections import SelectionSpec

Molecule = Literal["mirna", "gene"]
Arm = Literal["both", "5p", "3p"]


class TargetOptions(Strict):
    evidence: Evidence = Field("predicted", description="The weakest evidence that counts.")
    min_sources: int = Field(
        1, ge=1, description="The overlap threshold: references that must hold an interaction."
    )
    arm: Arm = Field("both", description="Which products a precursor's name stands for.")


class EnrichmentOptions(TargetOptions):
    min_term_size: int = Field(1, ge=1, description="In genes of the background.")
    max_term_size: int | None = Field(None, ge=1)
    max_draws: int | None = Field(
        None, ge=99, le=10**7, description="Random sets. Default: 40 per term, at least 99,999."
    )


class NetworkOptions(TargetOptions):
    min_shared: int = Field(
        1, ge=1, description="Keep the partners that at least this many of the features share."
    )


class InterpretationSpec(BaseModel):
    features: list[str]
    # Of any types: `loaded_references` gives a workspace's. Those not needed are ignored.
    references: list[StoredReference]
    molecule: Molecule | None = None  # None: each feature is what its name says
    # What chose the features. An enrichment takes that selection's candidates as its background.
    selection: SelectionSpec | None = None

    def of_type(self, *types: ReferenceType) -> list[StoredReference]:
        return [reference for reference in self.references if reference.type in types]


class EnrichmentSpec(InterpretationSpec):
    seed: int
    background: list[str] | None = None  # the features that could have been chosen
    options: EnrichmentOptions = EnrichmentOptions()


class NetworkSpec(InterpretationSpec):
    options: NetworkOptions = NetworkOptions()


class Interpretation(BaseModel):
    conclusion: str
    molecule: str | None = Field(None, description="mirna, gene or both.")
    n_mirnas: int = 0
    n_genes: int = 0
    unused: list[str] = Field(
        [], description="Up to 100 features that count for nothing. See the table 'identifiers'."
    )
    references: list[Citation] = []


class Term(BaseModel):
    collection: str
    term: str
    description: str
    n_hits: int
    fold_enrichment: float
    p_value: float
    p_adjusted: float
    molecule: str | None = Field(None, description="gene, or mirna if the hits are targets.")


class CollectionSummary(BaseModel):
    name: str
    molecule: str | None = None
    n_terms: int = Field(description="Tested, and corrected for; those without a hit too.")
    n_background: int = Field(description="Genes of the background that some term holds.")
    n_listed: int = Field(description="The genes or targets among those.")
    n_significant: int
    draws: int = Field(description="The most random sets that any term needed; 0 for genes.")


class EnrichmentResult(Interpretation):
    """Significant means p_adjusted <= 0.05. For miRNAs, all of this is about their union."""

    n_significant: int = 0
    n_null_mirnas: int = Field(0, description="The miRNAs that random sets were drawn from.")
    collections: list[CollectionSummary] = []
    top_terms: list[Term] = Field([], description="The first ten of the table 'terms'.")


class NetworkResult(Interpretation):
    n_edges: int = 0
    edges_by_source: dict[str, int] = {}
