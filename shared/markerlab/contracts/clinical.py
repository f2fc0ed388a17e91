"""What a clinician asks of a signature, whether its patients were held out or external."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from markerlab.contracts.base import Strict, Text

Share = Annotated[float, Field(gt=0, lt=1)]
Horizons = Annotated[list[Annotated[float, Field(ge=0)]], Field(max_length=20)]
Columns = Annotated[
    list[Text], Field(max_length=50), AfterValidator(lambda names: list(dict.fromkeys(names)))
]
Measure = Literal["hazard ratio", "odds ratio", "difference"]


class Metric(BaseModel):
    """A value with its 95% interval."""

    value: float | None
    low: float | None
    high: float | None
    reason: str | None = Field(description="Why there is no value.")


class OperatingPoint(Strict):
    """Where to cut the score between two classes. Give one of the two."""

    sensitivity: Share | None = None
    specificity: Share | None = None

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.sensitivity is None) == (self.specificity is None):
            raise ValueError("give one of 'sensitivity' and 'specificity'")
        return self

    @property
    def target(self) -> tuple[int, float]:
        """The code of a class, and the share of it that is to be called rightly."""
        return (1, self.sensitivity) if self.sensitivity else (0, self.specificity or 0)


class ClinicalOptions(Strict):
    covariates: Columns = Field(
        [], description="Sample columns. The signature is tested for what it adds to them."
    )
    subgroups: Columns = Field([], description="Sample columns, within whose values to judge it.")


class Covariate(Strict):
    """A sample column, as a model reads it."""

    name: Text
    levels: list[Text] = Field(description="The first is the reference. Empty for a number.")


class AddedValue(BaseModel):
    """The signature's score in one regression with the covariates."""

    covariates: list[str]
    n_samples: int = Field(description="Those with a value for every covariate.")
    measure: Measure
    per_sd: Metric = Field(description="For one standard deviation of the score, adjusted.")
    of_class: str | None = Field(description="Of more than two, the one that it adds most to.")
    p_value: float | None = Field(
        description="That it adds, allowing for cross-validation. 1 if it points the wrong way."
    )
    adds: bool
    variance_factor: float = Field(description="What the score's plain variance was multiplied by.")
    proportional_hazards_p_value: float | None = Field(
        description="Of all terms together. A small one means that some ratio changes with time."
    )


class Calibration(BaseModel):
    slope: float | None = Field(description="1 is right; below 1, the predictions are too extreme.")
    mean_predicted: float | None = Field(description="Of the positive class or the value.")
    mean_observed: float | None


class PredictiveValues(BaseModel):
    """What the calls would mean where the positive class has the stated prevalence."""

    prevalence: float
    ppv: Metric
    npv: Metric


class HorizonScore(BaseModel):
    """How well the risk of an event by this time is predicted."""

    time: float
    n_events: int = Field(description="By then.")
    n_at_risk: int = Field(description="Still followed after it.")
    auc: Metric
    brier: Metric
    null_brier: float | None = Field(description="Of giving everyone the observed risk.")
    predicted_risk: float | None = Field(description="The mean.")
    observed_risk: Metric = Field(description="Kaplan and Meier's.")


class ClinicalFindings(BaseModel):
    added_value: AddedValue | None = None
    calibration: Calibration | None = None
    at_prevalence: PredictiveValues | None = None
    horizons: list[HorizonScore] = []
