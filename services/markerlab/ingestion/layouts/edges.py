"""The columns and rows along a table's edges that hold ids and labels, and no values."""

import re
from dataclasses import replace
from itertools import takewhile

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts import names
from markerlab.ingestion.matrix import numbered, repeated
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.sheet import Sheet, plain_name

_ROW_NUMBER_NAMES = {"", "x", "unnamed0", "index", "idx", "row", "no", "nr", "n", "sno", "number"}
_ID_ENDING = re.compile(".*(ids?|ref|name|number|entrez|mass|wavelength|ppm|bin|peak)")
_MOST_LEVELS = 5  # of a column of classes under an unknown name
_FEWEST_WORDS = 3  # fewer may be slips in a column of values


def first_cells(sheet: Sheet, place: int) -> list[str]:
    return [row.cells[place] for row in sheet.probe]


def named_places(sheet: Sheet, option: str) -> list[int]:
    """Of every column that has one of the option's names."""
    given = getattr(sheet.source.options, option) or []
    for name in given:
        sheet.source.require(option, name, sheet.names, "column")
    return [place for place, name in enumerate(sheet.names) if name in given]


def _starts_with_ids(sheet: Sheet) -> bool:
    """By its name, the first column holds ids or row numbers, and so no values."""
    name = plain_name(sheet.header[0])
    patterns = names.SAMPLE, names.FEATURE, names.ANNOTATION
    is_id = name.endswith("id") and not name.endswith(("acid", "lipid", "oid"))
    return name in _ROW_NUMBER_NAMES or is_id or any(each.fullmatch(name) for each in patterns)


def find_ids(sheet: Sheet) -> int | None:
    """None if the rows have no ids."""
    if (chosen := sheet.column("id_column")) is not None:
        return chosen
    place = _ids_after_text(sheet) if _starts_with_text(sheet) else _ids_after_numbers(sheet)
    if place:
        message = f"{listed([sheet.names[place]])} holds the ids (option 'id_column')."
        sheet.source.decide("id_column", message)
    return place


def _starts_with_text(sheet: Sheet) -> bool:
    return any(map(sheet.grid.number_reader().is_text, first_cells(sheet, 0)))


def _named_as_ids(sheet: Sheet) -> list[int]:
    patterns = names.SAMPLE, names.FEATURE
    return sorted(place for each in patterns for place in names.matching(each, sheet.header))


def _sample_ids(sheet: Sheet) -> list[int]:
    """Columns that give each row a name of its own: the samples' before the patients'."""
    found = [at for at in names.matching(names.SAMPLE, sheet.header) if _is_distinct(sheet, at)]
    return sorted(found, key=lambda at: not plain_name(sheet.header[at]).startswith("sample"))


def _ids_after_text(sheet: Sheet) -> int | None:
    """The first column, unless it describes the rows, or another names them better."""
    name, cells = plain_name(sheet.header[0]), first_cells(sheet, 0)
    if name.endswith("description"):
        return 1 if len(sheet.header) > 2 and _is_distinct_text(sheet, 1) else 0
    if names.SAMPLE.fullmatch(name):
        return next(iter(_sample_ids(sheet)), 0)
    if _starts_with_ids(sheet) or _ID_ENDING.fullmatch(name):
        return 0
    is_label = (
        names.clinical_places([name]) or sheet.header[0] in sheet.source.options.label_columns
    )
    has_few_levels = (
        _MOST_LEVELS * len(set(cells)) <= len(cells) and len(set(cells)) <= _MOST_LEVELS
    )
    if is_label or has_few_levels:
        return next(iter(_sample_ids(sheet)), None if repeated(cells) else 0)
    return 0


def _ids_after_numbers(sheet: Sheet) -> int | None:
    first, name = first_cells(sheet, 0), plain_name(sheet.header[0])
    named = _named_as_ids(sheet)
    counts_rows = any(first == [str(at + row) for row in range(len(first))] for at in (0, 1))
    if counts_rows and name in _ROW_NUMBER_NAMES:
        if 1 in named and not _is_distinct(sheet, 1):
            return next(iter(_sample_ids(sheet)), 1)
        return int(1 in named or _is_distinct_text(sheet, 1))
    is_measured = not all(re.fullmatch(r"(\d+(\.0)?)?", cell) for cell in first)
    if _starts_with_ids(sheet) and not (is_measured and names.SUMMARY.fullmatch(name)):
        return 0
    # In a table for machine learning, 'target' is the outcome.
    if named := [at for at in named if name == "" or _may_be_ids(sheet, at)]:
        return named[0]
    if _ID_ENDING.fullmatch(name) or is_number(sheet.header[0]):
        return 0
    if not is_measured and _is_distinct(sheet, 0) and not names.clinical_places([name]):
        return 0
    if _is_distinct_text(sheet, last := len(sheet.header) - 1) and len(first) > _MOST_LEVELS:
        return last
    has_labels = bool(names.clinical_places(sheet.header))
    has_labels |= not set(sheet.source.options.label_columns).isdisjoint(sheet.header)
    return None if is_measured or has_labels else 0


def _may_be_ids(sheet: Sheet, place: int) -> bool:
    return plain_name(sheet.header[place]) != "target" or _is_distinct(sheet, place)


def _is_distinct(sheet: Sheet, place: int) -> bool:
    return not repeated(first_cells(sheet, place))


def _is_distinct_text(sheet: Sheet, place: int) -> bool:
    is_text = sheet.grid.number_reader().is_text
    *cells, last = first_cells(sheet, place)  # the last row may be a total, without an id
    is_named = all(map(is_text, cells)) and (is_text(last) or (bool(cells) and not last))
    return is_named and _is_distinct(sheet, place)


def annotation_places(sheet: Sheet, id_place: int | None, anywhere: bool = False) -> list[int]:
    """Those named so, and text at the edges or `anywhere`."""
    is_text = sheet.grid.number_reader().is_text
    patterns = names.ANNOTATION, names.LABEL, names.COMPANION
    by_name = set(names.matching(re.compile("|".join(p.pattern for p in patterns)), sheet.header))
    if id_place is not None:
        by_name |= {id_place, 0} if _starts_with_ids(sheet) else {id_place}
    # Label rows hold text in every column, so they say nothing.
    rows = [
        row.cells
        for row in sheet.probe
        if any(is_number(cell) for place, cell in enumerate(row.cells) if place not in by_name)
    ]
    rows = rows or [row.cells for row in sheet.probe]
    columns = list(zip(*rows, strict=True))

    def is_annotation(place: int) -> bool:
        if place in by_name:
            return True
        cells, enough = columns[place], min(_FEWEST_WORDS, len(rows))
        if all(map(is_number, cells[:_FEWEST_WORDS])):
            return False
        words, n_numbers = list(filter(is_text, cells)), sum(map(is_number, cells))
        return len(words) >= enough and (not n_numbers or len(set(words)) > max(n_numbers, enough))

    places = range(len(columns))
    if anywhere:
        return list(filter(is_annotation, places))
    # Between two samples, a column of text is more likely a sample whose values went wrong.
    edges = (takewhile(is_annotation, order) for order in (places, reversed(places)))
    return sorted(by_name.union(*edges))


def take_label_rows(
    sheet: Sheet, id_place: int, values: list[int], stated: int | None
) -> tuple[Sheet, dict[str, list[str]]]:
    is_text = sheet.grid.number_reader().is_text

    def is_label(cells: list[str]) -> bool:
        picked = [cells[place] for place in values]
        return bool(names.matching(names.LABEL, [cells[id_place]])) or (
            not any(map(is_number, picked)) and 2 * sum(map(is_text, picked)) > len(picked)
        )

    count = sheet.source.options.label_rows
    if count is None:
        guessed = takewhile(is_label, (row.cells for row in sheet.probe))
        count = sum(1 for _ in guessed) if stated is None else stated
    if count >= len(sheet.probe):
        detail = f"Its first {count} rows hold labels, and no numbers follow. Check 'label_rows'."
        raise sheet.source.refusal("not_numeric", detail)
    rows = [row.cells for row in sheet.probe[:count]]
    labels = numbered([cells[id_place] or "label" for cells in rows])
    if labels:
        message = f"The rows {listed(labels, 20)} hold labels, not values (option 'label_rows')."
        sheet.source.decide("label_rows", message)
    return replace(sheet, probe=sheet.probe[count:]), {
        name: [cells[place] for place in values] for name, cells in zip(labels, rows, strict=True)
    }
