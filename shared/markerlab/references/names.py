"""Resolving miRNA and gene names through the loaded miRBase and HGNC tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from markerlab.contracts.references import NAME_COLUMNS, ReferenceType, StoredReference
from markerlab.references.spellings import gene_key, mirna_key, spelt_as_mature
from markerlab.runtime.storage import Storage

Row = tuple[str, str, str]  # as NAME_COLUMNS

# A name means what the first of these makes it. 'loci' is mir-16, for mir-16-1 and mir-16-2.
_PRECEDENCE = ("current", "latest", "accession", "previous", "alias", "loci")
_LOCUS = re.compile(r"(.*\d[a-z]*)-\d+")


class Meaning(NamedTuple):
    entries: tuple[str, ...] = ()  # miRBase accessions or HGNC ids; none for an unknown name
    via: str = "unknown"  # one of _PRECEDENCE
    formerly: tuple[str, ...] = ()  # other entries that once had this name

    @property
    def ambiguous(self) -> bool:
        return len(self.entries) > 1 and self.via != "loci"


_UNKNOWN = Meaning()


def is_precursor(entry: str) -> bool:
    return entry.startswith("MI") and not entry.startswith("MIMAT")


class _Index:
    def __init__(self) -> None:
        self._uses: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, key: str, via: str, entry: str) -> None:
        self._uses[key].append((via, entry))

    def find(self, key: str) -> Meaning:
        uses = self._uses.get(key)
        if not uses:
            return _UNKNOWN
        if len(uses) == 1:
            return Meaning((uses[0][1],), uses[0][0])
        best = min((via for via, _ in uses), key=_PRECEDENCE.index)
        entries = {entry for via, entry in uses if via == best}
        formerly = {entry for via, entry in uses if via == "previous"} - entries
        return Meaning(tuple(sorted(entries)), best, tuple(sorted(formerly)))


class _Catalogue:
    """`rows` come newest table first, and the newest says what an entry is called today."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.name_of: dict[str, str] = {}
        for naming in "current", "latest":
            for entry, relation, value in rows:
                if relation == naming:
                    self.name_of.setdefault(entry, value)

    def _uses(self, rows: Iterable[Row]) -> Iterator[Row]:
        for entry in self.name_of:
            yield entry, "accession", entry
        for entry, relation, value in rows:
            if relation in ("current", "latest"):
                yield entry, relation if value == self.name_of[entry] else "previous", value
            elif relation != "arm":
                yield entry, relation, value


class GeneNames(_Catalogue):
    def __init__(self, rows: Sequence[Row]) -> None:
        super().__init__(rows)
        self._index = _Index()
        for entry, via, value in self._uses(rows):
            self._index.add(value.upper(), via, entry)

    def meaning(self, name: str) -> Meaning:
        # Firehose writes TP53|7157, and the id outlives the symbol.
        for part in reversed(name.split("|")):
            if (found := self._index.find(gene_key(part))).entries:
                break
        return found

    def symbol(self, name: str, accession: str = "") -> str:
        """What to compare a gene by: its approved symbol, else the name's own spelling."""
        for each in filter(None, (accession, name)):
            if len(entries := self.meaning(each).entries) == 1:
                return self.name_of[entries[0]]
        return gene_key(name or accession)


class MirnaNames(_Catalogue):
    def __init__(self, rows: Sequence[Row]) -> None:
        super().__init__(rows)
        self._precursors, self._matures = _Index(), _Index()
        for entry, via, value in self._uses(rows):
            index = self._precursors if is_precursor(entry) else self._matures
            index.add(key := mirna_key(value), via, entry)
            if is_precursor(entry) and (locus := _LOCUS.fullmatch(key)):
                index.add(locus[1], "loci", entry)
        self._arms: dict[str, set[str]] = defaultdict(set)
        for entry, relation, value in rows:
            if relation == "arm":
                self._arms[entry].add(value)
        # The genome annotation omits precursors that it cannot place, or that were withdrawn.
        for entry in set(filter(is_precursor, self.name_of)) - set(self._arms):
            self._arms[entry] = self._arms_by_name(mirna_key(self.name_of[entry]))
        self._origins: dict[str, set[str]] = defaultdict(set)
        for entry, arms in self._arms.items():
            for arm in arms:
                self._origins[arm].add(entry)

    def _arms_by_name(self, key: str) -> set[str]:
        stems = [key, *([locus[1]] if (locus := _LOCUS.fullmatch(key)) else [])]
        found = (self._matures.find(stem + arm) for stem in stems for arm in ("", "-5p", "-3p"))
        return {each.entries[0] for each in found if len(each.entries) == 1}

    def meanings(self, names: Sequence[str]) -> list[Meaning]:
        """A list is resolved as a whole, as it shows whether its let-7b is the precursor."""
        meanings = []
        for name, mature in zip(names, spelt_as_mature(names), strict=True):
            key = mirna_key(name)
            found = self._matures.find(key), self._precursors.find(key)
            first, second = found if mature else found[::-1]
            meanings.append(first if first.entries else second)
        return meanings

    def matures(self, entries: Iterable[str]) -> list[str]:
        """Each precursor gives way to its arms."""
        return sorted({arm for entry in entries for arm in self._arms.get(entry, [entry])})

    def precursors(self, entries: Iterable[str]) -> list[str]:
        """Each mature miRNA gives way to the precursors that yield it, where they are known."""
        return sorted({each for entry in entries for each in self._origins.get(entry, [entry])})


@dataclass(frozen=True)
class Names:
    """Each half is read when first used. Without a table, it knows no name."""

    storage: Storage
    mirna_tables: tuple[str, ...]
    gene_tables: tuple[str, ...]

    @classmethod
    def of(cls, storage: Storage, references: Sequence[StoredReference]) -> "Names":
        def tables(wanted: ReferenceType) -> tuple[str, ...]:
            return tuple(each.table for each in references if each.type == wanted)

        return cls(storage, tables("mirna_names"), tables("gene_names"))

    @cached_property
    def mirnas(self) -> MirnaNames:
        return _mirna_names(self.storage, self.mirna_tables)

    @cached_property
    def genes(self) -> GeneNames:
        return _gene_names(self.storage, self.gene_tables)


def _rows(storage: Storage, keys: tuple[str, ...]) -> list[Row]:
    tables = (storage.read_table(key).to_pydict() for key in keys)
    return [row for table in tables for row in zip(*map(table.get, NAME_COLUMNS), strict=True)]


# Stored tables never change, so a process keeps the last few.
@lru_cache(maxsize=4)
def _mirna_names(storage: Storage, keys: tuple[str, ...]) -> MirnaNames:
    return MirnaNames(_rows(storage, keys))


@lru_cache(maxsize=4)
def _gene_names(storage: Storage, keys: tuple[str, ...]) -> GeneNames:
    return GeneNames(_rows(storage, keys))
