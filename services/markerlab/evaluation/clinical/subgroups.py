"""The same predictions, judged within each subgroup. Nothing is refitted or rescaled there."""

from collections.abc import Sequence

import numpy as np

from markerlab.cohorts.covariates import subgroups_of
from markerlab.cohorts.samples import MISSING
from markerlab.evaluation.clinical.calibration import calibration_of
from markerlab.evaluation.clinical.unseen import Tables, Unseen, table_of, with_limits
from markerlab.methods.arrays import Flags, Texts
from markerlab.methods.assessment.bootstrap import Bootstrap
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.clinical.added_value import interaction_p_value

_TOO_FEW = Estimate(None, reason="It has too few patients of a class, or events.")


def subgroup_table(unseen: Unseen, columns: Sequence[str], with_calls: bool) -> Tables:
    """Without `with_calls`, only what the order of the scores gives."""
    rows = []
    for column in columns:
        levels = subgroups_of(unseen.cohort, column)
        interaction = {"interaction_p_value": _interaction(unseen, levels)}
        # The lower half of a number comes first.
        for level in sorted(set(levels) - {MISSING}, key=lambda text: text.replace("≤", "<")):
            judged = _judge(unseen, levels == level, with_calls)
            rows.append({"column": column, "level": level} | judged | interaction)
    return {"subgroups": table_of(rows, ["reason"])} if rows else {}


def _judge(unseen: Unseen, members: Flags, with_calls: bool) -> dict[str, object]:
    whole = unseen.cohort
    cohort = whole.without(whole.sample_ids[~members].tolist())
    outcome, predictions = cohort.outcome, unseen.predictions.of_samples(members)
    estimates, calibration = {}, None
    if cohort.scarcest() >= 2:
        one_fold, rng = np.zeros((1, len(outcome)), np.int64), np.random.default_rng(0)
        bootstrap = Bootstrap(outcome, cohort.patients, one_fold, rng, unseen.cross_validated)
        estimates = bootstrap.estimates(bootstrap.draws([predictions]))
        log_hazards = unseen.log_hazards[members] if len(unseen.log_hazards) else np.empty(0)
        calibration = calibration_of(outcome, predictions, log_hazards)
    name = whole.outcome.metrics()[0].name
    primary = estimates.get(name, _TOO_FEW)
    row: dict[str, object] = {"n_samples": len(outcome)}
    if outcome.n_events() is not None:
        row["n_events"] = outcome.n_events()
    row |= {"metric": name, "value": primary.value, "low": primary.low, "high": primary.high}
    if with_calls:
        for other in ("sensitivity", "specificity", "brier") if whole.class_names else ():
            row |= with_limits(other, estimates.get(other, _TOO_FEW))
        row["calibration_slope"] = calibration and calibration.slope
        if outcome.n_events() is None:
            row["mean_predicted"] = calibration and calibration.mean_predicted
            row["mean_observed"] = calibration and calibration.mean_observed
    return row | {"reason": primary.reason}


def _interaction(unseen: Unseen, levels: Texts) -> float | None:
    """Null for more than two classes, which have no one score."""
    if len(unseen.signature) > 1:
        return None
    known, cohort = levels != MISSING, unseen.cohort
    groups = np.unique(levels[known], return_inverse=True)[1]
    score = unseen.predictions.score[known]
    return interaction_p_value(score, groups, cohort.outcome[known], cohort.patients[known])
