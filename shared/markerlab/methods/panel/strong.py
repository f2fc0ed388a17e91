"""The other account of an outcome: a few strong markers, and nothing else.

The broad reference spreads its weight over hundreds of features, so it would bury a lone marker in
noise. Here the two accounts are weighed by their marginal likelihoods.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainccinv, expit

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.panel.design import Design
from markerlab.methods.panel.projection import SLIGHT_PENALTY, forward, gains_in_turn, ridge_weights
from markerlab.methods.panel.reference import PENALTY_PER_COLUMN, top_columns

SEARCHED = 2000  # forward selection looks at this many columns: those most like its target
_MOST_STRONG = 10
_FAMILY_ERROR = 0.05
_BROAD_PENALTIES = (PENALTY_PER_COLUMN, 16.0)  # for a broad signal that is clear, or faint
# The test for weaker markers: how many columns it sums, its level, and its random responses.
_RUNNERS_UP, _LEVEL, _DRAWS = 10, 0.1, 50


@dataclass(frozen=True)
class StrongMarkers:
    columns: Integers  # those that pass Bonferroni's correction, in turn or singly
    weights: Floats  # of a least-squares fit on those that pass in turn, and 0 for the others
    chance: float  # that they, and not a broad signal, account for the response
    suffice: bool  # they are the likelier account, and there is no sign of weaker markers


class ChanceLevel:
    """How strong the runners-up are by chance, simulated with the columns' correlations.

    It is run once if at all, and serves any subset of the samples.
    """

    def __init__(self, design: Design) -> None:
        self._design = design

    def of(self, n_samples: int) -> float:
        return self._on_all_samples * self._design.n_samples / n_samples

    @cached_property
    def _on_all_samples(self) -> float:
        rng = np.random.default_rng(0)
        noise = rng.standard_normal((_DRAWS, self._design.n_samples), np.float32)
        noise -= noise.mean(axis=1, keepdims=True)
        noise /= noise.std(axis=1, keepdims=True)
        sums = _sum_of_top(self._design.strengths(noise))
        # This rule for a quantile gives the level asked for, however few the draws.
        return float(np.quantile(sums, 1 - _LEVEL, method="weibull"))


class StrongSearch:
    """On samples that are independent of each other, for one head's response at a time."""

    def __init__(self, design: Design, preference: Floats, by_chance: ChanceLevel) -> None:
        self.design, self._preference, self._by_chance = design, preference, by_chance
        freedom = design.n_samples - 2 - np.arange(_MOST_STRONG)
        # The squared partial correlation that each marker in turn must exceed.
        level = _FAMILY_ERROR / design.n_columns
        self.thresholds = betainccinv(0.5, np.maximum(freedom, 1e-3) / 2, level)

    def find(self, response: Singles, strength: Singles) -> StrongMarkers | None:
        """`response` has mean 0 and variance 1, and `strength` is its squared correlations."""
        in_turn = self._passing_in_turn(response, strength)
        if not len(in_turn):
            return None
        n, columns = len(response), self.design.take(in_turn)
        [weights] = ridge_weights(columns, response[None], SLIGHT_PENALTY * n)
        residual = (response - weights @ columns).astype(np.float32)
        unexplained = max(float(residual.var()), 1e-6)
        log_likelihood = -n / 2 * np.log(unexplained)
        # The extended BIC (Chen and Chen, Biometrika 95, 2008) charges for the choice of markers.
        charge = len(in_turn) * (np.log(self.design.n_columns) + np.log(n) / 2)
        if log_likelihood <= charge:
            return None
        broad_fits = [self.design.linear_ridge(penalty) for penalty in _BROAD_PENALTIES]
        broad = max(0, *(fit.evidence(response) for fit in broad_fits))
        log_odds = log_likelihood - charge - broad
        # Markers that only just pass owe much of their weight to luck.
        weights *= 1 - charge / log_likelihood

        singly = np.setdiff1d(np.flatnonzero(strength > self.thresholds[0]), in_turn)
        passing = np.concatenate([in_turn, singly])
        # A weaker marker shows both by itself and beside the strong ones. A mere correlate of
        # theirs shows only by itself.
        suffice = log_odds > 0 and not (
            self._shows_more(strength, passing)
            and self._shows_more(self.design.strengths(residual) / unexplained, passing)
        )
        weights = np.concatenate([weights, np.zeros(len(singly))])
        return StrongMarkers(passing, weights, float(expit(log_odds)), bool(suffice))

    def _passing_in_turn(self, response: Singles, strength: Singles) -> Integers:
        searched = np.sort(top_columns(strength, SEARCHED))
        columns, target = self.design.take(searched), response[None]
        penalty, nothing = SLIGHT_PENALTY * len(response), np.empty(0, np.int64)
        path = forward(columns, target, penalty, self._preference[searched], nothing, _MOST_STRONG)
        gains = gains_in_turn(columns[path], target, len(path), len(path), 0.0)
        left_before = 1 - (np.cumsum(gains) - gains)
        passes = gains > self.thresholds[: len(path)] * np.maximum(left_before, SLIGHT_PENALTY)
        return searched[path[np.logical_and.accumulate(passes)]]

    def _shows_more(self, strength: Singles, passing: Integers) -> bool:
        runners_up = _sum_of_top(np.delete(strength, passing))
        return bool(runners_up > self._by_chance.of(self.design.n_samples))


def _sum_of_top(strength: Singles) -> Singles:
    if strength.shape[-1] > _RUNNERS_UP:
        strength = np.partition(strength, -_RUNNERS_UP)[..., -_RUNNERS_UP:]
    return np.asarray(strength.sum(axis=-1))
