"""From measured features to the entries of a ranking, and how much each belongs to each term.

An entry is a gene or a family of miRNAs. Its several probes or members are averaged, since they
would otherwise pass for separate evidence.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from markerlab.contracts.enrichments import InterpretationSpec, Molecule
from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.ranked_enrichments import RankedEnrichmentSpec, RankingOptions
from markerlab.enrichment.coding import ones_at, ones_of, places, with_columns
from markerlab.enrichment.gene_sets import GeneSets, load_gene_sets
from markerlab.enrichment.identifiers import resolve, sought_names
from markerlab.enrichment.interactions import GRADES
from markerlab.enrichment.molecules import molecule_of
from markerlab.enrichment.queries import NAME_TYPE, Query, how_to_load, required
from markerlab.methods.arrays import Integers
from markerlab.methods.enrichment.calibration import families, study_strata
from markerlab.methods.enrichment.overlap import z_scores
from markerlab.runtime.storage import Storage

_FEWEST_MIRNAS = 3  # behind a term


@dataclass(frozen=True)
class Terms:
    """Those of one collection that can be tested."""

    labels: pa.Table  # term, description
    weights: csr_array  # terms x entries


@dataclass(frozen=True)
class Entries(ABC):
    names: list[str]
    features: csr_array  # entries x all measured features, ones
    strata: Integers  # an entry competes with those of its own

    @abstractmethod
    def terms(self, sets: GeneSets, options: RankingOptions) -> Terms: ...


@dataclass(frozen=True)
class Genes(Entries):
    """All that were measured, in a term or not: a collection may have only a few terms."""

    @classmethod
    def of(cls, symbols: Sequence[Sequence[str]]) -> "Genes":
        """`symbols` has those of each feature."""
        names = sorted({name for each in symbols for name in each})
        place_of = places(names)
        rows = [[place_of[name] for name in each] for each in symbols]
        return cls(names, _incidence(rows, len(names)).T.tocsr(), np.zeros(len(names), np.int64))

    def terms(self, sets: GeneSets, options: RankingOptions) -> Terms:
        return _terms_among(self.names, sets, options)


@dataclass(frozen=True)
class Mirnas(Entries):
    targets: csr_array  # entries x genes, ones
    genes: list[str]

    @classmethod
    def of(cls, ids: Sequence[str], matures: Sequence[Sequence[str]], query: Query) -> "Mirnas":
        """`matures` has the mature miRNAs of each feature."""
        interactions = query.interactions
        known = _incidence([query.linked(each) for each in matures], len(interactions.mirnas))
        linked = np.flatnonzero(np.diff(known.indptr))
        own, everyone = known[linked], range(len(interactions.mirnas))
        targets = ones_of(own @ ones_of(query.grades))
        predicted = ones_of(own @ interactions.predicted(everyone)).multiply(targets)
        family = families(targets, predicted)
        features = ones_at(family, linked, (family.max(initial=-1) + 1, len(ids)))
        members = ones_of(features @ known)
        targets = ones_of(members @ ones_of(query.grades))
        strong = ones_of(members @ ones_of(query.grades == GRADES["strong"]))
        strata = study_strata(strong.sum(axis=1), targets.sum(axis=1))
        names = ["/".join(ids[k] for k in linked[family == each]) for each in np.unique(family)]
        return cls(names, features, strata, targets, interactions.genes)

    def terms(self, sets: GeneSets, options: RankingOptions) -> Terms:
        """A miRNA belongs to a term by as much as its targets are rich in it."""
        of_genes = _terms_among(self.genes, sets, options)
        hits = (of_genes.weights @ self.targets.T).tocoo()
        sizes, n_targets = (each.sum(axis=1) for each in (of_genes.weights, self.targets))
        z = z_scores(hits.data, sizes[hits.row], n_targets[hits.col], len(self.genes))
        # Squared, so that a few clear regulators outweigh many with a few targets to spare.
        weights = csr_array((z**2, hits.coords), hits.shape)
        weights.eliminate_zeros()
        enough = np.diff(weights.indptr) >= _FEWEST_MIRNAS
        return Terms(of_genes.labels.filter(enough), weights[enough])


def _terms_among(genes: list[str], sets: GeneSets, options: RankingOptions) -> Terms:
    members = with_columns(sets.members, sets.genes.to_pylist(), places(genes))
    sizes = np.diff(members.indptr)
    fits = (sizes >= options.min_term_size) & (sizes <= options.max_term_size)
    return Terms(sets.terms.filter(fits), members[fits])


def _incidence(rows: Sequence[Sequence[int] | Integers], width: int) -> csr_array:
    numbers = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    return ones_at(numbers, [place for each in rows for place in each], (len(rows), width))


@dataclass(frozen=True)
class Ranking:
    """What can be tested of one kind of molecule."""

    molecule: Molecule
    entries: Entries
    terms: list[tuple[str, Terms]]  # with the collection's name


def plan_ranking(
    ids: Sequence[str], molecule: Molecule, spec: RankedEnrichmentSpec, storage: Storage
) -> Ranking:
    """`ids` are all measured features; those of the other molecule are passed over."""
    rows = [row for row, name in enumerate(ids) if molecule_of(name) == molecule]
    own = [ids[row] for row in rows]
    subject = InterpretationSpec(features=own, molecule=molecule, references=spec.references)
    query, references = (
        Query(storage, subject, spec.options),
        required(spec.references, "gene_sets"),
    )
    names: list[Sequence[str]] = [()] * len(ids)
    for row, found in zip(rows, resolve(query.names, own, molecule, spec.options.arm), strict=True):
        names[row] = sought_names(found)
    collections = [load_gene_sets(query.names, reference.table) for reference in references]
    entries = Mirnas.of(ids, names, query) if molecule == "mirna" else Genes.of(names)
    terms = []
    for reference, sets in zip(references, collections, strict=True):
        testable = entries.terms(sets, spec.options)
        if len(testable.labels):
            terms.append((reference.name, testable))
    if not terms:
        raise _no_terms(own, molecule, spec)
    return Ranking(molecule, entries, terms)


def _no_terms(ids: list[str], molecule: Molecule, spec: RankedEnrichmentSpec) -> Refusal:
    sizes = f"{spec.options.min_term_size} to {spec.options.max_term_size}"
    lack = f"holds {sizes} of the features"
    if molecule == "mirna":
        lack = f"of {sizes} genes is targeted by {_FEWEST_MIRNAS} of the miRNAs"
    detail = (
        f"No term {lack}, which are named like {listed(ids[:3])}. Widen 'min_term_size' and "
        "'max_term_size', or load other gene sets."
    )
    if not any(reference.type == NAME_TYPE[molecule] for reference in spec.references):
        detail += f" Other names need a table of names. {how_to_load(NAME_TYPE[molecule])}"
    return Refusal("no_terms", detail)
