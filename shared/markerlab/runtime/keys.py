"""API keys. Only their digests are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, and_, insert, or_, select

from markerlab.runtime.schema import Record, keys, new_id, now, workspaces

Role = Literal["admin", "write", "read", "predict"]


@dataclass(frozen=True)
class Caller:
    key_id: str
    workspace_id: str
    role: Role


def new_secret() -> str:
    return f"mlk_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def add_key(
    connection: Connection,
    workspace_id: str,
    name: str,
    role: Role,
    secret: str,
    expires_at: datetime | None = None,
) -> Record:
    new = insert(keys).values(
        workspace_id=workspace_id, name=name, role=role, digest=digest_of(secret)
    )
    if expires_at:
        lifetime = expires_at - now()
        new = new.values(expires_at=expires_at, lifetime_seconds=lifetime.total_seconds())
    return connection.execute(new.returning(keys)).one()


def add_first_key(connection: Connection, secret: str) -> bool:
    """Make the default workspace and its admin key, unless there is a key already."""
    if connection.execute(select(keys.c.id).limit(1)).first():
        return False
    workspace_id = new_id()
    connection.execute(insert(workspaces).values(id=workspace_id, name="default"))
    add_key(connection, workspace_id, "first", "admin", secret)
    return True


def is_working() -> ColumnElement[bool]:
    unexpired = or_(keys.c.expires_at.is_(None), keys.c.expires_at > now())
    return and_(keys.c.revoked_at.is_(None), unexpired)


def find_caller(connection: Connection, secret: str) -> Caller | None:
    query = select(*keys.c["id", "workspace_id", "role"])
    row = connection.execute(query.where(keys.c.digest == digest_of(secret), is_working())).first()
    return Caller(*row) if row else None
