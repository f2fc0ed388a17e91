"""Alembic's entry point. `Database.migrate` hands it an open transaction."""

from alembic import context

from markerlab.runtime.records_schema import metadata  # with the tables of both files

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,  # SQLite can alter a table only by copying it
)
with context.begin_transaction():
    context.run_migrations()
