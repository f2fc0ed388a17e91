"""The tables behind the plots of performance, from predictions for unseen patients."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_curve

from markerlab.methods.arrays import Flags, Floats
from markerlab.methods.assessment.intervals import wilson_interval
from markerlab.methods.clinical.calibration import risk_bins
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.predictions import Predictions

_LEAST_IN_BIN, _MOST_BINS = 10, 8


def diagnostic_tables(
    outcome: Outcome, class_names: Sequence[str], repeats: Sequence[Predictions]
) -> dict[str, pa.Table]:
    """Counts come from the first repeat, so that a sample counts once."""
    match outcome:
        case Classes():
            return _class_tables(outcome, class_names, repeats)
        case Continuous():
            actual, predicted = outcome.values, repeats[0].score
            columns = {"actual": actual, "predicted": predicted, "residual": actual - predicted}
            return {"residuals": pa.table(columns)}
        case Survival():
            return {}  # its tables are those of the risk groups


def _class_tables(
    outcome: Classes, class_names: Sequence[str], repeats: Sequence[Predictions]
) -> dict[str, pa.Table]:
    first = repeats[0]
    k, names = len(class_names), np.array(class_names, object)
    codes = range(k) if k > 2 else [1]
    cells = np.bincount(outcome.codes * k + first.call, minlength=k * k)
    return {
        "roc": pa.concat_tables(_roc(names[code], outcome, code, repeats) for code in codes),
        "calibration": pa.concat_tables(
            _calibration(names[code], outcome.codes == code, first.probability[code])
            for code in codes
        ),
        "confusion": pa.table(
            {"actual": names.repeat(k), "predicted": np.tile(names, k), "count": cells}
        ),
    }


def _roc(name: str, outcome: Classes, code: int, repeats: Sequence[Predictions]) -> pa.Table:
    """Of all predictions together, as one threshold must serve every patient.

    A mean of the folds' curves would give each fold a threshold of its own, and look far better
    at the ends.
    """
    truth = np.tile(outcome.codes == code, len(repeats))
    scores = np.concatenate(
        [each.probability[code] if outcome.n_classes > 2 else each.score for each in repeats]
    )
    rates, sensitivity, thresholds = roc_curve(truth, scores, drop_intermediate=False)
    hits, false_alarms = truth.sum() * sensitivity, (~truth).sum() * rates
    misses, cleared = hits[-1] - hits, false_alarms[-1] - false_alarms
    with np.errstate(invalid="ignore"):
        values = {"ppv": hits / (hits + false_alarms), "npv": cleared / (cleared + misses)}
    return pa.table(
        {
            "class": pa.repeat(name, len(rates)),
            "threshold": pa.array(thresholds, mask=np.isinf(thresholds)),
            "false_positive_rate": rates,
            "sensitivity": sensitivity,
            "specificity": 1 - rates,
            **{label: pa.array(own, from_pandas=True) for label, own in values.items()},
        }
    )


def _calibration(name: str, truth: Flags, chances: Floats) -> pa.Table:
    rows = []
    for own in risk_bins(chances, _LEAST_IN_BIN, _MOST_BINS):
        share, n = truth[own].mean(), int(own.sum())
        observed = wilson_interval(share, share * (1 - share) / n, (0, 1), n, inflation=1)
        counts = {"class": name, "n_samples": n, "predicted": chances[own].mean()}
        rows.append(counts | {"observed": share, "low": observed.low, "high": observed.high})
    return pa.Table.from_pylist(rows)
