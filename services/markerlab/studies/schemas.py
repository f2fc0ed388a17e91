from typing import Literal

from pydantic import BaseModel, Field

from markerlab.contracts.clinical import OperatingPoint
from markerlab.contracts.enrichments import EnrichmentOptions, NetworkOptions
from markerlab.contracts.evaluations import VERDICTS, EvaluationOptions, Metric, ShuffleCost
from markerlab.contracts.methods import MethodChoice
from markerlab.contracts.ranked_enrichments import RankingOptions
from markerlab.contracts.references import StoredReference
from markerlab.contracts.rule_sets import RuleOptions
from markerlab.contracts.selections import SelectionRequest, SelectionSpec

OptionalStep = Literal[
    "model", "marker_statistics", "rule_set", "ranked_enrichment", "enrichment", "network"
]


class StudyRequest(SelectionRequest):
    compare: list[MethodChoice] = Field(
        [],
        max_length=8,
        description="Other methods to evaluate on the same folds. The rest of the study stays with "
        "'method': taking the best of them would flatter it.",
    )
    evaluation: EvaluationOptions = EvaluationOptions()
    operating_point: OperatingPoint | None = Field(
        None, description="For the evaluation and the frozen model."
    )
    model_covariates: bool = Field(
        False,
        description="The frozen model takes 'evaluation.covariates' beside the markers. With "
        "'adjust_for' it always does.",
    )
    rules: RuleOptions = RuleOptions()
    ranked_enrichment: RankingOptions = RankingOptions()
    enrichment: EnrichmentOptions = EnrichmentOptions()
    network: NetworkOptions = NetworkOptions()
    skip: list[OptionalStep] = Field([], max_length=6)


class Arm(BaseModel):
    """One method, and how it is evaluated."""

    selection: SelectionSpec
    evaluation: EvaluationOptions
    shuffles: ShuffleCost = ShuffleCost()


class StudySpec(BaseModel):
    request: StudyRequest
    arms: list[Arm]  # the study's own method first
    references: list[StoredReference]
    skipped: dict[str, str]  # the reason, by kind
    warnings: list[str]
    provenance: dict[str, str]


class StudyStep(BaseModel):
    kind: str
    status: str = Field(description="succeeded, failed or skipped.")
    id: str | None = Field(description="Of an ordinary job, which goes when the study does.")
    reason: str | None = Field(description="Why it failed or was skipped.")


class MethodScore(BaseModel):
    method: str
    selection_id: str
    evaluation_id: str
    n_features: int
    metric: Metric = Field(description="The primary one.")
    difference: Metric | None = Field(description="Its score minus the study's own method's.")
    nogueira: float | None


class StudyResult(BaseModel):
    verdict: str = Field(description=VERDICTS)
    summary: list[str] = Field(description="The report's opening sentences.")
    features: list[str]
    primary_metric: str
    metrics: dict[str, Metric]
    methods: list[MethodScore]
    selection_id: str
    evaluation_id: str
    model_id: str | None
    steps: list[StudyStep]
