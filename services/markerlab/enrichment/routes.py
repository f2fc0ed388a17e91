"""Look-ups, which answer at once, and a network's exports."""

from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Depends, Query, Response

from markerlab.contracts.enrichments import Molecule, NetworkResult, TargetOptions
from markerlab.contracts.references import Citation, StoredReference
from markerlab.enrichment import diseases, exports, queries
from markerlab.enrichment.coverage import Coverage, check_molecule
from markerlab.enrichment.edges import NO_PARTNER, Edges
from markerlab.enrichment.identifiers import resolve
from markerlab.enrichment.molecules import by_molecule, molecule_of
from markerlab.enrichment.schemas import (
    CytoscapeNetwork,
    DiseaseLookup,
    Found,
    Identifier,
    Resolution,
    ResolutionRequest,
    TargetLookup,
)
from markerlab.enrichment.subjects import chosen, describe, options_of
from markerlab.references.loaded import loaded_references
from markerlab.references.names import Names
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.bodies import JsonRoute
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.tables import table_page
from markerlab.runtime.jobs.inputs import Inputs, StoredInputs
from markerlab.runtime.jobs.kinds import Rows, stored_rows

_GRAPHML = "application/octet-stream"  # generated clients skip a media type they do not know
_REFUSALS = problem_responses(400, 404, 409, 413)

router = APIRouter(prefix="/v1", route_class=JsonRoute)


async def _inputs(backend: TheBackend, workspace_id: WorkspaceId) -> Inputs:
    return StoredInputs(backend.database, backend.storage, backend.settings, workspace_id)


TheInputs = Annotated[Inputs, Depends(_inputs)]


class _Paging:
    def __init__(
        self,
        page_size: Annotated[int, Query(ge=1)] = 1000,
        page_token: Annotated[str | None, Query(pattern="^[0-9]{1,12}$")] = None,
    ) -> None:
        self._place = int(page_token or 0), page_size

    def found(self, rows: Rows, unused: list[str], references: list[StoredReference]) -> Found:
        return Found(
            **dict(table_page(rows, *self._place)),
            n_rows=rows.num_rows,
            unused=unused,
            references=[reference.citation() for reference in references],
        )


Paging = Annotated[_Paging, Depends()]


@router.post("/identifiers/resolve", tags=["look-ups"], responses=_REFUSALS)
def resolve_identifiers(body: ResolutionRequest, inputs: TheInputs) -> Resolution:
    """What each name is today, by the loaded miRBase and HGNC tables."""
    groups: dict[Molecule, list[str]] = {}
    for name in dict.fromkeys(body.identifiers):
        groups.setdefault(body.molecule or molecule_of(name), []).append(name)
    references = loaded_references(inputs, *(queries.NAME_TYPE[molecule] for molecule in groups))
    # A few strays in a list of miRNAs are misses, and no reason to load HGNC.
    queries.required(references, queries.NAME_TYPE[max(groups, key=lambda key: len(groups[key]))])
    names, found = Names.of(inputs.storage, references), dict[str, Identifier]()
    for molecule, group in groups.items():
        found |= {each.query: each for each in resolve(names, group, molecule, body.arm)}
    if body.molecule and all(each.status == "unknown" for each in found.values()):
        check_molecule(body.identifiers, body.molecule)
    found = {name: found[name] for name in body.identifiers}
    return Resolution(
        items=[found[name] for name in body.identifiers],
        ambiguous=[name for name, each in found.items() if each.status == "ambiguous"],
        unknown=[name for name, each in found.items() if each.status == "unknown"],
        references=[reference.citation() for reference in references],
    )


@router.post("/targets/lookup", tags=["look-ups"], responses=_REFUSALS)
def look_up_targets(body: TargetLookup, inputs: TheInputs, paging: Paging) -> Found:
    """The targets of miRNAs, or the miRNAs that target genes, the best supported first."""
    spec = describe(body, inputs)
    spec.references += chosen(inputs, "targets", body.targets)
    options = options_of(body, TargetOptions)
    asked = [queries.Query(inputs.storage, part, options) for part in by_molecule(spec).values()]
    coverages = [Coverage.of(query, query.has_partner, NO_PARTNER) for query in asked]
    unused = [name for coverage in coverages for name in coverage.unused]
    return paging.found(Edges(asked), unused, spec.references)


@router.post("/diseases/lookup", tags=["look-ups"], responses=_REFUSALS)
def look_up_diseases(body: DiseaseLookup, inputs: TheInputs, paging: Paging) -> Found:
    """The diseases that miRNAs have been reported in, the most published first."""
    check_molecule(body.mirnas, "mirna")
    references = queries.required(chosen(inputs, "diseases", body.diseases), "diseases")
    name_tables = loaded_references(inputs, "mirna_names")
    names, mirnas = Names.of(inputs.storage, name_tables), list(dict.fromkeys(body.mirnas))
    rows = diseases.associations(names, references, resolve(names, mirnas, "mirna"))
    reported = set(rows["mirna"].to_pylist())
    unused = [name for name in mirnas if name not in reported]
    return paging.found(rows, unused, name_tables + references)


def _network(id: PathId, inputs: TheInputs) -> tuple[pa.Table, pa.Table, list[Citation]]:
    job = inputs.job("network", id)
    nodes, edges = (stored_rows(inputs.storage, job, name) for name in ("nodes", "edges"))
    return nodes, edges, NetworkResult.model_validate(job.result).references


Network = Annotated[tuple[Any, Any, list[Citation]], Depends(_network)]


@router.get("/networks/{id}/cytoscape", tags=["networks"], responses=problem_responses(404, 409))
def get_network_cytoscape(network: Network) -> CytoscapeNetwork:
    """Save it as a .cyjs file to open it in Cytoscape."""
    return exports.cytoscape(*network)


@router.get(
    "/networks/{id}/graphml",
    tags=["networks"],
    response_class=Response,
    responses=problem_responses(404, 409)
    | {200: {"content": {_GRAPHML: {"schema": {"type": "string", "format": "binary"}}}}},
)
def get_network_graphml(network: Network) -> Response:
    """For Cytoscape, Gephi, igraph and NetworkX."""
    headers = {"Content-Disposition": 'attachment; filename="network.graphml"'}
    return Response(exports.graphml(*network), media_type=_GRAPHML, headers=headers)
