"""Which terms lie towards one end of the ranking of all features by their link with the outcome.

A feature's score is its correlation with the outcome. A term's statistic is the weighted mean score
of its features less that of all features, so it competes with the rest. It must pass two tests
(Tian et al. 2005, PNAS 102:13544):

- Against shuffled outcomes. The features of a term rise and fall together, so a test that draws
  features at random finds many terms in noise.
- Against random features. Where the outcome moves many features, shuffles find any term that
  happens to hold a few of them.

The statistic is linear in the outcome, so a term is first reduced to one value for each sample.
All shuffles of all terms are then one matrix product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from markerlab.methods.arrays import Floats, Integers, Singles
from markerlab.methods.design.shuffles import numbered
from markerlab.methods.design.strata import centred_within
from markerlab.methods.enrichment.overlap import benjamini_hochberg

# In standard deviations, so that no one sample decides a score.
_CLIP = 3
_TERMS_AT_ONCE = 1024
# A shuffle that repeats the real outcome must tie with it, however it was rounded.
_TIE = 1e-4


def unit_rows(values: Singles | Floats) -> Singles:
    """Each row without its outliers, with mean 0 and length 1; or all 0 if it is constant."""
    centred = values - values.mean(axis=1, keepdims=True)
    limit = _CLIP * centred.std(axis=1, keepdims=True)
    centred = centred.clip(-limit, limit)
    centred -= centred.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    lengths[np.ptp(values, axis=1) == 0] = np.inf
    return np.asarray(centred / lengths, np.float32)


@dataclass(frozen=True)
class Responses:
    """Contrasts x (1 + shuffles) x samples: the real outcome, then the shuffled ones.

    Each sample's mean over them is taken off. That is what the design alone predicts of it, such as
    the share of cases in its batch.
    """

    values: Singles

    @classmethod
    def of(cls, response: Floats, sources: Integers) -> Self:
        """From samples x contrasts. In shuffle k, sample i has the outcome of `sources[k, i]`."""
        real = unit_rows(response.T.astype(np.float32))
        values = real.take(np.vstack([np.arange(len(response)), sources]), axis=1)
        values -= values.mean(axis=1, keepdims=True, dtype=np.float64)
        return cls(values)

    def correlations(self, profiles: Singles) -> Floats:
        """Contrasts x features, with the real outcome. `profiles` are `unit_rows`."""
        return np.asarray(self.values[:, 0] @ profiles.T, np.float64)


@dataclass(frozen=True)
class Collection:
    profiles: Singles  # features x samples, as `unit_rows`
    weights: csr_array  # terms x features: how much each belongs
    strata: Integers  # a feature competes only with those of its own stratum


@dataclass(frozen=True)
class TermTests:
    """Contrasts x terms. A z is positive if the term's features rise with the response."""

    outcome_z: Floats  # against shuffled outcomes
    feature_z: Floats  # against random features
    p_value: Floats  # the larger of the two tests'
    p_adjusted: Floats

    def z(self) -> Floats:
        """The weaker of the two; 0 if they disagree."""
        weaker = np.minimum(np.abs(self.outcome_z), np.abs(self.feature_z))
        agreed = self.outcome_z * self.feature_z > 0
        return np.where(agreed, np.sign(self.outcome_z) * weaker, 0.0)


def rank_terms(collections: Sequence[Collection], responses: Responses) -> list[TermTests]:
    """Corrected for all terms together. Each collection gets an equal share of the level."""
    shuffled = [_against_shuffles(collection, responses) for collection in collections]
    # Westfall and Young: the largest |z| within a collection, then the smallest p between them.
    smallest = np.min([_share_reaching(each.maxima, each.maxima) for each in shuffled], axis=0)
    tests = []
    for collection, own in zip(collections, shuffled, strict=True):
        within = _share_reaching(own.maxima, np.abs(own.z))
        family_wise = np.searchsorted(np.sort(smallest), within, "right") / len(smallest)
        feature_z = _against_features(collection, responses)
        feature_p = np.where(own.z * feature_z > 0, 2 * ndtr(-np.abs(feature_z)), 1.0)
        discovery = benjamini_hochberg(feature_p.ravel(), feature_p.size * len(collections))
        p_adjusted = np.maximum(family_wise, discovery.reshape(feature_p.shape))
        tests.append(TermTests(own.z, feature_z, np.maximum(own.p_value, feature_p), p_adjusted))
    return tests


@dataclass(frozen=True)
class _Shuffled:
    z: Floats  # contrasts x terms
    p_value: Floats
    maxima: Floats  # of |z| over contrasts and terms, for the real outcome and each shuffle


def _against_shuffles(collection: Collection, responses: Responses) -> _Shuffled:
    weights, profiles = collection.weights.astype(np.float32), collection.profiles
    strata = np.unique(collection.strata)[:, None] == collection.strata
    stratum_means = (strata / strata.sum(axis=1, keepdims=True)).astype(np.float32) @ profiles
    stratum_weights = weights @ strata.T.astype(np.float32)
    n_contrasts, n_outcomes, _ = responses.values.shape
    z, p_values = np.empty((2, n_contrasts, weights.shape[0]))
    maxima = np.zeros(n_outcomes)
    for first in range(0, weights.shape[0], _TERMS_AT_ONCE):
        terms = slice(first, first + _TERMS_AT_ONCE)
        by_sample = weights[terms] @ profiles - stratum_weights[terms] @ stratum_means
        for contrast, outcomes in enumerate(responses.values):
            statistics = by_sample @ outcomes.T
            spreads = np.sqrt(np.einsum("tk,tk->t", statistics, statistics) / n_outcomes)
            # Less than this is rounding error: the design lets no shuffle move the term.
            spreads[spreads < 1e-5] = np.inf
            statistics /= spreads[:, None]
            z[contrast, terms] = statistics[:, 0]
            sizes = np.abs(statistics, out=statistics)
            reached = np.count_nonzero(sizes >= sizes[:, :1] - _TIE, axis=1)
            p_values[contrast, terms] = reached / n_outcomes
            maxima = np.maximum(maxima, sizes.max(axis=0))
    return _Shuffled(z, p_values, maxima)


def _against_features(collection: Collection, responses: Responses) -> Floats:
    """Van der Waerden's rank test within strata, so that no one feature can carry a term."""
    correlations = responses.correlations(collection.profiles)
    ranks = rankdata(correlations, axis=1) / (correlations.shape[1] + 1)
    scores = centred_within(ndtri(ranks).T, numbered(collection.strata))
    weights = collection.weights.astype(np.float64)
    variances = np.zeros((weights.shape[0], len(correlations)))
    for stratum in np.unique(collection.strata):
        features = np.flatnonzero(collection.strata == stratum)
        own = weights[:, features]
        scatter = own.power(2).sum(axis=1) - own.sum(axis=1) ** 2 / len(features)
        variances += np.outer(scatter, (scores[features] ** 2).sum(axis=0)) / max(
            len(features) - 1, 1
        )
    variances[variances < 1e-9] = np.inf
    return np.asarray(weights @ scores / np.sqrt(variances)).T


def _share_reaching(null: Floats, values: Floats) -> Floats:
    return np.asarray(1 - np.searchsorted(np.sort(null), values - _TIE) / len(null))
