"""A workspace's webhooks, and what was sent to them."""

import base64
import secrets
from datetime import datetime
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Query, Response
from pydantic import Field
from sqlalchemy import Connection, delete, func, insert, select

from markerlab.administration.jobs import require_kind
from markerlab.administration.webhooks.hosts import allowed_url
from markerlab.administration.webhooks.sender import sending
from markerlab.contracts.base import Name, Strict, Text
from markerlab.contracts.problems import Refusal, not_found
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.bodies import JsonRoute
from markerlab.runtime.http.creation import Created, TheCreation
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import Filters, FromRecord, Page, PagePosition, read_page
from markerlab.runtime.jobs.deletion import forget
from markerlab.runtime.jobs.outbox import EventType
from markerlab.runtime.schema import Record, deliveries, webhooks

MAX_WEBHOOKS = 20  # in a workspace

router = APIRouter(
    prefix="/v1/webhooks", tags=["webhooks"], lifespan=sending, route_class=JsonRoute
)


class WebhookRequest(Strict):
    url: Text = Field(description="On a host in the server's MARKERLAB_WEBHOOK_HOSTS.")
    events: list[EventType] = Field(list(get_args(EventType)), min_length=1, max_length=10)
    kinds: list[Name] = Field([], max_length=50, description="Of job. Default: all.")


class Webhook(FromRecord):
    id: str
    url: str
    events: list[str]
    kinds: list[str]
    created_at: datetime
    disabled_at: datetime | None = Field(description="When the receiver answered 410.")


class NewWebhook(Webhook):
    secret: str = Field(description="Verifies the signatures. It is shown only now.")


class Delivery(FromRecord):
    id: str = Field(description="The header webhook-id, which is the same in every attempt.")
    type: str
    job_id: str
    status: str = Field(description="pending, delivered or failed.")
    attempts: int
    last_error: str | None
    created_at: datetime


class DeliveryFilters(Filters):
    status: Literal["pending", "delivered", "failed"] | None = None
    job_id: Name | None = None


@router.post(
    "", status_code=201, response_model=NewWebhook, responses=problem_responses(400, 409, 413)
)
def create_webhook(body: WebhookRequest, backend: TheBackend, creation: TheCreation) -> Response:
    """From now on, the end of a job in this workspace is POSTed to the URL, and signed."""
    allowed_url(body.url, backend.settings.webhook_hosts)
    for kind in body.kinds:
        require_kind(backend, kind)
    own = {"workspace_id": creation.workspace_id}
    count = select(func.count()).select_from(webhooks).filter_by(**own)
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    new = insert(webhooks).values(**own, **body.model_dump(), secret=secret)

    def add(created: Created) -> None:
        with backend.database.write() as connection:
            if connection.execute(count).scalar_one() >= MAX_WEBHOOKS:
                detail = f"A workspace has at most {MAX_WEBHOOKS} webhooks. Delete one first."
                raise Refusal("too_many_webhooks", detail, 409)
            created(connection, NewWebhook.of(connection.execute(new.returning(webhooks)).one()))

    return creation.answer(201, body, add)


@router.get("")
def list_webhooks(
    backend: TheBackend, workspace_id: WorkspaceId, position: PagePosition
) -> Page[Webhook]:
    """Newest first, without their secrets."""
    query = select(webhooks).filter_by(workspace_id=workspace_id)
    return read_page(backend.database, query, position, Webhook)


@router.get("/{id}", responses=problem_responses(404))
def get_webhook(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> Webhook:
    """Without its secret."""
    with backend.database.read() as connection:
        return Webhook.of(_find(connection, workspace_id, id))


@router.get("/{id}/deliveries", responses=problem_responses(404))
def list_webhook_deliveries(
    id: PathId,
    backend: TheBackend,
    workspace_id: WorkspaceId,
    filters: Annotated[DeliveryFilters, Query()],
) -> Page[Delivery]:
    """Its events and how sending them went, newest first."""
    with backend.database.read() as connection:
        _find(connection, workspace_id, id)
    query = select(deliveries).filter_by(webhook_id=id, **filters.given("status", "job_id"))
    return read_page(backend.database, query, filters.position, Delivery)


@router.delete("/{id}", status_code=204, responses=problem_responses(404))
def delete_webhook(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> None:
    """Events that still wait for it are dropped."""
    with backend.database.write() as connection:
        _find(connection, workspace_id, id)
        connection.execute(delete(webhooks).filter_by(id=id))
        forget(connection, [("webhooks", id)])


def _find(connection: Connection, workspace_id: str, webhook_id: str) -> Record:
    query = select(webhooks).filter_by(id=webhook_id, workspace_id=workspace_id)
    if (webhook := connection.execute(query).first()) is None:
        raise not_found("webhook", webhook_id)
    return webhook
