"""Ridge, lasso and elastic net for all three outcomes, by coordinate descent along a penalty path.

It minimises loss / n + penalty * (l1_ratio |b| + (1 - l1_ratio) b'b / 2), as in Friedman, Hastie
and Tibshirani (J Stat Softw 33, 2010).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.compiled import kernel
from markerlab.methods.outcomes import Continuous, Outcome

_N_PENALTIES = 30
_PATIENCE = 5  # penalties past the best, before cross-validation stops looking
_MAX_NEWTON_STEPS = 200
_MAX_SWEEPS = 1000


@dataclass(frozen=True)
class LinearFit:
    coefficients: Floats
    intercept: float


@kernel
def _combine(columns: Singles, coefficients: Floats) -> Floats:
    total = np.zeros(columns.shape[1])
    for j in np.flatnonzero(coefficients):
        for i in range(len(total)):
            total[i] += coefficients[j] * columns[j, i]
    return total


@kernel
def _newton_step(
    columns: Singles,
    active: Integers,
    residual: Floats,
    curvature: Floats,
    l1: float,
    l2: float,
    tolerance: float,
    coefficients: Floats,
) -> tuple[float, float]:
    """Minimise the penalised quadratic model in place; return the intercept's shift and gain."""
    n, weight = len(residual), curvature.sum()
    stiffness = np.zeros(len(active))
    for place, j in enumerate(active):
        for i in range(n):
            stiffness[place] += curvature[i] * columns[j, i] ** 2
    shift = first_gain = 0.0
    for sweep in range(_MAX_SWEEPS):
        step = residual.sum() / weight
        residual -= step * curvature
        shift, gain = shift + step, weight * step**2
        for place, j in enumerate(active):
            pull = stiffness[place] * coefficients[j]
            for i in range(n):
                pull += columns[j, i] * residual[i]
            new = np.sign(pull) * max(abs(pull) - l1, 0.0) / (stiffness[place] + l2 + 1e-300)
            step, coefficients[j] = new - coefficients[j], new
            if step != 0:
                gain = max(gain, stiffness[place] * step**2)
                for i in range(n):
                    residual[i] -= step * curvature[i] * columns[j, i]
        if sweep == 0:
            first_gain = gain
        if gain <= tolerance:
            break
    return shift, first_gain


class Centred:
    """Features x samples. All folds share one copy, in which the samples left out weigh nothing."""

    def __init__(self, values: Singles) -> None:
        self.means = values.mean(axis=0)
        self.columns = np.subtract(values.T, self.means[:, None], order="C")


def fit_path(
    design: Centred,
    outcome: Outcome,
    rows: Flags,
    l1_ratio: float,
    penalties: Floats,
    precision: float = 1e-6,
) -> Iterator[tuple[LinearFit, Floats]]:
    """For each of the falling `penalties`, a fit to `rows` and its predictor of every sample."""
    loss, n, columns = outcome[rows].loss(), rows.sum(), design.columns
    coefficients, intercept = np.zeros(len(columns)), loss.intercept
    active = np.zeros(len(columns), np.bool_)
    predictor, (residual, curvature) = np.full(len(rows), intercept), np.zeros((2, len(rows)))
    residual[rows], curvature[rows] = loss.residual_and_curvature(predictor[rows])
    tolerance = precision * float(residual @ residual)
    for penalty in penalties:
        l1, l2 = n * penalty * l1_ratio, n * penalty * (1 - l1_ratio)
        gain = np.inf
        for _ in range(_MAX_NEWTON_STEPS):
            # All features are looked at only before the first step, and to confirm the last.
            if gain == np.inf or gain <= tolerance:
                entering = ~active & (np.abs(columns @ residual.astype(np.float32)) > l1)
                if gain <= tolerance and not entering.any():
                    break
                active |= entering
            shift, gain = _newton_step(
                columns,
                np.flatnonzero(active),
                residual,
                curvature,
                l1,
                l2,
                tolerance,
                coefficients,
            )
            intercept += shift
            predictor = _combine(columns, coefficients) + intercept
            residual[rows], curvature[rows] = loss.residual_and_curvature(predictor[rows])
        offset = float(design.means @ coefficients)
        yield LinearFit(coefficients.copy(), intercept - offset), predictor


def fit_tuned(
    values: Singles, outcome: Outcome, l1_ratio: float, folds: Integers
) -> tuple[LinearFit, Floats]:
    """The fit whose penalty has the best likelihood over `folds`, and its held-out predictor."""
    # The best L2 penalty does not grow with the outcome's unit, as the grid below does.
    unit = 1.0
    if isinstance(outcome, Continuous):
        unit = float(outcome.values.std()) or 1.0
        outcome = Continuous(outcome.values / unit)
    loss, design = outcome.loss(), Centred(values)
    residual, _ = loss.residual_and_curvature(np.full(len(outcome), loss.intercept))
    steepest = max(float(np.abs(residual.astype(np.float32) @ values).max()) / len(outcome), 1e-12)
    penalties = np.geomspace(steepest / max(l1_ratio, 0.01), steepest / 100, _N_PENALTIES)

    fitted = [folds != fold for fold in np.unique(folds)]
    paths = [fit_path(design, outcome, rows, l1_ratio, penalties) for rows in fitted]
    training_losses = [outcome[rows].loss() for rows in fitted]
    held_out: list[float] = []
    for fits in zip(*paths, strict=True):
        # All minus training: the held-out loss in a form that a partial likelihood has too.
        predictors = [predictor for _, predictor in fits]
        held_out.append(
            sum(
                loss.value(predictor) - training_loss.value(predictor[rows])
                for predictor, training_loss, rows in zip(
                    predictors, training_losses, fitted, strict=True
                )
            )
        )
        if np.argmin(held_out) == len(held_out) - 1:
            scores = np.select([~rows for rows in fitted], predictors)
        if len(held_out) - np.argmin(held_out) > _PATIENCE:
            break
    everyone, tried = np.ones(len(outcome), np.bool_), penalties[: np.argmin(held_out) + 1]
    *_, (best, _) = fit_path(design, outcome, everyone, l1_ratio, tried)
    return LinearFit(unit * best.coefficients, unit * best.intercept), unit * scores
