"""The `panel` method."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from markerlab.methods.outcomes import Outcome
from markerlab.methods.panel.procedure import PanelProcedure
from markerlab.methods.panel.strong import SEARCHED
from markerlab.methods.panel.tables import size_table, stand_in_table
from markerlab.methods.selector import Selector, Signature
from markerlab.methods.training import Training


class PanelSelector(Selector[None]):
    """At most `max_features` markers, each of which has earned its place.

    With `signature_only`, the score at each size and the stand-ins are not computed.
    """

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
        size, smaller = min(self.max_features, n_features), min(n, n_features)
        searched = min(n_features, SEARCHED)
        shared = (5e-9 + 1.5e-11 * smaller) * n * n_features
        reference = 2e-3 + 1e-9 * n * n_features + 2e-11 * smaller**3
        projection = (1e-8 + 3e-10 * size) * n * searched + 2e-8 * size**3
        return shared + fits * (reference + projection)

    def combine(self, training: Training, states: Sequence[None]) -> Signature:
        procedure = PanelProcedure(training, self.max_features)
        [reference] = procedure.references([training.outcome])
        panel = procedure.select(reference)
        tables = {}
        if not self.signature_only:
            # Up to twice the most asked for, to show what more markers would buy.
            largest = self.max_features + min(self.max_features, 20)
            tables["sizes"] = size_table(procedure, training, reference, largest, self.repeats)
            tables["stand_ins"] = stand_in_table(
                procedure.design, training, reference, panel, self.stand_ins
            )
        return Signature(panel, procedure.shares(reference, panel), tables=tables)
