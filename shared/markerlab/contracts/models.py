"""Frozen models, which a study also asks for."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints

from markerlab.contracts.artifacts import Artifact
from markerlab.contracts.base import Name, Seed, Strict, Text
from markerlab.contracts.cohorts import Tissues
from markerlab.contracts.datasets import Unit
from markerlab.contracts.evaluations import (
    Check,
    EvaluationResult,
    EvaluationSpec,
    Metric,
    ModelChoice,
    Subject,
)

FILE = Artifact("file", str)  # its storage key
# Of a model trained on this server. They are never exported.
TRAINING_DATASET = Artifact("dataset_id", str)
TRAINING_PATIENTS = Artifact("patients", list[str])

# It is part of a URL.
ModelName = Annotated[str, StringConstraints(pattern="^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")]
ModelState = Literal["draft", "approved", "retired"]


class ModelIdentity(BaseModel):
    """The model that gave an answer."""

    id: str
    digest: str = Field(description="That of its export.")
    name: str | None = Field(None, description="Null, as are the rest, unless it has been named.")
    version: int | None = None
    state: ModelState | None = None


class ModelRequest(Subject):
    """From a selection, an evaluation, a fixed panel or an exported file."""

    evaluation_id: Name | None = Field(None, description="Freeze its best model.")
    file_id: Name | None = Field(None, description="Import an uploaded export.")
    model: ModelChoice | None = Field(None, description="Default: the method's own.")
    seed: Seed = None


class Performance(BaseModel):
    verified: bool = Field(
        True, description="False if it was ever imported without a digest, so may have been edited."
    )
    estimate: str = Field(description="As in an evaluation.")
    verdict: str
    primary_metric: str
    metrics: dict[str, Metric]
    checks: list[Check] = Field([], description="As in an evaluation.")
    prespecified: Text | None = None


class Freezing(BaseModel):
    evaluation: EvaluationSpec
    model: ModelChoice
    performance: Performance
    predictions: str  # the key of the model's out-of-fold predictions

    @classmethod
    def of(cls, spec: EvaluationSpec, result: EvaluationResult, predictions: str) -> Self:
        """Of an evaluation's best model."""
        best = [model.name for model in result.models].index(result.best_model)
        performance = Performance(**dict(result))
        return cls(
            evaluation=spec,
            model=spec.options.models[best],
            performance=performance,
            predictions=predictions,
        )


class Importing(BaseModel):
    file_id: str


class ModelSpec(BaseModel):
    work: Importing | Freezing | EvaluationSpec


class ModelMarker(BaseModel):
    id: Text
    block: Text
    unit: Unit


class ModelResult(BaseModel):
    model: Text
    outcome_type: Literal["class", "continuous", "survival"]
    classes: list[Text] = Field(description="With two, the positive class is last.")
    time_unit: Text | None
    horizons: list[float] = Field(description="The times at which survival is given by default.")
    tissues: Tissues | None
    features: list[ModelMarker] = Field(min_length=1, max_length=10_000)
    reference_features: list[Text] = Field(description="An assay must measure these too.")
    needs_size_factor: bool = Field(
        description="It was built on counts without reference genes, so a sample needs most of the "
        "training matrix's features, or its 'size_factor'."
    )
    n_samples: int
    performance: Performance


class Fingerprints(Strict):
    """Salted hashes of the training patients' samples."""

    salt: Text
    probes: list[Text] = Field(max_length=200)
    markers: list[Text]
    prints: list[Text]
