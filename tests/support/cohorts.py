"""Cohorts as files, and requests on them."""

import numpy as np
import pandas as pd

from markerlab.methods.simulation import simulate
from tests.support.requirements import real_cohort

CLASS = {"type": "class", "column": "stage", "positive": "late"}
CONTINUOUS = {"type": "continuous", "column": "size"}
SURVIVAL = {"type": "survival", "time_column": "days", "event_column": "died"}
STAGE_GROUP = {"type": "class", "column": "stage_group", "positive": "late"}
OVERALL_SURVIVAL = {"type": "survival", "time_column": "os_days", "event_column": "os_event"}
TUMOURS = {"tissue": ["tumour"]}
PAIRED = {"column": "tissue", "case": "tumour", "control": "normal"}
PLANTED = {"g000", "g001", "g002", "g003"}


def simulated_frames(n_samples=120, n_features=60, effect=2.5, seed=0):
    cohort = simulate(n_samples, n_features, len(PLANTED), effect, seed)
    ids = pd.Index([f"s{number:04}" for number in range(n_samples)], name="sample")
    features = pd.Index([f"g{number:03}" for number in range(n_features)], name="feature")
    samples = {
        "stage": np.where(cohort.classes.codes, "late", "early"),
        "size": cohort.continuous.values,
        "days": cohort.survival.time,
        "died": cohort.survival.event.astype(int),
    }
    return pd.DataFrame(8 + cohort.values.T, features, ids), pd.DataFrame(samples, ids)


def paired_frames(n_patients=80, n_features=30, seed=0, effect=1.0):
    """Tumour and normal. g000 and g001 tell the stage only together, and g002 only as tumour
    relative to normal; alone, each differs by 0.15 of its standard deviation."""
    rng = np.random.default_rng(seed)
    late = np.arange(n_patients) % 5 < 2
    tumour, normal = rng.standard_normal((2, n_features, n_patients))
    shared, own = 20 * rng.standard_normal((2, n_patients))
    tumour[0] += shared + 3 * effect * late
    tumour[1] += shared - 3 * effect * late
    tumour[2] += own + 3 * effect * late
    normal[2] += own
    patients = [f"p{number:03}" for number in range(n_patients)]
    ids = pd.Index([f"{name}{tissue}" for tissue in "TN" for name in patients], name="sample")
    features = pd.Index([f"g{number:03}" for number in range(n_features)], name="feature")
    samples = {
        "patient": patients * 2,
        "tissue": np.repeat(["tumour", "normal"], n_patients),
        "stage": np.tile(np.where(late, "late", "early"), 2),
    }
    return pd.DataFrame(np.hstack([tumour, normal]), features, ids), pd.DataFrame(samples, ids)


def joint_pair_frames(n_patients=131, n_features=60, seed=0):
    """Tumour and normal, with a large effect of the patient. From normal to tumour, g001 changes as
    g000 does (SD 4), and by 2.2 more in the late stage, which 29 of every 131 patients have."""
    rng = np.random.default_rng(seed)
    expression, samples = paired_frames(n_patients, n_features)
    late = np.arange(n_patients) % 131 < 29
    patient, tumour, normal = rng.standard_normal((3, n_features, n_patients))
    shared = 4 * rng.standard_normal(n_patients)
    tumour[:2] = normal[:2] + np.stack([shared, shared + tumour[1] + 2.2 * late])
    expression.iloc[:] = np.hstack([tumour + 5 * patient, normal + 5 * patient])
    return expression, samples.assign(stage=np.tile(np.where(late, "late", "early"), 2))


def tsv(frame):
    return frame.to_csv(sep="\t").encode()


def upload_frames(api, expression, samples):
    return api.dataset(tsv(expression), tsv(samples), unit="log")


def real_samples(name):
    return pd.read_csv(real_cohort(name) / "samples.tsv", sep="\t", index_col=0)


def upload_real(api, name, samples=None, **options):
    folder = real_cohort(name)
    table = (folder / "samples.tsv").read_bytes() if samples is None else tsv(samples)
    return api.dataset((folder / "expression.tsv.gz").read_bytes(), table, **options)


def with_shuffles(samples, columns, count):
    """Adds COLUMN_0, COLUMN_1, ...: the columns shuffled together among the samples."""
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(samples)) for _ in range(count)]
    shuffled = {
        f"{column}_{number}": samples[column].to_numpy()[order]
        for number, order in enumerate(orders)
        for column in columns
    }
    return pd.concat([samples, pd.DataFrame(shuffled, samples.index)], axis=1)


def selection_of(dataset, outcome=CLASS, method="filter", seed=1, **more):
    method = {"name": method, "preset": "quick"} if isinstance(method, str) else method
    return {"dataset_id": dataset["id"], "outcome": outcome, "method": method, "seed": seed} | more
