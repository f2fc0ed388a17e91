"""The record of the method `ibcga`."""

from typing import Literal

from pydantic import Field

from markerlab.contracts.methods.search import SearchMethod
from markerlab.methods.ibcga.selector import IBCGASelector


class IBCGAMethod(SearchMethod):
    """An inheritable genetic algorithm over features and the machine's gamma, C and nu."""

    name: Literal["ibcga"]
    min_features: int | None = Field(None, ge=1, le=1000)
    filter_top: int | None = Field(None, ge=1, le=1_000_000, description="The size of the pool.")
    population: int | None = Field(None, ge=2, le=500)
    generations: int | None = Field(None, ge=1, le=1000, description="At each size.")
    crossover: float | None = Field(None, ge=0, le=1)
    mutation: float | None = Field(None, ge=0, le=1, description="Per feature and parameter.")
    runs: int | None = Field(None, ge=1, le=100)
    folds: int | None = Field(None, ge=2, le=20)
    max_evaluations: int | None = Field(
        None, ge=1, le=10**9, description="Cross-validations, over all runs."
    )

    selector_type = IBCGASelector
    default_model = "svm"

    def in_words(self, subsets_scored: int) -> str:
        return (
            "an inheritable bi-objective combinatorial genetic algorithm with orthogonal-array "
            f"crossover (runs: {self.runs}; population: {self.population}; sizes up to "
            f"{self.max_features}), with a support vector machine's score over {self.folds} "
            f"inner folds as fitness; {subsets_scored:,} subsets were cross-validated"
            f"{self.sampling_in_words()}"
        )
