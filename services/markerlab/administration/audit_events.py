"""Reading the audit trail. No route changes it."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import select

from markerlab.contracts.base import Name
from markerlab.runtime.http.access import TheBackend, TheCaller
from markerlab.runtime.http.paging import FromRecord, Page, read_page
from markerlab.runtime.http.periods import PeriodFilters
from markerlab.runtime.schema import audit_events, keys

router = APIRouter(prefix="/v1/audit-events", tags=["audit"])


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
    request_id: str | None = Field(description="The call's X-Request-Id.")
    traceparent: str | None


class AuditFilters(PeriodFilters):
    workspace_id: Name | None = None
    key_id: Name | None = None
    action: Name | None = None
    collection: Name | None = None
    resource_id: Name | None = None
    request_id: Name | None = None


@router.get("")
def list_audit_events(
    backend: TheBackend, caller: TheCaller, filters: Annotated[AuditFilters, Query()]
) -> Page[AuditEvent]:
    """Newest first: those of the key's workspace or, for an admin key, of every workspace."""
    key_name = select(keys.c.name).where(keys.c.id == audit_events.c.key_id).scalar_subquery()
    exact = filters.given(
        "workspace_id", "key_id", "action", "collection", "resource_id", "request_id"
    )
    query = select(audit_events).filter_by(**exact).add_columns(key_name.label("key_name"))
    if caller.role != "admin":
        query = query.where(audit_events.c.workspace_id == caller.workspace_id)
    query = query.where(*filters.period_of_ids(audit_events.c.id))
    return read_page(backend.database, query, filters.position, AuditEvent)
