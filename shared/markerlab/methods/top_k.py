"""The `filter` method: the features that are rank highest."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np

from markerlab.methods.filters import Ranking, resolve_ranking, strengths, strongest
from markerlab.methods.importance import cluster_elimination, forest_importance
from markerlab.methods.outcomes import Outcome
from markerlab.methods.selector import Selector, Signature
from markerlab.methods.svm.subsets import check_searchable
from markerlab.methods.training import Training


class FilterSelector(Selector[None]):
    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {"paper": {"max_features": 25}}
    max_features: int

    def __init__(
        self,
        max_features: int = 10,
        ranking: Ranking | Literal["svm_rce", "forest"] = "auto",
        random_state: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.ranking = ranking
        self.random_state = random_state

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        super().check(outcome, n_features, n_required)
        if self.ranking == "svm_rce":
            check_searchable(outcome.heads()[0])
        elif self.ranking != "forest":
            resolve_ranking(self.ranking, outcome)

    def combine(self, training: Training, states: Sequence[None]) -> Signature:
        if self.ranking == "svm_rce":
            strength = cluster_elimination(training)
        elif self.ranking == "forest":
            strength = forest_importance(training)
        else:
            [strength] = strengths(training.values, training.outcome, self.ranking)
        ranked = strongest(strength, len(strength))
        required = training.required[ranked]
        room = self.max_features - required.sum()
        chosen = ranked[required | (np.cumsum(~required) <= room)]
        return Signature(
            chosen,
            strength[chosen],
            tables={"ranking": {"feature": ranked, "statistic": strength[ranked]}},
        )

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        together = self.ranking in ("svm_rce", "forest")
        return len(outcome) * (2e-8 * n_features + 0.01 * together)
