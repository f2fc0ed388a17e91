"""Frozen models, which a study also asks for."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints

from markerlab.contracts.artifacts import Artifact
from markerlab.contracts.base import Name, Seed, Strict, Text
from markerlab.contracts.clinical import Columns, Covariate, Horizons, Metric, OperatingPoint
from markerlab.contracts.cohorts import Tissues
from markerlab.contracts.datasets import Unit
from markerlab.contracts.evaluations import (
    COMBINED,
    Check,
    EvaluationResult,
    EvaluationSpec,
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
    covariates: Columns = Field(
        [], description="Sample columns that it takes beside the markers, as do 'adjust_for'."
    )
    operating_point: OperatingPoint | None = Field(None, description="Default: its evaluation's.")
    horizons: Horizons | None = Field(None, description="Default: its evaluation's.")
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
    contender: str | None = None  # its name in that table, if the table has several
    covariates: list[str] = []
    operating_point: OperatingPoint | None = None
    horizons: list[float] | None = None

    @classmethod
    def of(
        cls,
        spec: EvaluationSpec,
        result: EvaluationResult,
        table_keys: Mapping[str, str],
        with_covariates: bool = False,
    ) -> Self:
        """Of an evaluation's best model or, with its covariates, of its first."""
        options = spec.options
        best = [model.name for model in result.models].index(result.best_model)
        alone = cls(
            evaluation=spec,
            model=options.models[best],
            performance=Performance(**dict(result)),
            predictions=table_keys["predictions"],
            operating_point=options.operating_point,
            horizons=options.horizons,
        )
        if not (with_covariates or spec.signature.request.adjusted_for()):
            return alone
        [combined] = (each for each in result.baselines if each.name == COMBINED)
        changes = {
            "model": options.models[0],
            "performance": alone.performance.model_copy(update={"metrics": combined.metrics}),
            "predictions": table_keys["all_predictions"],
            "contender": f"baseline:{COMBINED}",
            "covariates": options.covariates,
        }
        return alone.model_copy(update=changes)


class Importing(BaseModel):
    file_id: str


class ModelSpec(BaseModel):
    work: Importing | Freezing | EvaluationSpec  # whose covariates, if any, the model takes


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
    covariates: list[Covariate] = Field([], description="Every sample must give these too.")
    operating_point: OperatingPoint | None = None
    cut_off: float | None = Field(None, description="The score that the operating point led to.")
    prevalences: dict[Text, float] = Field(
        {}, description="Each class's share in training, which probabilities assume by default."
    )
    n_samples: int
    performance: Performance


class Fingerprints(Strict):
    """Salted hashes of the training patients' samples."""

    salt: Text
    probes: list[Text] = Field(max_length=200)
    markers: list[Text]
    prints: list[Text]
