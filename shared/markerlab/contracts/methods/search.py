"""What the records of PSO and IBCGA share."""

from pydantic import Field

from markerlab.contracts.methods.base import RankingMethod


class SearchMethod(RankingMethod):
    search_patients: int | None = Field(
        None,
        ge=100,
        le=1_000_000,
        description="In a larger cohort, the search scores subsets on a stratified sample of this "
        "many patients, and its finalists on all.",
    )

    def sampling_in_words(self) -> str:
        if self.search_patients is None:
            return ""
        return (
            f" (a cohort of over {self.search_patients:,} patients is searched through a sample of "
            "that many, and the finalists are scored on all)"
        )
