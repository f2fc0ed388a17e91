"""A ranked enrichment's work."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.design import load_design
from markerlab.cohorts.features import prepare
from markerlab.contracts.base import Notice
from markerlab.contracts.problems import joined
from markerlab.contracts.ranked_enrichments import (
    RankedCollection,
    RankedEnrichmentResult,
    RankedEnrichmentSpec,
    RankedTerm,
)
from markerlab.enrichment.molecules import for_each_molecule, molecules_of, plain_ids
from markerlab.enrichment.ranked.entries import Entries, Ranking, Terms, plan_ranking
from markerlab.methods.arrays import Floats, Singles
from markerlab.methods.design.strata import Design
from markerlab.methods.enrichment.calibration import LEVEL
from markerlab.methods.enrichment.ranking import (
    Collection,
    Responses,
    TermTests,
    rank_terms,
    unit_rows,
)
from markerlab.runtime.jobs.context import Finished, TaskContext

_TOP_TERMS, _LEADING_FEATURES = 20, 10
_CONTRASTS = {"continuous": "larger values", "survival": "shorter survival"}


@dataclass(frozen=True)
class _Ranked:
    ranking: Ranking
    profiles: Singles  # entries x samples
    correlations: Floats  # contrasts x entries


def enrich(spec: RankedEnrichmentSpec, context: TaskContext) -> Finished[RankedEnrichmentResult]:
    storage, cohort = context.storage, load_cohort(context.storage, spec.dataset, spec.cohort)
    prepared = prepare(storage, spec.dataset, spec.cohort, cohort, spec.seed)
    ids = plain_ids(prepared.feature_ids, spec.dataset)
    rankings, warnings = for_each_molecule(
        molecules_of(ids), lambda molecule: plan_ranking(ids, molecule, spec, storage)
    )
    design = load_design(storage, spec.dataset, spec.cohort, cohort)
    sources = design.shuffles(spec.options.permutations, np.random.default_rng(spec.seed))
    responses = Responses.of(cohort.outcome.response(), sources)
    case_tissue = prepared.training.values[:, : len(ids)].T
    ranked = []
    for ranking in rankings:
        profiles = _profiles(ranking.entries, case_tissue, design)
        ranked.append(_Ranked(ranking, profiles, responses.correlations(profiles)))
    tested = [(each, name, terms) for each in ranked for name, terms in each.ranking.terms]
    tests = rank_terms(
        [
            Collection(each.profiles, own.weights, each.ranking.entries.strata)
            for each, _, own in tested
        ],
        responses,
    )

    contrasts = _contrasts(spec, cohort)
    tables, collections = [], []
    for (each, name, own), test in zip(tested, tests, strict=True):
        tables += [
            _terms_table(each, name, own, test, *contrast) for contrast in enumerate(contrasts)
        ]
        collections.append(
            RankedCollection(
                name=name,
                molecule=each.ranking.molecule,
                n_terms=len(own.labels),
                n_features=len(each.profiles),
                n_significant=(test.p_adjusted <= LEVEL).any(axis=0).sum(),
            )
        )
    terms = _best_first(pa.concat_tables(tables))
    n_terms = sum(each.n_terms for each in collections)
    n_significant = sum(each.n_significant for each in collections)
    conclusion = _conclusion(n_significant, n_terms, design.confounders, spec.hindsight)
    result = RankedEnrichmentResult(
        **dict(cohort.summary()),
        conclusion=conclusion,
        n_terms=n_terms,
        n_significant=n_significant,
        permutations=len(sources),
        held_fixed=design.confounders,
        collections=collections,
        top_terms=[RankedTerm(**row) for row in terms.slice(0, _TOP_TERMS).to_pylist()],
        references=[each.citation() for each in spec.references if _was_used(each.type, rankings)],
    )
    stored = {
        "terms": context.save_table("terms", terms),
        "ranking": context.save_table("ranking", _ranking_table(ranked, contrasts)),
    }
    return Finished[RankedEnrichmentResult](result=result, tables=stored, warnings=warnings)


def _profiles(entries: Entries, values: Singles, design: Design) -> Singles:
    """From features x samples, each on the same scale; less what the design explains."""
    combined = entries.features.astype(np.float32) @ values
    return unit_rows(design.strictest.centred(combined.T).T)


def _contrasts(spec: RankedEnrichmentSpec, cohort: Cohort) -> list[str]:
    """What a positive score goes with, for each column of the outcome's response."""
    if len(cohort.class_names) == 2:
        return cohort.class_names[1:]
    return cohort.class_names or [_CONTRASTS[spec.cohort.outcome.type]]


def _was_used(reference_type: str, rankings: list[Ranking]) -> bool:
    if reference_type in ("targets", "mirna_names"):
        return any(each.molecule == "mirna" for each in rankings)
    return reference_type in ("gene_sets", "gene_names")


def _terms_table(
    ranked: _Ranked, collection: str, terms: Terms, tests: TermTests, row: int, contrast: str
) -> pa.Table:
    count, weights = len(terms.labels), terms.weights
    correlations, rising = ranked.correlations[row], tests.outcome_z[row] > 0
    names = pa.array(ranked.ranking.entries.names)
    return pa.table(
        {
            "collection": pa.repeat(collection, count),
            "molecule": pa.repeat(ranked.ranking.molecule, count),
            "term": terms.labels["term"],
            "description": terms.labels["description"],
            "direction": np.where(rising, "higher", "lower"),
            "contrast": pa.repeat(contrast, count),
            "z": tests.z()[row],
            "p_value": tests.p_value[row],
            "p_adjusted": tests.p_adjusted[row],
            "outcome_z": tests.outcome_z[row],
            "feature_z": tests.feature_z[row],
            "mean_correlation": weights @ correlations / weights.sum(axis=1),
            "n_features": np.diff(weights.indptr).astype(np.int64),
            "features": _leading(weights, correlations, np.where(rising, 1, -1), names),
        }
    )


def _leading(weights: csr_array, correlations: Floats, signs: Floats, names: pa.Array) -> pa.Array:
    """For each term, the entries that add most to it in its direction."""
    cells = weights.tocoo()
    added = cells.data * correlations[cells.col] * signs[cells.row]
    order = np.lexsort((-added, cells.row))
    place_in_term = np.arange(len(order)) - weights.indptr[cells.row[order]]
    kept = order[(place_in_term < _LEADING_FEATURES) & (added[order] > 0)]
    starts = np.searchsorted(cells.row[kept], np.arange(weights.shape[0] + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, names.take(cells.col[kept])), ";")


def _best_first(terms: pa.Table) -> pa.Table:
    """Significant terms by |z|: their p-values tie at the least that the shuffles can give."""
    adjusted, z = terms["p_adjusted"].to_numpy(), terms["z"].to_numpy()
    return terms.take(np.lexsort((-np.abs(z), np.maximum(adjusted, LEVEL))))


def _ranking_table(ranked: list[_Ranked], contrasts: list[str]) -> pa.Table:
    parts = []
    for each in ranked:
        names = pa.array(each.ranking.entries.names)
        for contrast, correlations in zip(contrasts, each.correlations, strict=True):
            order = np.argsort(-correlations, kind="stable")
            columns = {
                "name": names.take(order),
                "molecule": pa.repeat(each.ranking.molecule, len(order)),
                "contrast": pa.repeat(contrast, len(order)),
                "rank": np.arange(1, len(order) + 1),
                "correlation": correlations[order],
            }
            parts.append(pa.table(columns))
    return pa.concat_tables(parts)


def _conclusion(
    n_significant: int, n_terms: int, held_fixed: list[str], hindsight: Notice | None
) -> str:
    within = f" within levels of {joined(held_fixed)}" if held_fixed else ""
    where = f"in the ranking of all features, against random features and outcomes shuffled{within}"
    if not n_significant:
        return f"None of {n_terms:,} terms stands out {where}. Their order is only a lead."
    found = f"{n_significant:,} of {n_terms:,} terms stand out {where}."
    if hindsight:
        return f"{found} But the candidates were chosen on these patients, so this is no evidence."
    return found
