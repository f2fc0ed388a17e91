"""An export with a row for each feature or sample."""

import re
from dataclasses import dataclass, field, replace

from markerlab.contracts.datasets import LONGEST_ID
from markerlab.contracts.problems import listed
from markerlab.ingestion.exports.finding import Found
from markerlab.ingestion.exports.record import Export, places_of, roles_by
from markerlab.ingestion.layouts.edges import annotation_places, named_places, take_label_rows
from markerlab.ingestion.layouts.measures import named_after_file
from markerlab.ingestion.layouts.value_columns import by_pattern
from markerlab.ingestion.matrix import Axis, Matrix, known_limits, numbered, repeated, told_apart
from markerlab.ingestion.readers.body import Body
from markerlab.ingestion.readers.grid import Row
from markerlab.ingestion.readers.sheet import Sheet, find_sheet, sheet_under
from markerlab.ingestion.repeats import merge_rows

_NO_NAME = re.compile("|-+|na|unknown|unidentified", re.IGNORECASE)
_DESCRIPTIVE = "(?!.*(peptide|count|coverage)).*(gene|name|descr|proteinid|accession|class).*"


@dataclass(frozen=True)
class ValueColumns:
    sheet: Sheet
    places: list[int]
    axis: Axis
    others: list[int] = field(default_factory=list)  # the places of the labels worth keeping
    per_sample: bool = False


def read_table(found: Found) -> Matrix:
    export = found.export
    columns = _named_above(found) or _named_in_header(found)
    sheet, source = columns.sheet, columns.sheet.source
    id_places, keys = _id_places(sheet, export), places_of(export.keys, sheet.header)
    sheet = replace(sheet, set_aside=export.set_aside(sheet), not_detected=export.not_detected)
    labels: dict[str, list[str]] = {}
    if export.rows_are == "features" and len(columns.places) > 1:
        sheet, labels = take_label_rows(sheet, (id_places or keys)[0], columns.places, None)
    role_rules = export.role_rules(sheet.header) if export.rows_are == "features" else []
    others = [place for place in columns.others if place not in id_places[:1]]
    texts = [*dict.fromkeys([*keys, *id_places, *others, *(rule.place for _, rule in role_rules)])]
    body = Body(sheet, texts, columns.places, needs_ids=not keys)
    read, values = body.read()
    cells = dict(zip(texts, read, strict=True))
    label_names = numbered([sheet.names[place] for place in others])
    rows = Axis(
        _ids([cells[place] for place in id_places], [cells[place] for place in keys]),
        {name: cells[place] for name, place in zip(label_names, others, strict=True)},
        known_limits(body.row_limits),
        roles_by((role, rule, cells[rule.place]) for role, rule in role_rules),
    )
    axis = replace(columns.axis, limits=known_limits(body.column_limits))
    matrix = Matrix(
        rows,
        axis.with_labels(_factors(labels)),
        values,
        export.format,
        unit=export.stated_unit,
        upper_limit=body.upper_limit,
        per_sample=columns.per_sample,
    )
    option = "duplicate_samples" if export.rows_are == "samples" else "duplicate_features"
    if export.repeats and not getattr(source.options, option) and (twins := repeated(rows.ids)):
        message = f"The rows of {listed(twins)} were merged by the rule '{export.repeats}'"
        source.decide(option, f"{message} (option '{option}').")
        matrix = merge_rows(matrix, export.repeats)
    return matrix.transposed() if export.rows_are == "samples" else matrix


def _id_places(sheet: Sheet, export: Export) -> list[int]:
    if (chosen := sheet.column("id_column")) is not None:
        return [chosen]
    patterns = export.samples if export.rows_are == "samples" else export.features
    return places_of(patterns, sheet.header)[:1]


def _ids(names: list[list[str]], keys: list[list[str]]) -> list[str]:
    if not keys:
        return list(map(_leading_proteins, names[0]))
    joined = ["_".join(filter(None, cells)) or "unnamed" for cells in zip(*keys, strict=True)]
    if not names:
        return joined
    return told_apart(["" if _NO_NAME.fullmatch(name) else name for name in names[0]], joined)


def _leading_proteins(group: str) -> str:
    """A group may list hundreds. Its first are enough to tell it from every other."""
    if len(group) <= LONGEST_ID:
        return group
    return group[: LONGEST_ID + 1].rpartition(";")[0] or group


def _factors(labels: dict[str, list[str]]) -> dict[str, list[str]]:
    """mwTab puts all of a sample's labels in one cell: 'Diet:high fat | Sex:male'."""
    cells, factors = labels.get("Factors", []), dict[str, list[str]]()
    for place, cell in enumerate(cells):
        for name, value in re.findall(r"([^|:]+):([^|]*)", cell):
            factors.setdefault(name.strip(), [""] * len(cells))[place] = value.strip()
    return labels | factors


def _named_in_header(found: Found) -> ValueColumns:
    export, sheet = found.export, find_sheet(found.grid, found.header.line)
    source, options = sheet.source, sheet.source.options
    id_places = [*_id_places(sheet, export), *places_of(export.keys, sheet.header)]
    ignored = set(places_of([export.ignored], sheet.header))
    labels = {*id_places, *places_of([export.annotations], sheet.header)}
    labels.update(named_places(sheet, "annotation_columns"))
    descriptive = places_of([_DESCRIPTIVE], sheet.header)
    measure = sheet.column("value_column")
    if measures := places_of(export.measures, sheet.header) if measure is None else [measure]:
        sample = named_after_file(source).with_labels(_attributes(found.above))
        return ValueColumns(sheet, measures[:1], sample, descriptive, per_sample=True)
    if "*" in export.value_columns:
        labels.update(annotation_places(sheet, id_places[0]))
        descriptive = sorted(labels)
    free = [place for place in range(len(sheet.header)) if place not in labels | ignored]
    patterns = [options.value_columns] if options.value_columns else export.value_columns
    samples = by_pattern(sheet, free, patterns, export.value_columns)
    others = [place for place in descriptive if place not in ignored and place not in samples]
    return ValueColumns(sheet, list(samples), Axis(list(samples.values())), others)


def _attributes(above: list[Row]) -> dict[str, list[str]]:
    """Lines of a name and a value, above one sample's table."""
    pairs = [pair for row in above if len(pair := list(filter(None, row.cells))) == 2]
    keys = numbered([key.strip() for key, _ in pairs])
    return {key: [value.strip()] for key, (_, value) in zip(keys, pairs, strict=True)}


def _named_above(found: Found) -> ValueColumns | None:
    """Rows above the header each begin with their name, and describe the columns of values."""
    export = found.export
    if not export.names_rows:
        return None
    width = max(len(row.cells) for row in [found.header, *found.above])
    *rows, header = (
        [cell.strip() for cell in row.cells] + [""] * (width - len(row.cells))
        for row in [*found.above, found.header]
    )
    keys = [next(filter(None, cells)) for cells in rows]
    if not (naming := places_of(export.names_rows, keys)):
        return None
    first, spare = rows[naming[0]], rows[naming[-1]]
    start = first.index(keys[naming[0]]) + 1
    described = {at: first[at] or spare[at] for at in range(start, width) if first[at] or spare[at]}
    completed = [name or described.get(at, "") for at, name in enumerate(header)]
    sheet = sheet_under(found.grid, Row(found.header.line, completed))
    labels = {*places_of([export.annotations], sheet.header)}
    labels.update(named_places(sheet, "annotation_columns"))
    places = [
        at for at, place in enumerate(sheet.places) if place in described and at not in labels
    ]
    if not places:
        raise sheet.source.refusal("not_numeric", f"It is {export.title}, but has no values.")
    cells = [[row[sheet.places[at]] for at in places] for row in rows]
    # Where names are shared, a second row of names tells them apart, or else the header's codes.
    codes = cells[naming[1]] if len(naming) > 1 else [sheet.header[at] for at in places]
    descriptions = {
        key: row
        for key, row in zip(numbered(keys), cells, strict=True)
        if 2 * sum(map(bool, row)) > len(row) and row is not cells[naming[0]]
    }
    roles = roles_by((role, rule, cells[rule.place]) for role, rule in export.role_rules(keys))
    axis = Axis(told_apart(cells[naming[0]], codes), descriptions, roles=roles)
    return ValueColumns(sheet, places, axis, sorted(set(range(len(sheet.header))) - set(places)))
