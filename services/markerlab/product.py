"""The services that make up markerlab."""

from collections.abc import Sequence

from markerlab.administration import audit_events, jobs, oversight, workspaces
from markerlab.administration.webhooks import routes as webhooks
from markerlab.enrichment import routes as lookups
from markerlab.enrichment.enrichments import ENRICHMENT
from markerlab.enrichment.networks import NETWORK
from markerlab.enrichment.ranked.ranked_enrichments import RANKED_ENRICHMENT
from markerlab.enrichment.references import REFERENCE
from markerlab.errors import MarkerlabError
from markerlab.evaluation.evaluations import EVALUATION
from markerlab.evaluation.markers.marker_statistics import MARKER_STATISTICS
from markerlab.evaluation.models.kind import MODEL
from markerlab.evaluation.predictions import routes as predicting
from markerlab.evaluation.predictions.kind import PREDICTION
from markerlab.evaluation.registry import records, versions
from markerlab.ingestion import routes as files
from markerlab.ingestion.datasets import DATASET
from markerlab.runtime.http.app import Service
from markerlab.selection.rules.rule_sets import RULE_SET
from markerlab.selection.selections import SELECTION
from markerlab.studies import downloads
from markerlab.studies.studies import STUDY

SERVICES = [
    Service("ingestion", kinds=[DATASET], routers=[files.router]),
    Service("selection", kinds=[SELECTION, RULE_SET]),
    Service(
        "evaluation",
        kinds=[EVALUATION, MODEL, PREDICTION, MARKER_STATISTICS],
        routers=[predicting.router, versions.router, records.router],
    ),
    Service(
        "enrichment",
        kinds=[REFERENCE, ENRICHMENT, RANKED_ENRICHMENT, NETWORK],
        routers=[lookups.router],
    ),
    Service(
        "studies",
        kinds=[STUDY],
        routers=[
            downloads.router,
            jobs.router,
            workspaces.router,
            oversight.router,
            audit_events.router,
            webhooks.router,
        ],
    ),
]
KINDS = [kind for service in SERVICES for kind in service.kinds]


def named_services(names: Sequence[str]) -> list[Service]:
    """All of them when none is named."""
    known = [service.name for service in SERVICES]
    if unknown := [name for name in names if name not in known]:
        name = unknown[0]
        raise MarkerlabError(f"There is no service '{name}'. The services are {', '.join(known)}.")
    return [service for service in SERVICES if not names or service.name in names]


def warm_up(names: Sequence[str]) -> None:
    for kind in KINDS:
        if not names or kind.service in names:
            kind.warm_up()
