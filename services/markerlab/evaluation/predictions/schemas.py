from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, GetPydanticSchema, WithJsonSchema, model_validator
from pydantic_core import CoreSchema, core_schema

from markerlab.contracts.base import JobRequest, Level, Name, Notice, Strict, Text
from markerlab.contracts.clinical import ClinicalFindings, ClinicalOptions, Horizons, Share
from markerlab.contracts.cohorts import OutcomeChoice, SampleChoice
from markerlab.contracts.datasets import StoredDataset, Unit
from markerlab.contracts.evaluations import Metric, RiskGroups
from markerlab.contracts.models import ModelIdentity
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.kinds import Preview

MAX_SAMPLES_AT_ONCE = 1536  # the largest plate
NOT_DETECTED_WORD = "not_detected"
_LARGEST = 1e30


def _measurement_schema(*_: object) -> CoreSchema:
    """A plain float would take `true` for 1. A number in quotes is still a number."""
    number = core_schema.float_schema(ge=-_LARGEST, le=_LARGEST, allow_inf_nan=False)
    return core_schema.union_schema(
        [
            number | {"strict": True},
            core_schema.literal_schema([NOT_DETECTED_WORD]),
            core_schema.chain_schema([core_schema.str_schema(strict=True), number]),
        ],
        mode="left_to_right",
        custom_error_type="measurement",
        custom_error_message=f'Give a number such as 8.1, "{NOT_DETECTED_WORD}", or null for a '
        "failed measurement",
    )


Measurement = Annotated[
    float | Literal["not_detected"],
    GetPydanticSchema(_measurement_schema),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "number", "minimum": -_LARGEST, "maximum": _LARGEST},
                {"type": "string", "enum": [NOT_DETECTED_WORD]},
            ]
        }
    ),
]
SizeFactor = Annotated[float, Field(ge=1e-9, le=1e9, strict=True)]


class Application(Strict):
    horizons: Horizons | None = Field(
        None, description="Times at which to give survival. Default: the model's."
    )
    prevalence: Share | dict[Text, Share] | None = Field(
        None,
        description="The positive class's share among such patients, or each class's. "
        "Probabilities follow it; calls do not. Default: as in training.",
    )
    matches: dict[Text, Text] = Field({}, description="Your name for a marker, by the model's.")


class PredictionRequest(JobRequest, SampleChoice, Application, ClinicalOptions):
    model_id: Name | None = None
    model_name: Name | None = Field(None, description="Without 'model_id', its approved version.")
    dataset_id: Name
    outcome: OutcomeChoice | None = Field(None, description="With it, an external validation.")
    rescale: bool = Field(
        False,
        description="Move each marker, over this cohort, onto the training scale. For another "
        "platform or unit. Each prediction then depends on the others.",
    )
    case_mix: dict[Text, Annotated[float, Field(gt=0, le=1e9)]] = Field(
        {},
        description="For rescaling, and the default of 'prevalence': each class's expected share. "
        "Default: as in training.",
    )

    @model_validator(mode="after")
    def _has_model(self) -> Self:
        if self.model_id is None and self.model_name is None:
            raise ValueError("give 'model_id' or 'model_name'")
        return self


class PredictionPreview(Preview):
    included: list[str]
    matches: dict[str, str] = Field(description="Markers found under another name.")


class PredictionSpec(BaseModel):
    request: PredictionRequest
    model: ModelIdentity | None = None  # release 0.1.0 stored none
    model_key: str
    dataset: StoredDataset
    matches: dict[str, str]


class CohortShift(BaseModel):
    found: bool
    size: float = Field(description="In training standard deviations a marker, after case mix.")
    p_value: float
    sentinel_size: float | None = Field(description="Likewise for features unrelated to outcome.")
    sentinel_p_value: float | None


class PredictionResult(ClinicalFindings):
    model: ModelIdentity | None = Field(None, description="Null if release 0.1.0 made it.")
    n_samples: int
    statuses: dict[str, int] = Field(description="Samples with each status.")
    rescaled: bool
    prevalences: dict[str, float] = Field({}, description="What the probabilities assume.")
    shift: CohortShift | None = Field(description="Null for fewer than five usable samples.")
    matches: dict[str, str] = Field(description="Markers found under another name.")
    metrics: dict[str, Metric] | None = Field(description="Over the samples that have a score.")
    risk_groups: RiskGroups | None


class SampleValues(Strict):
    id: Name
    values: dict[Text, Measurement | None] = Field(
        description="Null for a failed measurement; 'not_detected' for one below the assay's limit."
    )
    control_values: dict[Text, Measurement | None] = Field({}, description="For paired tissues.")
    covariates: dict[Text, Level | None] = Field(
        {}, max_length=100, description="If the model takes any."
    )
    size_factor: SizeFactor | None = Field(
        None, description="For counts: its depth relative to the training samples'."
    )
    control_size_factor: SizeFactor | None = None


class PredictRequest(Application):
    unit: Unit
    block_units: dict[Text, Unit] = Field({}, description="For the blocks that have another.")
    samples: list[SampleValues] = Field(min_length=1, max_length=MAX_SAMPLES_AT_ONCE)


class SurvivalAt(BaseModel):
    time: float
    probability: float | None = Field(description="Null past the training patients' follow-up.")


class SamplePrediction(BaseModel):
    id: str
    status: str = Field(
        description="ok, withheld, absent_marker, cannot_normalise, too_many_missing, "
        "out_of_range or unusable_covariate."
    )
    detail: str | None
    imputed: list[str] = Field(description="Markers that were missing and have been filled in.")
    score: float | None = None
    predicted: str | None = None
    probability: float | None = Field(None, description="Of the positive, or the called, class.")
    probabilities: dict[str, float] | None = None
    prevalence: float | None = Field(None, description="Of that class, as 'probability' assumes.")
    likelihood_ratio: float | None = Field(
        None, description="What this sample multiplies that class's odds by."
    )
    risk_group: str | None = None
    survival: list[SurvivalAt] | None = None
    contributions: dict[str, float] | None = Field(None, description="If the model is linear.")


class Predicted(Finished[PredictionResult]):
    answers: list[SamplePrediction]  # for the record, if the model has a name


class PredictResponse(BaseModel):
    model: ModelIdentity
    samples: list[SamplePrediction]
    matches: dict[str, str] = Field(description="Markers found under another name.")
    warnings: list[Notice]
