"""Kernels take seconds to compile, and a moment to load from numba's cache."""

import numpy as np

from markerlab.methods.models.machines import svm_learner
from markerlab.methods.models.predictors import fit, fit_panel, penalised
from markerlab.methods.panel.selector import PanelSelector
from markerlab.methods.pso import PSOSelector
from markerlab.methods.simulation import simulate
from markerlab.methods.svm.machine import SVMSettings
from markerlab.methods.training import Training


def compile_kernels() -> None:
    """Call each of them on a tiny cohort."""
    cohort = simulate(n_samples=20, n_features=3, n_markers=1, effect=1, seed=0)
    PSOSelector(particles=2, iterations=1, random_state=0).fit(cohort.values, cohort.survival)
    training = Training.of(cohort.values, cohort.survival, np.arange(20), seed=0)
    fit(training, svm_learner(SVMSettings(), [1.0], [1.0]))
    fit_panel(training, PanelSelector(repeats=1).select(training).features, fixed=False)
    lasso = fit(training, penalised(l1_ratio=1.0))
    training.outcome.point_values(lasso.validation, lasso.folds)
