"""A rule set's tasks."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from markerlab.analyses.selections import by_block
from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.design import load_design
from markerlab.cohorts.features import prepare
from markerlab.cohorts.log_values import LogValues, load_log_values
from markerlab.contracts.rule_sets import RuleOptions, RuleSetResult, RuleSetSpec
from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.design.strata import Design
from markerlab.methods.rules.levels import items_of
from markerlab.methods.rules.mining import Criteria, Rules, mine
from markerlab.methods.rules.significance import (
    bonferroni,
    fisher_p,
    p_within_levels,
    permutation_p,
    strongest_by_chance,
)
from markerlab.methods.training import Training
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.selection.rules.between_features import mine_between_features
from markerlab.selection.rules.options import check_rules, criteria_of
from markerlab.selection.rules.summary import summarise
from markerlab.selection.rules.tables import Findings, Found, rule_set_tables


class Forecast(BaseModel):
    count: int
    seconds: float


class Permutations(BaseModel):
    spec: RuleSetSpec
    numbers: list[int]


class ByChance(BaseModel):
    statistics: list[float]


class Mining(BaseModel):
    spec: RuleSetSpec
    by_chance: list[float]


def warm_up() -> None:
    criteria = Criteria(0.5, "cohort", 0, 0, 4, False, "lift")
    mine(np.ones((2, 3), np.bool_), np.array([True, False]), criteria, 1)


def forecast_permutations(spec: RuleSetSpec, context: TaskContext) -> Forecast:
    checked = check_rules(spec, _cohort(spec, context))
    return Forecast(count=checked.options.permutations, seconds=checked.permuting_seconds)


def permute(work: Permutations, context: TaskContext) -> ByChance:
    spec, selection = work.spec, work.spec.selection
    cohort = _cohort(spec, context)
    options = check_rules(spec, cohort).options
    measured = load_log_values(context.storage, selection.dataset, selection.request, cohort)
    parts = by_block(selection).values() if selection.request.candidates.per_block else [selection]
    searches = []
    for part in parts:
        prepared = prepare(context.storage, part.dataset, part.request, cohort, spec.seed)
        selector = part.request.selector(True, prepared.feature_ids)
        searches.append((selector, prepared.training, measured.numbers(prepared.feature_ids)))

    def select_items(shuffled: Training) -> Flags:
        chosen = []
        for selector, own, numbers in searches:
            signature = selector.select(replace(own, outcome=shuffled.outcome, seed=shuffled.seed))
            chosen.append(numbers[signature.features])
        return _items(_columns(measured, np.concatenate(chosen)), options)

    criteria = criteria_of(options)
    design = load_design(context.storage, selection.dataset, selection.request, cohort)
    return ByChance(
        statistics=[
            strongest_by_chance(prepared.training, design, select_items, criteria, number)
            for number in work.numbers
        ]
    )


def mine_rules(work: Mining, context: TaskContext) -> Finished[RuleSetResult]:
    spec, selection = work.spec, work.spec.selection
    cohort = _cohort(spec, context)
    options = check_rules(spec, cohort).options
    criteria = criteria_of(options)
    measured = load_log_values(context.storage, selection.dataset, selection.request, cohort)
    signature = [feature.id for feature in spec.selected.features]
    values = _columns(measured, measured.numbers(signature))
    items, names = _items(values, options), signature
    if tissues := selection.request.tissues:
        names = [f"{name} ({each})" for each in (tissues.case, tissues.control) for name in names]

    design = load_design(context.storage, selection.dataset, selection.request, cohort)
    correction, classes = _correction(work, cohort), []
    for code, name in enumerate(cohort.class_names):
        consequent, p_adjusted = cohort.outcome.strata() == code, None
        mined = mine(items, consequent, criteria, options.max_rules)
        if correction == "permutation":
            p_adjusted = permutation_p(mined.rules, np.array(work.by_chance))
        elif correction == "bonferroni":
            p_values = _p_values(mined.rules, items, consequent, design)
            n_candidates, n_classes = (
                len(cohort.tissue_rows) * spec.selected.n_candidates,
                len(cohort.class_names),
            )
            p_adjusted = bonferroni(
                p_values, mined.rules, n_candidates, n_classes, criteria.max_items
            )
        classes.append(Found(name, mined, p_adjusted))
    between = mine_between_features(signature, names, items, classes, options)
    findings = Findings(names, classes, between.levels, between.barren)
    result, warnings = summarise(findings, cohort, criteria, correction, design.confounders)
    tables = rule_set_tables(findings, values, items)
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    return Finished[RuleSetResult](result=result, tables=stored, warnings=warnings)


def _cohort(spec: RuleSetSpec, context: TaskContext) -> Cohort:
    return load_cohort(context.storage, spec.selection.dataset, spec.selection.request)


def _columns(measured: LogValues, features: Integers) -> Floats:
    """With paired tissues, every feature in the case tissue and then every one in the control."""
    return np.hstack(list(measured.as_measured(features)))


def _items(values: Floats, options: RuleOptions) -> Flags:
    assert options.binning is not None
    return items_of(values, options.binning)


def _correction(work: Mining, cohort: Cohort) -> str:
    if work.by_chance:
        return "permutation"
    # Fisher's test takes samples to be independent.
    return "bonferroni" if cohort.patients.max() + 1 == len(cohort.rows) else "none"


def _p_values(rules: Rules, items: Flags, consequent: Flags, design: Design) -> Floats:
    if not design.confounders:
        return fisher_p(rules)
    within = p_within_levels(rules, items, consequent, design.strictest.levels)
    return np.maximum(fisher_p(rules), within)
