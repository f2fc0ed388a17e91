"""The tables behind the plots of performance, from predictions for unseen patients."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_curve

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.assessment.intervals import wilson_interval
from markerlab.methods.outcomes import Classes, Continuous, Outcome, Survival
from markerlab.methods.predictions import Predictions

_FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)


def diagnostic_tables(
    outcome: Outcome, class_names: Sequence[str], repeats: Sequence[Predictions], folds: Integers
) -> dict[str, pa.Table]:
    """Counts come from the first repeat, so that a sample counts once."""
    match outcome:
        case Classes():
            return _class_tables(outcome, class_names, repeats, folds)
        case Continuous():
            actual, predicted = outcome.values, repeats[0].score
            columns = {"actual": actual, "predicted": predicted, "residual": actual - predicted}
            return {"residuals": pa.table(columns)}
        case Survival():
            return {}  # its tables are those of the risk groups


def _class_tables(
    outcome: Classes, class_names: Sequence[str], repeats: Sequence[Predictions], folds: Integers
) -> dict[str, pa.Table]:
    first = repeats[0]
    k, names = len(class_names), np.array(class_names, object)
    codes = range(k) if k > 2 else [1]
    cells = np.bincount(outcome.codes * k + first.call, minlength=k * k)
    return {
        "roc": pa.concat_tables(_roc(names[code], outcome, code, repeats, folds) for code in codes),
        "calibration": pa.concat_tables(
            _calibration(names[code], outcome.codes == code, first.probability[code])
            for code in codes
        ),
        "confusion": pa.table(
            {"actual": names.repeat(k), "predicted": np.tile(names, k), "count": cells}
        ),
    }


def _roc(
    name: str, outcome: Classes, code: int, repeats: Sequence[Predictions], folds: Integers
) -> pa.Table:
    """The mean of the folds' curves, whose area is the mean of their AUCs."""
    curves, truth = [], outcome.codes == code
    for predictions, fold_of in zip(repeats, folds, strict=True):
        scores = predictions.probability[code] if outcome.n_classes > 2 else predictions.score
        for rows in (fold_of == fold for fold in np.unique(fold_of)):
            if 0 < truth[rows].mean() < 1:
                curves.append(
                    np.interp(_FALSE_POSITIVE_RATES, *roc_curve(truth[rows], scores[rows])[:2])
                )
    rates = np.append(0, _FALSE_POSITIVE_RATES) if curves else np.empty(0)
    sensitivity = np.append(0, np.mean(curves, axis=0)) if curves else rates
    return pa.table(
        {
            "class": pa.repeat(name, len(rates)),
            "false_positive_rate": rates,
            "sensitivity": sensitivity,
        }
    )


def _calibration(name: str, truth: Flags, chances: Floats) -> pa.Table:
    """Groups of at least ten samples, by predicted probability."""
    edges = np.quantile(chances, np.linspace(0, 1, min(max(len(truth) // 10, 1), 8) + 1)[1:-1])
    groups, rows = np.searchsorted(edges, chances), []
    for own in (groups == group for group in np.unique(groups)):
        share, n = truth[own].mean(), int(own.sum())
        observed = wilson_interval(share, share * (1 - share) / n, (0, 1), n, inflation=1)
        counts = {"class": name, "n_samples": n, "predicted": chances[own].mean()}
        rows.append(counts | {"observed": share, "low": observed.low, "high": observed.high})
    return pa.Table.from_pylist(rows)
