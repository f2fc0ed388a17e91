"""The tables of the job store. A change here needs a migration."""

import secrets
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Row,
    String,
    Table,
)

from markerlab.runtime.sqlite import UTCDateTime

Record = Row[*tuple[Any, ...]]
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def new_id() -> str:
    """Ids sort by age, so they serve as page tokens and as the order of the queue."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def moment_of(resource_id: str) -> datetime:
    return _EPOCH + int(resource_id[:14], 16) * _TICK


def first_id_at(moment: datetime) -> str:
    """Ids made earlier sort before it, and all others from it on."""
    return f"{min((moment - _EPOCH) // _TICK, 16**14 - 1):014x}".ljust(32, "0")


def now() -> datetime:
    return datetime.now(UTC)


def _identity() -> list[Column[Any]]:
    return [
        Column("id", String, primary_key=True, default=new_id),
        Column("created_at", UTCDateTime, nullable=False, default=now),
    ]


def _workspace() -> Column[Any]:
    return Column("workspace_id", ForeignKey("workspaces.id"), nullable=False)


workspaces = Table("workspaces", metadata, *_identity(), Column("name", String, nullable=False))

keys = Table(
    "keys",
    metadata,
    *_identity(),
    _workspace(),
    Column("name", String, nullable=False),
    Column("digest", String, nullable=False, unique=True),
    Column("role", String, nullable=False),
    Column("revoked_at", UTCDateTime),
    Column("expires_at", UTCDateTime),
    Column("lifetime_seconds", Float),  # as first asked for, which a rotation passes on
)

files = Table(
    "files",
    metadata,
    *_identity(),
    _workspace(),
    Column("name", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", String, nullable=False),
    Index(None, "workspace_id", "id"),
)

jobs = Table(
    "jobs",
    metadata,
    *_identity(),
    _workspace(),
    Column("kind", String, nullable=False),
    Column("status", String, nullable=False, default="queued"),
    Column("root_id", String, nullable=False, index=True),
    Column("parent_id", ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    Column("parent_stage", Integer),
    Column("position", Integer),
    # 'required' or 'optional' for a child that users see, and that lasts as long as its parent.
    Column("step", String),
    Column("request", JSON, nullable=False),
    Column("spec", JSON, nullable=False),
    Column("external_id", String),
    Column("labels", JSON, nullable=False, default=dict),
    Column("plan_version", Integer, nullable=False, server_default="0"),
    Column("stages_begun", Integer, nullable=False, default=0),
    Column("stage", String, nullable=False, default="queued"),
    Column("waiting_for", Integer, nullable=False, default=0),
    Column("done", Integer, nullable=False, default=0),
    Column("total", Integer, nullable=False, default=0),
    Column("result", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    Column("warnings", JSON, nullable=False, default=list),
    Column("tables", JSON, nullable=False, default=dict),
    Column("artifacts", JSON, nullable=False, default=dict),
    Column("provenance", JSON, nullable=False, default=dict),
    Column("forecast_seconds", Float),  # of a root job
    Column("cpu_seconds", Float, nullable=False, default=0.0),
    Column("started_at", UTCDateTime),
    Column("finished_at", UTCDateTime),
    Index(None, "workspace_id", "id"),
    Index(None, "workspace_id", "kind", "id"),
    Index(None, "workspace_id", "status", "id"),
    Index(None, "workspace_id", "kind", "status", "id"),  # or SQLite may pick the wrong one above
    Index(None, "workspace_id", "external_id", "id"),
)

is_listed = jobs.c.parent_id.is_(None) | jobs.c.step.is_not(None)

# An index of jobs.labels.
labels = Table(
    "labels",
    metadata,
    Column("digest", String, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True, index=True),
)

# What a job was made from. The foreign keys decide a race between submitting and deleting.
needs = Table(
    "needs",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("needed_job_id", ForeignKey("jobs.id"), index=True),
    Column("needed_file_id", ForeignKey("files.id"), index=True),
)

# Only the tasks of unfinished jobs are kept.
tasks = Table(
    "tasks",
    metadata,
    Column("id", String, primary_key=True, default=new_id),
    _workspace(),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("root_id", String, nullable=False),
    Column("service", String, nullable=False),
    Column("stage", Integer, nullable=False),
    Column("position", Integer, nullable=False),
    Column("function", String, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("status", String, nullable=False, default="ready", index=True),
    Column("attempt", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, default=0),
    Column("lease_ends_ms", BigInteger),
    Column("output", JSON(none_as_null=True)),
)

# One row. See `runtime.ownership`.
ownership = Table("ownership", metadata, Column("generation", BigInteger, nullable=False))

# Files and folders of the storage that are to be removed.
removals = Table(
    "removals",
    metadata,
    Column("id", String, primary_key=True, default=new_id),
    Column("key", String, nullable=False, index=True),
    Column("due_ms", BigInteger, nullable=False),
)

# A row lasts as long as what it made. The primary key decides a race between two calls.
idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("workspace_id", ForeignKey("workspaces.id"), primary_key=True),
    Column("key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("resource_id", String, nullable=False, index=True),
    Column("answer", JSON, nullable=False),
)

# Rows outlive what they name, so they hold none of a user's data.
audit_events = Table(
    "audit_events",
    metadata,
    *_identity(),
    _workspace(),
    Column("key_id", String, nullable=False),
    Column("action", String, nullable=False),
    Column("collection", String, nullable=False),
    Column("resource_id", String),
    Column("method", String, nullable=False),
    Column("path", String, nullable=False),
    Column("request_id", String),
    Column("traceparent", String),
    Index(None, "workspace_id", "id"),
    Index(None, "key_id", "id"),
    Index(None, "resource_id", "id"),
)

webhooks = Table(
    "webhooks",
    metadata,
    *_identity(),
    _workspace(),
    Column("url", String, nullable=False),
    Column("events", JSON, nullable=False),
    Column("kinds", JSON, nullable=False),
    Column("secret", String, nullable=False),  # signing needs it, so it cannot be hashed
    Column("disabled_at", UTCDateTime),
    Index(None, "workspace_id", "id"),
)

# The outbox, and the record of what was sent.
deliveries = Table(
    "deliveries",
    metadata,
    *_identity(),
    Column("webhook_id", ForeignKey("webhooks.id", ondelete="CASCADE"), nullable=False),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("type", String, nullable=False),
    Column("payload", String, nullable=False),
    Column("status", String, nullable=False, default="pending"),
    Column("attempts", Integer, nullable=False, default=0),
    Column("due_ms", BigInteger, nullable=False, default=0),
    Column("last_error", String),
    Index(None, "webhook_id", "id"),
    Index(None, "status", "due_ms"),
)
