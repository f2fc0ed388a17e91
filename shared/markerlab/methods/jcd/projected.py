"""Another method on paired tissues, as in the paper's Table 1: it selects among step one's
projections."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from markerlab.methods.jcd.projections import Projection, by_tissue, standardised
from markerlab.methods.jcd.resampling import Resampler
from markerlab.methods.outcomes import Outcome
from markerlab.methods.selector import Selector, Signature, Step
from markerlab.methods.training import Training


class OnProjections(Selector[Any]):
    """Two classes. X has the case tissue, then the control.

    The projections have seen every training outcome, so any score from the inner folds of
    `selector` is too high. An outer fold fits them again.
    """

    def __init__(self, selector: Selector[Any]) -> None:
        self.selector = selector
        self.max_features, self.folds = selector.max_features, selector.folds
        self.random_state = selector.random_state

    @property
    def n_tissues(self) -> int:
        return 2

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        self.selector.check(outcome, n_features, n_required)

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        return self.selector.cpu_seconds(outcome, n_features)

    def steps(self, n_samples: int, n_features: int) -> list[Step]:
        return self.selector.steps(n_samples, n_features)

    def run_part(self, training: Training, step: int, part: int, inputs: Sequence[Any]) -> Any:
        return self.selector.run_part(_projected(training), step, part, inputs)

    def combine(self, training: Training, states: Sequence[Any]) -> Signature:
        return self.selector.combine(_projected(training), states)


def _projected(training: Training) -> Training:
    values = by_tissue(training.values, 2)
    projections = Projection.of_features(values, Resampler.of(training))(values)
    [scaled], _, _ = standardised(projections[None])
    return replace(training, values=scaled, n_tissues=1)
