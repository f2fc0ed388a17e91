"""A row per measurement, with its sample and feature, as a LIMS or a qPCR instrument exports."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from markerlab.contracts.datasets import NOT_DETECTED, Role
from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion.detection import mark_undetected
from markerlab.ingestion.exports.formats import CT_TABLE
from markerlab.ingestion.exports.record import Export, places_of, rules
from markerlab.ingestion.layouts import names
from markerlab.ingestion.matrix import Axis, Matrix, known_limits, numbered, repeated, told_apart
from markerlab.ingestion.readers.body import Body
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.rules import RowRule
from markerlab.ingestion.readers.sheet import Sheet, plain_name
from markerlab.ingestion.repeats import merge_groups
from markerlab.ingestion.samples.table import one_spelling
from markerlab.methods.arrays import Flags, Singles

_ROLES = {
    "long_sample_column": names.SAMPLE,
    "id_column": names.FEATURE,
    "value_column": names.VALUE,
}
_PLAIN = Export(format="long", title="a table of measurements", header=(), rows_are="measurements")
# Rows that differ in one of these are different specimens, and no technical replicates.
_SPECIMEN = re.compile(
    "bio(logical)?(set|group|replicate|rep)(name)?|group|condition|treatment|tissue|visit"
    "|time(point)?|day|week|patient(id)?|subject(id)?|donor(id)?"
)
_KEY_FOLLOWS = "\x1f"
Codes = NDArray[np.int32]


class Coded:
    """A column of text that repeats itself, kept as a number for each cell."""

    def __init__(self) -> None:
        self.levels: dict[str, int] = {}
        self._codes = bytearray()

    def extend(self, cells: pa.Array) -> None:
        encoded, levels = cells.dictionary_encode(), self.levels
        distinct = map(one_spelling, encoded.dictionary.to_pylist())
        codes = [levels.setdefault(cell, len(levels)) for cell in distinct]
        self._codes += np.array(codes, np.int32)[encoded.indices.to_numpy()].data

    @property
    def codes(self) -> Codes:
        return np.frombuffer(self._codes, np.int32)

    def matches(self, rule: RowRule) -> Flags:
        return rule.matches(pa.array(self.levels, pa.string()))[self.codes]


@dataclass(frozen=True)
class Measurements:
    samples: Coded
    features: Coded
    others: dict[int, Coded]  # by the column's place
    values: Singles


def is_long(sheet: Sheet) -> bool:
    if sheet.source.options.long_sample_column is not None:
        return True
    found = [bool(names.matching(pattern, sheet.header)) for pattern in _ROLES.values()]
    if all(found) or (all(found[:2]) and sheet.source.options.value_column is not None):
        return True
    if len(sheet.header) > 12:
        return False
    columns = list(zip(*(row.cells for row in sheet.probe), strict=True))
    words = [cells for cells in columns if not any(map(is_number, cells))]
    has_repeats = any(2 * len(set(cells)) <= len(cells) for cells in columns[:2])
    return has_repeats and (sum(found) == 2 or (len(words), len(columns)) == (2, 3))


def read_long(sheet: Sheet, export: Export = _PLAIN) -> Matrix:
    source = sheet.source
    sample, feature, value = _places(sheet, export)
    unit = names.unit_of(sheet.header[value])
    if export is _PLAIN and unit and unit.unit == "ct":
        export = CT_TABLE
    elif places_of(export.measures, [sheet.header[value]]):
        unit = export.stated_unit
    else:  # another measure than the format's own
        export = replace(export, not_detected=(), undetected=())
    set_aside = export.set_aside(sheet)
    if export.is_report:
        set_aside += [
            RowRule(place, "", "naming no sample or assay") for place in (sample, feature)
        ]
    sheet = replace(sheet, set_aside=set_aside, not_detected=export.not_detected)
    found, body = _read(sheet, export, sample, feature, value)
    source.require_cells(len(found.features.levels) * len(found.samples.levels))
    for rule in rules(export.undetected, sheet.header):
        found.values[found.others[rule.place].matches(rule)] = NOT_DETECTED
    # Before replicates are averaged, or a Ct of 999 would be too.
    stated = source.options.unit or (unit.unit if unit else None)
    last_cycle = mark_undetected(source.reading, found.values, stated, body.upper_limit)
    limits = np.full(len(found.features.levels), last_cycle)
    own = body.row_limits
    np.fmin.at(limits, found.features.codes[~np.isnan(own)], own[~np.isnan(own)])
    samples, features = _axes(sheet, export, found)
    return Matrix(
        replace(features, limits=known_limits(limits)),
        samples,
        _pivot(sheet, export, found, features.ids),
        export.format,
        unit=unit,
        titles=(sheet.header[value],),
        upper_limit=body.upper_limit,
        says_cycles=body.says_cycles,
        is_plate=export.repeats is not None,
    )


def _places(sheet: Sheet, export: Export) -> list[int]:
    places: dict[str, int] = {}
    own = export.samples, export.features, export.measures
    for (option, pattern), patterns in zip(_ROLES.items(), own, strict=True):
        found = places_of(patterns, sheet.header) or _by_usual_names(sheet, pattern)
        if (named := sheet.column(option)) is not None:
            places[option] = named
        elif found:
            # An export has columns that were never filled, such as Quantity or Target.
            sample = places.get("long_sample_column")
            rows = [row.cells for row in sheet.probe if sample is None or row.cells[sample]]
            places[option] = min(found, key=lambda at: not any(cells[at] for cells in rows))
    spare = set(range(len(sheet.header))) - set(places.values())
    if len(places) == 2 and len(spare) == 1:
        places |= dict.fromkeys(_ROLES.keys() - places.keys(), spare.pop())
    if len(set(places.values())) < len(_ROLES):
        raise sheet.source.refusal(
            "ambiguous_columns",
            f"This looks like a row per measurement, in the columns {listed(sheet.names, 20)}. "
            "Name three with 'long_sample_column', 'id_column' (the features) and 'value_column', "
            "or set 'format' to 'matrix'.",
        )
    chosen = ", ".join(f"'{role}' is {listed([sheet.names[places[role]]])}" for role in _ROLES)
    sheet.source.decide("long_columns", f"Each row is one measurement: {chosen}.")
    return [places[option] for option in _ROLES]


def _by_usual_names(sheet: Sheet, pattern: re.Pattern[str]) -> list[int]:
    """'Sample ID' before 'Patient ID', which may have several samples; NPX and Ct before counts."""
    best = places_of(["npx", names.CT, names.CT_MEAN, "(sample|specimen).*"], sheet.header)
    found = names.matching(pattern, sheet.header)

    def rank(place: int) -> tuple[int, bool]:
        is_person = plain_name(sheet.header[place]).startswith(("patient", "subject"))
        return best.index(place) if place in best else len(best), is_person

    return sorted(found, key=rank)


def _read(
    sheet: Sheet, export: Export, sample: int, feature: int, value: int
) -> tuple[Measurements, Body]:
    keys = [place for place in places_of(export.keys, sheet.header)[:1] if place != feature]
    unread = {sample, feature, value, *places_of([export.ignored], sheet.header)}
    others = {place: Coded() for place in range(len(sheet.header)) if place not in unread}
    samples, features, blocks = Coded(), Coded(), []
    body = Body(sheet, [sample, feature, *keys, *others], [value])
    for batch in body.batches():
        named = batch.texts[1 : 2 + len(keys)]
        samples.extend(batch.texts[0])
        features.extend(pc.binary_join_element_wise(*named, _KEY_FOLLOWS) if keys else named[0])
        for column, cells in zip(others.values(), batch.texts[2 + len(keys) :], strict=True):
            column.extend(cells)
        blocks.append(batch.values[:, 0])
    if "" in features.levels or _KEY_FOLLOWS in features.levels:
        raise sheet.source.refusal("missing_id", f"A row has no {listed([sheet.names[feature]])}.")
    return Measurements(samples, features, others, np.concatenate(blocks)), body


def _axes(sheet: Sheet, export: Export, found: Measurements) -> tuple[Axis, Axis]:
    source, header = sheet.source, numbered(sheet.names)
    parts = [level.partition(_KEY_FOLLOWS) for level in found.features.levels]
    roles: dict[int, Role] = {}
    for role, rule in export.role_rules(sheet.header):
        if rule.place in found.others:
            codes = found.features.codes[found.others[rule.place].matches(rule)]
            roles |= dict.fromkeys(np.unique(codes).tolist(), role)
    samples = Axis(list(found.samples.levels))
    features = Axis(
        told_apart([each[0] for each in parts], [each[2] for each in parts]), roles=roles
    )
    for axis in samples, features:
        if twins := repeated([each.casefold() for each in axis.ids]):
            message = (
                f"{listed(twins)} are each spelt in several letter cases, and were kept apart."
            )
            source.warn("similar_ids", message)
    varying = []
    for place, column in found.others.items():
        if (cells := _per_level(found.samples, column)) is not None:
            samples.labels[header[place]] = cells
        elif (cells := _per_level(found.features, column)) is not None:
            features.labels[header[place]] = cells
        else:
            varying.append(header[place])
    if varying:
        message = "Left out, as they vary within samples and within features"
        source.decide("ignored_columns", f"{message}: {listed(varying, 20)}.")
    return samples, features


def _per_level(key: Coded, column: Coded) -> list[str] | None:
    """The column's one value for each level of `key`, if it has only one."""
    own = np.zeros(len(key.levels), np.int32)
    own[key.codes] = column.codes
    if (own[key.codes] != column.codes).any():
        return None
    levels = list(column.levels)
    return [levels[code] for code in own]


def _pivot(sheet: Sheet, export: Export, found: Measurements, feature_ids: list[str]) -> Singles:
    shape = len(found.features.levels), len(found.samples.levels)
    cells = found.features.codes.astype(np.int64) * shape[1] + found.samples.codes
    seen = np.zeros(shape[0] * shape[1], np.bool_)
    seen[cells] = True
    matrix = np.full(len(seen), np.nan, np.float32)
    if seen.sum() == len(cells):
        matrix[cells] = found.values
        return matrix.reshape(shape)
    distinct, firsts, groups = np.unique(cells, return_index=True, return_inverse=True)

    def repeated_at(row: int, advice: str) -> Refusal:
        feature, sample = divmod(int(cells[row]), shape[1])
        return sheet.source.refusal(
            "duplicate_id",
            f"{listed([feature_ids[feature]])} is measured more than once in the sample "
            f"{listed([list(found.samples.levels)[sample]])}{advice}. To merge replicates, set "
            "'duplicate_samples' to 'mean', 'median', 'sum' or 'first'.",
        )

    given = sheet.source.options.duplicate_samples
    rule = given or export.repeats
    if rule is None or rule == "keep":
        raise repeated_at(int(firsts[np.bincount(groups).argmax()]), "")
    for place in names.matching(_SPECIMEN, sheet.header) if given is None else []:
        codes = found.others[place].codes if place in found.others else groups
        if (differs := codes != codes[firsts][groups]).any():
            advice = f", under different {listed([sheet.names[place]])}. Give each its own name"
            raise repeated_at(int(differs.argmax()), advice)
    message = f"Replicates were merged by the rule '{rule}', passing over any not detected"
    sheet.source.decide("duplicate_samples", f"{message} (option 'duplicate_samples').")
    matrix[distinct] = merge_groups(found.values[:, None], groups, rule)[0][:, 0]
    return matrix.reshape(shape)
