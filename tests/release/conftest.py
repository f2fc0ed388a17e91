"""What users stored with release 0.1.0, served by today's code. See make_fixtures.py."""

import subprocess

import pytest
from sqlalchemy import JSON, MetaData, create_engine, insert, select, text

from tests.release.recorded import FOLDER, packed
from tests.support.processes import MARKERLAB, environment
from tests.support.servers import embedded_server


def copy_to_postgresql(database_file, url):
    """Into the tables that the release made there."""
    source, target = create_engine(f"sqlite:///{database_file}"), create_engine(url)
    with source.connect() as reading, target.begin() as writing:
        writing.execute(text((FOLDER / "postgresql.sql").read_text()))
        writing.execute(text("SET LOCAL TIME ZONE 'UTC'"))  # SQLite's times name no zone
        tables = MetaData()
        tables.reflect(reading)
        for table in tables.sorted_tables:
            for column in table.columns:
                if isinstance(column.type, JSON):
                    column.type.none_as_null = True
            # By id, so that parents come before their children.
            rows = reading.execute(select(table).order_by(*table.primary_key)).mappings().all()
            if rows:
                writing.execute(insert(table), rows)
    source.dispose()
    target.dispose()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, tmp_path_factory):
    """The client of a server on the release's job store and storage, after `markerlab migrate`."""
    folder = tmp_path_factory.mktemp("release")
    with packed("data") as archive:
        archive.extractall(folder, filter="data")
    settings, data = {}, folder / "data"
    if request.param == "postgresql":
        settings = request.getfixturevalue("stores").fresh() | {"storage_url": data / "storage"}
        copy_to_postgresql(data / "markerlab.db", settings["database_url"])
        (data / "markerlab.db").unlink()
    migrate = [*MARKERLAB, "migrate", "--data-dir", data]
    subprocess.run(migrate, env=environment(**settings), check=True)
    with embedded_server(folder, **settings) as server:
        yield server.admin
