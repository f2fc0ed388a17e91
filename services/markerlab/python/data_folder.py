"""The references that `markerlab references fetch` has put in the data folder."""

import shutil
import warnings
from contextlib import closing
from typing import get_args

from markerlab.contracts.references import REFERENCE_MANIFEST, ReferenceType
from markerlab.errors import MarkerlabWarning
from markerlab.python.interpreter import Job
from markerlab.references.loaded import loaded_references
from markerlab.runtime.database import Database
from markerlab.runtime.jobs.inputs import StoredInputs
from markerlab.runtime.key_file import read_secret
from markerlab.runtime.keys import find_caller
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import Storage


def copy_references(settings: Settings, target: Storage) -> list[Job]:
    """Those that a command would use, newest first. Nothing in the folder is changed."""
    if not settings.embedded or not settings.database_file.exists():
        return []
    with closing(Database(settings.resolved_database_url())) as database:
        if not database.is_migrated():
            message = f"Run 'markerlab migrate' to use the references in {settings.data_dir}."
            warnings.warn(message, MarkerlabWarning, stacklevel=1)
            return []
        with database.read() as connection:
            key = settings.api_key.get_secret_value() if settings.api_key else ""
            own_key = read_secret(settings.key_file) or ""
            caller = find_caller(connection, key) or find_caller(connection, own_key)
        if caller is None:
            return []
        source = Storage(settings.resolved_storage_url())
        inputs = StoredInputs(database, source, settings, caller.workspace_id)
        references = loaded_references(inputs, *get_args(ReferenceType))
    for reference in references:
        if not target.exists(reference.table):
            with source.open(reference.table) as file, target.create(reference.table) as copy:
                shutil.copyfileobj(file, copy)
    return [
        Job("reference", {}, each.id, artifacts=REFERENCE_MANIFEST.entry(each))
        for each in references
    ]
