"""Evaluations, which models and studies also ask for."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from markerlab.contracts.artifacts import Artifact
from markerlab.contracts.base import JobRequest, Name, Seed, Strict, Text
from markerlab.contracts.clinical import (
    ClinicalFindings,
    ClinicalOptions,
    Horizons,
    OperatingPoint,
    Share,
)
from markerlab.contracts.clinical import Metric as Metric
from markerlab.contracts.cohorts import (
    CohortSummary,
    FixedPanel,
    OutcomeChoice,
    PreparationChoice,
    SampleChoice,
)
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.designs import DesignChoice, DesignSummary, Prespecified
from markerlab.contracts.selections import (
    MachineSettings,
    SelectionRequest,
    SelectionResult,
    SelectionSpec,
)

# The primary metric on all patients (first) and on each resample.
DRAWS = Artifact("draws", list[float | None])
DEFAULT_FOLDS = 10
# The baselines that covariates bring.
COVARIATES, COMBINED = "covariates", "covariates_and_signature"
Verdict = Literal["signal", "confounded", "association", "apparent", "no evidence of signal"]
VERDICTS = (
    "'signal': it predicts, and no known design variable accounts for it. 'confounded': it "
    "predicts, but not within a design variable's levels. 'association': the data hold one, but "
    "this signature is not shown to predict. 'apparent': the features were chosen on these "
    "patients. Otherwise 'no evidence of signal'."
)


class SVMModel(Strict):
    """C-SVC, nu-SVR or censored nu-SVR. What is not given comes from each fold's own search,
    or is tuned if the method has none.
    """

    name: Literal["svm"]
    kernel: Literal["rbf", "linear"] | None = None
    gamma: float | None = Field(None, ge=1e-8, le=1e3)
    cost: float | None = Field(None, ge=1e-4, le=1e4, description="The machine's C.")
    nu: float | None = Field(None, ge=0.01, le=1)
    balanced: bool | None = None


class LinearModel(Strict):
    """Penalised regression, tuned inside each fold.

    logistic, ridge and cox are the L2-penalised models for classes, continuous outcomes and
    survival. lasso and elastic_net (half L1) take any outcome.
    """

    name: Literal["logistic", "ridge", "cox", "lasso", "elastic_net"]


class Classifier(Strict):
    """For classes, tuned inside each fold. With paired tissues, lda takes JCD's projections."""

    name: Literal["lda", "knn", "naive_bayes", "random_forest", "xgboost", "autoencoder"]


class PanelModel(Strict):
    """A linear score on the signature that reproduces a strong model of all features."""

    name: Literal["panel"]


ModelChoice = Annotated[
    PanelModel | SVMModel | LinearModel | Classifier, Field(discriminator="name")
]
BaselineName = Literal["no_features", "lasso", "elastic_net", "top_k", "nonlinear"]


class Validation(Strict):
    folds: int | None = Field(
        None, ge=2, le=50, description="10, or the patients in the smallest class if fewer."
    )
    repeats: int | None = Field(
        None,
        ge=1,
        le=20,
        description="2 under 100 patients, unless 'folds' is given or the method "
        "is a search; otherwise 1.",
    )
    fold_column: Text | None = Field(None, description="Leave out one of its values at a time.")
    permutations: int = Field(
        0,
        ge=0,
        le=1000,
        description="Times to repeat the whole procedure on shuffled outcomes. With 0, as many as "
        "the verdict needs.",
    )

    @property
    def n_folds(self) -> int:
        return self.folds or DEFAULT_FOLDS

    @property
    def n_repeats(self) -> int:
        return self.repeats or 1


class Subject(JobRequest, SampleChoice):
    """A selection, or a panel fixed beforehand with the cohort to try it on."""

    selection_id: Name | None = None
    dataset_id: Name | None = None
    outcome: OutcomeChoice | None = None
    features: list[Text] | None = Field(None, min_length=1, max_length=1000)
    preparation: PreparationChoice = PreparationChoice()
    design: DesignChoice = DesignChoice()
    prespecified: Prespecified = None


class EvaluationOptions(ClinicalOptions):
    models: list[ModelChoice] = Field([], max_length=12, description="Default: the method's own.")
    baselines: list[BaselineName] = Field(
        ["no_features", "lasso", "top_k", "nonlinear"], max_length=5
    )
    operating_point: OperatingPoint | None = Field(None, description="Set inside each fold.")
    prevalence: Share | None = Field(
        None, description="Where the test will be used, for 'at_prevalence' and decision curves."
    )
    horizons: Horizons | None = Field(
        None, description="Times at which survival is judged. Default: whole years, given a unit."
    )
    batch_column: Text | None = Field(None, description="Gives it the role 'batch' in 'design'.")
    validation: Validation = Validation()


class EvaluationRequest(Subject, EvaluationOptions):
    seed: Seed = None


class SignatureSpec(BaseModel):
    """The features that are to be evaluated or frozen, and the cohort that they go with."""

    request: SelectionRequest | FixedPanel
    dataset: StoredDataset
    features: list[str]
    svm: MachineSettings | None = None
    search_score: float | None = None
    estimate: Literal["nested", "fixed_panel", "apparent"]

    @classmethod
    def of(cls, selection: SelectionSpec, result: SelectionResult) -> Self:
        return cls(
            request=selection.request,
            dataset=selection.dataset,
            features=[feature.id for feature in result.features],
            svm=result.svm,
            search_score=result.search_score,
            estimate="apparent" if selection.hindsight else "nested",
        )


class ShuffleCost(BaseModel):
    seconds: float = 1.0  # of CPU, for one shuffle
    affordable: bool = False  # if not, intervals decide the checks


class EvaluationSpec(BaseModel):
    signature: SignatureSpec
    options: EvaluationOptions
    seed: int
    shuffles: ShuffleCost = ShuffleCost()


class ModelScore(BaseModel):
    name: str
    metrics: dict[str, Metric]
    mean_features: float


class TunedScore(ModelScore):
    """`metrics` are the test metrics. The others, means over the folds, flatter the model."""

    train: dict[str, Metric] = Field(description="On the samples that it was fitted to.")
    validation: dict[str, Metric] = Field(description="On the inner folds that tuned it.")


class BaselineScore(ModelScore):
    advantage: Metric = Field(description="The headline's primary metric minus this baseline's.")


class FoldScore(BaseModel):
    repeat: int
    fold: int
    level: str | None = Field(description="Its value in the fold column.")
    features: list[str]
    search_score: float | None
    metrics: dict[str, Metric]


class FeatureFrequency(BaseModel):
    id: str
    frequency: float


class Stability(BaseModel):
    nogueira: float | None = Field(description="1 for identical signatures, about 0 for random.")
    features: list[FeatureFrequency] = Field(
        description="The share of folds that chose each member of the selection's signature."
    )


class RiskGroups(BaseModel):
    """Patients by out-of-fold risk, cut at each fold's training median."""

    n_low: int
    n_high: int
    p_value: float | None = Field(
        description="Log-rank, allowing for cross-validation and for picking the best model."
    )
    hazard_ratio: Metric = Field(description="High against low.")
    variance_factor: float | None = Field(
        None, description="What the plain variances of both were multiplied by."
    )


class PermutationTest(BaseModel):
    permutations: int
    p_value: float
    null_mean: float | None = Field(description="Of the primary metric, pooled over the folds.")


class Check(BaseModel):
    """Whether the signature predicts, among patients who are alike in some design variables."""

    within: list[str] = Field(description="The variables. The first check, overall, has none.")
    estimate: Metric = Field(description="The primary metric, comparing only within their levels.")
    passed: bool | None = Field(description="Null if the verdict did not depend on it.")
    p_value: float | None = Field(None, description="Null if the estimate alone decided it.")
    shuffles: int = 0


class AssociationTest(BaseModel):
    """An exact test of any association between the candidate features and the outcome."""

    p_value: float = Field(description="The largest: overall, or within a check's levels.")
    within: list[str] = Field(description="The variables of that check.")
    patterns: dict[Literal["sum", "maximum", "top_ten", "non_linear"], float] = Field(
        description="The p-values that it combines."
    )
    overall_p_value: float


class ExplainingColumn(BaseModel):
    """A column with no role, within whose levels the score loses half of its lead over chance."""

    column: str
    estimate: Metric


class EvaluationResult(CohortSummary, ClinicalFindings):
    estimate: str = Field(
        description="'nested': the whole selection was repeated in every fold. 'fixed_panel': the "
        "features were given. 'apparent': some were chosen on these patients, so it is too high."
    )
    verdict: str = Field(description=VERDICTS)
    primary_metric: str
    metrics: dict[str, Metric] = Field(description="The best model's, corrected for picking it.")
    best_model: str
    search_score: float | None = Field(description="The selection's, for comparison only.")
    models: list[TunedScore]
    baselines: list[BaselineScore]
    gain_over_covariates: Metric | None = Field(
        description="The primary metric of the covariates with the signature, minus theirs alone."
    )
    stability: Stability
    risk_groups: RiskGroups | None
    permutation_test: PermutationTest | None
    folds: list[FoldScore]
    design: DesignSummary | None = None
    checks: list[Check] = Field([], description="A signal must pass them all.")
    association: AssociationTest | None = None
    explaining_columns: list[ExplainingColumn] = Field([], description="Though they have no role.")
    detectable: float | None = Field(
        None, description="The primary metric that so many patients would show four times in five."
    )
    prespecified: str | None = Field(None, description="The features' source, as attested.")
