"""Enrichment of the ranking of all features, which a study also asks for."""

from pydantic import BaseModel, Field

from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CohortRequest, CohortSummary
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.enrichments import TargetOptions
from markerlab.contracts.references import Citation, StoredReference


class RankingOptions(TargetOptions):
    min_term_size: int = Field(
        5, ge=2, description="In measured genes; for miRNAs, in genes that are targets."
    )
    max_term_size: int = Field(500, ge=2)
    permutations: int = Field(1999, ge=99, le=19_999, description="Shuffles of the outcome.")


class RankedEnrichmentSpec(BaseModel):
    cohort: CohortRequest
    dataset: StoredDataset
    references: list[StoredReference]  # of any types; those not needed are ignored
    options: RankingOptions = RankingOptions()
    seed: int
    hindsight: Notice | None = None


class RankedTerm(BaseModel):
    collection: str
    molecule: str = Field(description="gene, or mirna: then the features are those that target it.")
    term: str
    description: str
    direction: str = Field(description="Whether its features are higher or lower with 'contrast'.")
    contrast: str = Field(description="A class, 'larger values' or 'shorter survival'.")
    z: float = Field(description="The weaker of 'outcome_z' and 'feature_z' in the table.")
    p_value: float
    p_adjusted: float = Field(description="Over all terms of all collections.")
    n_features: int
    features: str = Field(description="Up to ten that add most to it, separated by ';'.")


class RankedCollection(BaseModel):
    name: str
    molecule: str
    n_terms: int
    n_features: int = Field(description="The genes, or families of miRNAs, that were ranked.")
    n_significant: int


class RankedEnrichmentResult(CohortSummary):
    """Significant means p_adjusted <= 0.05."""

    conclusion: str
    n_terms: int
    n_significant: int
    permutations: int
    held_fixed: list[str] = Field(description="Design variables within which shuffles stayed.")
    collections: list[RankedCollection]
    top_terms: list[RankedTerm] = Field(description="The first twenty of the table 'terms'.")
    references: list[Citation]
