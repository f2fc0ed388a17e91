"""Which of a query's features the references know, and what to tell the user of the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from markerlab.contracts.base import Notice
from markerlab.contracts.enrichments import InterpretationSpec, Molecule
from markerlab.contracts.problems import Refusal, listed
from markerlab.enrichment.identifiers import sought_names
from markerlab.enrichment.molecules import by_molecule
from markerlab.enrichment.queries import NAME_TYPE, Query, how_to_load
from markerlab.enrichment.schemas import Identifier
from markerlab.references.spellings import are_mirnas, is_mirna


@dataclass(frozen=True)
class Coverage:
    """For each of a query's identifiers, those of its names that the references hold."""

    query: Query
    used: list[tuple[str, ...]]
    lack: str  # ends the sentence "None of these ..."

    @classmethod
    def of(cls, query: Query, is_held: Callable[[str], bool], lack: str) -> "Coverage":
        used = [tuple(filter(is_held, sought_names(each))) for each in query.identifiers]
        coverage = cls(query, used, lack)
        # HGNC has hsa-mir-21 as an alias of the gene MIR21, so a match proves no gene.
        if not coverage.included or (query.molecule == "gene" and not query.spec.selection):
            check_molecule(query.spec.features, query.molecule)
        return coverage

    @cached_property
    def included(self) -> list[str]:
        return sorted({name for names in self.used for name in names})

    @property
    def unused(self) -> list[str]:
        return [each.query for each, names in self._rows if not names]

    @property
    def _rows(self) -> Iterator[tuple[Identifier, tuple[str, ...]]]:
        return zip(self.query.identifiers, self.used, strict=True)

    def require_some(self) -> "Coverage":
        if self.included:
            return self
        detail = f"None of {listed(self.unused) or 'the features'} {self.lack}. {self._cure()}"
        raise Refusal("unknown_identifiers", " ".join([detail, *self._ambiguities()]))

    def warnings(self) -> list[Notice]:
        notices = [Notice(code="ambiguous_names", message=each) for each in self._ambiguities()]
        missed = [
            each.query for each, names in self._rows if not names and each.status != "ambiguous"
        ]
        if missed:
            message = f"Left out, as none of them {self.lack}: {listed(missed)}. {self._cure()}"
            notices.append(Notice(code="unused_features", message=message))
        return notices

    def table(self) -> pa.Table:
        identifiers = self.query.identifiers
        columns = {
            "query": [each.query for each in identifiers],
            "status": [each.status for each in identifiers],
            "via": [each.via for each in identifiers],
            "names": [";".join(each.names) for each in identifiers],
            "candidates": [";".join(each.candidates) for each in identifiers],
            "used": [";".join(names) for names in self.used],
        }
        return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))

    def _cure(self) -> str:
        wanted = NAME_TYPE[self.query.molecule]
        if self.query.spec.of_type(wanted):
            return "POST /v1/identifiers/resolve shows what each name is taken for."
        return f"Precursors, old names and accessions need a table of names. {how_to_load(wanted)}"

    def _ambiguities(self) -> list[str]:
        ambiguous = [each for each in self.query.identifiers if each.status == "ambiguous"]
        return [
            f"{listed([each.query])} is left out, as it may be {listed(each.candidates)}. "
            "Send the name meant."
            for each in ambiguous[:10]
        ]


def unused(spec: InterpretationSpec, coverages: Sequence[Coverage]) -> list[str]:
    """With all the features of a molecule that has no coverage."""
    own = {coverage.query.molecule: coverage.unused for coverage in coverages}
    parts = by_molecule(spec).items()
    return [name for molecule, part in parts for name in own.get(molecule, part.features)]


def identifiers_table(coverages: Sequence[Coverage]) -> pa.Table:
    return pa.concat_tables(coverage.table() for coverage in coverages)


def check_molecule(features: Sequence[str], molecule: Molecule) -> None:
    if molecule == "mirna" and features and not any(map(is_mirna, features)):
        detail = (
            f"{listed(features)} are no names of miRNAs, which look like 'hsa-miR-21-5p', "
            "'hsa-mir-21' or 'MIMAT0000076'. If they are genes, send them as 'genes'."
        )
        raise Refusal("wrong_molecule", detail)
    if molecule == "gene" and are_mirnas(features):
        mirnas = [feature for feature in features if is_mirna(feature)]
        detail = f"{listed(mirnas)} are miRNAs. Send them as 'mirnas'."
        raise Refusal("wrong_molecule", detail)
