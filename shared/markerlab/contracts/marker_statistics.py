"""Marker statistics, which a study also asks for."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from markerlab.contracts.base import JobRequest, Strict
from markerlab.contracts.cohorts import CohortRequest, CohortSummary, FixedPanel
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.evaluations import Subject
from markerlab.contracts.selections import SelectionResult, SelectionSpec

_COHORT_FIELDS = set(CohortRequest.model_fields) - {*JobRequest.model_fields, "candidates"}


class MarkerOptions(Strict):
    pairing: Literal["auto", "paired", "unpaired"] = Field(
        "auto",
        description="Of two classes within patients, such as tumour and normal. 'auto' pairs them "
        "if at least half of the smaller class's patients are in both.",
    )
    max_markers: int = Field(
        20, ge=1, le=1000, description="With no signature, the markers are the most significant."
    )
    partners: int = Field(
        10, ge=0, le=1000, description="The most correlated features to list for each marker."
    )


class MarkerStatisticsRequest(Subject, MarkerOptions):
    """Give `selection_id`, or `dataset_id` and `outcome`; with both, a signature in other data."""

    @model_validator(mode="after")
    def _has_one_cohort(self) -> Self:
        if self.selection_id and self.features:
            raise ValueError("give 'selection_id' or 'features', not both")
        given = self.model_dump(include=_COHORT_FIELDS, exclude_defaults=True)
        if (given or not self.selection_id) and not (self.dataset_id and self.outcome):
            raise ValueError(
                "give 'selection_id' alone for the selection's samples, or choose samples with "
                "both 'dataset_id' and 'outcome'"
            )
        return self

    def panel(self, features: list[str]) -> FixedPanel:
        return FixedPanel(**self.model_dump(include=_COHORT_FIELDS), features=features)


class MarkerStatisticsSpec(BaseModel):
    """All that the task needs."""

    options: MarkerOptions = MarkerOptions()
    dataset: StoredDataset
    panel: FixedPanel  # with no features, the markers are the most significant

    @classmethod
    def of_selection(
        cls, selection: SelectionSpec, selected: SelectionResult, options: MarkerOptions
    ) -> Self:
        """Without its candidates: p-values are adjusted over all the features measured."""
        cohort = selection.request.model_dump(include=_COHORT_FIELDS)
        cohort["preparation"]["reference_features"] = selected.reference_features
        panel = FixedPanel(**cohort, features=[feature.id for feature in selected.features])
        return cls(options=options, dataset=selection.dataset, panel=panel)


class Marker(BaseModel):
    id: str
    effect: float | None
    p_value: float | None
    p_adjusted: float | None = Field(description="Benjamini-Hochberg, over all features tested.")
    low: float | None = Field(None, description="Of the effect's 95% interval, if it has one.")
    high: float | None = None


class Comparison(BaseModel):
    """Significant means p_adjusted <= 0.05."""

    test: str = Field(
        description="mann_whitney, wilcoxon_signed_rank, kruskal_wallis, spearman or cox."
    )
    effect: str = Field(description="The column of the tables that `markers` gives as 'effect'.")
    effect_unit: str | None = Field(None, description="Of a hazard ratio, such as 'per doubling'.")
    n_compared: int = Field(description="Patients.")
    n_tested: int = Field(description="Features.")
    n_significant: int
    n_significant_markers: int
    markers: list[Marker]


class MarkerStatisticsResult(CohortSummary, Comparison):
    conclusion: str
    within: list[str] = Field(
        [], description="Design variables that go with the outcome. 'p_adjusted' allows for them."
    )
    tissues: Comparison | None = Field(description="With paired tissues, case against control.")
