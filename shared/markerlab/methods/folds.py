"""Cross-validation folds that keep each patient on one side of every split."""

import numpy as np

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Integers
from markerlab.methods.outcomes import Classes, Outcome


def assign_folds(
    outcome: Outcome, patients: Integers, n_folds: int, repeats: int, rng: np.random.Generator
) -> Integers:
    """The fold of each sample, as repeats x samples.

    Patients are sorted by stratum and given to the folds in turn. A patient in two classes (tumour
    and normal) sorts between them, so each class still reaches every fold.
    """
    _, patient_of = np.unique(patients, return_inverse=True)
    stratum = np.bincount(patient_of, outcome.strata()) / np.bincount(patient_of)
    folds = np.empty((repeats, len(stratum)), np.int64)
    for fold_of in folds:
        order = np.lexsort((rng.random(len(stratum)), stratum))
        fold_of[order] = np.arange(len(stratum)) % n_folds
    return np.ascontiguousarray(folds[:, patient_of])


def blind_folds(
    patients: Integers, n_folds: int, repeats: int, rng: np.random.Generator
) -> Integers:
    """As `assign_folds`, with no regard to the outcome."""
    return assign_folds(Classes(np.zeros_like(patients)), patients, n_folds, repeats, rng)


def inner_folds(
    outcome: Outcome, patients: Integers, n_folds: int, repeats: int, rng: np.random.Generator
) -> Integers:
    """As `assign_folds`, with fewer folds when an outer split has left too few patients."""
    n_folds = min(n_folds, outcome.scarcest(patients))
    if n_folds < 2:
        raise UnusableData("There are too few patients, or too few in one class, for two folds.")
    return assign_folds(outcome, patients, n_folds, repeats, rng)
