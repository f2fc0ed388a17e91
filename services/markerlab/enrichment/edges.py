"""The interactions of some miRNAs, some genes or both, as tables."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from markerlab.contracts.references import EVIDENCE
from markerlab.enrichment.coding import joined, ones_of
from markerlab.enrichment.interactions import GRADES
from markerlab.enrichment.queries import Query
from markerlab.methods.arrays import Integers

NO_PARTNER = "has an interaction that meets 'evidence' and 'min_sources'"


class Edges:
    """The best supported first. Names are filled in a slice at a time, as there may be millions."""

    def __init__(self, queries: Sequence[Query], min_shared: int = 1) -> None:
        """`queries` are of different molecules, and alike in all else."""
        self._query = query = queries[0]
        self._queried: dict[str, Integers] = {
            each.molecule: each.linked(each.sought) for each in queries
        }
        # An edge between a queried miRNA and a queried gene is found from both ends.
        cells = np.unique(np.concatenate([_cells(each, min_shared) for each in queries]))
        mirnas, genes = np.divmod(cells, len(query.interactions.genes))
        grades = query.grades[mirnas, genes] if len(cells) else np.zeros(0, np.int8)
        least = GRADES[query.options.evidence]
        sources = query.interactions.sources if len(grades) else []
        held = np.zeros((len(grades), len(query.interactions.sources)), np.bool_)
        for number, source in enumerate(sources):
            held[:, number] = source[mirnas, genes] >= least
        order = np.lexsort((genes, mirnas, -held.sum(axis=1), -grades))
        self.mirnas, self.genes, self.held = mirnas[order], genes[order], held[order]
        self._grades = grades[order]
        self.source_names = [reference.name for reference in query.spec.of_type("targets")]
        self.num_rows, self.schema = len(order), self.slice(0, 0).schema

    def slice(self, offset: int, length: int) -> pa.Table:
        rows, interactions = slice(offset, offset + length), self._query.interactions
        return pa.table(
            {
                "mirna": pa.array(interactions.mirnas).take(self.mirnas[rows]),
                "gene": pa.array(interactions.genes).take(self.genes[rows]),
                "evidence": pa.array(EVIDENCE).take(len(EVIDENCE) - self._grades[rows]),
                "n_sources": self.held[rows].sum(axis=1),
                "sources": joined(ones_of(csr_array(self.held[rows])), pa.array(self.source_names)),
            }
        )

    def nodes(self) -> pa.Table:
        """The queries' own are all there, with a degree of 0 if `min_shared` left them no edge."""
        query, parts = self._query, []
        for molecule, names, ends in (
            ("mirna", query.interactions.mirnas, self.mirnas),
            ("gene", query.interactions.genes, self.genes),
        ):
            queried = self._queried.get(molecule, ends[:0])
            shown = np.union1d(queried, ends)
            columns = {
                "name": pa.array(names).take(shown),
                "molecule": pa.repeat(molecule, len(shown)),
                "queried": np.isin(shown, queried),
                "degree": np.bincount(ends, minlength=len(names))[shown],
            }
            parts.append(pa.table(columns))
        order = [("queried", "descending"), ("degree", "descending"), ("name", "ascending")]
        return pa.concat_tables(parts).sort_by(order)


def _cells(query: Query, min_shared: int) -> Integers:
    """The query's edges, as places in the flattened matrix of miRNAs x genes."""
    own, by_mirna = query.linked(query.sought), query.molecule == "mirna"
    found = (query.grades[own] if by_mirna else query.grades[:, own].T).tocoo()
    shared = np.bincount(found.col)[found.col] >= min_shared
    ends = own[found.row[shared]], found.col[shared].astype(np.int64)
    mirnas, genes = ends if by_mirna else ends[::-1]
    return np.asarray(mirnas * len(query.interactions.genes) + genes)
