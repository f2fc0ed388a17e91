"""What an enrichment will test, or why it cannot. Submission asks too, as it is quick."""

from markerlab.contracts.enrichments import EnrichmentSpec
from markerlab.contracts.problems import Refusal, listed
from markerlab.enrichment.coverage import Coverage
from markerlab.enrichment.edges import NO_PARTNER
from markerlab.enrichment.gene_sets import GeneSets, load_gene_sets
from markerlab.enrichment.identifiers import sought_names
from markerlab.enrichment.queries import Query, how_to_load, required
from markerlab.runtime.storage import Storage

# Each has its own rows in the table 'mirna_terms'.
MOST_MIRNAS = 500
_NO_TERM = "is in a gene set"


def survey(spec: EnrichmentSpec, storage: Storage) -> tuple[Coverage, list[GeneSets]]:
    query, references = Query(storage, spec, spec.options), required(spec.references, "gene_sets")
    collections = [load_gene_sets(query.names, reference.table) for reference in references]
    if query.molecule == "gene":
        held = set().union(*(sets.gene_places.keys() & query.sought for sets in collections))
        return Coverage.of(query, held.__contains__, _NO_TERM).require_some(), collections
    coverage = Coverage.of(query, query.has_partner, NO_PARTNER).require_some()
    if len(coverage.included) > MOST_MIRNAS:
        detail = f"These are {len(coverage.included)} mature miRNAs. Send at most {MOST_MIRNAS}."
        raise Refusal("too_many_mirnas", detail)
    known = query.interactions.gene_places.keys()
    for reference, sets in zip(references, collections, strict=True):
        if known.isdisjoint(sets.gene_places):
            raise Refusal(
                "unmatched_genes",
                f"The gene sets {listed([reference.name])} name genes as "
                f"{listed(sets.genes[:2])}, and the targets as {listed(list(known)[:2])}. "
                f"A table of names joins them. {how_to_load('gene_names')}",
            )
    return coverage, collections


def narrow(
    spec: EnrichmentSpec, query: Query, collections: list[GeneSets], background: list[str] | None
) -> list[GeneSets]:
    genes = background if query.molecule == "gene" else None
    sizes = spec.options.min_term_size, spec.options.max_term_size
    narrowed = [sets.narrowed(genes, *sizes) for sets in collections]
    if not any(len(sets.terms) for sets in narrowed):
        detail = "No term has between 'min_term_size' and 'max_term_size' genes. Widen them."
        raise Refusal("no_terms", detail)
    return narrowed


def background_of(
    features: list[str] | None, query: Query, collections: list[GeneSets]
) -> list[str] | None:
    """What could have been chosen, which includes what was."""
    if features is None:
        return None
    names = {name for each in query.resolved(features) for name in sought_names(each)}
    others = names - set(query.sought)
    if query.molecule == "mirna":
        known = any(map(query.has_partner, others))
    else:
        known = any(len(sets.find(others)) for sets in collections)
    if not known:
        raise Refusal(
            "unusable_background",
            f"The references know nothing of the background ({listed(features, 3)}) beyond the "
            "features themselves. Give as 'background' all that could have been chosen.",
        )
    return [*names, *query.sought]
