"""A collection of gene sets under common names, ready to be tested."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from markerlab.enrichment.coding import coded, coded_pairs, ones_at, places
from markerlab.methods.arrays import Integers
from markerlab.references.names import Names


@dataclass(frozen=True)
class GeneSets:
    """Terms and genes are sorted. Every term has a gene, and every gene a term."""

    terms: pa.Table  # term, description
    genes: pa.Array
    members: csr_array  # terms x genes, ones

    @cached_property
    def gene_places(self) -> dict[str, int]:
        return places(self.genes.to_pylist())

    @cached_property
    def by_gene(self) -> csr_array:
        return self.members.T.tocsr()

    @cached_property
    def sizes(self) -> Integers:
        return np.asarray(np.diff(self.members.indptr), np.int64)

    def find(self, genes: Iterable[str]) -> Integers:
        """The places of those that some term holds."""
        known = self.gene_places
        return np.array(sorted({known[gene] for gene in genes if gene in known}), np.int64)

    def narrowed(
        self, background: Iterable[str] | None, least: int, most: int | None
    ) -> "GeneSets":
        if background is None and least == 1 and most is None:
            return self
        genes = np.arange(len(self.genes)) if background is None else self.find(background)
        members = self.members[:, genes]
        sizes = np.diff(members.indptr)
        fits = (sizes >= least) & (sizes <= (most or np.inf))
        held = np.unique(members[fits].indices)
        return GeneSets(
            self.terms.filter(fits), self.genes.take(genes[held]), members[fits][:, held]
        )


@lru_cache(maxsize=12)
def load_gene_sets(names: Names, key: str) -> GeneSets:
    table = names.storage.read_table(key)
    term_codes, terms, descriptions = coded_pairs(table["term"], table["description"])
    gene_codes, published = coded(table["gene"])
    symbols = [names.genes.symbol(name) for name in published]
    genes, gene_places = np.unique(np.array(symbols, object), return_inverse=True)
    members = ones_at(term_codes, gene_places[gene_codes], (len(terms), len(genes)))
    labels = pa.table({"term": terms, "description": descriptions})
    order = sorted(range(len(terms)), key=lambda code: (terms[code], descriptions[code]))
    return GeneSets(labels.take(order), pa.array(genes, pa.string()), members[order])
