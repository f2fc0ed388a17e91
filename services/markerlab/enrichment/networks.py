"""The network kind."""

from markerlab.contracts.base import Notice
from markerlab.contracts.enrichments import Molecule, NetworkOptions, NetworkResult, NetworkSpec
from markerlab.contracts.problems import Refusal
from markerlab.contracts.references import NAME_TYPES
from markerlab.enrichment import tasks
from markerlab.enrichment.coverage import Coverage, identifiers_table, unused
from markerlab.enrichment.edges import NO_PARTNER, Edges
from markerlab.enrichment.molecules import by_molecule, for_each_molecule, name_of
from markerlab.enrichment.queries import Query
from markerlab.enrichment.schemas import NetworkRequest, SubjectPreview
from markerlab.enrichment.subjects import chosen, describe, options_of, preview
from markerlab.figures.catalogue import PLOTS
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks
from markerlab.runtime.storage import Storage

# An export is built whole, in the process that serves it.
MOST_EDGES = 250_000


def check(request: NetworkRequest, inputs: Inputs) -> tuple[NetworkSpec, SubjectPreview]:
    subject = describe(request, inputs)
    subject.references += chosen(inputs, "targets", request.targets)
    spec = NetworkSpec(**dict(subject), options=options_of(request, NetworkOptions))
    coverages, edges, _ = _survey(spec, inputs.storage)
    return spec, preview(request, spec, coverages, 0.03 + 1e-6 * edges.num_rows, "targets")


def plan(spec: NetworkSpec) -> Plan[Finished[NetworkResult]]:
    [finished] = yield from run_tasks("linking", link, [spec])
    return finished


def _survey(spec: NetworkSpec, storage: Storage) -> tuple[list[Coverage], Edges, list[Notice]]:
    parts = by_molecule(spec)

    def cover(molecule: Molecule) -> Coverage:
        query = Query(storage, parts[molecule], spec.options)
        return Coverage.of(query, query.has_partner, NO_PARTNER).require_some()

    coverages, left_out = for_each_molecule(parts, cover)
    edges = Edges([coverage.query for coverage in coverages], spec.options.min_shared)
    if edges.num_rows > MOST_EDGES:
        raise Refusal(
            "too_many_edges",
            f"The network would have {edges.num_rows:,} edges, and the limit is {MOST_EDGES:,}. "
            "Raise 'min_sources' or 'min_shared', or ask for better 'evidence'.",
        )
    return coverages, edges, [notice for each in coverages for notice in each.warnings()] + left_out


def link(spec: NetworkSpec, context: TaskContext) -> Finished[NetworkResult]:
    coverages, edges, warnings = _survey(spec, context.storage)
    nodes, n_edges = edges.nodes(), edges.num_rows
    n_mirnas = nodes["molecule"].to_pylist().count("mirna")
    n_genes = len(nodes) - n_mirnas
    if not n_edges:
        message = f"No partner is shared by {spec.options.min_shared} features. Lower 'min_shared'."
        warnings.append(Notice(code="no_edges", message=message))
    result = NetworkResult(
        conclusion=f"{n_edges:,} interactions link {n_mirnas:,} miRNAs and {n_genes:,} genes.",
        molecule=name_of([coverage.query.molecule for coverage in coverages]),
        n_mirnas=n_mirnas,
        n_genes=n_genes,
        unused=unused(spec, coverages)[:100],
        references=[each.citation() for each in spec.of_type("targets", *NAME_TYPES)],
        n_edges=n_edges,
        edges_by_source=dict(zip(edges.source_names, edges.held.sum(axis=0).tolist(), strict=True)),
    )
    tables = {
        "nodes": nodes,
        "edges": edges.slice(0, n_edges),
        "identifiers": identifiers_table(coverages),
    }
    stored = {name: context.save_table(name, table) for name, table in tables.items()}
    return Finished[NetworkResult](result=result, tables=stored, warnings=warnings)


NETWORK = Kind(
    name="network",
    service="enrichment",
    summary="Link miRNAs to their targets, or genes to the miRNAs that target them.",
    request_type=NetworkRequest,
    preview_type=SubjectPreview,
    spec_type=NetworkSpec,
    result_type=NetworkResult,
    check=check,
    plan=plan,
    warm_up=tasks.warm_up,
    plots=PLOTS["network"],
)
