"""A report's opening: is there a signal, how strong, does it beat the baselines, how stable."""

from bisect import bisect
from collections.abc import Sequence

from markerlab.contracts.evaluations import (
    COMBINED,
    AssociationTest,
    BaselineScore,
    Check,
    EvaluationResult,
)
from markerlab.contracts.problems import joined
from markerlab.methods.assessment.sequential import LEVEL
from markerlab.methods.outcomes import Outcome
from markerlab.studies.report.wording import interval, name, number

_STABILITY_STEPS = (0.4, 0.75)  # where Nogueira's index becomes fairly stable, and stable
_MOST_NAMED = 5


def summary(
    result: EvaluationResult, outcome: type[Outcome], adjusted_for: Sequence[str] = ()
) -> list[str]:
    """The first is the headline."""
    if result.verdict == "apparent":
        return [_headline(result, outcome), _apparent(result)]
    parts = (
        _headline(result, outcome),
        *_scores(result, outcome.chance),
        _adjustment(result, adjusted_for),
        _meaning(result),
        _explaining_columns(result),
        _prespecified(result),
        _baselines(result),
        _nonlinear(result, outcome.chance),
        _covariates(result),
        _stability(result),
        _search(result),
    )
    return [part for part in parts if part]


def _headline(result: EvaluationResult, outcome: type[Outcome]) -> str:
    match result.verdict:
        case "signal":
            least = min(check.estimate.low or 0 for check in result.checks)
            level = bisect(outcome.strength_steps, least)
            return f"There is a {('weak', 'moderate', 'strong')[level]} signal."
        case "confounded":
            return f"The result is confounded with {_variables(_most_cautious(result))}."
        case "association":
            return "There is an association, but this signature is not shown to predict."
        case "apparent":
            return "The result is only apparent, and is no evidence of a signal."
        case _:
            return "There is no evidence of a signal."


def _apparent(result: EvaluationResult) -> str:
    return (
        "The features were chosen on these same patients, so every score here, such as the "
        f"{name(result.primary_metric)} of {number(result.metrics[result.primary_metric].value)}, "
        "is too high and says nothing of new patients."
    )


def _most_cautious(result: EvaluationResult) -> Check:
    """The check with the lowest score, of those that decided the verdict."""
    overall, *within = result.checks
    deciding = result.checks
    if result.verdict == "confounded":
        failed = [check for check in within if check.passed is False]
        deciding = [check for check in failed if len(check.within) == 1] or failed
    elif result.verdict != "signal":
        deciding = [overall]
    return min(
        deciding, key=lambda check: -2 if check.estimate.value is None else check.estimate.value
    )


def _variables(check: Check) -> str:
    names = joined([repr(each) for each in check.within])
    return f"{names} together" if len(check.within) > 1 else names


def _scores(result: EvaluationResult, chance: float) -> list[str]:
    """The most cautious figure comes first."""
    overall, cautious, metric = (
        result.checks[0],
        _most_cautious(result),
        name(result.primary_metric),
    )
    if overall.estimate.value is None:
        return [f"No {metric} could be measured. {overall.estimate.reason}"]
    if cautious is overall:
        sentences = [
            f"On patients that it had not seen, the procedure's {metric} is {_figure(overall)}, "
            f"where chance is {chance:g}."
        ]
        if held := [check for check in result.checks[1:] if check.passed]:
            sentences.append(f"It holds within the levels of {'; '.join(map(_variables, held))}.")
        return sentences
    if cautious.estimate.value is None:
        first = (
            f"Patients who are alike in {_variables(cautious)} never differ in outcome, so the "
            "two cannot be told apart."
        )
    else:
        first = (
            f"On patients that it had not seen, and within the levels of {_variables(cautious)}, "
            f"the procedure's {metric} is {_figure(cautious)}, where chance is {chance:g}."
        )
    return [
        first,
        f"Over all patients it is {_figure(overall)}, which includes whatever "
        f"{_variables(cautious)} would predict.",
    ]


def _figure(check: Check) -> str:
    estimate = check.estimate
    facts = f"95% interval {number(estimate.low)} to {number(estimate.high)}"
    if check.p_value is not None:
        facts += f"; p = {check.p_value:.2g} from {check.shuffles} shuffles of the outcome"
    return f"{number(estimate.value)} ({facts})"


def _meaning(result: EvaluationResult) -> str | None:
    """What follows from a verdict other than a signal, and what would help."""
    association = result.association
    if result.verdict == "signal" or association is None:
        return None
    found = f"A test of all the candidates together gives p = {association.p_value:.2g}"
    if result.verdict == "association":
        return f"{found}. {_advice(association)}"
    if result.verdict == "confounded":
        if association.p_value <= LEVEL:
            return (
                f"{found}, even within those levels, so there may be markers that this signature "
                "missed. Try a study within one level."
            )
        return (
            "So the markers are not shown to be the outcome's own. It would take more patients "
            "who are alike in that respect and differ in outcome."
        )
    noise = f"The signature may be noise. With {result.n_patients:,} patients,"
    if result.detectable is None:
        return f"{noise} even a large effect could have been missed."
    return (
        f"{noise} a real one whose {name(result.primary_metric)} is below "
        f"{number(result.detectable)} could well have been missed."
    )


def _advice(association: AssociationTest) -> str:
    patterns = association.patterns
    if patterns["non_linear"] < min(patterns["sum"], patterns["top_ten"], patterns["maximum"]):
        return (
            "It seems not to be linear, so try the method 'pso' or 'ibcga', or the filter's "
            "'forest' ranking with the model 'svm'."
        )
    if patterns["sum"] < patterns["top_ten"]:
        return "It is spread widely, so a larger 'max_features' or more patients would help."
    return "More patients would help to tell which features carry it."


def _explaining_columns(result: EvaluationResult) -> str | None:
    if not result.explaining_columns or not result.checks[0].passed:
        return None
    columns = sorted(result.explaining_columns, key=lambda each: each.estimate.value or 0)
    named = [f"{each.column!r} ({number(each.estimate.value)})" for each in columns[:_MOST_NAMED]]
    return (
        f"The {name(result.primary_metric)} is much lower within the levels of {joined(named)}. "
        "That is to be expected of what follows from the outcome; give anything else a role in "
        "'design'."
    )


def _prespecified(result: EvaluationResult) -> str | None:
    if result.prespecified is None:
        return None
    return (
        "This rests on the request's word that the features were chosen without these patients. "
        f"Their source: {result.prespecified}"
    )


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
    told_elsewhere = ("no_features", COMBINED, "nonlinear")
    if baseline.name in told_elsewhere or low is None or high is None:
        return None
    if low > 0:
        return "better than"
    return "worse than" if high < 0 else "about as well as"


def _nonlinear(result: EvaluationResult, chance: float) -> str | None:
    """Only when it clearly beats both the signature and chance."""
    baseline = next((each for each in result.baselines if each.name == "nonlinear"), None)
    if baseline is None or result.verdict == "confounded":
        return None
    score, advantage = baseline.metrics[result.primary_metric], baseline.advantage
    if score.low is None or score.low <= chance or advantage.high is None or advantage.high >= 0:
        return None
    sentence = (
        "A non-linear model of all features does clearly better "
        f"({name(result.primary_metric)} {number(score.value)}), so the signature misses "
        "something, such as U-shaped effects or many small ones."
    )
    if len(result.checks) > 1:
        sentence += f" That figure includes whatever {_variables(result.checks[-1])} would predict."
    return sentence


def _adjustment(result: EvaluationResult, adjusted_for: Sequence[str]) -> str | None:
    if not adjusted_for:
        return None
    [combined] = (each for each in result.baselines if each.name == COMBINED)
    return (
        "That is for the markers alone, without the part of them that "
        f"{joined([repr(each) for each in adjusted_for])} would explain. With the covariates, the "
        f"{name(result.primary_metric)} is {interval(combined.metrics[result.primary_metric])}."
    )


def _covariates(result: EvaluationResult) -> str | None:
    added, gain = result.added_value, result.gain_over_covariates
    if added is None:
        return None
    names = joined([repr(each) for each in added.covariates])
    if added.p_value is None:
        reason = added.per_sd.reason or "It follows from them."
        return f"Whether the signature adds to {names} could not be tested. {reason}"
    facts = f"p = {added.p_value:.2g}, allowing for cross-validation"
    if not added.adds:
        sentence = f"There is no evidence that the signature adds to {names} ({facts})."
    elif result.verdict == "confounded":
        sentence = f"The signature adds to {names} ({facts}), but that may be the confounding."
    else:
        sentence = f"The signature adds to {names} ({facts})."
    if added.per_sd.value is not None:
        of_class = "" if added.of_class is None else f" of {added.of_class!r}"
        sentence += (
            f" So adjusted, the {added.measure}{of_class} per standard deviation of its score is "
            f"{interval(added.per_sd)}."
        )
    if gain is not None and gain.low is not None:
        sentence += f" Adding it changes the {name(result.primary_metric)} by {interval(gain)}."
    return sentence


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
