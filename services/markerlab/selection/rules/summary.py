"""A rule set's result, and its conclusion in words."""

from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.base import Notice
from markerlab.contracts.problems import joined, listed
from markerlab.contracts.rule_sets import ClassRules, Condition, Rule, RuleSetResult
from markerlab.methods.rules.levels import LEVELS
from markerlab.methods.rules.mining import Criteria
from markerlab.methods.rules.significance import LEVEL
from markerlab.selection.rules.tables import Barren, Findings, Found

_TOP = 5
_ALLOWING = {
    "permutation": "with the selection and the search repeated on shuffled classes",
    "bonferroni": "after correction for every rule that any selection could have led to",
}


def summarise(
    findings: Findings, cohort: Cohort, criteria: Criteria, correction: str, held_fixed: list[str]
) -> tuple[RuleSetResult, list[Notice]]:
    by_class = [_class_rules(findings.features, found) for found in findings.classes]
    n_rules = sum(each.n_rules for each in by_class)
    n_significant = sum(each.n_significant or 0 for each in by_class)
    conclusion = _conclusion(n_rules, n_significant, correction, held_fixed)
    warnings = [] if n_significant else [Notice(code="nothing_significant", message=conclusion)]
    if hopeless := [
        found.consequent
        for found in findings.classes
        if not criteria.attainable(len(cohort.rows), found.mined.rules.n_consequent)
    ]:
        message = (
            f"Not even a perfect rule for {listed(hopeless)} would pass: the class is too small "
            "for 'min_support', or too large for 'min_lift'. Lower that threshold."
        )
        warnings.append(Notice(code="unattainable_class", message=message))
    if findings.barren:
        message = _why_barren(findings.barren, criteria)
        warnings.append(Notice(code="no_feature_rules", message=message))
    everything = findings.classes + findings.levels
    if cut := [
        each.consequent for each in everything if len(each.mined.rules) < each.mined.n_found
    ]:
        message = (
            f"Only the best rules are listed for {listed(cut)}; the counts cover all. "
            "Raise 'max_rules' or 'max_feature_rules' for more."
        )
        warnings.append(Notice(code="rules_truncated", message=message))
    result = RuleSetResult(
        **dict(cohort.summary()),
        conclusion=conclusion,
        n_features=len(findings.features) // len(cohort.tissue_rows),
        n_rules=n_rules,
        n_feature_rules=sum(found.mined.n_found for found in findings.levels),
        n_significant=None if correction == "none" else n_significant,
        truncated=bool(cut),
        correction=correction,
        by_class=by_class,
        held_fixed=[] if correction == "none" else held_fixed,
    )
    return result, warnings


def _why_barren(barren: list[Barren], criteria: Criteria) -> str:
    message = f"No rule between features ends in {listed([each.feature for each in barren])}."
    crowded = [each for each in barren if each.largest_share > 1 / 2]
    if not crowded:
        return f"{message} Lower 'min_support' or 'min_lift'."
    least = min(each.largest_share for each in crowded)
    return (
        f"{message} For {len(crowded)} of them, one level holds at least {least:.0%} of the "
        "samples, as is usual with equal widths on skewed values. That leaves a rule little room "
        f"for a lift of {criteria.min_lift:g}, and the other levels few samples for 'min_support'. "
        "Use the 'binning' 'tertiles', or lower those thresholds."
    )


def _conclusion(n_rules: int, n_significant: int, correction: str, held_fixed: list[str]) -> str:
    if not n_rules:
        return "No rule for a class passes the thresholds."
    if correction == "none":
        return (
            f"The {n_rules:,} rules only describe these samples. Patients have several samples, "
            "so a test needs 'permutations'."
        )
    allowing = _ALLOWING[correction]
    if held_fixed:
        allowing = f"within levels of {joined(held_fixed)}, {allowing}"
    if not n_significant:
        return (
            f"None of the {n_rules:,} rules is significant {allowing}. "
            "They only describe these samples, and chance alone could give them."
        )
    return (
        f"{n_significant:,} of the {n_rules:,} rules are significant {allowing}. "
        "Their confidence and lift come from the samples that chose them, and will be lower in "
        "new ones."
    )


def _class_rules(features: list[str], found: Found) -> ClassRules:
    rules, p = found.mined.rules, found.p_adjusted
    columns = rules.items.T, rules.sizes, rules.support, rules.confidence, rules.lift
    rows = found.leading(_TOP)
    top = zip(rows, *(column[rows] for column in columns), strict=True)
    return ClassRules(
        name=found.consequent,
        n_rules=found.mined.n_found,
        n_significant=None if p is None else (p <= LEVEL).sum(),
        top_rules=[
            Rule(
                antecedent=[
                    Condition(
                        feature=features[item // len(LEVELS)], level=LEVELS[item % len(LEVELS)]
                    )
                    for item in items[:size]
                ],
                support=support,
                confidence=confidence,
                lift=lift,
                p_adjusted=None if p is None else p[row],
            )
            for row, items, size, support, confidence, lift in top
        ],
        top_features=[
            features[each] for each in found.most_repeated()[:_TOP] if found.repeats[each].any()
        ],
    )
