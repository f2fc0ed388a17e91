"""Named models, the record of their answers, usage, keys' lifetimes, and requests' ids."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _create_model_versions()
    _create_prediction_records()
    op.create_table(
        "deleted_jobs",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("cpu_seconds", sa.Float(), nullable=False),
        *_keys("deleted_jobs"),
    )
    _index("deleted_jobs", "workspace_id", "id")
    op.add_column("keys", sa.Column("lifetime_seconds", sa.Float()))
    op.add_column("audit_events", sa.Column("request_id", sa.String()))
    op.add_column("audit_events", sa.Column("traceparent", sa.String()))
    _mark_imported_models()


def _keys(table: str) -> list[sa.Constraint]:
    workspace = op.f(f"fk_{table}_workspace_id")
    return [
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=workspace),
    ]


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(op.f("_".join(["ix", table, *columns])), table, columns, unique=unique)


def _create_model_versions() -> None:
    op.create_table(
        "model_versions",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("model_id", sa.String()),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("note", sa.String()),
        sa.Column("approved_at", sa.DateTime(timezone=True)),
        sa.Column("retired_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["model_id"], ["jobs.id"], name=op.f("fk_model_versions_model_id"), ondelete="SET NULL"
        ),
        *_keys("model_versions"),
    )
    _index("model_versions", "model_id")
    _index("model_versions", "workspace_id", "name", "version", unique=True)
    is_approved = sa.text("state = 'approved'")
    op.create_index(
        "ix_model_versions_approved",
        "model_versions",
        ["workspace_id", "name"],
        unique=True,
        sqlite_where=is_approved,
        postgresql_where=is_approved,
    )


def _create_prediction_records() -> None:
    op.create_table(
        "prediction_records",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("sample_id", sa.String(), nullable=False),
        sa.Column("sample_digest", sa.String(), nullable=False),
        sa.Column("model_name", sa.String(), nullable=False),
        sa.Column("model", sa.JSON(), nullable=False),
        sa.Column("prediction_id", sa.String()),
        sa.Column("key_id", sa.String()),
        sa.Column("request_id", sa.String()),
        sa.Column("traceparent", sa.String()),
        sa.Column("answer", sa.JSON(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        *_keys("prediction_records"),
    )
    _index("prediction_records", "workspace_id", "id")
    for column in "sample_digest", "model_name", "prediction_id":
        _index("prediction_records", "workspace_id", column, "id")


def _mark_imported_models() -> None:
    """Until now no export had a digest, so nothing shows that an imported one was unedited."""
    jobs = sa.table(
        "jobs",
        *map(sa.column, ["id", "kind", "status"]),
        sa.column("request", sa.JSON),
        sa.column("result", sa.JSON),
    )
    connection = op.get_bind()
    models = sa.select(jobs).filter_by(kind="model", status="succeeded")
    for job in connection.execute(models).all():
        if job.request.get("file_id"):
            job.result["performance"]["verified"] = False
            connection.execute(sa.update(jobs).filter_by(id=job.id).values(result=job.result))
