"""Features that mix miRNAs and genes: each kind is interpreted in its own way."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from markerlab.contracts.base import Notice
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.enrichments import InterpretationSpec, Molecule
from markerlab.contracts.problems import Refusal
from markerlab.references.spellings import are_mirnas, is_mirna

Spec = TypeVar("Spec", bound=InterpretationSpec)
Done = TypeVar("Done")

_PLURALS: dict[Molecule, str] = {"mirna": "miRNAs", "gene": "features that are no miRNAs"}


def plain_ids(ids: Iterable[str], dataset: StoredDataset) -> list[str]:
    """A join calls a feature BLOCK:ID when several of its blocks have that id."""
    plain = list(ids)
    for block in dataset.blocks:
        plain = [name.removeprefix(f"{block.name}:") for name in plain]
    return plain


def molecule_of(name: str) -> Molecule:
    return "mirna" if is_mirna(name) else "gene"


def molecules_of(names: Sequence[str]) -> list[Molecule]:
    """Those that there are, the commoner first."""
    both: list[Molecule] = ["mirna", "gene"] if are_mirnas(names) else ["gene", "mirna"]
    present = set(map(molecule_of, names))
    return [molecule for molecule in both if molecule in present]


def by_molecule(spec: Spec) -> dict[Molecule, Spec]:
    """A list that was sent as miRNAs, or as genes, is taken at its word."""
    names = plain_ids(spec.features, spec.selection.dataset) if spec.selection else spec.features
    present = molecules_of(names)
    if spec.molecule and not (spec.selection and spec.molecule in present):
        return {spec.molecule: spec}
    parts = {}
    for molecule in [spec.molecule] if spec.molecule else present:
        own = [name for name in names if molecule_of(name) == molecule]
        parts[molecule] = spec.model_copy(update={"features": own, "molecule": molecule})
    return parts


def for_each_molecule(
    molecules: Iterable[Molecule], work: Callable[[Molecule], Done]
) -> tuple[list[Done], list[Notice]]:
    """One that is refused is left out, with the reason as a warning, unless all are."""
    done, refusals = [], {}
    for molecule in molecules:
        try:
            done.append(work(molecule))
        except Refusal as refusal:
            refusals[molecule] = refusal
    if not done:
        raise next(iter(refusals.values()))
    return done, [
        Notice(code="unused_features", message=f"The {_PLURALS[molecule]} are left out. {refusal}")
        for molecule, refusal in refusals.items()
    ]


def name_of(molecules: Sequence[Molecule]) -> str:
    return molecules[0] if len(molecules) == 1 else "both"
