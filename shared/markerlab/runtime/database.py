"""Connections to the job store, and its migrations."""

from contextlib import AbstractContextManager
from importlib.resources import files
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import BigInteger, Connection, create_engine, literal_column, make_url

from markerlab.runtime import disk, sqlite

_POSTGRESQL_NOW_MS = "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
# Restoring a dump makes new tables, with new ids, even in the same database.
_POSTGRESQL_IDENTITY = """
    SELECT system_identifier, current_setting('port'), oid, 'ownership'::regclass::oid
    FROM pg_control_system(), pg_database WHERE datname = current_database()
"""
# Nobody keeps a connection while waiting or computing, so any number of slots can share a few.
_CONNECTIONS = 10


class Database:
    def __init__(self, url: str) -> None:
        is_sqlite = make_url(url).get_backend_name() == "sqlite"
        self.file = Path(make_url(url).database or "").resolve() if is_sqlite else None
        self._engine = create_engine(
            url,
            pool_pre_ping=True,
            pool_size=_CONNECTIONS,
            # Writers that wait for SQLite's lock must not use up the readers' connections.
            max_overflow=-1 if is_sqlite else 0,
            hide_parameters=True,  # they can hold sample ids, and errors are logged
        )
        self._writer = self._engine.execution_options(**{sqlite.WRITES: True})
        self.reserve = disk.Reserve(self.file.with_suffix(".reserve")) if self.file else None
        if self.reserve:
            sqlite.configure(self._engine, self.reserve)
        # Leases run on the database's clock, since those of the workers' hosts may disagree.
        self.now_ms = literal_column(sqlite.NOW_MS if is_sqlite else _POSTGRESQL_NOW_MS, BigInteger)

    def read(self) -> AbstractContextManager[Connection]:
        return self._engine.connect()

    def write(self) -> AbstractContextManager[Connection]:
        return self._writer.begin()

    def identity(self) -> str:
        """What tells this database from a copy with the same rows."""
        if self.file:
            return f"{self.file} {self.file.stat().st_ino}"
        with self.read() as connection:
            return " ".join(map(str, connection.exec_driver_sql(_POSTGRESQL_IDENTITY).one()))

    def erase_deleted(self) -> None:
        """PostgreSQL leaves that to its vacuum."""
        if self._engine.dialect.name == "sqlite":
            sqlite.erase_log(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def migrate(self) -> None:
        with self.write() as connection:
            command.upgrade(_alembic_config(connection), "head")

    def is_migrated(self) -> bool:
        with self.read() as connection:
            head = ScriptDirectory.from_config(_alembic_config(connection)).get_current_head()
            return MigrationContext.configure(connection).get_current_revision() == head


def _alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    scripts = str(Path(str(files("markerlab.migrations") / "env.py")).parent)
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    return config
