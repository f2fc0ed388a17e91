"""From a preset to every parameter, and what the work will cost."""

from dataclasses import dataclass, fields
from math import comb

from markerlab.analyses.selections import by_block
from markerlab.cohorts.cohort import Cohort
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.contracts.rule_sets import RuleOptions, RuleSetSpec
from markerlab.methods.rules.levels import LEVELS
from markerlab.methods.rules.mining import Criteria

DEFAULT_CONSEQUENTS = 10

_STANDARD = {
    "binning": "tertiles",
    "min_support": 0.1,
    "support_of": "consequent",
    "min_confidence": 0.0,
    "min_lift": 1.1,
    "max_items": 4,
    "improving": True,
    "rank_by": "g_statistic",
}
_PAPER = _STANDARD | {
    "binning": "equal_width",
    "min_support": 0.3,
    "support_of": "cohort",
    "improving": False,
    "rank_by": "lift",
}
_PRESETS = {"quick": _STANDARD, "standard": _STANDARD, "paper": _PAPER}
_PERMUTATION_SECONDS = {"quick": 3, "standard": 30, "paper": 0}
_FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS = 99, 199
_MOST_MINING_SECONDS = 3600
_MOST_ROWS = 3_000_000


@dataclass(frozen=True)
class CheckedRules:
    options: RuleOptions
    permuting_seconds: float
    mining_seconds: float


def criteria_of(options: RuleOptions) -> Criteria:
    return Criteria(**{field.name: getattr(options, field.name) for field in fields(Criteria)})


def check_rules(spec: RuleSetSpec, cohort: Cohort) -> CheckedRules:
    """Refuses what cannot be mined."""
    if not cohort.class_names:
        raise Refusal(
            "unsuitable_outcome",
            f"Rules describe classes, not a {spec.selection.request.outcome.type} outcome. "
            "Use marker statistics, or select again with a 'class' outcome.",
        )
    signature = [feature.id for feature in spec.selected.features]
    for name in sorted(set(spec.options.consequents or []) - set(signature)):
        detail = f"'consequents' names {listed([name])}, which is not in the signature."
        raise Refusal("unknown_feature", f"{detail} {choices(name, signature)}")
    given = spec.options.model_dump(include=set(RuleOptions.model_fields), exclude_none=True)
    options = RuleOptions.model_validate(_PRESETS[spec.options.preset] | given)

    n_tissues, n_classes = len(cohort.tissue_rows), len(cohort.class_names)
    n_columns = n_tissues * len(signature)
    asked = options.consequents
    n_consequents = min(DEFAULT_CONSEQUENTS, len(signature)) if asked is None else len(asked)
    n_levels = len(LEVELS) * n_tissues * n_consequents
    criteria = criteria_of(options)
    per_consequent = criteria.cpu_seconds(len(cohort.rows), n_columns)
    mining = per_consequent * (n_classes + n_levels)
    possible = sum(
        comb(n_columns, size) * len(LEVELS) ** size for size in range(criteria.max_items)
    )
    rows = n_classes * min(options.max_rules, possible)
    _refuse_excess(mining, rows + n_levels * min(options.max_feature_rules, possible))

    selector = spec.selection.request.selector(signature_only=True)
    n_searches = len(by_block(spec.selection)) if spec.selection.request.candidates.per_block else 1
    each = n_searches * selector.cpu_seconds(
        cohort.outcome, spec.selected.n_candidates // n_searches
    )
    each += per_consequent * n_classes
    permutations = options.permutations
    if permutations is None:
        affordable = min(int(_PERMUTATION_SECONDS[options.preset] / each), _MOST_PERMUTATIONS)
        permutations = affordable if affordable >= _FEWEST_PERMUTATIONS else 0
    options = options.model_copy(update={"permutations": permutations})
    return CheckedRules(options, permutations * each, mining)


def _refuse_excess(seconds: float, rows: int) -> None:
    if seconds > _MOST_MINING_SECONDS:
        raise Refusal(
            "too_much_work",
            f"Mining could take {seconds / 3600:.1f} hours, and the limit is one. "
            "Lower 'max_items', raise 'min_support', or name fewer 'consequents'.",
        )
    if rows > _MOST_ROWS:
        raise Refusal(
            "too_much_work",
            f"The tables could have {rows:,} rows, and the limit is {_MOST_ROWS:,}. "
            "Lower 'max_rules' or 'max_feature_rules', or name fewer 'consequents'.",
        )
