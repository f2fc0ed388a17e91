"""Finding a model's markers among the features of a dataset that may name them otherwise."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.references import Citation
from markerlab.references.loaded import name_tables
from markerlab.references.names import Meaning, MirnaNames, Names
from markerlab.references.spellings import gene_key, is_mirna, mirna_key, spelt_as_mature
from markerlab.runtime.jobs.inputs import Inputs


class MarkerMatches(BaseModel):
    """Each marker is in exactly one of the first three."""

    matched: dict[str, str] = Field(description="The feature of each marker.")
    ambiguous: dict[str, list[str]] = Field(description="The features that a marker might be.")
    missing: list[str]
    references: list[Citation] = Field([], description="The name tables consulted.")


class _Identity(NamedTuple):
    certain: str | None  # equal for two names of one molecule
    possible: Sequence[str]  # shared by two names that may be


def match_markers(
    inputs: Inputs,
    markers: Sequence[str],
    features: Sequence[str],
    confirmed: Mapping[str, str] | None = None,
) -> MarkerMatches:
    """`confirmed` is the user's word, from marker to feature.

    The workspace's name tables are read, and join the job's inputs, only if some marker needs them.
    """
    confirmed = confirmed or {}
    references = name_tables(inputs) if set(markers) - {*features, *confirmed} else []
    matches = match_names(Names.of(inputs.storage, references), markers, features, confirmed)
    return matches.model_copy(update={"references": [each.citation() for each in references]})


def match_names(
    names: Names, markers: Sequence[str], features: Sequence[str], confirmed: Mapping[str, str]
) -> MarkerMatches:
    """A match is the same id, or the one feature that is certainly the same molecule.

    A gene's alias, a name with several meanings, a precursor against one of its arms, and a feature
    that two markers claim are all left to the user.
    """
    present = set(features)
    matched = {marker: marker for marker in markers if marker in present} | dict(confirmed)
    _check_confirmed(matched, markers, present)
    candidates: dict[str, list[str]] = {}
    certain: dict[str, str] = {}
    if len(matched) < len(set(markers)):
        holders = defaultdict(list)
        for feature, identity in zip(features, _identities(names, features), strict=True):
            for key in identity.possible:
                holders[key].append((feature, identity.certain))
        for marker, identity in zip(markers, _identities(names, markers), strict=True):
            if marker not in matched:
                found = dict(each for key in identity.possible for each in holders[key])
                same = [name for name, key in found.items() if key and key == identity.certain]
                candidates[marker] = sorted(same or found)
                if len(same) == 1:
                    certain[marker] = same[0]
    claims = Counter([*matched.values(), *certain.values()])
    matched |= {marker: feature for marker, feature in certain.items() if claims[feature] == 1}
    unmatched = {marker: found for marker, found in candidates.items() if marker not in matched}
    return MarkerMatches(
        matched={marker: matched[marker] for marker in markers if marker in matched},
        ambiguous={marker: found for marker, found in unmatched.items() if found},
        missing=[marker for marker, found in unmatched.items() if not found],
    )


def _check_confirmed(matched: Mapping[str, str], markers: Sequence[str], present: set[str]) -> None:
    shared = {feature for feature, count in Counter(matched.values()).items() if count > 1}
    for wrong, fault in (
        (set(matched) - set(markers), "markers that the model lacks"),
        (set(matched.values()) - present, "features that the data lacks"),
        (shared, "features that would stand for two markers"),
    ):
        if wrong:
            detail = f"The matches given name {fault}: {listed(sorted(wrong))}. Correct them."
            raise Refusal("invalid_match", detail)


def _identities(names: Names, ids: Sequence[str]) -> list[_Identity]:
    identities = {}
    if mirnas := [name for name in ids if is_mirna(name)]:
        meanings = zip(names.mirnas.meanings(mirnas), spelt_as_mature(mirnas), strict=True)
        for name, (meaning, mature) in zip(mirnas, meanings, strict=True):
            identities[name] = _mirna_identity(names.mirnas, name, meaning, mature)
    # Features that are merely numbered would pass for Entrez ids.
    numbered = {str(number) for number in range(1, len(ids))} <= set(ids) and len(ids) > 2
    for name in set(ids) - set(identities):
        meaning = Meaning() if numbered else names.genes.meaning(name)
        possible = meaning.entries or (gene_key(name),)
        sure = len(possible) == 1 and meaning.via != "alias"
        identities[name] = _Identity(possible[0] if sure else None, possible)
    return [identities[name] for name in ids]


def _mirna_identity(names: MirnaNames, name: str, meaning: Meaning, mature: bool) -> _Identity:
    if not meaning.entries:
        return _Identity(f"{mirna_key(name)} {mature=}", [mirna_key(name)])
    entries, arms = list(meaning.entries), names.matures(meaning.entries)
    if len(entries) > 1 or meaning.formerly:
        return _Identity(None, [*entries, *arms, *meaning.formerly])
    # A precursor that is the only source of its only product is counted by that product's reads.
    alone = len(arms) == 1 and names.precursors(arms) == entries
    return _Identity(arms[0] if alone else entries[0], [*entries, *arms])
