"""What every selection method has in common.

A method is a series of steps, each made of parts that can run apart, and a way to combine their
states. `fit` runs them in turn; the service runs the same parts as tasks, to the same result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.outcomes import Outcome
from markerlab.methods.outcomes.reading import as_outcome
from markerlab.methods.presets import PresetEstimator
from markerlab.methods.svm.machine import SVMSettings
from markerlab.methods.training import Training

# A frozen dataclass whose fields are all arrays, so that it can be stored between tasks.
State = TypeVar("State")
Held = TypeVar("Held")  # a state, or the key of a stored one
# Columns by name. Those whose names begin with "feature" hold feature numbers, "sample" holds row
# numbers and "class" holds class codes. A masked cell is empty.
Table = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Step:
    name: str
    parts: int
    state_type: type
    # The step all of whose states each part reads. By default it reads its own last state.
    reads: int | None = None
    # Whether `combine` gets its states, as it does the last step's.
    reported: bool = False

    def inputs(self, part: int, earlier: Sequence[Sequence[Held]]) -> list[Held]:
        if self.reads is not None:
            return list(earlier[self.reads])
        return [earlier[-1][part]] if earlier else []


def final_inputs(steps: Sequence[Step], states: Sequence[Sequence[Held]]) -> list[Held]:
    return [
        state
        for step, own in zip(steps, states, strict=True)
        if step.reported or step is steps[-1]
        for state in own
    ]


@dataclass(frozen=True)
class Signature:
    features: Integers  # best first
    scores: Floats
    # What the search maximised. It saw every training outcome, so it is no estimate of performance.
    search_score: float | None = None
    subsets_scored: int = 0
    svm: SVMSettings | None = None  # those that a search scored it with
    tables: Mapping[str, Table] = field(default_factory=dict)


class Selector(SelectorMixin, PresetEstimator, Generic[State]):
    """After `fit`, `signature_` holds the answer."""

    max_features: int | None
    random_state: int | None
    # The cohort must be large enough for this many inner folds.
    folds: int = 2

    @property
    def n_tissues(self) -> int:
        return 1

    @property
    def has_steps(self) -> bool:
        """Without them, a selection is one short piece of work."""
        return type(self).steps is not Selector.steps

    def steps(self, n_samples: int, n_features: int) -> list[Step]:
        return []

    def run_part(self, training: Training, step: int, part: int, inputs: Sequence[State]) -> State:
        raise NotImplementedError

    def combine(self, training: Training, states: Sequence[State]) -> Signature:
        raise NotImplementedError

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        """A rough forecast of one fit, good to a factor of about three."""
        raise NotImplementedError

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        """Refuse what can be seen to fail without the expression values."""
        if len(outcome.class_sizes()) == 1:
            raise UnusableData("The outcome has only one class.")
        if self.max_features is not None and n_required >= self.max_features:
            raise UnusableData(
                f"{n_required} features are required, which leaves nothing to select within "
                f"max_features = {self.max_features}. Raise it, or require fewer."
            )

    def fit(
        self,
        X: ArrayLike,
        y: Outcome | ArrayLike,
        groups: ArrayLike | None = None,
        required: Sequence[int] = (),
    ) -> Self:
        """Select from X (samples x features, already scaled); `groups` are the patients."""
        values = validate_data(self, X, dtype=np.float32, ensure_min_samples=2)
        outcome = as_outcome(y)
        labels = np.arange(len(values)) if groups is None else np.asarray(groups)
        check_consistent_length(values, outcome.strata(), labels)
        n_features, odd = divmod(values.shape[1], self.n_tissues)
        if odd:
            raise UnusableData("With paired tissues, every feature needs two columns.")
        self.check(outcome, n_features, len(required))
        seed = self.random_state
        training = Training(
            values,
            outcome,
            patients=np.unique(labels, return_inverse=True)[1],
            required=np.isin(np.arange(n_features), required),
            seed=check_random_state(seed).randint(2**31) if not isinstance(seed, int) else seed,
            n_tissues=self.n_tissues,
        )
        self.signature_ = self.select(training)
        return self

    def select(self, training: Training) -> Signature:
        steps = self.steps(len(training.values), training.n_features)
        states: list[list[State]] = []
        for number, step in enumerate(steps):
            inputs = [step.inputs(part, states) for part in range(step.parts)]
            states.append([self.run_part(training, number, *each) for each in enumerate(inputs)])
        return self.combine(training, final_inputs(steps, states))

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        features = np.arange(self.n_features_in_ // self.n_tissues)
        return np.tile(np.isin(features, self.signature_.features), self.n_tissues)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
