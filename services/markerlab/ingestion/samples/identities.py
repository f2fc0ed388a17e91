"""Which patient and tissue each sample comes from."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.ingestion.readers.sheet import plain_name
from markerlab.ingestion.samples import barcodes
from markerlab.uploads.files import Notices

_USUAL_NAMES = {
    "patient": re.compile(
        "(bcr)?(patient|subject|donor|participant|individual)(id|identifier|barcode|no|number|code)?"
        r"|cases?\d?(submitter)?id|(record|person|mouse|animal|pat|pt|u?subj)(id|no|number)|mrn"
    ),
    "tissue": re.compile(r"tissue(type)?|(cases\dsamples\d)?sampletype"),
}
_FROM_BARCODE = {"patient": barcodes.patient_of, "tissue": barcodes.tissue_of}
# What tells apart two files' versions of a column.
_VERSION = re.compile(r" \(.*\)$")


def usual_columns(role: str, names: Iterable[str]) -> list[str]:
    """The one named `role` first, and GDC's barcodes before its UUIDs."""
    usual = [
        name for name in names if _USUAL_NAMES[role].fullmatch(plain_name(_VERSION.sub("", name)))
    ]
    return sorted(
        usual, key=lambda name: (name != role, "submitter" not in name, "record" in name.lower())
    )


def identify(
    role: str,
    named: str | None,
    columns: dict[str, pa.Array],
    sample_ids: Sequence[str],
    decisions: Notices,
) -> str | None:
    """The column for `role` (patient or tissue), added to `columns` if barcodes give it."""
    if named is not None:
        if named not in columns:
            detail = f"'{role}_column' is {listed([named])}, but there is no such column."
            raise Refusal("unknown_column", f"{detail} {choices(named, columns)}")
        return named
    usual = [name for name in usual_columns(role, columns) if columns[name].drop_null()]
    derived = [_FROM_BARCODE[role](sample) for sample in sample_ids]
    if all(derived):
        # Barcodes win, so that every TCGA dataset spells its tissues alike.
        usual = [name for name in usual if name == role and _tells_apart(columns[name], derived)]
    if usual:
        column = usual[0]
        message = f"The column {listed([column])} gives each sample's {role}"
    elif any(derived):
        column = f"{role} (barcode)" if role in columns else role
        columns[column] = pa.array(derived, pa.string())
        message = f"The column '{column}' was derived from TCGA barcodes"
    else:
        alike = "a different patient" if role == "patient" else "the same tissue"
        column, message = None, f"No column gives the {role}, so each sample counts as {alike}"
    decisions.add(f"{role}_column", f"{message} (option '{role}_column').")
    return column


def _tells_apart(cells: pa.Array, derived: list[str | None]) -> bool:
    """Whether the column is complete, and keeps apart all that the barcodes do."""
    pairs = set(zip(cells.to_pylist(), derived, strict=True))
    return not cells.null_count and len(pairs) == len(cells.unique())
