"""The `panel` method."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.filters import strongest
from markerlab.methods.folds import inner_folds
from markerlab.methods.outcomes import Outcome
from markerlab.methods.panel.projection import Sweep, ridge_weights
from markerlab.methods.panel.reference import Design, reference_fit
from markerlab.methods.selector import Selector, Signature, Table
from markerlab.methods.training import Training


def select(design: Design, training: Training, target: Floats, size: int) -> Sweep:
    required = np.flatnonzero(training.required).tolist()
    return Sweep(design.values, target, training).add(required).grow(size)


def held_out_scores(
    design: Design, training: Training, folds: Integers, sizes: Sequence[int]
) -> Iterator[tuple[Flags, list[Floats]]]:
    """Each fold's rows, and their scores (rows x heads) at each size, with everything refitted."""
    for fold in np.unique(folds):
        rows = folds == fold
        seen = design[~rows]
        own = training.with_samples(~rows, seen.values)
        target = reference_fit(seen, own)
        features, scores = select(seen, own, target, max(sizes)).features, []
        for size in sizes:
            columns = training.columns(np.array(features[:size]))
            weights, intercepts = ridge_weights(seen.values[:, columns], target)
            scores.append(design.values[np.ix_(rows, columns)] @ weights + intercepts)
        yield rows, scores


class PanelSelector(Selector[None]):
    """With `signature_only`, the score at each size and the stand-ins are not computed."""

    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {"quick": {"repeats": 1}}
    max_features: int

    def __init__(
        self,
        max_features: int = 10,
        stand_ins: int = 5,
        repeats: int = 2,
        signature_only: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.stand_ins = stand_ins
        self.repeats = repeats
        self.signature_only = signature_only
        self.random_state = random_state

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        n, fits = len(outcome), 1 if self.signature_only else 1 + 5 * self.repeats
        size = min(self.max_features, n_features)
        per_fit = (2e-8 + 1e-9 * size) * n * n_features + 2e-11 * min(n, n_features) ** 3
        return fits * (per_fit + 2e-8 * size**3) + 3e-11 * n * n * n_features

    def combine(self, training: Training, states: Sequence[None]) -> Signature:
        design = Design.of(training.values)
        target = reference_fit(design, training)
        panel = select(design, training, target, self.max_features)
        tables = {}
        if not self.signature_only:
            tables["sizes"] = self._sizes(design, training, target)
            tables["stand_ins"] = self._stand_ins(design, training, target, panel.features)
        return Signature(np.array(panel.features), np.array(panel.explained), tables=tables)

    def _sizes(self, design: Design, training: Training, target: Floats) -> Table:
        """Up to twice the size asked for, to show what more markers would buy."""
        path = select(design, training, target, self.max_features + min(self.max_features, 20))
        sizes = range(max(int(training.required.sum()), 1), len(path.features) + 1)
        outcomes = training.outcome.heads()
        repeats = inner_folds(training.outcome, training.patients, 5, self.repeats, training.rng())
        by_fold = np.array(
            [
                np.mean(
                    [
                        outcome[rows].agreement()(
                            np.column_stack([each[:, head] for each in scores])
                        )
                        for head, outcome in enumerate(outcomes)
                    ],
                    axis=0,
                )
                for folds in repeats
                for rows, scores in held_out_scores(design, training, folds, sizes)
            ]
        )
        return {
            "size": np.array(sizes),
            "feature": np.array(path.features[sizes.start - 1 :]),
            "explained": np.cumsum(path.explained)[sizes.start - 1 :],
            "score": by_fold.mean(axis=0),
            "score_sd": by_fold.std(axis=0, ddof=1),
            "selected": np.array(sizes) <= self.max_features,
        }

    def _stand_ins(
        self, design: Design, training: Training, target: Floats, panel: list[int]
    ) -> Table:
        """For each marker, the features most like it, and how much of its part each would play."""
        values, outside = design.values, np.setdiff1d(np.arange(training.n_features), panel)
        means = values.mean(axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->j", values, values) - len(values) * means**2).clip(1e-6)
        alike = ((values[:, panel] - means[panel]).T @ values / lengths / lengths[panel, None])[
            :, outside
        ]
        nearest = strongest(np.abs(alike), self.stand_ins)
        retained = np.empty(nearest.shape)
        for place, others in enumerate(outside[nearest]):
            # The marker comes after the rest of the panel, and its stand-ins after it.
            features = np.array([*panel[:place], *panel[place + 1 :], panel[place], *others])
            rest = Sweep(values[:, features], target, training.with_features(features))
            own, *theirs = rest.add(range(len(panel) - 1)).gains()[len(panel) - 1 :]
            retained[place] = np.divide(theirs, max(own, 1e-300))
        return {
            "feature": np.repeat(panel, nearest.shape[1]),
            "feature_stand_in": outside[nearest].ravel(),
            "correlation": np.take_along_axis(alike, nearest, axis=1).ravel().astype(np.float64),
            "retained": retained.ravel(),
        }
