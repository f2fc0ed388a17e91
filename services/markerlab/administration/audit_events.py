"""Reading the audit trail. No route changes it."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, Field
from sqlalchemy import select

from markerlab.contracts.base import Name
from markerlab.runtime.http.access import TheBackend, TheCaller
from markerlab.runtime.http.paging import Filters, FromRecord, Page, read_page
from markerlab.runtime.schema import audit_events, first_id_at, keys

router = APIRouter(prefix="/v1/audit-events", tags=["audit"])

# Within what can be converted to UTC.
Moment = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]


class AuditEvent(FromRecord):
    id: str
    created_at: datetime
    workspace_id: str
    key_id: str
    key_name: str
    action: str = Field(description="Such as create, read, list, delete, cancel or denied.")
    collection: str = Field(description="Such as datasets.")
    resource_id: str | None
    method: str
    path: str = Field(description="Of the call. A cascade's events share it.")


class AuditFilters(Filters):
    workspace_id: Name | None = None
    key_id: Name | None = None
    action: Name | None = None
    collection: Name | None = None
    resource_id: Name | None = None
    since: Moment | None = Field(None, description="Included.")
    until: Moment | None = Field(None, description="Not included.")


@router.get("")
def list_audit_events(
    backend: TheBackend, caller: TheCaller, filters: Annotated[AuditFilters, Query()]
) -> Page[AuditEvent]:
    """Newest first: those of the key's workspace or, for an admin key, of every workspace."""
    key_name = select(keys.c.name).where(keys.c.id == audit_events.c.key_id).scalar_subquery()
    exact = filters.given("workspace_id", "key_id", "action", "collection", "resource_id")
    query = select(audit_events).filter_by(**exact).add_columns(key_name.label("key_name"))
    if caller.role != "admin":
        query = query.where(audit_events.c.workspace_id == caller.workspace_id)
    if filters.since:
        query = query.where(audit_events.c.id >= first_id_at(filters.since))
    if filters.until:
        query = query.where(audit_events.c.id < first_id_at(filters.until))
    return read_page(backend.database, query, filters.position, AuditEvent)
