"""All that the services know of a method, beside its selector."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field

from markerlab.contracts.base import Notice, Strict
from markerlab.methods.jcd.projected import OnProjections
from markerlab.methods.presets import Preset
from markerlab.methods.selector import Selector, Signature


class ScreenSummary(BaseModel):
    """JCD's findings. Significant means p_adjusted <= 0.05."""

    conclusion: str
    n_pairs: int = Field(description="Pairs tested. The table lists up to 'listed_pairs' of them.")
    n_candidate_singles: int
    n_candidate_pairs: int
    n_significant_singles: int
    n_significant_pairs: int = Field(description="Among those listed.")
    n_significant_gains: int = Field(description="Shortlisted pairs that beat their better member.")


class Method(Strict):
    """A parameter that is absent or null takes the preset's value."""

    preset: Preset = "standard"
    max_features: int | None = Field(None, ge=1, le=1000)

    selector_type: ClassVar[type[Selector[Any]]]  # it takes the fields as its parameters
    default_model: ClassVar[str | None] = None  # None: the outcome's ridge model
    default_imputation: ClassVar[Literal["median", "knn"]] = "median"
    pairs_tissues: ClassVar[bool] = False
    one_sample_per_patient: ClassVar[bool] = False

    @abstractmethod
    def in_words(self, subsets_scored: int) -> str:
        """For the report, after "The signature's features were chosen by"."""

    def named_features(self) -> list[str]:
        """Those that it is to look at, however rarely they are expressed."""
        return []

    def check(self) -> None:
        """Refuse parameters that contradict each other."""

    def summarise(
        self, signature: Signature, hindsight: bool
    ) -> tuple[ScreenSummary | None, list[Notice]]:
        """What it concludes beside the signature, and any warnings."""
        return None, []

    def parameters(self, feature_ids: Iterable[str]) -> dict[str, Any]:
        """As the selector takes them."""
        return self.model_dump(exclude={"name", "preset"}, exclude_none=True)

    def selector(
        self, paired: bool, signature_only: bool, feature_ids: Iterable[str]
    ) -> Selector[Any]:
        if paired and not self.pairs_tissues:
            # Without its own scores, which the projections would flatter.
            return OnProjections(self.selector(False, True, feature_ids))
        selector = self.selector_type(preset=self.preset, **self.parameters(feature_ids))
        # Not every selector has these two.
        setting = {"paired": paired, "signature_only": signature_only}
        selector.set_params(**{key: setting[key] for key in selector.get_params().keys() & setting})
        return selector

    def with_defaults(self) -> Self:
        used = self.selector(False, False, self.named_features()).get_params()
        return self.model_copy(update={name: used[name] for name, value in self if value is None})


class RankingMethod(Method):
    ranking: Literal["auto", "anova", "welch", "correlation", "cox"] | None = Field(
        None, description="The filter statistic. 'auto' is anova, correlation or cox."
    )
