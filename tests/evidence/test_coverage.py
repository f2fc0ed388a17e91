"""Do the default study's 95% intervals hold the truth?

The truth is the score, on 3,000 new patients, of the study's signature fitted to the whole cohort.
"""

from functools import partial

import numpy as np
import pytest

from markerlab.methods.models.predictors import fit_panel
from markerlab.methods.simulation import simulate
from markerlab.methods.training import Training
from tests.support.designs import Built
from tests.support.verdicts import measured, study_of

pytestmark = pytest.mark.slow
COHORTS, NEW_PATIENTS = 150, 3000
EFFECTS = (0, 1, 3)  # none, moderate and strong


def one_cohort(kind, n, rng):
    cohort = simulate(n + NEW_PATIENTS, 200, 5, rng.choice(EFFECTS), rng.integers(2**31))
    own, new = np.arange(n), np.arange(n, n + NEW_PATIENTS)
    columns = {
        "group": np.where(cohort.classes.codes, "case", "control")[own],
        "size": cohort.continuous.values[own],
        "days": cohort.survival.time[own],
        "died": cohort.survival.event[own].astype(int),
    }
    result = study_of(Built(8 + cohort.values[own], columns, kind))

    outcome = getattr(cohort, "classes" if kind == "class" else kind)
    features = np.array([int(each.id[1:]) for each in result.stability.features])
    training = Training.of(cohort.values[own], outcome[own], own, 0)
    fitted = fit_panel(training, features, fixed=False)
    future = fitted.predictor.predict(cohort.values[np.ix_(new, features)])
    truths = outcome[new].point_values(future, np.zeros(NEW_PATIENTS, np.int64))
    return {
        name: result.metrics[name].low <= truth <= result.metrics[name].high
        for name, truth in truths.items()
        if truth is not None and result.metrics[name].value is not None
    }


@pytest.mark.parametrize("kind", ["class", "continuous", "survival"])
@pytest.mark.parametrize("n", [40, 200])
def test_intervals_cover(kind, n):
    covered = measured(f"coverage_{kind}_{n}", COHORTS, partial(one_cohort, kind, n))
    names = dict.fromkeys(name for each in covered for name in each)
    coverage = {name: np.mean([each[name] for each in covered if name in each]) for name in names}
    shown = ", ".join(f"{name} {share:.1%}" for name, share in coverage.items())
    print(f"\n{kind}, n={n}: {shown}")
    assert min(coverage.values()) >= 0.9
