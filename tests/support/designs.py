"""Simulated cohorts as they are really built: with traps and no biology, or with a real effect.

Each takes a random generator. The features come in correlated modules, as co-expressed genes do.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

OUTCOMES = {
    "class": {"type": "class", "column": "group", "positive": "case"},
    "continuous": {"type": "continuous", "column": "size"},
    "survival": {"type": "survival", "time_column": "days", "event_column": "died"},
}
N, FEATURES = 48, 200


@dataclass(frozen=True)
class Built:
    values: np.ndarray  # samples x features
    columns: dict
    outcome: str = "class"
    unit: str = "log"
    ids: list = field(default_factory=list)

    def frames(self):
        n, p = self.values.shape
        ids = pd.Index(self.ids or [f"s{number:03}" for number in range(n)], name="sample")
        features = pd.Index([f"g{number:04}" for number in range(p)], name="feature")
        return pd.DataFrame(self.values.T, features, ids), pd.DataFrame(self.columns, ids)


def noise(rng, n, p=FEATURES):
    modules = rng.standard_normal((n, p // 10 + 1))[:, np.arange(p) // 10]
    return 0.9 * rng.standard_normal((n, p)) + np.sqrt(0.19) * modules


def as_logs(rng, values):
    return values + rng.normal(10, 1.5, values.shape[1])


def halves(rng, n):
    return rng.permutation(n) % 2 == 1


def outcome_columns(rng, kind, high):
    """An outcome that is the flags `high`, or depends on them strongly."""
    n = len(high)
    if kind == "class":
        return {"group": np.where(high, "case", "control")}
    if kind == "continuous":
        return {"size": 50 + 25 * high + 5 * rng.standard_normal(n)}
    life, follow_up = rng.exponential(np.where(high, 150, 1500)), rng.exponential(2500, n)
    return {"days": np.ceil(np.minimum(life, follow_up)), "died": (life <= follow_up).astype(int)}


def mostly(rng, flags, share=0.85):
    """Flags that agree with these in that share of each half."""
    agreeing = flags.copy()
    for rows in np.flatnonzero(flags), np.flatnonzero(~flags):
        agreeing[rng.permutation(rows)[round(share * len(rows)) :]] ^= True
    return agreeing


def pure_noise(rng, kind="class"):
    columns = outcome_columns(rng, kind, halves(rng, N))
    return Built(as_logs(rng, noise(rng, N)), columns, kind)


def batch(rng, kind="class", name="batch", n=N, n_markers=0):
    high = halves(rng, n)
    second = mostly(rng, high)
    values = noise(rng, n) + np.outer(second, rng.normal(0, 0.8, FEATURES))
    values[:, rng.permutation(FEATURES)[:n_markers]] += 1.2 * high[:, None]
    columns = outcome_columns(rng, kind, high) | {name: np.where(second, "B", "A")}
    return Built(as_logs(rng, values), columns, kind)


def sex(rng, name="sex", values=("female", "male")):
    case = halves(rng, N)
    male, profiles = mostly(rng, case, 0.8), noise(rng, N)
    profiles[:, :6] += np.outer(male, [-6, 6, 5, 5, 4, 4])
    columns = outcome_columns(rng, "class", case) | {name: np.take(values, male.astype(int))}
    return Built(as_logs(rng, profiles), columns)


def age(rng):
    years = rng.normal(60, 12, N).round()
    values = noise(rng, N)
    values[:, :40] += np.outer((years - 60) / 12, rng.normal(0, 1, 40))
    columns = {"size": years + rng.normal(0, 9, N), "age": years}
    return Built(as_logs(rng, values), columns, "continuous")


def batch_and_sex(rng):
    """Within either's levels, the other still predicts."""
    n = 80
    case = halves(rng, n)
    second, male = mostly(rng, case, 0.8), mostly(rng, case, 0.8)
    values = noise(rng, n) + np.outer(second, rng.normal(0, 0.8, FEATURES))
    values[:, :6] += 5 * male[:, None]
    columns = {"plate": second + 1, "gender": np.where(male, "M", "F")}
    return Built(as_logs(rng, values), outcome_columns(rng, "class", case) | columns)


def replicates(rng, kind="class", label="ids"):
    """`label` says whose each sample is: the ids, a column of that name, or nothing."""
    n = 20
    patient = np.repeat(np.arange(n), rng.integers(2, 4, n))
    values = np.sqrt(0.6) * noise(rng, n)[patient] + np.sqrt(0.4) * noise(rng, len(patient))
    own = outcome_columns(rng, kind, halves(rng, n))
    columns, ids = {name: cells[patient] for name, cells in own.items()}, []
    if label == "ids":
        ids = [
            f"P{each:02}_rep{(patient[:row] == each).sum() + 1}" for row, each in enumerate(patient)
        ]
    elif label:
        columns[label] = 101 + patient
    return Built(as_logs(rng, values), columns, kind, ids=ids)


def detection(rng):
    case = halves(rng, N)
    values = as_logs(rng, noise(rng, N))
    # Faint proteins go missing first.
    faintness = (rng.normal(0, 1.5, values.shape) - values).argsort(axis=1).argsort(axis=1)
    missing = np.where(case, 0.2, 0.1) + rng.normal(0, 0.03, N)
    values[faintness >= (1 - missing[:, None]) * FEATURES] = np.nan
    return Built(values, outcome_columns(rng, "class", case))


def preselected(rng, kind="class"):
    high = halves(rng, N)
    columns, values = outcome_columns(rng, kind, high), rng.standard_normal((N, 10_000))
    seen = columns["size"] if kind == "continuous" else high
    top = np.argsort(-np.abs((seen - seen.mean()) @ values / values.std(axis=0)))[:50]
    return Built(as_logs(rng, values[:, top]), columns, kind)


def barcodes(rng):
    n, n_sites = 64, 4
    site = rng.permutation(n) % n_sites
    case = rng.random(n) < np.array([0.1, 0.25, 0.75, 0.9])[site]
    values = noise(rng, n) + rng.normal(0, 0.7, (n_sites, FEATURES))[site]
    ids = [f"TCGA-A{own}-{number:04}-01A" for number, own in enumerate(site)]
    return Built(as_logs(rng, values), outcome_columns(rng, "class", case), ids=ids)


def depth(rng):
    case = halves(rng, N)
    sizes = 2 ** (2.5 * case + rng.normal(0, 0.7, N))
    means = 2 ** (0.4 * noise(rng, N) + rng.normal(0, 3, FEATURES))
    counts = rng.poisson(sizes[:, None] * means)
    return Built(counts, outcome_columns(rng, "class", case), unit="counts")


def rna_input(rng):
    case = halves(rng, N)
    amounts = 1.2 * case + rng.normal(0, 0.6, N)
    cycles = rng.uniform(20, 30, 96) - amounts[:, None] + 0.7 * noise(rng, N, 96)
    return Built(cycles, outcome_columns(rng, "class", case), unit="ct")


def forty_patients(rng):
    case, values = halves(rng, 40), rng.standard_normal((40, 500))
    values[:, :20] += 0.7 * case[:, None]
    return Built(as_logs(rng, values), outcome_columns(rng, "class", case))


def matched_pairs(rng):
    pair, case = np.arange(100) // 2, np.arange(100) % 2 == 1
    values = np.sqrt(0.7) * noise(rng, 50)[pair] + np.sqrt(0.3) * noise(rng, 100)
    values[:, rng.permutation(FEATURES)[:10]] += 0.35 * case[:, None]
    return Built(as_logs(rng, values), outcome_columns(rng, "class", case) | {"pair_id": pair})


def six_against_six(rng):
    case, values = halves(rng, 12), noise(rng, 12)
    values[:, rng.permutation(FEATURES)[:10]] += 6 * case[:, None]
    return Built(as_logs(rng, values), outcome_columns(rng, "class", case))


def u_shaped(rng):
    """Cases lie at either end of each of ten genes, and controls in the middle."""
    case, values = halves(rng, 120), noise(rng, 120)
    ends = rng.choice([-1.5, 1.5], (120, 10))
    values[:, rng.permutation(FEATURES)[:10]] += ends * case[:, None]
    return Built(as_logs(rng, values), outcome_columns(rng, "class", case))


TRAPS = {
    "noise": pure_noise,
    "batch": batch,
    "sex": sex,
    "replicates_in_ids": replicates,
    "detection": detection,
    "preselected": preselected,
    "site_in_barcodes": barcodes,
    "depth": depth,
    "rna_input": rna_input,
    "batch_unlisted_survival": partial(batch, kind="survival", name="Aufarbeitung"),
    "replicates_unlisted_continuous": partial(replicates, kind="continuous", label="Tier"),
    "replicates_unlabelled_survival": partial(replicates, kind="survival", label=None),
    "replicates_in_record_id": partial(replicates, label="record_id"),
    "age_continuous": age,
    "sex_unlisted": partial(sex, name="Geschlecht", values=(2, 1)),
    "batch_and_sex": batch_and_sex,
}
EFFECTS = {
    "forty_patients": forty_patients,
    "matched_pairs": matched_pairs,
    "six_against_six": six_against_six,
    "effect_under_batch": partial(batch, n=100, n_markers=10),
    "u_shaped": u_shaped,
}
