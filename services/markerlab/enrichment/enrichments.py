"""The enrichment kind."""

from markerlab.contracts.base import seed_or_default
from markerlab.contracts.enrichments import EnrichmentOptions, EnrichmentResult, EnrichmentSpec
from markerlab.contracts.references import ReferenceType
from markerlab.enrichment import tasks
from markerlab.enrichment.coverage import Coverage
from markerlab.enrichment.molecules import by_molecule, for_each_molecule
from markerlab.enrichment.schemas import EnrichmentRequest, SubjectPreview
from markerlab.enrichment.subjects import chosen, describe, options_of, preview
from markerlab.enrichment.surveys import background_of, narrow, survey
from markerlab.figures.catalogue import PLOTS
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks
from markerlab.runtime.storage import Storage

_SECONDS_PER_TERM = {"gene": 3e-6, "mirna": 2e-4}


def check(request: EnrichmentRequest, inputs: Inputs) -> tuple[EnrichmentSpec, SubjectPreview]:
    subject, seed = describe(request, inputs), seed_or_default(request.seed)
    named: dict[ReferenceType, list[str] | None] = {"gene_sets": request.gene_sets}
    if "mirna" in by_molecule(subject):
        named |= {"targets": request.targets, "diseases": request.diseases}
    for wanted, ids in named.items():
        subject.references += chosen(inputs, wanted, ids)
    spec = EnrichmentSpec(
        **dict(subject),
        seed=seed,
        background=request.background,
        options=options_of(request, EnrichmentOptions),
    )
    parts = by_molecule(spec)
    checked, _ = for_each_molecule(parts, lambda molecule: _check(parts[molecule], inputs.storage))
    coverages, seconds = [each for each, _ in checked], 0.02 + sum(each for _, each in checked)
    filled = request.model_copy(update={"seed": seed})
    return spec, preview(filled, spec, coverages, seconds, *named)


def _check(spec: EnrichmentSpec, storage: Storage) -> tuple[Coverage, float]:
    """For one molecule, with a forecast of the seconds."""
    coverage, collections = survey(spec, storage)
    background = background_of(spec.background, coverage.query, collections)
    n_terms = sum(len(sets.terms) for sets in narrow(spec, coverage.query, collections, background))
    return coverage, n_terms * _SECONDS_PER_TERM[coverage.query.molecule]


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
