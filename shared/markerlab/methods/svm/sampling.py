"""Searching a large cohort through a sample of it: an SVM's cost grows with the patients squared.

The search scores subsets on the sample, and a few finalists are then scored on everyone.
"""

from collections.abc import Sequence

import numpy as np

from markerlab.methods.arrays import Flags, Integers
from markerlab.methods.outcomes import Outcome
from markerlab.methods.panel.design import Design
from markerlab.methods.panel.projection import SLIGHT_PENALTY, forward
from markerlab.methods.svm.subsets import seconds_per_fold
from markerlab.methods.training import Training

SEARCH_PATIENTS = 800
FINALISTS = 4  # from the search itself
_SAMPLE = 100  # a random stream, apart from those of the searches


def search_sample(training: Training, n_patients: int | None) -> Training:
    """That many whole patients, or `training` itself if it has no more.

    The strata are as equal as they can be, so a rare class, or rare events, are all kept.
    """
    _, first, patient_of = np.unique(training.patients, return_index=True, return_inverse=True)
    if n_patients is None or len(first) <= n_patients:
        return training
    shuffled = training.rng(_SAMPLE).permutation(len(first))
    strata, turn = training.outcome.strata()[first[shuffled]], np.empty(len(first))
    for stratum in np.unique(strata):
        members = strata == stratum
        turn[members] = np.arange(members.sum())
    drawn = shuffled[np.argsort(turn, kind="stable")[:n_patients]]
    return training.with_samples(np.isin(patient_of, drawn))


def linear_finalists(training: Training, pool: Integers, sizes: Sequence[int]) -> Flags:
    """Sizes x pool: forward selection by least squares, which is cheap enough for every patient.

    It sees weak markers that a search of the sample cannot tell from noise.
    """
    features = np.concatenate([pool, np.flatnonzero(training.required)])
    design = Design.of(training.with_features(features).values)
    columns = design.take(np.arange(design.n_columns))
    required = np.arange(len(pool), len(features))
    response = np.ascontiguousarray(training.outcome.response().T, np.float32)
    penalty, longest = SLIGHT_PENALTY * design.n_samples, len(required) + max(sizes)
    path = forward(columns, response, penalty, np.ones(len(features)), required, longest)
    return np.array([np.isin(np.arange(len(pool)), path[: len(required) + size]) for size in sizes])


def search_seconds(
    outcome: Outcome, n_patients: int | None, searched_folds: int, confirmed_folds: int
) -> float:
    """A forecast, from the numbers of SVM fits in the search and in scoring its finalists."""
    if n_patients is None or len(outcome) <= n_patients:
        return searched_folds * seconds_per_fold(outcome, len(outcome))
    searching = searched_folds * seconds_per_fold(outcome, n_patients)
    return searching + confirmed_folds * seconds_per_fold(outcome, len(outcome))
