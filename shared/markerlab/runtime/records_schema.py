"""The tables of what outlasts a job: named models, their answers, and CPU time used.

A change here needs a migration.
"""

from sqlalchemy import JSON, Column, Float, ForeignKey, Index, Integer, String, Table, text

from markerlab.runtime.schema import metadata, new_id, now
from markerlab.runtime.sqlite import UTCDateTime

__all__ = ["deleted_jobs", "metadata", "model_versions", "prediction_records"]

_IS_APPROVED = text("state = 'approved'")

# A row outlives its model, so that no number is given twice.
model_versions = Table(
    "model_versions",
    metadata,
    Column("id", String, primary_key=True, default=new_id),
    Column("created_at", UTCDateTime, nullable=False, default=now),
    Column("workspace_id", ForeignKey("workspaces.id"), nullable=False),
    Column("name", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("state", String, nullable=False),
    Column("model_id", ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    Column("digest", String, nullable=False),
    Column("note", String),
    Column("approved_at", UTCDateTime),
    Column("retired_at", UTCDateTime),
    Index(None, "workspace_id", "name", "version", unique=True),
    Index(
        "ix_model_versions_approved",
        "workspace_id",
        "name",
        unique=True,
        sqlite_where=_IS_APPROVED,
        postgresql_where=_IS_APPROVED,
    ),
)

# What each sample was told. A row outlives the model and the prediction that it names.
prediction_records = Table(
    "prediction_records",
    metadata,
    Column("id", String, primary_key=True),
    Column("created_at", UTCDateTime, nullable=False),
    Column("workspace_id", ForeignKey("workspaces.id"), nullable=False),
    Column("sample_id", String, nullable=False),
    Column("sample_digest", String, nullable=False),  # an id can be too long for an index
    Column("model_name", String, nullable=False),
    Column("model", JSON, nullable=False),
    Column("prediction_id", String),
    Column("key_id", String),
    Column("request_id", String),
    Column("traceparent", String),
    Column("answer", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Index(None, "workspace_id", "id"),
    Index(None, "workspace_id", "sample_digest", "id"),
    Index(None, "workspace_id", "model_name", "id"),
    Index(None, "workspace_id", "prediction_id", "id"),
)

# So that deleting a job does not lower its workspace's usage.
deleted_jobs = Table(
    "deleted_jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("workspace_id", ForeignKey("workspaces.id"), nullable=False),
    Column("cpu_seconds", Float, nullable=False),
    Index(None, "workspace_id", "id"),
)
