"""From the names that a user sends to those under which the references are indexed."""

from collections.abc import Sequence

from markerlab.contracts.enrichments import Arm, Molecule
from markerlab.enrichment.schemas import Identifier
from markerlab.references.names import Meaning, MirnaNames, Names, is_precursor
from markerlab.references.spellings import gene_key


def resolve(
    names: Names, queries: Sequence[str], molecule: Molecule, arm: Arm = "both"
) -> list[Identifier]:
    mirnas = names.mirnas if molecule == "mirna" else None
    meanings = mirnas.meanings(queries) if mirnas else map(names.genes.meaning, queries)
    name_of = (mirnas or names.genes).name_of.__getitem__

    def identified(query: str, meaning: Meaning) -> Identifier:
        if not meaning.entries:
            return Identifier(query, molecule, "unknown", None, (), (), ())
        via = "current" if meaning.via == "latest" else meaning.via
        if meaning.ambiguous:
            candidates = tuple(map(name_of, meaning.entries + meaning.formerly))
            return Identifier(query, molecule, "ambiguous", via, (), (), candidates)
        entries = _products(mirnas, meaning, arm) if mirnas else meaning.entries
        found, formerly = tuple(map(name_of, entries)), tuple(map(name_of, meaning.formerly))
        return Identifier(query, molecule, "resolved", via, found, entries, formerly)

    return list(map(identified, queries, meanings))


def _products(names: MirnaNames, meaning: Meaning, arm: Arm) -> Sequence[str]:
    """A precursor's only product has no arm in its name, and is kept whichever is asked for."""
    matures = names.matures(meaning.entries)
    if arm == "both" or not any(map(is_precursor, meaning.entries)):
        return matures
    other = "-3p" if arm == "5p" else "-5p"
    return [entry for entry in matures if not names.name_of[entry].endswith(other)]


def sought_names(identifier: Identifier) -> Sequence[str]:
    """What to look for in a reference. A name that no table knows may still be there as spelt."""
    if identifier.status == "ambiguous":
        return ()
    spelt = identifier.query.strip()
    return identifier.names or (gene_key(spelt) if identifier.molecule == "gene" else spelt,)
