"""The ranked enrichment kind."""

from markerlab.analyses.hindsight import find_hindsight
from markerlab.cohorts.design import work_out_design
from markerlab.cohorts.features import load_features
from markerlab.cohorts.previews import CohortPreview
from markerlab.contracts.base import seed_or_default
from markerlab.contracts.cohorts import CohortRequest
from markerlab.contracts.datasets import MANIFEST
from markerlab.contracts.ranked_enrichments import (
    RankedEnrichmentResult,
    RankedEnrichmentSpec,
    RankingOptions,
)
from markerlab.enrichment.molecules import for_each_molecule, molecules_of, plain_ids
from markerlab.enrichment.ranked import tasks
from markerlab.enrichment.ranked.entries import plan_ranking
from markerlab.enrichment.schemas import RankedEnrichmentRequest
from markerlab.enrichment.subjects import chosen, options_of
from markerlab.enrichment.tasks import warm_up
from markerlab.figures.catalogue import PLOTS
from markerlab.references.loaded import name_tables
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks

_SECONDS_PER_CELL, _SECONDS_PER_PRODUCT = 5e-8, 3e-11


def check(
    request: RankedEnrichmentRequest, inputs: Inputs
) -> tuple[RankedEnrichmentSpec, CohortPreview]:
    dataset = MANIFEST.of(inputs.job("dataset", request.dataset_id))
    own = CohortRequest(**request.model_dump(include=set(CohortRequest.model_fields)))
    designed = work_out_design(inputs.storage, dataset, own)
    cohort = designed.cohort
    cohort.require_folds(2, "A ranking needs more patients.")
    preparation = request.preparation.with_defaults(cohort.summary(), assayable=False)
    own = designed.request.model_copy(update={"preparation": preparation})
    gene_sets = chosen(inputs, "gene_sets", request.gene_sets)
    targets = chosen(inputs, "targets", request.targets)
    spec = RankedEnrichmentSpec(
        cohort=own,
        dataset=dataset,
        references=[*name_tables(inputs), *gene_sets, *targets],
        options=options_of(request, RankingOptions),
        seed=seed_or_default(request.seed),
        hindsight=find_hindsight(designed, dataset, inputs),
    )
    features = load_features(inputs.storage, dataset, own)
    ids = plain_ids(features.ids[features.candidates | features.required], dataset)
    rankings, _ = for_each_molecule(
        molecules_of(ids), lambda molecule: plan_ranking(ids, molecule, spec, inputs.storage)
    )
    n_terms = sum(len(terms.labels) for each in rankings for _, terms in each.terms)
    products = n_terms * len(cohort.outcome.heads()) * request.permutations
    seconds = 0.05 + _SECONDS_PER_CELL * cohort.tissue_rows.size * len(features.ids)
    seconds += _SECONDS_PER_PRODUCT * products * (len(cohort.rows) + 300)
    taken = {
        "seed": spec.seed,
        "preparation": preparation,
        "gene_sets": [reference.id for reference in gene_sets],
        "targets": [reference.id for reference in targets],
    }
    filled = request.model_copy(update=taken)
    return spec, CohortPreview.with_design(designed, filled, seconds, spec.hindsight)


def plan(spec: RankedEnrichmentSpec) -> Plan[Finished[RankedEnrichmentResult]]:
    [finished] = yield from run_tasks("testing", tasks.enrich, [spec])
    return finished


RANKED_ENRICHMENT = Kind(
    name="ranked_enrichment",
    service="enrichment",
    summary="Rank all genes or miRNAs by their link with an outcome, and find the pathways at "
    "either end.",
    request_type=RankedEnrichmentRequest,
    preview_type=CohortPreview,
    spec_type=RankedEnrichmentSpec,
    result_type=RankedEnrichmentResult,
    check=check,
    plan=plan,
    warm_up=warm_up,
    plots=PLOTS["ranked_enrichment"],
)
