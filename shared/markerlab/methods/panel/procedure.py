"""The whole panel procedure, for any number of outcomes on the same samples.

A selection is a batch of one outcome, and a permutation test is a batch of many.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from markerlab.methods.arrays import Flags, Floats, Integers, Singles
from markerlab.methods.outcomes import Outcome
from markerlab.methods.panel.design import Design
from markerlab.methods.panel.projection import forward, gains_in_turn, panel_penalty, ridge_weights
from markerlab.methods.panel.reference import BroadReference, top_columns
from markerlab.methods.panel.strong import SEARCHED, ChanceLevel, StrongMarkers, StrongSearch
from markerlab.methods.training import Training

# A marker must add this share to what those before it reproduce of the reference.
_LEAST_SHARE = 0.002
_BATCH_CELLS = 2**22  # outcomes x columns at a time, which bounds the memory


@dataclass(frozen=True)
class Reference:
    """What a panel is to reproduce, for one outcome."""

    fitted: Singles  # heads x samples
    searched: Integers  # the features that forward selection looks at, rising
    eligible: Integers  # those of them that may be markers, rising


class PanelProcedure:
    """Holds all that no outcome affects. The outcome of `training` is not used."""

    def __init__(self, training: Training, max_features: int, design: Design | None = None) -> None:
        """With a `design`, the values come from there."""
        self.design = design or Design.of(training.values)
        self._training, self._max_features = training, max_features
        self._required = np.flatnonzero(training.required)
        self._completeness = training.column_completeness().astype(np.float32)
        # Incomplete features count for less: a lab could not rely on them.
        self._preference = training.column_completeness() ** 2
        self._broad = BroadReference(self.design)
        self._by_chance = ChanceLevel(self.design)
        self._searches: dict[bool, StrongSearch] = {}

    def on_samples(self, rows: Flags) -> Self:
        training = replace(self._training, patients=self._training.patients[rows])
        inner = type(self)(training, self._max_features, self.design[rows])
        inner._by_chance = self._by_chance
        return inner

    def scores(self, outcomes: Sequence[Outcome], unseen: Singles) -> Floats:
        """Outcomes x heads x `unseen` samples, from the panel that each outcome leads to.

        They are in standard deviations of the outcome, from its mean in training.
        """
        standardised = self.design.whole.of_new(unseen) - self.design.means()[:, None]
        scores = []
        for reference in self.references(outcomes):
            columns = self._training.columns(self.select(reference))
            scores.append(self._weights(reference, columns) @ standardised[columns])
        return np.array(scores)

    def references(self, outcomes: Sequence[Outcome]) -> Iterator[Reference]:
        batch = max(_BATCH_CELLS // self.design.n_columns, 1)
        for first in range(0, len(outcomes), batch):
            responses = [outcome.response().T for outcome in outcomes[first : first + batch]]
            yield from self._references(np.array(responses, np.float32))

    def select(self, reference: Reference) -> Integers:
        """The required features, and then the markers that earn a place, best first."""
        path = self._forward(reference, reference.eligible, self._required, self._max_features)
        columns = self.design.take(self._training.columns(path))
        n_given = max(len(self._required), 1)
        gains = gains_in_turn(columns, reference.fitted, len(path), n_given, _LEAST_SHARE)
        return path[gains >= 0]

    def extend(self, reference: Reference, panel: Integers, size: int) -> Integers:
        """The panel, and the features that would follow if they did not have to earn a place."""
        return self._forward(reference, reference.searched, panel, size)

    def shares(self, reference: Reference, features: Integers) -> Floats:
        """The share of the reference that each feature adds to those before it."""
        columns = self.design.take(self._training.columns(features))
        return gains_in_turn(columns, reference.fitted, len(features), len(features), 0.0)

    def linear_fit(self, reference: Reference, features: Integers) -> tuple[Floats, Floats]:
        """The weights (heads x columns) of the features' clipped z-scores, and the intercepts."""
        columns = self._training.columns(features)
        weights = self._weights(reference, columns)
        return weights, -weights @ self.design.means(columns)

    def _weights(self, reference: Reference, columns: Integers) -> Floats:
        penalty = panel_penalty(self.design.n_samples)
        return ridge_weights(self.design.take(columns), reference.fitted, penalty)

    def _forward(
        self, reference: Reference, among: Integers, given: Integers, size: int
    ) -> Integers:
        if len(among) == self._training.n_features:
            columns = self.design.all_columns
        else:
            columns = self.design.take(self._training.columns(among))
        penalty, first = panel_penalty(self.design.n_samples), np.searchsorted(among, given)
        path = forward(columns, reference.fitted, penalty, self._preference[among], first, size)
        return among[path]

    def _references(self, responses: Singles) -> Iterator[Reference]:
        """`responses` is outcomes x heads x samples."""
        strengths = self.design.strengths(responses)
        fitted = self._broad.fitted(responses, strengths.sum(axis=1) * self._completeness)
        sufficient = [
            self._blend_strong_markers(*each)
            for each in zip(fitted, responses, strengths, strict=True)
        ]
        for own, searched, strong in zip(fitted, self._searched(fitted), sufficient, strict=True):
            if strong is None:
                yield Reference(np.ascontiguousarray(own), searched, searched)
            else:
                eligible = np.union1d(strong, self._required)
                yield Reference(np.ascontiguousarray(own), np.union1d(searched, eligible), eligible)

    def _blend_strong_markers(
        self, fitted: Singles, response: Singles, strength: Singles
    ) -> Integers | None:
        """Mix their fit into `fitted`. Returns their features, if they suffice for every head."""
        sufficient = []
        for head in range(len(response)):
            strong = self._strong_markers(response[head], strength[head])
            if strong is None:
                continue
            fitted[head] += strong.chance * strong.weights @ self.design.take(strong.columns)
            fitted[head] /= 1 + strong.chance
            if strong.suffice:
                sufficient.append(strong.columns % self._training.n_features)
        return np.concatenate(sufficient) if len(sufficient) == len(response) else None

    def _strong_markers(self, response: Singles, strength: Singles) -> StrongMarkers | None:
        # A patient's samples are no further evidence, unless they differ in outcome.
        is_first, first_of = self._first_samples
        repeats = not is_first.all() and np.array_equal(response, response[first_of])
        if repeats not in self._searches:
            design = self.design[is_first] if repeats else self.design
            self._searches[repeats] = StrongSearch(design, self._preference, self._by_chance)
        search = self._searches[repeats]
        if strength.max() <= search.thresholds[0]:
            return None
        if repeats:
            response = response[is_first] - response[is_first].mean()
            response /= response.std()
            strength = search.design.strengths(response)
        return search.find(response, strength)

    def _searched(self, fitted: Singles) -> list[Integers]:
        n_features = self._training.n_features
        count = max(SEARCHED, 2 * self._max_features)
        if n_features <= count:
            return [np.arange(n_features) for _ in fitted]
        strength = self.design.strengths(fitted).reshape(len(fitted), -1, n_features).sum(axis=1)
        strength *= self._preference[:n_features]
        strength[:, self._required] = np.inf
        return list(np.sort(top_columns(strength, count)))

    @cached_property
    def _first_samples(self) -> tuple[Flags, Integers]:
        """Whether each sample is its patient's first, and which is."""
        patients = self._training.patients
        _, firsts, patient_of = np.unique(patients, return_index=True, return_inverse=True)
        first_of = firsts[patient_of]
        return first_of == np.arange(len(patients)), first_of


def held_out_scores(
    procedure: PanelProcedure, training: Training, folds: Integers, sizes: Sequence[int] = ()
) -> Iterator[tuple[Flags, Floats]]:
    """Each fold's rows and their scores (sizes x heads x rows), with everything refitted.

    Without `sizes`, there is one: that which the fold chooses.
    """
    for fold in np.unique(folds):
        rows = folds == fold
        inner = procedure.on_samples(~rows)
        [reference] = inner.references([training.outcome[~rows]])
        panels = [inner.select(reference)]
        if sizes:
            path = inner.extend(reference, panels[0], max(sizes))
            panels = [path[:size] for size in sizes]
        scores = []
        for panel in panels:
            weights, intercepts = inner.linear_fit(reference, panel)
            unseen = procedure.design.whole.columns[training.columns(panel)][:, rows]
            scores.append(weights @ unseen + intercepts[:, None])
        yield rows, np.array(scores)
