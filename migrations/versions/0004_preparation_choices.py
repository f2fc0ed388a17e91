"""Stored specs name the preparation that they had, so that new defaults do not change it."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_AS_BEFORE = {"empty_means": "missing", "pseudocount": 1.0, "min_abundant": 0.0}


def upgrade() -> None:
    jobs = sa.table("jobs", sa.column("id"), sa.column("spec", sa.JSON))
    connection = op.get_bind()
    for job_id in connection.scalars(sa.select(jobs.c.id)).all():
        spec = connection.scalar(sa.select(jobs.c.spec).where(jobs.c.id == job_id))
        if (filled := _filled(spec)) != spec:
            connection.execute(sa.update(jobs).where(jobs.c.id == job_id).values(spec=filled))


def _filled(value: Any) -> Any:
    if isinstance(value, list):
        return [_filled(each) for each in value]
    if not isinstance(value, dict):
        return value
    # By its fields, not its key: a user's label or column may be called 'preparation' too.
    if isinstance(value.get("max_missing"), float) and "reference_features" in value:
        return value | _AS_BEFORE
    return {key: _filled(each) for key, each in value.items()}
