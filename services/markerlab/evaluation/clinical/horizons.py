"""Discrimination, calibration and the Brier score of survival, at each horizon."""

from markerlab.contracts.clinical import HorizonScore
from markerlab.evaluation.clinical.unseen import Tables, Unseen, as_metric, table_of, with_limits
from markerlab.methods.arrays import Floats
from markerlab.methods.assessment.intervals import Estimate
from markerlab.methods.clinical.calibration import risk_bins
from markerlab.methods.clinical.horizons import Status, can_score, observed_risk
from markerlab.methods.outcomes import Survival

_LEAST_IN_BIN, _MOST_BINS = 25, 5


def at_horizons(unseen: Unseen, outcome: Survival) -> tuple[list[HorizonScore], Tables]:
    scores, rows, bins = [], [], []
    for time, risks in zip(unseen.horizons, unseen.risks, strict=True):
        score = _score(unseen, outcome, time, risks)
        scores.append(score)
        if score.auc.value is None:
            continue
        when = {"time": time, "time_unit": unseen.time_unit}
        rows.append(
            when
            | {"n_events": score.n_events, "n_at_risk": score.n_at_risk}
            | with_limits("auc", score.auc)
            | with_limits("brier", score.brier)
            | {"null_brier": score.null_brier, "predicted_risk": score.predicted_risk}
            | with_limits("observed_risk", score.observed_risk)
        )
        for own in risk_bins(risks, _LEAST_IN_BIN, _MOST_BINS):
            observed = observed_risk(outcome[own], time)
            sizes = {"n_samples": int(own.sum()), "predicted": risks[own].mean()}
            limits = {"observed": observed.value, "low": observed.low, "high": observed.high}
            bins.append(when | sizes | limits)
    if not rows:
        return scores, {}
    return scores, {
        "horizons": table_of(rows, ["time_unit"]),
        "survival_calibration": table_of(bins, ["time_unit"]),
    }


def _score(unseen: Unseen, outcome: Survival, time: float, risks: Floats) -> HorizonScore:
    status = Status.at(time, outcome, unseen.cohort.patients)
    counts = {"time": time, "n_events": status.happened.sum(), "n_at_risk": status.survived.sum()}
    if not can_score(outcome, time, risks):
        reason = "It needs an event before it, and follow-up beyond it here and in training."
        none = as_metric(Estimate(None, reason=reason))
        return HorizonScore(
            **counts, auc=none, brier=none, null_brier=None, predicted_risk=None, observed_risk=none
        )
    observed = observed_risk(outcome, time)
    risk = observed.value or 0
    return HorizonScore(
        **counts,
        auc=as_metric(status.auc(unseen.predictions.score, unseen.inflation)),
        brier=as_metric(status.brier(risks, unseen.inflation)),
        null_brier=risk * (1 - risk),
        predicted_risk=risks.mean(),
        observed_risk=as_metric(observed),
    )
