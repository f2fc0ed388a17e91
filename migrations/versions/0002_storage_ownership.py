"""The storage's owner, files to be removed, versions of plans, and each job's uploads."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table("ownership", sa.Column("generation", sa.BigInteger(), nullable=False))
    op.create_table(
        "removals",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("due_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_removals")),
    )
    op.create_index(op.f("ix_removals_key"), "removals", ["key"])
    op.add_column(
        "jobs", sa.Column("plan_version", sa.Integer(), nullable=False, server_default="0")
    )
    _link_uploads()


def _link_uploads() -> None:
    """Revision 0001 dropped these rows when a job ended. Its provenance still names the files."""
    files = sa.table("files", sa.column("id"))
    needs = sa.table("needs", sa.column("job_id"), sa.column("needed_file_id"))
    jobs = sa.table("jobs", sa.column("id"), sa.column("status"), sa.column("provenance", sa.JSON))
    ended = sa.select(jobs.c.id, jobs.c.provenance).where(
        jobs.c.status.not_in(["queued", "running"])
    )
    connection = op.get_bind()
    stored = set(connection.scalars(sa.select(files.c.id)))
    rows = [
        {"job_id": job.id, "needed_file_id": each["id"]}
        for job in connection.execute(ended)
        for each in job.provenance.get("inputs", [])
        if each["id"] in stored
    ]
    if rows:
        connection.execute(sa.insert(needs), rows)
