"""A report's opening: is there a signal, how strong, does it beat the baselines, how stable."""

from bisect import bisect

from markerlab.contracts.evaluations import BaselineScore, EvaluationResult
from markerlab.contracts.problems import joined
from markerlab.methods.outcomes import Outcome
from markerlab.studies.report.wording import name, number

_STABILITY_STEPS = (0.4, 0.75)  # where Nogueira's index becomes fairly stable, and stable


def summary(result: EvaluationResult, outcome: type[Outcome]) -> list[str]:
    """The first is the headline."""
    if result.estimate == "apparent":
        return [_headline(result, outcome), _apparent(result)]
    parts = (
        _headline(result, outcome),
        _strength(result, outcome.chance),
        _baselines(result),
        _covariates(result),
        _stability(result),
        _search(result),
    )
    return [part for part in parts if part]


def _headline(result: EvaluationResult, outcome: type[Outcome]) -> str:
    if result.verdict != "signal":
        return "There is no evidence of a signal."
    level = bisect(outcome.strength_steps, result.metrics[result.primary_metric].value or 0)
    return f"There is a {('weak', 'moderate', 'strong')[level]} signal."


def _apparent(result: EvaluationResult) -> str:
    return (
        "The request names features that were chosen on these same patients, so every score here, "
        f"such as the {name(result.primary_metric)} of "
        f"{number(result.metrics[result.primary_metric].value)}, is too high and says nothing of "
        "new patients."
    )


def _strength(result: EvaluationResult, chance: float) -> str:
    metric = result.metrics[result.primary_metric]
    if metric.value is None:
        return f"No {name(result.primary_metric)} could be measured. {metric.reason}"
    sentence = (
        f"On patients that it had not seen, the procedure's {name(result.primary_metric)} is "
        f"{number(metric.value)} (95% interval {number(metric.low)} to {number(metric.high)}), "
        f"where chance is {chance:g}."
    )
    if test := result.permutation_test:
        sentence += f" With {test.permutations} shuffles of the outcome, p = {test.p_value:.2g}."
    if result.verdict == "signal":
        return sentence
    return f"{sentence} The interval does not lie above chance, so the signature may be noise."


def _baselines(result: EvaluationResult) -> str | None:
    groups: dict[str, list[str]] = {"better than": [], "about as well as": [], "worse than": []}
    for baseline in result.baselines:
        if relation := _relation(baseline):
            facts = number(baseline.metrics[result.primary_metric].value)
            if baseline.name in ("lasso", "elastic_net"):
                digits = 1 if baseline.mean_features < 2 else 0
                facts += f", with {round(baseline.mean_features, digits):g} features"
            groups[relation].append(f"the {name(baseline.name)} ({facts})")
    clauses = [f"{relation} {joined(names)}" for relation, names in groups.items() if names]
    return f"Within the uncertainty, it does {'; and '.join(clauses)}." if clauses else None


def _relation(baseline: BaselineScore) -> str | None:
    low, high = baseline.advantage.low, baseline.advantage.high
    if baseline.name in ("no_features", "covariates_and_signature") or low is None or high is None:
        return None
    if low > 0:
        return "better than"
    return "worse than" if high < 0 else "about as well as"


def _covariates(result: EvaluationResult) -> str | None:
    gain = result.gain_over_covariates
    if gain is None or gain.low is None:
        return None
    return (
        f"Added to the covariates, the signature changes their {name(result.primary_metric)} by "
        f"{number(gain.value)} ({number(gain.low)} to {number(gain.high)}), which is "
        f"{'' if gain.low > 0 else 'no '}evidence that it adds to them."
    )


def _stability(result: EvaluationResult) -> str | None:
    stability = result.stability
    if stability.nogueira is None:
        return None
    word = ("unstable", "fairly stable", "stable")[bisect(_STABILITY_STEPS, stability.nogueira)]
    kept = sum(feature.frequency >= 0.5 for feature in stability.features)
    sentence = (
        f"The choice of markers is {word}: {kept or 'none'} of the {len(stability.features)} "
        f"came up in at least half of the folds (Nogueira's index {number(stability.nogueira)})."
    )
    if result.verdict != "signal":
        sentence += " Folds share most patients, so noise can look stable too."
    return sentence


def _search(result: EvaluationResult) -> str | None:
    if result.search_score is None:
        return None
    return (
        f"The search's own score, {number(result.search_score)}, was reached on the patients that "
        "chose the markers. It is high on noise too, and should not be quoted."
    )
