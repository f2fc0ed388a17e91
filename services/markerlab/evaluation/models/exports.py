"""A model file's digest, which shows whether it has been edited.

It is taken of the JSON as written, in any version of the format, so it never changes when the
format does. It is no signature: someone who edits a file can work out a new digest.
"""

import hashlib
import json
from functools import lru_cache
from typing import Any

from markerlab.contracts.models import FILE, ModelResult
from markerlab.runtime.jobs.inputs import InputJob
from markerlab.runtime.storage import Storage

DIGEST = "digest"
Document = dict[str, Any]


def digest_of(document: Document) -> str:
    """Spacing, the order of fields, escapes and the spelling of numbers make no difference."""
    content = {name: _with_floats(value) for name, value in document.items() if name != DIGEST}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _with_floats(value: object) -> object:
    """Many JSON tools write 1.0 as 1, and -0.0 as 0."""
    if isinstance(value, dict):
        return {name: _with_floats(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_floats(each) for each in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value + 0.0
    return value


def with_digest(document: Document) -> bytes:
    """In ASCII, so that an editor which guesses the encoding cannot change a name."""
    return json.dumps(document | {DIGEST: digest_of(document)}, separators=(",", ":")).encode()


def mark_unverified(document: Document) -> None:
    """The digest covers the mark, so it lasts through every later export and import."""
    document["description"]["performance"]["verified"] = False


def export(storage: Storage, job: InputJob) -> bytes:
    return _export(storage, FILE.of(job), _is_verified(job))


def model_digest(storage: Storage, job: InputJob) -> str:
    return _stored_digest(storage, FILE.of(job), _is_verified(job))


def _is_verified(job: InputJob) -> bool:
    return ModelResult.model_validate(job.result).performance.verified


def _export(storage: Storage, key: str, verified: bool) -> bytes:
    content = storage.read_bytes(key)
    document = json.loads(content)
    if DIGEST in document:
        return content
    # Release 0.1.0 stored no digest, and only the job store knows which models it imported.
    if not verified:
        mark_unverified(document)
    return with_digest(document)


@lru_cache(maxsize=1024)  # a stored model never changes
def _stored_digest(storage: Storage, key: str, verified: bool) -> str:
    digest: str = json.loads(_export(storage, key, verified))[DIGEST]
    return digest
