from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from markerlab.runtime.records_schema import metadata  # with the tables of both files


def test_the_migrations_give_the_schema_and_can_run_again(backend):
    backend.database.migrate()
    assert backend.database.is_migrated()
    with backend.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
