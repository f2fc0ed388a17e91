"""C-SVC, nu-SVR or censored nu-SVR, as fits the outcome."""

from collections.abc import Sequence

import numpy as np
from sklearn.svm import SVC, NuSVR

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.models.scorers import Linear, RadialBasis
from markerlab.methods.models.tuning import Head, Learner, best_setting
from markerlab.methods.outcomes import Classes, Continuous, Survival
from markerlab.methods.svm import kernels
from markerlab.methods.svm.machine import CrossValidator, FittedMachine, KernelName, SVMSettings
from markerlab.methods.training import Training


def svm_learner(
    settings: SVMSettings, costs: Sequence[float], widenings: Sequence[float]
) -> Learner:
    """Tries each cost, with the gamma of `settings` divided by each widening."""

    def learn(training: Training, folds: Integers) -> Head:
        values, outcome = training.values, training.outcome
        [(gamma, _, nu)] = settings.parameters(values.var(axis=0).sum(keepdims=True))
        gammas = dict.fromkeys(gamma / widening for widening in widenings)
        grid = np.array([[each, cost, nu] for cost in costs for each in gammas])
        validator = CrossValidator(values, outcome, folds[None], settings.balanced)
        [held_out] = validator.scores(np.ones((len(grid), values.shape[1]), np.bool_), grid)
        best = best_setting(held_out, outcome, folds)
        gamma, cost, nu = grid[best]
        return Head(_fit(training, gamma, cost, nu, settings.balanced), held_out[:, best])

    return learn


def _fit(
    training: Training, gamma: float, cost: float, nu: float, balanced: bool
) -> Linear | RadialBasis:
    values, outcome, linear = training.values, training.outcome, gamma == kernels.LINEAR
    points, target = values.astype(np.float64), outcome.svm_target()
    coefficients: Floats = np.zeros(len(values))
    kernel: KernelName = "linear" if linear else "rbf"
    match outcome:
        case Survival():  # which scikit-learn lacks
            own = FittedMachine(values, outcome, SVMSettings(kernel, gamma, cost, nu))
            coefficients, intercept = own.coefficients, own.intercept
            if linear:  # the solver's distances differ from it by terms that move the intercept
                intercept -= coefficients @ (points**2).sum(axis=1) / 2
        case Classes() | Continuous():
            if outcome.class_sizes().any():
                machine = SVC(class_weight="balanced" if balanced else None)
            else:
                machine = NuSVR(nu=nu)
            machine.set_params(kernel=kernel, gamma=gamma, C=cost).fit(values, target.values)
            coefficients[machine.support_], [intercept] = machine.dual_coef_[0], machine.intercept_
    coefficients, intercept = target.slope * coefficients, target.offset + target.slope * intercept
    if linear:
        return Linear.of(coefficients @ points, intercept)
    support = coefficients != 0
    support[0] = True  # so that the arrays keep their shape
    return RadialBasis(points[support], coefficients[support], intercept, gamma)
