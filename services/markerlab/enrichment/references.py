"""The reference kind."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import pyarrow as pa

from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.references import (
    REFERENCE_MANIFEST,
    ReferenceFile,
    ReferenceType,
    StoredReference,
)
from markerlab.enrichment.readers.contents import Contents
from markerlab.enrichment.readers.diseases import read_diseases
from markerlab.enrichment.readers.gene_sets import read_gene_sets
from markerlab.enrichment.readers.names import read_gene_names, read_mirna_names
from markerlab.enrichment.readers.source import Source
from markerlab.enrichment.readers.targets import read_targets
from markerlab.enrichment.schemas import (
    ReferencePreview,
    ReferenceRequest,
    ReferenceResult,
    ReferenceSpec,
    Upload,
)
from markerlab.runtime.jobs.context import Finished, TaskContext
from markerlab.runtime.jobs.inputs import Inputs
from markerlab.runtime.jobs.kinds import Kind
from markerlab.runtime.jobs.plans import Plan, run_tasks
from markerlab.runtime.storage import upload_key
from markerlab.uploads.files import Limits

_READERS: dict[ReferenceType, Callable[[Sequence[Source], ReferenceRequest], Contents]] = {
    "targets": read_targets,
    "gene_sets": read_gene_sets,
    "mirna_names": read_mirna_names,
    "gene_names": read_gene_names,
    "diseases": read_diseases,
}
_COUNTED = {
    "mirna": "mirnas",
    "gene": "genes",
    "term": "terms",
    "disease": "diseases",
    "entry": "entries",
}
# v7.0, v2025.1, 20230410, 2023-04-10 or 2016.
_RELEASE = re.compile(r"(?<![a-z\d])(?:v(\d+(?:\.\d+)*)|(20\d\d(?:-?\d\d-?\d\d)?)(?!\d))", re.I)
_BYTES_PER_SECOND = 1e7


def check(request: ReferenceRequest, inputs: Inputs) -> tuple[ReferenceSpec, ReferencePreview]:
    files = [inputs.file(file_id) for file_id in dict.fromkeys(request.files)]
    spec = ReferenceSpec(
        request=request,
        files=[Upload.model_validate(file, from_attributes=True) for file in files],
        limits=Limits.of(inputs.settings),
    )
    seconds = round(sum(file.size for file in files) / _BYTES_PER_SECOND, 2)
    return spec, ReferencePreview(request=request.model_dump(mode="json"), cpu_seconds=seconds)


def plan(spec: ReferenceSpec) -> Plan[Finished[ReferenceResult]]:
    [finished] = yield from run_tasks("reading", read_reference, [spec])
    return finished


def read_reference(spec: ReferenceSpec, context: TaskContext) -> Finished[ReferenceResult]:
    request = spec.request
    with ExitStack() as stack:
        opened = (stack.enter_context(context.storage.open(upload_key(f.id))) for f in spec.files)
        sources = [
            Source(file.name, content, spec.limits)
            for file, content in zip(spec.files, opened, strict=True)
        ]
        contents = _READERS[request.type](sources, request)
    table, dropped = contents.table, sum((source.dropped for source in sources), Counter[str]())
    if not table.num_rows:
        raise _nothing_read(spec, dropped)
    stored = context.save_table("records", table)
    result = ReferenceResult(
        type=request.type,
        name=request.name,
        release=request.release or contents.release or _release_in_names(spec.files),
        sha256=_checksum(spec.files),
        files=[
            ReferenceFile(name=file.name, sha256=file.sha256, layout=layout)
            for file, layout in zip(spec.files, contents.layouts, strict=True)
        ],
        n_rows=sum(source.n_rows for source in sources),
        n_records=table.num_rows,
        counts={
            plural: len(table[name].unique())
            for name, plural in _COUNTED.items()
            if name in table.column_names
        },
        dropped=dict(dropped),
    )
    manifest = StoredReference(table=stored.key, **result.model_dump())
    return Finished[ReferenceResult](
        result=result,
        tables={"records": stored},
        artifacts=REFERENCE_MANIFEST.entry(manifest),
    )


def _nothing_read(spec: ReferenceSpec, dropped: Counter[str]) -> Refusal:
    reasons = ", ".join(f"{count:,} as {reason}" for reason, count in dropped.items())
    return Refusal(
        "empty_reference",
        f"There is no record to keep in {listed(file.name for file in spec.files)}. "
        f"Rows left out: {reasons or 'none'}. Check the 'files', and the 'species'.",
    )


def _release_in_names(files: Sequence[Upload]) -> str:
    found = next(filter(None, (_RELEASE.search(file.name) for file in files)), None)
    return found[1] or found[2] if found else "unknown"


def _checksum(files: Sequence[Upload]) -> str:
    digests = sorted(file.sha256 for file in files)
    return hashlib.sha256("".join(digests).encode()).hexdigest() if digests[1:] else digests[0]


def warm_up() -> None:
    pa.table({"imports what Arrow loads lazily": [0]}).group_by([]).aggregate([])


REFERENCE = Kind(
    name="reference",
    service="enrichment",
    summary="Import published targets, gene sets, names or diseases from uploaded files.",
    request_type=ReferenceRequest,
    preview_type=ReferencePreview,
    spec_type=ReferenceSpec,
    result_type=ReferenceResult,
    check=check,
    plan=plan,
    warm_up=warm_up,
)
