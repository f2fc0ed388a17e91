"""The record of the method `jcd`."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from markerlab.contracts.base import Notice, Text
from markerlab.contracts.methods.base import Method, ScreenSummary
from markerlab.contracts.problems import Refusal, listed
from markerlab.methods.jcd.selector import MAX_PATIENTS, JCDSelector
from markerlab.methods.jcd.statistics import LEVEL
from markerlab.methods.selector import Signature


class JCDMethod(Method):
    """Joint covariate detection: every single feature and every pair, in one tissue or two."""

    name: Literal["jcd"]
    pairs: list[Annotated[list[Text], Field(min_length=2, max_length=2)]] | None = Field(
        None, min_length=1, max_length=1000, description="Test only these pairs of features."
    )
    permutations: int | None = Field(None, ge=19, le=100_000, description="Of every pair.")
    max_permutations: int | None = Field(
        None, ge=19, le=10**7, description="Of the shortlisted that no permutation reaches."
    )
    splits: int | None = Field(None, ge=1, le=100_000, description="For every pair's error.")
    test_share: float | None = Field(None, ge=0.05, le=0.5, description="Of a split.")
    listed_pairs: int | None = Field(
        None, ge=1, le=1_000_000, description="Rows of the table 'pairs', taken by |t|."
    )
    shortlist: int | None = Field(
        None, ge=20, le=5000, description="Singles, and pairs, that go on to the rounds."
    )
    rounds: int | None = Field(None, ge=1, le=1000)
    round_share: float | None = Field(None, ge=0.5, le=1, description="Of patients in a round.")
    round_permutations: int | None = Field(None, ge=1, le=100_000)
    round_splits: int | None = Field(None, ge=1, le=100_000)
    cliques: int | None = Field(None, ge=1, le=100, description="Overrides clique_correlation.")
    clique_correlation: float | None = Field(
        None, ge=-1, le=1, description="The least between any two members of a clique."
    )
    projection: Literal["joint", "stepwise"] | None = Field(
        None,
        description="Of a pair in two tissues: all four values at once, or as the paper does, "
        "each feature's tissues first.",
    )
    survivors_first: bool | None = Field(
        None, description="Rank what survives correction first. The paper goes by votes alone."
    )
    large_cohort: int | None = Field(
        None,
        ge=100,
        le=MAX_PATIENTS,
        description="Above this many patients the splits shrink in proportion, and one tissue is "
        "permuted with Student's t. Never, by default, if the request gives its own splits.",
    )

    selector_type = JCDSelector
    default_model = "lda"
    default_imputation = "knn"
    pairs_tissues = True
    # Splits and permutations move single rows, so two rows of one patient would leak.
    one_sample_per_patient = True

    def in_words(self, subsets_scored: int) -> str:
        return (
            f"joint covariate detection: {subsets_scored:,} single features and pairs were tested "
            f"with {self.permutations:,} permutations and max-T correction, and the best were "
            f"voted on in {self.rounds} rounds"
        )

    def with_defaults(self) -> Self:
        filled = super().with_defaults()
        if self.large_cohort is None and (self.splits or self.round_splits):
            return filled.model_copy(update={"large_cohort": MAX_PATIENTS})
        return filled

    def named_features(self) -> list[str]:
        return sorted({feature for pair in self.pairs or [] for feature in pair})

    def check(self) -> None:
        if alone := [first for first, second in self.pairs or [] if first == second]:
            raise Refusal("conflicting_candidates", f"'pairs' pairs {listed(alone)} with itself.")

    def parameters(self, feature_ids: Iterable[str]) -> dict[str, Any]:
        parameters = super().parameters(feature_ids)
        if self.pairs:
            number = {name: place for place, name in enumerate(feature_ids)}
            parameters["pairs"] = [[number[name] for name in pair] for pair in self.pairs]
        return parameters

    def summarise(
        self, signature: Signature, hindsight: bool
    ) -> tuple[ScreenSummary, list[Notice]]:
        return _summarise_screen(signature, hindsight)


def _summarise_screen(signature: Signature, hindsight: bool) -> tuple[ScreenSummary, list[Notice]]:
    singles, pairs = signature.tables["singles"], signature.tables["pairs"]
    n_tested = signature.subsets_scored
    n_pairs = n_tested - len(singles["feature"])
    found_singles, found_pairs = (
        (table["p_adjusted"] <= LEVEL).sum() for table in (singles, pairs)
    )
    gains = (pairs["gain_p_adjusted"] <= LEVEL).sum()
    tested = f"correction for {n_tested:,} tests"
    warnings = []
    if found_singles or found_pairs:
        at_least = "at least " if found_pairs == len(pairs["votes"]) < n_pairs else ""
        conclusion = (
            f"Significant after {tested}: {found_singles:,} of the single features and "
            f"{at_least}{found_pairs:,} of the pairs. A pair is significant if "
            f"either member is; {gains or 'none'} of the shortlisted pairs did significantly "
            "better than the better member."
        )
        if hindsight:
            conclusion += (
                " But the features were chosen on these patients, which the correction does not "
                "allow for: this is no evidence."
            )
    else:
        conclusion = (
            f"No single feature and no pair is significant after {tested}. The candidates are only "
            "the best of these, and chance alone could give them."
        )
        warnings.append(Notice(code="nothing_significant", message=conclusion))
    summary = ScreenSummary(
        conclusion=conclusion,
        n_pairs=n_pairs,
        n_candidate_singles=singles["candidate"].sum(),
        n_candidate_pairs=pairs["candidate"].sum(),
        n_significant_singles=found_singles,
        n_significant_pairs=found_pairs,
        n_significant_gains=gains,
    )
    return summary, warnings
