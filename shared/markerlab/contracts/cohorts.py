"""Which samples and features an analysis uses, and what it predicts."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, Field

from markerlab.contracts.artifacts import Artifact
from markerlab.contracts.base import JobRequest, Level, Name, Strict, Text
from markerlab.contracts.designs import DesignChoice, Prespecified
from markerlab.contracts.problems import joined

USUAL_MIN_EXPRESSED = 0.1

Levels = Annotated[list[Level], Field(min_length=1)]


class CohortSummary(BaseModel):
    n_samples: int = Field(description="With paired tissues, a patient's two samples count as one.")
    n_patients: int
    n_excluded: int
    classes: dict[str, int] | None = Field(description="Samples in each class.")
    n_events: int | None


class _OneColumn(Strict):
    column: Text

    time_unit: ClassVar[None] = None

    @property
    def columns(self) -> list[str]:
        return [self.column]


class ClassOutcome(_OneColumn):
    type: Literal["class"]
    positive: Level | None = Field(None, description="Required when there are two classes.")
    groups: dict[Name, Levels] = Field({}, description="Classes made by merging levels.")
    exclude: list[Level] = Field([], description="Levels whose samples are left out.")

    def in_words(self, cohort: CohortSummary) -> str:
        counts = [f"{count} {name}" for name, count in (cohort.classes or {}).items()]
        return f"{self.column} ({joined(counts)})"


class ContinuousOutcome(_OneColumn):
    type: Literal["continuous"]

    def in_words(self, cohort: CohortSummary) -> str:
        return self.column


class SurvivalOutcome(Strict):
    type: Literal["survival"]
    time_column: Text
    event_column: Text
    time_unit: Name | None = Field(None, description="For the axes of plots, such as 'days'.")
    event_values: list[Level] = Field([], description="Required unless 0/1 or true/false.")
    censored_values: list[Level] = Field([], description="Required unless 0/1 or true/false.")
    exclude: list[Level] = Field([], description="Event values whose samples are left out.")

    @property
    def columns(self) -> list[str]:
        return [self.time_column, self.event_column]

    def in_words(self, cohort: CohortSummary) -> str:
        return f"survival ({self.time_column}; {cohort.n_events} events)"


OutcomeChoice = Annotated[
    ClassOutcome | ContinuousOutcome | SurvivalOutcome, Field(discriminator="type")
]


class Range(Strict):
    """Both ends are included."""

    min: float | None = None
    max: float | None = None


class Candidates(Strict):
    include: list[Text] | None = Field(None, min_length=1, description="Only these may be chosen.")
    exclude: list[Text] = Field([], description="Never chosen.")
    required: list[Text] = Field([], description="Always kept; they count towards max_features.")
    blocks: list[Text] = Field([], description="Of a joined dataset. Default: all.")
    per_block: bool = Field(
        False, description="Select in each block, and put the results together."
    )


class PreparationChoice(Strict):
    imputation: Literal["median", "knn"] | None = Field(
        None, description="Default: knn for JCD, else median."
    )
    scaling: Literal["z_score", "min_max"] = "z_score"
    max_missing: float = Field(0.5, ge=0, lt=1, description="Share of samples, per feature.")
    min_expressed: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="Share of samples in which a feature must exceed its minimum. Default: a "
        "tenth, or half the smallest class if that is less.",
    )
    min_abundant: float | None = Field(
        None,
        ge=0,
        le=1,
        description="A feature too scarce to assay in the median sample needs three times that "
        "level in this share. Default: 70% of the smallest class. 0, as under 'paper', admits all.",
    )
    empty_means: Literal["auto", "missing", "not_detected"] = Field(
        "auto", description="What an empty cell is. 'auto' judges from where they are."
    )
    pseudocount: Annotated[float, Field(gt=0, le=1e12)] | Literal["auto"] = Field(
        "auto", description="Added before a logarithm. 'auto' is 1 for counts, else to scale."
    )
    reference_features: list[Text] = Field(
        [], max_length=100, description="Reference genes. Values are taken relative to them."
    )
    reference_count: int | None = Field(
        None,
        ge=0,
        le=100,
        description="Or how many steady features of each block to use as such. Default: none, but "
        "for Ct values the dataset's housekeeping assays, or else up to three steady ones.",
    )

    def with_defaults(self, cohort: CohortSummary, assayable: bool) -> Self:
        """The limits that depend on the classes, so that a marker of the smallest one passes."""
        smallest = min((cohort.classes or {}).values(), default=cohort.n_samples) / cohort.n_samples
        defaults = {
            "min_expressed": min(USUAL_MIN_EXPRESSED, round(smallest / 2, 4)),
            "min_abundant": min(0.5, round(0.7 * smallest, 4)) if assayable else 0.0,
        }
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)


class Tissues(Strict):
    """Pairs each patient's two samples. The outcome is read from the case sample."""

    column: Text | None = Field(None, description="Default: the dataset's tissue column.")
    case: Level
    control: Level


class SampleChoice(Strict):
    where: dict[Text, Levels] = Field({}, description="Keep samples with one of these values.")
    ranges: dict[Text, Range] = Field({}, description="Keep samples within these ranges.")
    exclude_samples: list[Text] = Field([], description="Ids of samples to leave out.")
    tissues: Tissues | None = Field(None, description="For JCD.")


class CohortRequest(JobRequest, SampleChoice):
    dataset_id: Name
    outcome: OutcomeChoice
    candidates: Candidates = Candidates()
    preparation: PreparationChoice = PreparationChoice()
    design: DesignChoice = DesignChoice()
    prespecified: Prespecified = None

    def named_features(self) -> list[str]:
        """Those that the method is to look at, however rarely they are expressed."""
        return []

    def adjusted_for(self) -> list[str]:
        """The covariates whose part is taken out of every feature."""
        return []


class FixedPanel(CohortRequest):
    features: list[Text]

    def named_features(self) -> list[str]:
        return self.features


_MOST_RANKED = 1000


class Choice(BaseModel):
    """The features that a job singled out by their outcomes."""

    features: list[str]
    ranking: list[str] = []  # the top of one that it shows
    among: list[str] | None = None  # None: all

    @classmethod
    def of(
        cls, features: list[str], ranking: Sequence[str], among: list[str] | None = None
    ) -> Self:
        # A list of most features would match the ranking by chance.
        top = ranking[: min(_MOST_RANKED, len(ranking) // 2)]
        return cls(features=features, ranking=top, among=among)


CHOICE = Artifact("choice", Choice)
