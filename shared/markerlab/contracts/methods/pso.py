"""The record of the method `pso`."""

from typing import Literal

from pydantic import Field

from markerlab.contracts.methods.search import SearchMethod
from markerlab.methods.pso import PSOSelector


class PSOMethod(SearchMethod):
    """Binary particle swarm optimisation of a support vector machine's inner score."""

    name: Literal["pso"]
    filter_top: int | None = Field(None, ge=1, le=500, description="Kept from each resample.")
    filter_repeats: int | None = Field(None, ge=1, le=50, description="Each has five resamples.")
    particles: int | None = Field(None, ge=2, le=500)
    iterations: int | None = Field(None, ge=1, le=5000)
    inertia: float | None = Field(None, ge=0, le=1)
    cognitive: float | None = Field(None, ge=0, le=10, description="Pull to a particle's best.")
    social: float | None = Field(None, ge=0, le=10, description="Pull to the swarm's best.")
    max_velocity: float | None = Field(None, gt=0, le=100)
    patience: int | None = Field(None, ge=1, le=5000, description="Iterations without a gain.")
    folds: int | None = Field(None, ge=2, le=20)
    repeats: int | None = Field(None, ge=1, le=10)
    kernel: Literal["rbf", "linear"] | None = None
    cost: float | None = Field(None, ge=1e-4, le=1e4, description="The machine's C.")
    balanced: bool | None = Field(None, description="Give both classes the same total cost.")

    selector_type = PSOSelector
    default_model = "svm"

    def in_words(self, subsets_scored: int) -> str:
        return (
            f"binary particle swarm optimisation ({self.particles} particles, up to "
            f"{self.iterations} iterations) of a support vector machine's score over {self.folds} "
            f"inner folds, after a filter; {subsets_scored:,} subsets were cross-validated"
            f"{self.sampling_in_words()}"
        )
