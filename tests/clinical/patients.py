"""Simulated patients with an age and a stage, which some markers follow."""

import numpy as np
import pandas as pd
from scipy.special import expit

from markerlab.methods.outcomes import Classes, Continuous, Survival

ILL = {"type": "class", "column": "status", "positive": "ill"}
DEATH = {"type": "survival", "time_column": "days", "event_column": "died", "time_unit": "days"}
BURDEN = {"type": "continuous", "column": "burden"}
GRADE = {"type": "class", "column": "grade"}
FOLLOWING_AGE = [f"g{number:03}" for number in range(6)]
FOLLOWING_STAGE = [f"g{number:03}" for number in range(6, 12)]
OWN = ["g012", "g013"]


def patients(n=200, n_features=40, own_effect=0.7, seed=0, bend=0.0):
    """Only the markers OWN say anything that age and stage do not, and only with `own_effect`."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((n_features, n))
    age, stage = rng.standard_normal(n), rng.integers(3, size=n)
    values[:6] += 1.5 * age
    values[6:12] += 1.5 * stage
    risk = 0.9 * age + bend * (age**2 - 1) + 0.9 * (stage - 1) + own_effect * values[12:14].sum(0)
    death, leaving = 1500 * rng.exponential(size=n) / np.exp(risk), rng.uniform(200, 4500, n)
    burden = risk + rng.standard_normal(n)
    samples = {
        "age": (60 + 10 * age).round(1),
        "stage": np.array(["I", "II", "III"])[stage],
        "sex": rng.choice(["female", "male"], n),
        "status": np.where(rng.random(n) < expit(risk), "ill", "well"),
        "days": np.ceil(np.minimum(death, leaving) / 10) * 10,
        "died": (death <= leaving).astype(int),
        "burden": burden,
        "grade": np.array(["G1", "G2", "G3"])[np.searchsorted([-0.8, 0.8], burden)],
    }
    ids = pd.Index([f"s{number:04}" for number in range(n)], name="sample")
    features = pd.Index([f"g{number:03}" for number in range(n_features)], name="feature")
    return pd.DataFrame(8 + values, features, ids), pd.DataFrame(samples, ids)


def outcomes_of(samples):
    return {
        "class": Classes((samples["status"] == "ill").to_numpy(np.int64)),
        "survival": Survival(samples["days"].to_numpy(float), samples["died"].to_numpy(bool)),
        "continuous": Continuous(samples["burden"].to_numpy()),
    }


def age_and_stage(samples):
    stages = [samples["stage"] == level for level in ("II", "III")]
    return np.column_stack([samples["age"], *stages]).astype(float)
