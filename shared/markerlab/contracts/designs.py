"""How a cohort was built: which samples belong together, and what may stand in for the outcome."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from markerlab.contracts.base import Strict, Text

DesignRole = Literal["group", "batch", "demographic", "technical", "none"]
Prespecified = Annotated[
    Text | None,
    Field(
        min_length=1,
        description="Where the features came from, if they were chosen without these patients' "
        "outcomes. It is taken on trust, and the report and the audit trail record it.",
    ),
]


class DesignChoice(Strict):
    """What is not given is worked out from the names and the data, and echoed."""

    roles: dict[Text, DesignRole] = Field(
        {},
        description="By sample column. Samples that share a 'group' stay in one fold and count "
        "once. A signature must predict within the levels of any other role's variable that goes "
        "with the outcome.",
    )
    groups: list[list[Text]] | None = Field(
        None,
        description="Further sets of sample ids that belong together. Default: those whose "
        "profiles are outlyingly alike, or that share a stem of their ids and resemble each other.",
    )

    def overridden_by(self, other: Self) -> Self:
        groups = self.groups if other.groups is None else other.groups
        return type(self)(roles=self.roles | other.roles, groups=groups)


class DesignVariable(BaseModel):
    name: str
    role: DesignRole
    goes_with_outcome: bool = Field(description="If so, a signature is checked within its levels.")


class DesignSummary(BaseModel):
    variables: list[DesignVariable] = Field(description="Columns not listed have no role.")
    n_grouped: int = Field(description="Samples that share a group with another.")
