"""All that SQLite needs in order to behave like PostgreSQL here."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime

from sqlalchemy import Connection, DateTime, Dialect, Engine, TypeDecorator, event
from sqlalchemy.engine import ExceptionContext

from markerlab.runtime import disk

NOW_MS = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
# The execution option that marks a connection as a writer.
WRITES = "markerlab_writes"
_PRAGMAS = "busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"


class UTCDateTime(TypeDecorator[datetime]):
    """SQLite forgets time zones."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def configure(engine: Engine, reserve: disk.Reserve) -> None:
    @event.listens_for(engine, "connect")
    def connect(connection: sqlite3.Connection, record: object) -> None:
        connection.isolation_level = None  # we issue BEGIN ourselves
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # SQLite ignores FOR UPDATE, and a reader that turns writer fails at once if another wrote.
        writes = connection.get_execution_options().get(WRITES)
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    @event.listens_for(engine, "handle_error")
    def make_room(context: ExceptionContext) -> None:
        if disk.is_full(context.original_exception):
            reserve.release_half()


def erase_log(engine: Engine) -> None:
    """The write-ahead log still holds deleted rows, until it is emptied."""
    # On a full disk this can fail, and is made up for at the next deletion.
    with closing(engine.raw_connection()) as connection, suppress(sqlite3.OperationalError):
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
