"""The miRNAs or genes that a job is about, among the references that it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from markerlab.contracts.enrichments import InterpretationSpec, Molecule, TargetOptions
from markerlab.contracts.problems import Refusal
from markerlab.contracts.references import NAME_TYPES, ReferenceType, StoredReference
from markerlab.enrichment.identifiers import resolve, sought_names
from markerlab.enrichment.interactions import Interactions, load_interactions
from markerlab.enrichment.molecules import plain_ids
from markerlab.enrichment.schemas import Identifier
from markerlab.methods.arrays import Integers
from markerlab.references.names import Names
from markerlab.references.spellings import mirna_key
from markerlab.runtime.storage import Storage

NAME_TYPE: dict[Molecule, ReferenceType] = {"mirna": "mirna_names", "gene": "gene_names"}
_FETCHED_AS: dict[ReferenceType, str] = {
    "targets": "mirtarbase",
    "gene_sets": "reactome",
    "mirna_names": "mirbase",
    "gene_names": "hgnc",
    "diseases": "hmdd",
}


def how_to_load(wanted: ReferenceType) -> str:
    return (
        f"Run `markerlab references fetch {_FETCHED_AS[wanted]}`, or upload a file and "
        f"POST /v1/references with the type '{wanted}'."
    )


def required(references: Sequence[StoredReference], wanted: ReferenceType) -> list[StoredReference]:
    if found := [reference for reference in references if reference.type == wanted]:
        return found
    detail = f"This needs a reference of the type '{wanted}', and has none. {how_to_load(wanted)}"
    raise Refusal("no_reference", detail)


@dataclass(frozen=True)
class Query:
    storage: Storage
    spec: InterpretationSpec  # of one molecule: see `by_molecule`
    options: TargetOptions

    @property
    def molecule(self) -> Molecule:
        assert self.spec.molecule is not None
        return self.spec.molecule

    @cached_property
    def names(self) -> Names:
        return Names.of(self.storage, self.spec.of_type(*NAME_TYPES))

    @cached_property
    def identifiers(self) -> list[Identifier]:
        return self.resolved(self.spec.features)

    @cached_property
    def sought(self) -> list[str]:
        return [name for each in self.identifiers for name in sought_names(each)]

    @cached_property
    def interactions(self) -> Interactions:
        references = required(self.spec.references, "targets")
        if self.options.min_sources > len(references):
            detail = (
                f"'min_sources' is {self.options.min_sources}, with only {len(references)} "
                "references of targets. Lower it, or name more under 'targets'."
            )
            raise Refusal("too_few_sources", detail)
        return load_interactions(self.names, references)

    @cached_property
    def grades(self) -> csr_array:
        """miRNAs x genes: the interactions that count."""
        return self.interactions.supported(self.options)

    def resolved(self, features: Sequence[str]) -> list[Identifier]:
        if self.spec.selection:
            features = plain_ids(features, self.spec.selection.dataset)
        return resolve(self.names, list(dict.fromkeys(features)), self.molecule, self.options.arm)

    def linked(self, names: Sequence[str]) -> Integers:
        """The places, among the interactions' miRNAs or genes, of those that have a partner."""
        found = set(map(self._place, names))
        return np.array(sorted(place for place in found if place is not None), np.int64)

    def has_partner(self, name: str) -> bool:
        return self._place(name) is not None

    def _place(self, name: str) -> int | None:
        if self.molecule == "mirna":
            place = self.interactions.mirna_places.get(mirna_key(name))
        else:
            place = self.interactions.gene_places.get(name)
        return place if place is not None and self._n_partners[place] else None

    @cached_property
    def _n_partners(self) -> Integers:
        return np.asarray(self.grades.count_nonzero(axis=int(self.molecule == "mirna")))
