"""Net benefit: what acting on a model's risks gains, at each threshold of risk (Vickers 2006)."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from markerlab.evaluation.clinical.unseen import Tables, Unseen
from markerlab.methods.arrays import Flags, Floats
from markerlab.methods.clinical.decisions import net_benefit
from markerlab.methods.clinical.horizons import can_score, risks_above
from markerlab.methods.outcomes import Classes, Survival

_THRESHOLDS = np.arange(1, 100) / 100


def decision_curves(unseen: Unseen, prevalence: float | None) -> Tables:
    """With a `prevalence`, the risks are for it, and the two classes are weighted to it."""
    models = {"model": unseen.risks, **unseen.rivals, "treat_all": np.ones_like(unseen.risks)}
    curves = [
        pa.table(
            {name: pa.repeat(value, len(benefit)) for name, value in labels.items()}
            | {"strategy": pa.repeat(strategy, len(benefit)), "threshold": _THRESHOLDS}
            | {"net_benefit": pa.array(benefit, from_pandas=True)}
        )
        for strategy, risks in models.items()
        for labels, benefit in _benefits(unseen, risks, prevalence)
    ]
    return {"decision_curve": pa.concat_tables(curves)} if curves else {}


def _benefits(
    unseen: Unseen, risks: Floats, prevalence: float | None
) -> Iterator[tuple[dict[str, pa.Scalar], Floats]]:
    outcome, names = unseen.cohort.outcome, unseen.cohort.class_names
    if isinstance(outcome, Classes):
        for code in range(len(names)) if len(names) > 2 else [1]:
            benefit = _of_class(outcome.codes == code, risks[code], prevalence)
            yield {"class": pa.scalar(names[code])}, benefit
    if isinstance(outcome, Survival):
        unit = pa.scalar(unseen.time_unit, pa.string())
        for time, own, models_own in zip(unseen.horizons, risks, unseen.risks, strict=True):
            if can_score(outcome, time, models_own):
                when = {"time": pa.scalar(time, pa.float64()), "time_unit": unit}
                yield when, _by_time(outcome, time, own)


def _of_class(truth: Flags, risks: Floats, prevalence: float | None) -> Floats:
    share, treated = prevalence or truth.mean(), risks >= _THRESHOLDS[:, None]
    rightly = share * treated[:, truth].mean(axis=1)
    wrongly = (1 - share) * treated[:, ~truth].mean(axis=1)
    return net_benefit(rightly + wrongly, rightly, _THRESHOLDS)


def _by_time(outcome: Survival, time: float, risks: Floats) -> Floats:
    treated = (risks >= _THRESHOLDS[:, None]).mean(axis=1)
    with_event = np.where(treated > 0, treated * risks_above(outcome, time, risks, _THRESHOLDS), 0)
    return net_benefit(treated, with_event, _THRESHOLDS)
