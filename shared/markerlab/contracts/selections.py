"""Selections, which the evaluation service also asks for, one for each of its folds."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, Field

from markerlab.contracts.artifacts import Artifact
from markerlab.contracts.base import Notice, Seed
from markerlab.contracts.clinical import Columns
from markerlab.contracts.cohorts import CohortRequest, CohortSummary
from markerlab.contracts.datasets import StoredDataset, Unit
from markerlab.contracts.methods import MethodChoice
from markerlab.contracts.methods.base import ScreenSummary
from markerlab.contracts.methods.panel import PanelMethod
from markerlab.methods.selector import Selector

PREPARATION = Artifact("preparation", list[str])  # what each step did, in words


class SelectionRequest(CohortRequest):
    method: MethodChoice = PanelMethod(name="panel")
    adjust_for: Columns = Field(
        [], description="Sample columns. Markers are chosen for what they add to these."
    )
    seed: Seed = None

    def adjusted_for(self) -> list[str]:
        return self.adjust_for

    def named_features(self) -> list[str]:
        return self.method.named_features()

    def selector(
        self, signature_only: bool = False, feature_ids: Iterable[str] | None = None
    ) -> Selector[Any]:
        """Only a selector that is to run needs the prepared `feature_ids`."""
        ids = self.named_features() if feature_ids is None else feature_ids
        return self.method.selector(self.tissues is not None, signature_only, ids)

    def with_defaults(self, cohort: CohortSummary) -> Self:
        imputation = self.preparation.imputation or self.method.default_imputation
        preparation = self.preparation.with_defaults(cohort, self.method.preset != "paper")
        preparation = preparation.model_copy(update={"imputation": imputation})
        return self.model_copy(
            update={"method": self.method.with_defaults(), "preparation": preparation}
        )


class SelectionSpec(BaseModel):
    """All that a selection's tasks need."""

    request: SelectionRequest
    dataset: StoredDataset
    seed: int
    held_out: list[str] = []  # an outer fold's samples, which are dropped as the cohort is loaded
    hindsight: Notice | None = None  # why no evaluation of it can be honest

    @property
    def signature_only(self) -> bool:
        """In an outer fold nothing but the features is read, so a method may skip the rest."""
        return bool(self.held_out)


class SelectedFeature(BaseModel):
    id: str
    rank: int
    score: float = Field(
        description="For a panel, the share of the reference that it added; the filter statistic; "
        "for a search, the mean fitness with the feature minus "
        "that without (MED); for JCD, the votes of its best single or pair."
    )
    unit: Unit | None = None
    level: float | None = Field(
        None, description="Its median, as measured, in the class that has most of it."
    )
    detection_rate: float | None = Field(None, description="The share of samples that show it.")


class MachineSettings(BaseModel):
    kernel: str
    gamma: float | None = Field(description="Null is 1 / the sum of the features' variances.")
    cost: float
    nu: float
    balanced: bool


class SelectionResult(CohortSummary):
    features: list[SelectedFeature]
    n_candidates: int = Field(description="Features left after preparation.")
    search_score: float | None = Field(
        description="What the search maximised. It is high on pure noise too, so it is no "
        "estimate of performance: an evaluation gives that."
    )
    subsets_scored: int = Field(description="Distinct cross-validations that the search ran.")
    svm: MachineSettings | None = Field(description="Those that a search scored it with.")
    reference_features: list[str] = Field(description="An assay must measure these too.")
    screen: ScreenSummary | None
