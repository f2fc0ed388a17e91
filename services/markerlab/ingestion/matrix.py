"""Numbers with an id, and perhaps labels, for each row and column."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.contracts.datasets import Role, Unit
from markerlab.methods.arrays import Floats, Singles

Mark = TypeVar("Mark")


@dataclass(frozen=True)
class Axis:
    ids: list[str]
    labels: dict[str, list[str]] = field(default_factory=dict)
    # Both are by place, and hold only those that have one.
    limits: dict[int, float] = field(default_factory=dict)  # of detection
    roles: dict[int, Role] = field(default_factory=dict)

    def take(self, places: Sequence[int]) -> "Axis":
        return Axis(
            [self.ids[place] for place in places],
            {name: [cells[place] for place in places] for name, cells in self.labels.items()},
            _taken(self.limits, places),
            _taken(self.roles, places),
        )

    def with_labels(self, labels: dict[str, list[str]]) -> "Axis":
        """Its own labels win."""
        return replace(self, labels=labels | self.labels)


def _taken(by_place: dict[int, Mark], places: Sequence[int]) -> dict[int, Mark]:
    if not by_place:
        return {}
    return {new: by_place[old] for new, old in enumerate(places) if old in by_place}


def known_limits(limits: Floats) -> dict[int, float]:
    return {int(place): float(limits[place]) for place in np.flatnonzero(~np.isnan(limits))}


@dataclass(frozen=True)
class StatedUnit:
    unit: Unit
    reason: str  # a clause, such as 'the file is a qPCR export'
    log_base: float | None = None
    are_intensities: bool = False  # of a mass spectrometer, which writes 0 for not detected


@dataclass(frozen=True)
class Matrix:
    """Once `oriented`, the rows are features and the columns samples."""

    rows: Axis
    columns: Axis
    values: Singles
    format: str
    oriented: bool = True
    can_turn: bool = False  # whether the option 'orientation' applies
    corner: str = ""  # the name of the column of ids
    unit: StatedUnit | None = None  # if the file says
    titles: tuple[str, ...] = ()  # names of the file, sheet and so on, which may hint at the unit
    upper_limit: float = np.nan  # the lowest of cells such as '> 40'
    says_cycles: bool = False  # whether a cell is such as 'Undetermined'
    is_plate: bool = False  # whether a sample's other wells may be in other files
    # Whether it is one sample's file, and so named after the file.
    per_sample: bool = False
    names_samples: bool = False  # whether its columns' names say that each row is a sample

    def transposed(self) -> "Matrix":
        return replace(self, rows=self.columns, columns=self.rows, values=self.values.T)

    def without_rows(self, places: Iterable[int]) -> "Matrix":
        kept = np.delete(np.arange(len(self.values)), list(places))
        return replace(self, rows=self.rows.take(kept.tolist()), values=self.values[kept])


def repeated(names: Sequence[str]) -> list[str]:
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


def places_matching(names: Sequence[str] | pa.Array, pattern: str) -> list[int]:
    """Whole, in any letter case, and fast enough for every feature's id."""
    found = pc.match_substring_regex(
        pa.array(names, pa.string()), f"^({pattern})$", ignore_case=True
    )
    places: list[int] = pc.indices_nonzero(found).to_pylist()
    return places


def numbered(names: Sequence[str]) -> list[str]:
    """Distinct names: a second 'x' becomes 'x (2)'."""
    taken, distinct = set(names), []
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            taken.add(name := f"{name} ({seen[name]})")
        distinct.append(name)
    return distinct


def told_apart(names: Sequence[str], keys: Sequence[str]) -> list[str]:
    """A key stands in for an empty name, and follows one that has several keys."""
    shared = set(repeated([name for name, _ in set(zip(names, keys, strict=True))]))
    return [
        f"{name} ({key})" if name and name in shared else name or key
        for name, key in zip(names, keys, strict=True)
    ]
