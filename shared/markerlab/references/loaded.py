"""A workspace's references. Those looked up here become the job's provenance and needs."""

from collections.abc import Sequence

from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.references import (
    NAME_TYPES,
    REFERENCE_MANIFEST,
    ReferenceType,
    StoredReference,
)
from markerlab.runtime.jobs.inputs import Inputs


def named_references(
    inputs: Inputs, wanted: ReferenceType, ids: Sequence[str]
) -> list[StoredReference]:
    references = [_stored(inputs, each) for each in dict.fromkeys(ids)]
    for reference in references:
        if reference.type != wanted:
            raise Refusal(
                "wrong_reference_type",
                f"The reference {listed([reference.name])} holds '{reference.type}', and is named "
                f"under '{wanted}'. GET /v1/references/ID shows a reference's type.",
            )
    return references


def loaded_references(inputs: Inputs, *types: ReferenceType) -> list[StoredReference]:
    """Newest first. A later import under the same name replaces an earlier one."""
    newest: dict[tuple[str, str], str] = {}
    for job in inputs.succeeded("reference"):
        manifest = REFERENCE_MANIFEST.of(job)
        if manifest.type in types:
            newest.setdefault((manifest.type, manifest.name), job.id)
    return [_stored(inputs, job_id) for job_id in newest.values()]


def name_tables(inputs: Inputs) -> list[StoredReference]:
    return loaded_references(inputs, *NAME_TYPES)


def _stored(inputs: Inputs, job_id: str) -> StoredReference:
    return REFERENCE_MANIFEST.of(inputs.job("reference", job_id)).model_copy(update={"id": job_id})
