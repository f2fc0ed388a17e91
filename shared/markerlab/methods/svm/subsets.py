"""The fitness of feature subsets, as PSO and IBCGA see it."""

from hashlib import blake2b

import numpy as np

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.orthogonal import main_effects, orthogonal_array
from markerlab.methods.outcomes import Outcome
from markerlab.methods.svm.machine import MAX_SAMPLES, CrossValidator, SVMSettings
from markerlab.methods.training import Training


def check_searchable(outcome: Outcome) -> None:
    if (n_classes := len(outcome.class_sizes())) > 2:
        raise UnusableData(
            f"This method separates two classes, not {n_classes}. Merge classes with the "
            "outcome's 'groups', leave some out with its 'exclude', or use the 'panel' method."
        )
    if len(outcome) > MAX_SAMPLES:
        raise UnusableData(f"This method takes at most {MAX_SAMPLES:,} samples.")


def seconds_per_fold(outcome: Outcome, n_samples: int) -> float:
    """Fitted to timings on one 3 GHz core."""
    per_pair = 1e-9 if outcome.class_sizes().any() else 1.5e-9
    return 2e-5 + per_pair * n_samples**2


def _digest(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


class SubsetScorer:
    """Cross-validates subsets of a pool of features, each with the required features added.

    With `pooled`, fitness is the agreement of all out-of-fold scores with the outcome. Otherwise it
    is the mean minus the standard deviation of the folds' agreements.
    """

    def __init__(
        self, training: Training, pool: Integers, folds: Integers, svm: SVMSettings, pooled: bool
    ) -> None:
        self._features = np.concatenate([pool, np.flatnonzero(training.required)])
        self._n_pool = len(pool)
        values = training.values[:, self._features]
        self._variances = values.var(axis=0, dtype=np.float64)
        self._validator = CrossValidator(values, training.outcome, folds, svm.balanced)
        self._svm, self._pooled = svm, pooled
        # Pooled, the samples of a repeat are scored together, as if they were one fold.
        self._parts = [
            (repeat, np.flatnonzero(part_of == part), training.outcome[part_of == part].agreement())
            for repeat, part_of in enumerate(np.zeros_like(folds) if pooled else folds)
            for part in np.unique(part_of)
        ]
        # Fitness by a 64-bit digest of the subset and its parameters.
        self.known: dict[int, float] = {}

    def __call__(self, subsets: Flags, parameters: Floats | None = None) -> Floats:
        """Fitness of `subsets` (subsets x pool), under a row of (gamma, C, nu) each if given."""
        subsets = self._with_required(subsets)
        if parameters is None:
            parameters = self._default_parameters(subsets)
        rows = np.hstack([np.packbits(subsets, axis=1), parameters.view(np.uint8)])
        keys = [_digest(row.tobytes()) for row in rows]
        new = {key: row for row, key in enumerate(keys) if key not in self.known}
        if new:
            chosen = list(new.values())
            self.known.update(
                zip(new, self._fitness(subsets[chosen], parameters[chosen]).tolist(), strict=True)
            )
        return np.array([self.known[key] for key in keys])

    def ranked(self, subset: Flags, parameters: Floats | None = None) -> tuple[Integers, Floats]:
        """A signature's features by main effect difference (MED): fitness with minus without."""
        members = np.flatnonzero(self._with_required(subset[None])[0])
        # The array's first trial leaves everything out, so its levels are swapped.
        present = ~orthogonal_array(len(members))
        trials = np.zeros((len(present), len(self._features)), np.bool_)
        trials[:, members] = present
        settings = (
            self._default_parameters(trials)
            if parameters is None
            else np.tile(parameters, (len(trials), 1))
        )
        fitness = self._fitness(trials, settings)
        effects = main_effects(present, fitness)
        order = np.lexsort((self._features[members], -effects))
        return self._features[members[order]], effects[order]

    def _with_required(self, subsets: Flags) -> Flags:
        complete = np.ones((len(subsets), len(self._features)), np.bool_)
        complete[:, : self._n_pool] = subsets
        return complete

    def _default_parameters(self, subsets: Flags) -> Floats:
        return self._svm.parameters((subsets * self._variances).sum(axis=1))

    def _fitness(self, subsets: Flags, parameters: Floats) -> Floats:
        scores = self._validator.scores(subsets, parameters)
        parts = np.column_stack(
            [agree(scores[repeat, rows]) for repeat, rows, agree in self._parts]
        )
        return np.asarray(parts.mean(axis=1) - (0 if self._pooled else parts.std(axis=1)))
