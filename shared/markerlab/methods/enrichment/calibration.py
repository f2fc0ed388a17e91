"""Empirical p-values for the targets of miRNAs, from random sets of miRNAs like them.

Fisher's test takes targets for a random draw of genes. They are not: well-studied miRNAs have
well-studied targets, so it finds cancer pathways in any set (Bleazard et al. 2015).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.enrichment.kernels import Bits, count_reaching, draw_sets
from markerlab.methods.enrichment.overlap import z_scores

LEVEL = 0.05
_STRONG_TARGET_STEPS = (1, 5, 20)
# A term is finished once this many random sets have reached it, which gives p to about 14%.
_ENOUGH = 50
_BATCH = 2048


def study_strata(n_strong: Integers, n_targets: Integers) -> Integers:
    """How well studied each miRNA is: by its strong targets, and then by tertile of all targets."""
    levels = np.digitize(n_strong, _STRONG_TARGET_STEPS)
    strata = 3 * levels
    for level in np.unique(levels):
        counts = n_targets[levels == level]
        tertiles = np.quantile(counts, [1 / 3, 2 / 3])
        strata[levels == level] += np.digitize(counts, tertiles, right=True)
    return strata


def jaccard(targets: csr_array) -> Floats:
    """Between each two rows of zeros and ones."""
    shared = (targets @ targets.T).toarray()
    either = shared.diagonal() + shared.diagonal()[:, None] - shared
    similarity: Floats = shared / np.maximum(either, 1)
    return similarity


def families(targets: csr_array, predicted: csr_array) -> Integers:
    """A label for each miRNA, shared by those whose targets are one piece of evidence.

    Predictions follow from the seed, so most are common to its family. Experiments are separate
    evidence, unless they are nearly all the same records.
    """
    alike = (jaccard(predicted) >= 0.5) | (jaccard(targets) >= 0.9)
    return np.asarray(connected_components(alike, directed=False)[1], np.int64)


def default_draws(n_terms: int) -> int:
    """Twice what a lone hit needs to pass the correction, or enough that seeds agree."""
    return max(99_999, round(2 * n_terms / LEVEL))


def _bits(rows: csr_array) -> Bits:
    bits = np.zeros((rows.shape[0], -(-rows.shape[1] // 64)), np.uint64)
    row, gene = rows.nonzero()
    np.bitwise_or.at(bits, (row, gene // 64), np.uint64(1) << (gene % 64).astype(np.uint64))
    return bits


@dataclass(frozen=True)
class MatchedNull:
    """The miRNAs that could have been chosen. Those that were chosen are among them.

    Leaving them out would make a term significant whenever one of them is its best miRNA, as
    every term has one.
    """

    targets: csr_array  # miRNAs x genes, ones
    strata: Integers  # per miRNA
    terms: csr_array  # terms x genes, ones

    def of_set(
        self,
        members: Integers,
        family: Integers,
        z: Floats,
        intersect: bool,
        most_draws: int,
        rng: np.random.Generator,
    ) -> tuple[Floats, Integers]:
        """Each term's p-value and draws, by Besag and Clifford's sequential test (1991)."""
        targets, leaders = self._target_bits.copy(), []
        combine = np.bitwise_and if intersect else np.bitwise_or
        for label in np.unique(family):
            kin = members[family == label]
            targets[kin] = combine.reduce(targets[kin])
            leaders.append(self.strata[kin].max())
        wanted, pool = np.sort(leaders), np.argsort(self.strata, kind="stable")
        earlier = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
        starts = np.searchsorted(self.strata[pool], wanted) + earlier
        ends = np.searchsorted(self.strata[pool], wanted, "right")

        reached, drawn = np.where(z > 0, 0, _ENOUGH), np.zeros(len(z), np.int64)
        collection = self._term_words, self._sizes, self.terms.shape[1]
        for done in range(0, most_draws, _BATCH):
            if reached.min() >= _ENOUGH:
                break
            uniforms = rng.random((min(_BATCH, most_draws - done), len(wanted)))
            sets = draw_sets(pool, starts, ends, uniforms)
            count_reaching(sets, targets, intersect, *collection, z, _ENOUGH, reached, drawn)
        early = _ENOUGH / np.maximum(drawn, _ENOUGH)
        return np.where(reached >= _ENOUGH, early, (reached + 1) / (drawn + 1)), drawn

    def of_each(self, members: Integers) -> Floats:
        """Members x terms: the share of a miRNA's stratum that reaches its z, which is exact."""
        p_values = np.ones((len(members), self.terms.shape[0]))
        own = self._z(members, np.arange(self.terms.shape[0]))
        for stratum in np.unique(self.strata[members]):
            places = np.flatnonzero(self.strata[members] == stratum)
            terms = np.flatnonzero(own[places].any(axis=0))
            z = self._z(np.flatnonzero(self.strata == stratum), terms)
            for place in places:
                p_values[place, terms] = (z >= own[place, terms] * (1 - 1e-9)).mean(axis=0)
        return p_values

    def _z(self, mirnas: Integers, terms: Integers) -> Floats:
        targets = self.targets[mirnas]
        hits = (targets @ self.terms[terms].T).toarray()
        n_listed = np.diff(targets.indptr).astype(np.int64)[:, None]
        return z_scores(hits, self._sizes[terms], n_listed, self.terms.shape[1])

    @cached_property
    def _sizes(self) -> Integers:
        return np.asarray(np.diff(self.terms.indptr), np.int64)

    @cached_property
    def _target_bits(self) -> Bits:
        return _bits(self.targets)

    @cached_property
    def _term_words(self) -> tuple[Integers, Integers, Bits]:
        bits = _bits(self.terms)
        term, place = np.nonzero(bits)
        return np.searchsorted(term, np.arange(len(bits) + 1)), place.copy(), bits[term, place]
