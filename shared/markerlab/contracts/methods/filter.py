"""The record of the method `filter`."""

from typing import Literal

from pydantic import Field

from markerlab.contracts.methods.base import Method
from markerlab.methods.top_k import FilterSelector


class FilterMethod(Method):
    """The features that rank highest."""

    name: Literal["filter"]
    ranking: Literal["auto", "anova", "welch", "correlation", "cox", "svm_rce", "forest"] | None = (
        Field(None, description="'auto' is anova, correlation or cox.")
    )

    selector_type = FilterSelector

    def in_words(self, subsets_scored: int) -> str:
        if self.ranking == "auto":
            return "their univariate statistic"
        return f"the ranking '{self.ranking}'"
