"""Tables of targets under common names, ready to be queried."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from markerlab.contracts.enrichments import TargetOptions
from markerlab.contracts.references import EVIDENCE, StoredReference
from markerlab.enrichment.coding import coded, coded_pairs, ones_at, ones_of, places
from markerlab.enrichment.identifiers import resolve, sought_names
from markerlab.references.names import Names
from markerlab.references.spellings import mirna_key

# The better the evidence the higher, and 0 for none.
GRADES = {evidence: len(EVIDENCE) - place for place, evidence in enumerate(EVIDENCE)}


@dataclass(frozen=True)
class Interactions:
    """Names are sorted, so nothing depends on the order of a file's rows."""

    mirnas: list[str]
    genes: list[str]
    mirna_places: dict[str, int]  # by mirna_key
    gene_places: dict[str, int]
    sources: list[csr_array]  # for each reference, miRNAs x genes: the best grade

    def supported(self, options: TargetOptions) -> csr_array:
        """The best grade of each interaction that meets the options."""
        least = GRADES[options.evidence]
        best, n_sources = self.sources[0], ones_of(self.sources[0] >= least)
        for source in self.sources[1:]:
            best, n_sources = best.maximum(source), n_sources + ones_of(source >= least)
        return best.multiply(n_sources >= options.min_sources).tocsr()

    def predicted(self, mirnas: Sequence[int]) -> csr_array:
        first, *rest = (ones_of(each[mirnas] == GRADES["predicted"]) for each in self.sources)
        return ones_of(sum(rest, first))


def load_interactions(names: Names, references: Sequence[StoredReference]) -> Interactions:
    return _load(names, tuple(reference.table for reference in references))


@lru_cache(maxsize=2)
def _load(names: Names, keys: tuple[str, ...]) -> Interactions:
    tables = [_Table(names, names.storage.read_table(key)) for key in keys]
    spelt = {mirna_key(name): name for table in tables for each in table.mirnas for name in each}
    mirna_keys = sorted(spelt)
    genes = sorted({gene for table in tables for gene in table.genes})
    mirna_places, gene_places = places(mirna_keys), places(genes)
    sources = [table.grades(mirna_places, gene_places) for table in tables]
    mirnas = [spelt[key] for key in mirna_keys]
    return Interactions(mirnas, genes, mirna_places, gene_places, sources)


class _Table:
    """One reference, with its names resolved."""

    def __init__(self, names: Names, table: pa.Table) -> None:
        self._mirna_codes, published = coded(table["mirna"])
        self.mirnas = [sought_names(each) for each in resolve(names, published, "mirna")]
        self._gene_codes, *spellings = coded_pairs(table["gene"], table["gene_id"])
        self.genes = list(map(names.genes.symbol, *spellings))
        codes, evidence = coded(table["evidence"])
        grade_of: dict[str, int] = {str(name): grade for name, grade in GRADES.items()}
        self._grades = np.array([grade_of[name] for name in evidence], np.int8)[codes]

    def grades(self, mirna_places: dict[str, int], gene_places: dict[str, int]) -> csr_array:
        meanings = ones_at(
            [mirna_places[mirna_key(name)] for each in self.mirnas for name in each],
            [code for code, each in enumerate(self.mirnas) for _ in each],
            (len(mirna_places), len(self.mirnas)),
        )
        genes = np.array([gene_places[gene] for gene in self.genes])[self._gene_codes]
        grades = csr_array((len(mirna_places), len(gene_places)), dtype=np.int8)
        for grade in np.unique(self._grades):
            rows = self._grades == grade
            shape = len(self.mirnas), len(gene_places)
            found = meanings @ ones_at(self._mirna_codes[rows], genes[rows], shape)
            grades = grades.maximum(ones_of(found).astype(np.int8) * grade)
        return grades
