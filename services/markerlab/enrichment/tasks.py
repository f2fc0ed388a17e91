"""An enrichment's work."""

import numpy as np
import pyarrow as pa

from markerlab.cohorts.cohort import load_cohort
from markerlab.cohorts.features import prepare
from markerlab.contracts.base import Notice
from markerlab.contracts.enrichments import EnrichmentResult, EnrichmentSpec, Term
from markerlab.contracts.problems import listed
from markerlab.enrichment import diseases
from markerlab.enrichment.queries import Query, how_to_load
from markerlab.enrichment.surveys import background_of, narrow, survey
from markerlab.enrichment.terms import Pool, enrich_genes, enrich_mirnas
from markerlab.methods.enrichment.calibration import jaccard
from markerlab.methods.enrichment.overlap import Overlaps
from markerlab.references.spellings import is_mirna
from markerlab.runtime.jobs.context import Finished, TaskContext

_ORDER = [("p_value", "ascending"), ("z", "descending"), ("fisher_p", "ascending")]


def warm_up() -> None:
    Overlaps(np.ones(1, np.int64), np.ones(1, np.int64), 1, 2).fisher()


def enrich(spec: EnrichmentSpec, context: TaskContext) -> Finished[EnrichmentResult]:
    coverage, collections = survey(spec, context.storage)
    query, options = coverage.query, spec.options
    features = spec.background or _candidates(spec, query)
    background = background_of(features, query, collections)
    narrowed = narrow(spec, query, collections, background)
    pool = Pool.of(query, background) if query.molecule == "mirna" else None
    genes = pool.targeted if pool else coverage.included
    findings, warnings = [], _family_warnings(pool) if pool else []
    for reference, sets in zip(spec.of_type("gene_sets"), narrowed, strict=True):
        if not len(sets.find(genes)):
            message = f"No term of {listed([reference.name])} holds any of the genes."
            if not query.names.gene_tables:
                message += f" It may name them otherwise. {how_to_load('gene_names')}"
            warnings.append(Notice(code="no_overlap", message=message))
        if len(sets.terms) and pool:
            findings.append(enrich_mirnas(reference.name, sets, pool, spec.seed, options.max_draws))
        elif len(sets.terms):
            findings.append(enrich_genes(reference.name, sets, genes))

    tables = {
        name: pa.concat_tables(each.tables[name] for each in findings).sort_by(_ORDER)
        for name in findings[0].tables
    } | {"identifiers": coverage.table()}
    if pool and (references := spec.of_type("diseases")):
        tables["associations"] = diseases.associations(query.names, references, query.identifiers)
        tables["diseases"] = diseases.by_disease(tables["associations"])
    summaries = [each.summary for each in findings]
    n_significant = sum(each.n_significant for each in summaries)
    result = EnrichmentResult(
        conclusion=_conclusion(n_significant, sum(each.n_terms for each in summaries), pool),
        molecule=query.molecule,
        n_mirnas=len(pool.members) if pool else 0,
        n_genes=len(genes),
        unused=coverage.unused[:100],
        references=[
            each.citation() for each in spec.references if pool or each.type.startswith("gene")
        ],
        n_significant=n_significant,
        n_null_mirnas=len(pool.strata) if pool else 0,
        collections=summaries,
        top_terms=[Term(**row) for row in tables["terms"].slice(0, 10).to_pylist()],
    )
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    return Finished[EnrichmentResult](
        result=result, tables=stored, warnings=coverage.warnings() + warnings
    )


def _candidates(spec: EnrichmentSpec, query: Query) -> list[str] | None:
    """The features of the query's kind that a selection had left after its preparation."""
    if spec.selection is None:
        return None
    inputs = query.storage, spec.selection.dataset, spec.selection.request
    features = prepare(*inputs, load_cohort(*inputs), spec.selection.seed).feature_ids
    return [each for each in features if is_mirna(each) == (query.molecule == "mirna")]


def _family_warnings(pool: Pool) -> list[Notice]:
    names, notices = np.array(pool.names), []
    merged = np.bincount(pool.family)[pool.family] > 1
    if merged.any():
        message = f"Each seed family among {listed(names[merged])} counts as one miRNA."
        notices.append(Notice(code="merged_families", message=message))
    alike = (jaccard(pool.targets[pool.members]) >= 1 / 3) & (pool.family != pool.family[:, None])
    if alike.any():
        message = (
            f"{listed(names[alike.any(axis=0)])} share many targets, as a seed family does. Their "
            "experiments count as separate evidence, so a term may rest on that family alone."
        )
        notices.append(Notice(code="related_mirnas", message=message))
    return notices


def _conclusion(n_significant: int, n_terms: int, pool: Pool | None) -> str:
    against = "random sets of equally well-studied miRNAs" if pool else "the background"
    if n_significant:
        return f"{n_significant:,} of {n_terms:,} terms are enriched against {against}."
    return f"None of {n_terms:,} terms is enriched against {against}. The ranking is only a lead."
