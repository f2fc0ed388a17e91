"""Rule sets, which a study also asks for."""

from typing import Literal

from pydantic import BaseModel, Field

from markerlab.contracts.base import JobRequest, Name, Seed, Strict, Text
from markerlab.contracts.cohorts import CohortSummary
from markerlab.contracts.selections import SelectionResult, SelectionSpec


class RuleOptions(Strict):
    """A parameter that is absent or null takes the preset's value. Thresholds are inclusive."""

    preset: Literal["quick", "standard", "paper"] = "standard"
    binning: Literal["tertiles", "equal_width"] | None = None
    min_support: float | None = Field(None, gt=0, le=1, description="A share of 'support_of'.")
    support_of: Literal["consequent", "cohort"] | None = Field(
        None, description="The samples with the rule's consequent, such as its class, or all."
    )
    min_confidence: float | None = Field(None, ge=0, le=1)
    min_lift: float | None = Field(None, ge=0, le=1000)
    max_items: int | None = Field(None, ge=2, le=4, description="The consequent included.")
    improving: bool | None = Field(
        None, description="Keep only rules whose confidence exceeds that of all their sub-rules."
    )
    rank_by: Literal["lift", "g_statistic"] | None = None
    max_rules: int = Field(100_000, ge=1, le=1_000_000, description="Listed for each class.")
    consequents: list[Text] | None = Field(
        None,
        max_length=1000,
        description="Features of the signature whose levels are consequents too. "
        "Default: the ten that the classes' rules repeat most, of those that have such a rule.",
    )
    max_feature_rules: int = Field(
        1000, ge=1, le=1_000_000, description="Listed for each level of each of 'consequents'."
    )
    permutations: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="Each repeats the selection. With 0, Bonferroni's correction stands in. "
        "Default: 99 to 199 if the preset has time for them, else 0.",
    )


class RuleSetRequest(RuleOptions, JobRequest):
    selection_id: Name = Field(description="A selection with a class outcome.")
    seed: Seed = None


class RuleSetSpec(BaseModel):
    """All that a rule set's tasks need. They fill in what `options` leaves open."""

    options: RuleOptions = RuleOptions()
    selection: SelectionSpec
    selected: SelectionResult
    seed: int


class Condition(BaseModel):
    feature: str
    level: str = Field(description="low, medium or high.")


class Rule(BaseModel):
    antecedent: list[Condition]
    support: float = Field(description="The share of all samples with antecedent and consequent.")
    confidence: float
    lift: float
    p_adjusted: float | None


class ClassRules(BaseModel):
    name: str
    n_rules: int = Field(description="All that were found, listed or not.")
    n_significant: int | None = Field(description="Listed rules with p_adjusted <= 0.05.")
    top_rules: list[Rule] = Field(description="The best five, the significant first.")
    top_features: list[str] = Field(description="Those that its rules repeat most.")


class RuleSetResult(CohortSummary):
    conclusion: str
    n_features: int
    n_rules: int = Field(description="With a class as consequent; listed or not.")
    n_feature_rules: int = Field(description="With a feature's level as consequent.")
    n_significant: int | None = Field(description="Listed rules with p_adjusted <= 0.05.")
    truncated: bool = Field(description="Whether the tables list fewer rules than were found.")
    correction: str = Field(description="permutation, bonferroni or none.")
    by_class: list[ClassRules]
    held_fixed: list[str] = Field([], description="Design variables that the p-values allow for.")
