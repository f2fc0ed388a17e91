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
from markerlab.methods.products import column_products

_N_PENALTIES = 30
_PATIENCE = 5  # penalties past the best, before cross-validation stops looking
_MAX_NEWTON_STEPS = 200
_MAX_SWEEPS = 1000
_PRECISION = 1e-6  # of the loss, as a share of that without features


@dataclass(frozen=True)
class LinearFit:
    coefficients: Floats
    intercept: float


@kernel
def _combine(columns: Singles, active: Integers, coefficients: Floats) -> Floats:
    total = np.zeros(columns.shape[1])
    for j in active:
        coefficient = coefficients[j]
        for i in range(len(total)):
            total[i] += coefficient * columns[j, i]
    return total


@kernel
def _steeper(columns: Singles, candidates: Integers, residual: Floats, limit: float) -> Flags:
    """Whether each candidate's gradient is above `limit`."""
    steeper = np.empty(len(candidates), np.bool_)
    for place, j in enumerate(candidates):
        gradient = 0.0
        for i in range(len(residual)):
            gradient += columns[j, i] * residual[i]
        steeper[place] = abs(gradient) > limit
    return steeper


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
        total = 0.0
        for i in range(n):
            total += curvature[i] * columns[j, i] ** 2
        stiffness[place] = total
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


class _Path:
    """The fit to some of the samples, as it moves from penalty to penalty."""

    def __init__(self, design: Centred, outcome: Outcome, rows: Flags, precision: float) -> None:
        self._design, self.rows, self.loss = design, rows, outcome[rows].loss()
        self._coefficients, self._intercept = np.zeros(len(design.columns)), self.loss.intercept
        self._active = np.empty(0, np.int64)
        self.residual, self._curvature = np.zeros((2, len(rows)))
        self._predict()
        self._tolerance = precision * float(self.residual @ self.residual)

    def fit(self) -> LinearFit:
        offset = float(self._design.means[self._active] @ self._coefficients[self._active])
        return LinearFit(self._coefficients.copy(), self._intercept - offset)

    def waiting(self, gradient: Singles, limit: float) -> Integers:
        """The features outside the fit whose gradient is above `limit`."""
        if len(self._active) == len(gradient):  # as with a ridge penalty
            return self._active[:0]
        steep = np.abs(gradient) > limit
        steep[self._active] = False
        return np.flatnonzero(steep)

    def violated(self, gradient: Singles, l1: float) -> bool:
        """Whether a feature that is outside the fit belongs in it."""
        # In double precision, as `solve` judges it: the two must agree.
        waiting = self.waiting(gradient, l1)
        if not len(waiting):
            return False
        return bool(_steeper(self._design.columns, waiting, self.residual, l1).any())

    def solve(self, candidates: Integers, l1: float, l2: float) -> None:
        """Converge, letting in those of the `candidates` that the penalty does not keep out."""
        columns, gain = self._design.columns, np.inf
        for step in range(_MAX_NEWTON_STEPS):
            if gain <= self._tolerance and not len(candidates):
                break
            if len(candidates) and (step == 0 or gain <= self._tolerance):
                entering = _steeper(columns, candidates, self.residual, l1)
                if step > 0 and not entering.any():
                    break
                self._active = np.sort(np.append(self._active, candidates[entering]))
                candidates = candidates[~entering]
            shift, gain = _newton_step(
                columns,
                self._active,
                self.residual,
                self._curvature,
                l1,
                l2,
                self._tolerance,
                self._coefficients,
            )
            self._intercept += shift
            self._predict()

    def _predict(self) -> None:
        combined = _combine(self._design.columns, self._active, self._coefficients)
        self.predictor = combined + self._intercept
        residual, curvature = self.loss.residual_and_curvature(self.predictor[self.rows])
        self.residual[self.rows], self._curvature[self.rows] = residual, curvature


def _follow(
    design: Centred, paths: list[_Path], l1_ratio: float, penalties: Floats
) -> Iterator[None]:
    """Bring all the paths to each of the falling `penalties` in turn.

    Reading a wide matrix costs more than all else, so the paths share each reading of it. Between
    readings they look only at features that are likely to enter, by the strong rule (Tibshirani and
    others, J R Stat Soc B 74, 2012).
    """

    def gradients() -> Singles:
        residuals = np.array([path.residual for path in paths], np.float32)
        return column_products(residuals, design.columns)

    latest, sizes = gradients(), [int(path.rows.sum()) for path in paths]
    for penalty, before in zip(penalties, [penalties[0], *penalties[:-1]], strict=True):
        l1, l2 = penalty * l1_ratio, penalty * (1 - l1_ratio)
        unfinished = list(range(len(paths)))
        while unfinished:
            for k in unfinished:
                likely = paths[k].waiting(latest[k], sizes[k] * (2 * l1 - before * l1_ratio))
                paths[k].solve(likely, sizes[k] * l1, sizes[k] * l2)
            latest = gradients()
            unfinished = [k for k in unfinished if paths[k].violated(latest[k], sizes[k] * l1)]
        yield


def fit_path(
    design: Centred,
    outcome: Outcome,
    rows: Flags,
    l1_ratio: float,
    penalties: Floats,
    precision: float = _PRECISION,
) -> Iterator[tuple[LinearFit, Floats]]:
    """For each of the falling `penalties`, a fit to `rows` and its predictor of every sample."""
    path = _Path(design, outcome, rows, precision)
    for _ in _follow(design, [path], l1_ratio, penalties):
        yield path.fit(), path.predictor


def fit_tuned(
    values: Singles, outcome: Outcome, l1_ratio: float, folds: Integers
) -> tuple[LinearFit, Floats]:
    """The fit whose penalty has the best likelihood over `folds`, and its held-out predictor."""
    # The best L2 penalty does not grow with the outcome's unit, as the grid below does.
    unit = 1.0
    if isinstance(outcome, Continuous):
        unit = float(outcome.values.std()) or 1.0
        outcome = Continuous(outcome.values / unit)
    design = Centred(values)
    whole = _Path(design, outcome, np.ones(len(outcome), np.bool_), _PRECISION)
    gradient = design.columns @ whole.residual.astype(np.float32)
    steepest = max(float(np.abs(gradient).max()) / len(outcome), 1e-12)
    penalties = np.geomspace(steepest / max(l1_ratio, 0.01), steepest / 100, _N_PENALTIES)

    inner = [_Path(design, outcome, folds != fold, _PRECISION) for fold in np.unique(folds)]
    least, since_best, scores = np.inf, 0, np.empty(len(outcome))
    for _ in _follow(design, [*inner, whole], l1_ratio, penalties):
        # All minus training: the held-out loss in a form that a partial likelihood has too.
        held_out = sum(
            whole.loss.value(path.predictor) - path.loss.value(path.predictor[path.rows])
            for path in inner
        )
        since_best += 1
        if held_out < least:
            least, since_best, best = held_out, 0, whole.fit()
            for path in inner:
                scores[~path.rows] = path.predictor[~path.rows]
        if since_best == _PATIENCE:
            break
    return LinearFit(unit * best.coefficients, unit * best.intercept), unit * scores
