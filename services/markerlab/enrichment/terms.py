"""Testing a collection's terms, for a list of genes or for the targets of miRNAs."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from markerlab.contracts.enrichments import CollectionSummary, Molecule
from markerlab.enrichment.coding import joined, ones_of, with_columns
from markerlab.enrichment.gene_sets import GeneSets
from markerlab.enrichment.interactions import GRADES
from markerlab.enrichment.queries import Query
from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.enrichment.calibration import (
    LEVEL,
    MatchedNull,
    default_draws,
    families,
    study_strata,
)
from markerlab.methods.enrichment.overlap import Overlaps, benjamini_hochberg, bonferroni


@dataclass(frozen=True)
class Findings:
    summary: CollectionSummary
    tables: dict[str, pa.Table]


@dataclass(frozen=True)
class _GeneList:
    name: str  # of the collection
    sets: GeneSets
    genes: Integers
    hits: csr_array  # terms x the listed genes
    overlaps: Overlaps

    @classmethod
    def of(cls, name: str, sets: GeneSets, genes: Integers) -> "_GeneList":
        hits = sets.by_gene[genes].T.tocsr()
        counts = np.diff(hits.indptr).astype(np.int64)
        return cls(
            name, sets, genes, hits, Overlaps(counts, sets.sizes, len(genes), len(sets.genes))
        )

    def table(self, p_values: Floats | None = None, **more: pa.Array) -> pa.Table:
        """The terms with a hit, corrected for all terms. Fisher's test is the default headline."""
        hit, n_terms = np.flatnonzero(self.overlaps.hits), len(self.sets.terms)
        overlaps = replace(self.overlaps, hits=self.overlaps.hits[hit], sizes=self.sets.sizes[hit])
        fisher, ease, terms = overlaps.fisher(), overlaps.ease(), self.sets.terms.take(hit)
        p_values = fisher if p_values is None else p_values[hit]
        columns = {
            "collection": pa.repeat(self.name, len(hit)),
            "term": terms["term"],
            "description": terms["description"],
            "p_value": p_values,
            "p_adjusted": benjamini_hochberg(p_values, n_terms),
            "p_bonferroni": bonferroni(p_values, n_terms),
            "fisher_p": fisher,
            "ease_p": ease,
            "ease_adjusted": benjamini_hochberg(ease, n_terms),
            "ease_bonferroni": bonferroni(ease, n_terms),
            "z": overlaps.z(),
            "fold_enrichment": overlaps.fold_enrichment(),
            "n_hits": overlaps.hits,
            "term_size": overlaps.sizes,
            "n_listed": np.full(len(hit), overlaps.n_listed),
            "n_background": np.full(len(hit), overlaps.n_background),
            "genes": joined(self.hits[hit], self.sets.genes.take(self.genes)),
        }
        return pa.table(columns | {name: cells.take(hit) for name, cells in more.items()})

    def summary(self, molecule: Molecule, terms: pa.Table, draws: int = 0) -> CollectionSummary:
        return CollectionSummary(
            name=self.name,
            molecule=molecule,
            n_terms=len(self.sets.terms),
            n_background=self.overlaps.n_background,
            n_listed=self.overlaps.n_listed,
            n_significant=int((terms["p_adjusted"].to_numpy() <= LEVEL).sum()),
            draws=draws,
        )


def enrich_genes(name: str, sets: GeneSets, genes: list[str]) -> Findings:
    listed = _GeneList.of(name, sets, sets.find(genes))
    terms = listed.table()
    return Findings(listed.summary("gene", terms), {"terms": terms})


@dataclass(frozen=True)
class Pool:
    """The miRNAs that could have been chosen, and have targets."""

    targets: csr_array  # miRNAs x genes, ones
    genes: list[str]
    strata: Integers
    members: Integers  # the rows that were chosen
    names: list[str]  # of the members
    family: Integers  # of the members

    @classmethod
    def of(cls, query: Query, background: list[str] | None) -> "Pool":
        interactions, members = query.interactions, query.linked(query.sought)
        candidates = query.linked(interactions.mirnas if background is None else background)
        rows = np.union1d(candidates, members)
        grades, chosen = query.grades[rows], np.searchsorted(rows, members)
        targets = ones_of(grades)
        n_strong = (grades == GRADES["strong"]).sum(axis=1)
        predicted = interactions.predicted(members.tolist()).multiply(targets[chosen])
        return cls(
            targets,
            interactions.genes,
            study_strata(n_strong, targets.sum(axis=1)),
            chosen,
            [interactions.mirnas[place] for place in members],
            families(targets[chosen], predicted),
        )

    @property
    def targeted(self) -> list[str]:
        return [self.genes[place] for place in np.unique(self.targets[self.members].indices)]

    def within(self, sets: GeneSets) -> "Pool":
        """With the collection's genes as columns."""
        moved = with_columns(self.targets, self.genes, sets.gene_places)
        return replace(self, targets=moved, genes=list(sets.gene_places))


def enrich_mirnas(
    name: str, sets: GeneSets, pool: Pool, seed: int, max_draws: int | None
) -> Findings:
    pool = pool.within(sets)
    null, own = MatchedNull(pool.targets, pool.strata, sets.members), pool.targets[pool.members]
    most_draws = max_draws or default_draws(len(sets.terms))
    n_regulators, alone = own.sum(axis=0), null.of_each(pool.members)

    def together(intersect: bool) -> tuple[_GeneList, Floats, int]:
        least = len(pool.members) if intersect else 1
        listed = _GeneList.of(name, sets, np.flatnonzero(n_regulators >= least))
        if len(pool.members) == 1:
            return listed, alone[0], 0
        rng = np.random.default_rng([seed, intersect])
        z = listed.overlaps.z()
        p_values, drawn = null.of_set(pool.members, pool.family, z, intersect, most_draws, rng)
        return listed, p_values, int(drawn.max())

    (union, union_p, draws), (common, common_p, _) = together(False), together(True)
    in_a_part = np.minimum(alone.min(axis=0), common_p) <= LEVEL
    terms = union.table(
        union_p,
        mirnas=joined(sets.members @ own.T, pa.array(pool.names)),
        union_only=pa.array((benjamini_hochberg(union_p, len(union_p)) <= LEVEL) & ~in_a_part),
    )
    each = [
        _GeneList.of(name, sets, np.sort(own[[place]].indices)).table(alone[place])
        for place in range(len(pool.names))
    ]
    named = (
        table.add_column(0, "mirna", pa.repeat(mirna, len(table)))
        for mirna, table in zip(pool.names, each, strict=True)
    )
    tables = {
        "terms": terms,
        "intersection_terms": common.table(common_p),
        "mirna_terms": pa.concat_tables(named),
    }
    return Findings(union.summary("mirna", terms, draws), tables)
