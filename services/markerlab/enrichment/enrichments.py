"""The enrichment kind."""

from markerlab.contracts.base import seed_or_random
from markerlab.contracts.enrichments import EnrichmentOptions, EnrichmentResult, EnrichmentSpec
from markerlab.contracts.references import ReferenceType
from markerlab.enrichment import tasks
from markerlab.enrichment.schemas import EnrichmentRequest, SubjectPreview
from markerlab.enrichment.subjects import chosen, describe, options_of, preview
from markerlab.enrichment.surveys import background_of, narrow, survey
from markerlab.figures.catalogue import PLOTS
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks

_SECONDS_PER_TERM = {"gene": 3e-6, "mirna": 2e-4}


def check(request: EnrichmentRequest, inputs: Inputs) -> tuple[EnrichmentSpec, SubjectPreview]:
    subject, seed = describe(request, inputs), seed_or_random(request.seed)
    named: dict[ReferenceType, list[str] | None] = {"gene_sets": request.gene_sets}
    if subject.molecule == "mirna":
        named |= {"targets": request.targets, "diseases": request.diseases}
    for wanted, ids in named.items():
        subject.references += chosen(inputs, wanted, ids)
    spec = EnrichmentSpec(
        **dict(subject),
        seed=seed,
        background=request.background,
        options=options_of(request, EnrichmentOptions),
    )
    coverage, collections = survey(spec, inputs.storage)
    background = background_of(spec.background, coverage.query, collections)
    n_terms = sum(len(sets.terms) for sets in narrow(spec, coverage.query, collections, background))
    seconds = 0.02 + n_terms * _SECONDS_PER_TERM[coverage.query.molecule]
    return spec, preview(request.model_copy(update={"seed": seed}), coverage, seconds, *named)


def plan(spec: EnrichmentSpec) -> Plan[Finished[EnrichmentResult]]:
    [finished] = yield from run_tasks("testing", tasks.enrich, [spec])
    return finished


ENRICHMENT = Kind(
    name="enrichment",
    service="enrichment",
    summary="Find the pathways and other gene sets that genes, or miRNAs' targets, are rich in.",
    request_type=EnrichmentRequest,
    preview_type=SubjectPreview,
    spec_type=EnrichmentSpec,
    result_type=EnrichmentResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
    plots=PLOTS["enrichment"],
)
