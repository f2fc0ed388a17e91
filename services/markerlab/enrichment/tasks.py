"""An enrichment's work."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from markerlab.cohorts.cohort import load_cohort
from markerlab.cohorts.features import prepare
from markerlab.contracts.base import Notice
from markerlab.contracts.enrichments import EnrichmentResult, EnrichmentSpec, Term
from markerlab.contracts.problems import listed
from markerlab.enrichment import diseases
from markerlab.enrichment.coverage import Coverage, identifiers_table, unused
from markerlab.enrichment.molecules import (
    by_molecule,
    for_each_molecule,
    molecule_of,
    name_of,
    plain_ids,
)
from markerlab.enrichment.queries import how_to_load
from markerlab.enrichment.surveys import background_of, narrow, survey
from markerlab.enrichment.terms import Findings, Pool, enrich_genes, enrich_mirnas
from markerlab.methods.enrichment.calibration import jaccard
from markerlab.methods.enrichment.overlap import Overlaps
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.storage import Storage

_ORDER = [("p_value", "ascending"), ("z", "descending"), ("fisher_p", "ascending")]


def warm_up() -> None:
    Overlaps(np.ones(1, np.int64), np.ones(1, np.int64), 1, 2).fisher()


@dataclass(frozen=True)
class _Tested:
    """The miRNAs, or the genes."""

    coverage: Coverage
    pool: Pool | None
    genes: list[str]  # those listed, or targeted
    findings: list[Findings]  # by collection
    warnings: list[Notice]


def enrich(spec: EnrichmentSpec, context: TaskContext) -> Finished[EnrichmentResult]:
    storage, parts = context.storage, by_molecule(spec)
    candidates = None if spec.background else _candidates(spec, storage)
    tested, left_out = for_each_molecule(
        parts, lambda molecule: _test(parts[molecule], candidates, storage)
    )
    coverages = [each.coverage for each in tested]
    pool = next((each.pool for each in tested if each.pool), None)
    tables = _tables(tested) | {"identifiers": identifiers_table(coverages)}
    for each in tested:
        if each.pool and (references := spec.of_type("diseases")):
            query = each.coverage.query
            reported = diseases.associations(query.names, references, query.identifiers)
            tables |= {"associations": reported, "diseases": diseases.by_disease(reported)}
    summaries = [found.summary for each in tested for found in each.findings]
    result = EnrichmentResult(
        conclusion=" ".join(_conclusion(each, len(parts) > 1) for each in tested),
        molecule=name_of([coverage.query.molecule for coverage in coverages]),
        n_mirnas=len(pool.members) if pool else 0,
        n_genes=len({gene for each in tested for gene in each.genes}),
        unused=unused(spec, coverages)[:100],
        references=[
            each.citation() for each in spec.references if pool or each.type.startswith("gene")
        ],
        n_significant=sum(each.n_significant for each in summaries),
        n_null_mirnas=len(pool.strata) if pool else 0,
        collections=summaries,
        top_terms=[Term(**row) for row in tables["terms"].slice(0, 10).to_pylist()],
    )
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    warnings = [notice for each in tested for notice in each.warnings] + left_out
    return Finished[EnrichmentResult](result=result, tables=stored, warnings=warnings)


def _test(spec: EnrichmentSpec, candidates: list[str] | None, storage: Storage) -> _Tested:
    coverage, collections = survey(spec, storage)
    query, options, features = coverage.query, spec.options, spec.background
    if candidates is not None:
        features = [name for name in candidates if molecule_of(name) == query.molecule]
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
    return _Tested(coverage, pool, genes, findings, coverage.warnings() + warnings)


def _tables(tested: list[_Tested]) -> dict[str, pa.Table]:
    parts: dict[str, list[pa.Table]] = {}
    for each in tested:
        for found in each.findings:
            for name, table in found.tables.items():
                molecule = pa.repeat(each.coverage.query.molecule, len(table))
                parts.setdefault(name, []).append(table.append_column("molecule", molecule))
    # The rows of genes lack the columns that only miRNAs have.
    return {
        name: pa.concat_tables(tables, promote_options="default").sort_by(_ORDER)
        for name, tables in parts.items()
    }


def _candidates(spec: EnrichmentSpec, storage: Storage) -> list[str] | None:
    """The features that a selection had left after its preparation."""
    if spec.selection is None:
        return None
    inputs = storage, spec.selection.dataset, spec.selection.request
    prepared = prepare(*inputs, load_cohort(*inputs), spec.selection.seed)
    return plain_ids(prepared.feature_ids, spec.selection.dataset)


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


def _conclusion(tested: _Tested, mixed: bool) -> str:
    summaries = [found.summary for found in tested.findings]
    n_terms = sum(each.n_terms for each in summaries)
    n_significant = sum(each.n_significant for each in summaries)
    against = "random sets of equally well-studied miRNAs" if tested.pool else "the background"
    if mixed:
        against += ", for the miRNAs' targets" if tested.pool else ", for the genes"
    if n_significant:
        return f"{n_significant:,} of {n_terms:,} terms are enriched against {against}."
    return f"None of {n_terms:,} terms is enriched against {against}. Their order is only a lead."
