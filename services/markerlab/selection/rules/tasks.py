"""A rule set's tasks."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from markerlab.analyses.selections import by_block
from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.features import prepare
from markerlab.cohorts.log_values import LogValues, load_log_values
from markerlab.contracts.rule_sets import RuleOptions, RuleSetResult, RuleSetSpec
from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.rules.levels import LEVELS, items_of
from markerlab.methods.rules.mining import Criteria, Mined, mine
from markerlab.methods.rules.significance import bonferroni_p, permutation_p, strongest_by_chance
from markerlab.methods.training import Training
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.selection.rules.options import DEFAULT_CONSEQUENTS, check_rules, criteria_of
from markerlab.selection.rules.summary import summarise
from markerlab.selection.rules.tables import Findings, Found, item_name, rule_set_tables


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
    return ByChance(
        statistics=[
            strongest_by_chance(prepared.training, select_items, criteria, number)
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

    classes = []
    for code, name in enumerate(cohort.class_names):
        mined = mine(items, cohort.outcome.strata() == code, criteria, options.max_rules)
        classes.append(Found(name, mined, _p_adjusted(mined, work, cohort, criteria)))
    levels = []
    for item in _consequent_items(options, signature, classes):
        others = items & (np.arange(items.shape[1]) != item)
        mined = mine(others, items[:, item], criteria, options.max_feature_rules)
        if mined.n_found:
            levels.append(Found(item_name(names, item), mined))

    findings = Findings(names, classes, levels)
    result, warnings = summarise(findings, cohort, criteria, _correction(work, cohort))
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
    return "bonferroni" if cohort.summary().n_patients == len(cohort.rows) else "none"


def _p_adjusted(mined: Mined, work: Mining, cohort: Cohort, criteria: Criteria) -> Floats | None:
    correction = _correction(work, cohort)
    if correction == "permutation":
        return permutation_p(mined.rules, np.array(work.by_chance))
    if correction == "none":
        return None
    n_candidates = len(cohort.tissue_rows) * work.spec.selected.n_candidates
    return bonferroni_p(mined.rules, n_candidates, len(cohort.class_names), criteria.max_items)


def _consequent_items(
    options: RuleOptions, signature: list[str], classes: list[Found]
) -> list[int]:
    repeats = np.sum([found.mined.repeats for found in classes], axis=0)
    by_feature = np.arange(len(repeats)).reshape(-1, len(signature), len(LEVELS)).swapaxes(0, 1)
    if options.consequents is None:
        order = np.argsort(-repeats[by_feature].sum(axis=(1, 2)), kind="stable")
        features = order[:DEFAULT_CONSEQUENTS].tolist()
    else:
        features = [signature.index(name) for name in dict.fromkeys(options.consequents)]
    return [int(item) for item in by_feature[features].ravel()]
