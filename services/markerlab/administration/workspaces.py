"""Workspaces and keys, for admin keys only."""

from datetime import datetime, timedelta

from fastapi import APIRouter, Depends, Request
from pydantic import Field
from sqlalchemy import Connection, insert, select, update

from markerlab.contracts.base import Name, Strict
from markerlab.contracts.problems import Refusal, not_found
from markerlab.runtime import audit
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId, require_admin
from markerlab.runtime.http.bodies import JsonRoute
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import FromRecord, Page, PagePosition, read_page
from markerlab.runtime.http.periods import LAST_MOMENT, Moment
from markerlab.runtime.key_file import read_secret, write_secret
from markerlab.runtime.keys import Role, add_key, digest_of, is_working, new_secret
from markerlab.runtime.schema import Record, keys, now, workspaces


async def _refuse_idempotency_key(request: Request) -> None:
    if request.method == "POST" and "Idempotency-Key" in request.headers:
        raise Refusal(
            "idempotency_unsupported",
            "Keys and workspaces take no Idempotency-Key. Send the request without it, and "
            "before a retry, list them to see whether the first call arrived.",
        )


router = APIRouter(
    prefix="/v1",
    tags=["administration"],
    dependencies=[Depends(require_admin), Depends(_refuse_idempotency_key)],
    route_class=JsonRoute,
)


class WorkspaceRequest(Strict):
    name: Name


class Workspace(FromRecord):
    id: str
    name: str
    created_at: datetime


class KeyRequest(Strict):
    name: Name = "unnamed"
    workspace_id: Name | None = Field(None, description="Default: the caller's own.")
    role: Role = Field(
        "write",
        description="'predict' only calls models; 'read' changes nothing; 'admin' manages every "
        "workspace and key.",
    )
    expires_at: Moment | None = Field(None, description="Default: never.")


class RotationRequest(Strict):
    grace_seconds: int = Field(
        3600, ge=0, le=30 * 86400, description="For how long the old key goes on working."
    )


class Key(FromRecord):
    id: str
    name: str
    workspace_id: str
    role: str
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None = Field(description="As asked for, or as set by its rotation.")


class NewKey(Key):
    key: str = Field(description="The secret. It is shown only now.")


@router.post("/workspaces", status_code=201, responses=problem_responses(400, 413))
def create_workspace(body: WorkspaceRequest, backend: TheBackend) -> Workspace:
    """A workspace's keys see its files and jobs, and no others."""
    with backend.database.write() as connection:
        new = insert(workspaces).values(name=body.name).returning(workspaces)
        workspace = Workspace.of(connection.execute(new).one())
        audit.record(connection, "create", "workspaces", workspace.id, workspace.id)
    return workspace


@router.get("/workspaces")
def list_workspaces(backend: TheBackend, position: PagePosition) -> Page[Workspace]:
    """Newest first."""
    return read_page(backend.database, select(workspaces), position, Workspace)


@router.post("/keys", status_code=201, responses=problem_responses(400, 404, 413))
def create_key(body: KeyRequest, backend: TheBackend, own_workspace: WorkspaceId) -> NewKey:
    """Make a key for a workspace."""
    workspace_id = body.workspace_id or own_workspace
    if body.expires_at and body.expires_at <= now():
        raise Refusal("invalid_request", "'expires_at' has passed. Give a time in the future.")
    with backend.database.write() as connection:
        if not connection.scalar(select(workspaces.c.id).where(workspaces.c.id == workspace_id)):
            raise not_found("workspace", workspace_id)
        return _issue(connection, workspace_id, body.name, body.role, body.expires_at)


@router.get("/keys")
def list_keys(backend: TheBackend, position: PagePosition) -> Page[Key]:
    """Those of every workspace, revoked ones included, without their secrets."""
    return read_page(backend.database, select(keys), position, Key)


@router.post("/keys/{id}/rotate", status_code=201, responses=problem_responses(400, 404, 409, 413))
def rotate_key(id: PathId, backend: TheBackend, body: RotationRequest | None = None) -> NewKey:
    """Make a key with the same name, workspace, role and lifetime, and let the old one expire."""
    end = now() + timedelta(seconds=(body or RotationRequest()).grace_seconds)
    with backend.database.write() as connection:
        old = _find_key(connection, id)
        expiry = update(keys).where(keys.c.id == id, is_working())
        if not connection.execute(
            expiry.values(expires_at=min(end, old.expires_at or end))
        ).rowcount:
            raise Refusal("key_ended", "This key is revoked or expired. Create a new one.", 409)
        audit.record(connection, "rotate", "keys", id, old.workspace_id)
        new = _issue(connection, old.workspace_id, old.name, old.role, _renewed_expiry(old))
    path = backend.settings.key_file
    if backend.settings.embedded and digest_of(read_secret(path) or "") == old.digest:
        write_secret(path, new.key)  # or the command line would be locked out
    return new


@router.delete("/keys/{id}", status_code=204, responses=problem_responses(404, 409))
def revoke_key(id: PathId, backend: TheBackend) -> None:
    """The key stops working at once."""
    # One that is about to expire would not keep the server manageable.
    admins = select(keys.c.id).filter_by(role="admin", revoked_at=None, expires_at=None)
    with backend.database.write() as connection:
        if connection.scalars(admins.order_by(keys.c.id).with_for_update()).all() == [id]:
            raise Refusal("last_admin_key", "This is the last admin key. Make another first.", 409)
        key = _find_key(connection, id)
        connection.execute(update(keys).filter_by(id=id).values(revoked_at=key.revoked_at or now()))
        audit.record(connection, "revoke", "keys", id, key.workspace_id)


def _find_key(connection: Connection, key_id: str) -> Record:
    key = connection.execute(select(keys).filter_by(id=key_id).with_for_update()).first()
    if key is None:
        raise not_found("key", key_id)
    return key


def _renewed_expiry(key: Record) -> datetime | None:
    if key.lifetime_seconds is None:
        return None
    return now() + min(timedelta(seconds=key.lifetime_seconds), LAST_MOMENT - now())


def _issue(
    connection: Connection, workspace_id: str, name: str, role: Role, expires_at: datetime | None
) -> NewKey:
    secret = new_secret()
    key = add_key(connection, workspace_id, name, role, secret, expires_at)
    audit.record(connection, "create", "keys", key.id, workspace_id)
    return NewKey(**dict(Key.of(key)), key=secret)
