"""A row per feature and a column per sample, or the reverse, with labels along either edge."""

import re
from collections import Counter
from dataclasses import replace

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts import clinical, edges, names
from markerlab.ingestion.layouts.value_columns import one_measure
from markerlab.ingestion.matrix import Axis, Matrix, StatedUnit, known_limits, numbered, repeated
from markerlab.ingestion.readers.body import Body
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.sheet import Sheet, plain_name

_SIGNATURES = {
    ("geneid", "chr", "start"): "featurecounts",
    ("hugosymbol",): "cbioportal",
    ("entrezgeneid",): "cbioportal",
    ("attribname",): "linkedomics",
}


def read_wide(
    sheet: Sheet, n_annotations: int | None = None, n_labels: int | None = None
) -> Matrix:
    """A format that states how many columns and rows hold no values passes those numbers."""
    source, options = sheet.source, sheet.source.options
    start = tuple(map(plain_name, sheet.header[:3]))
    layout = next((name for key, name in _SIGNATURES.items() if start[: len(key)] == key), None)
    is_plain = layout is None and n_annotations is None
    id_place = edges.find_ids(sheet) if is_plain else sheet.column("id_column") or 0
    by_sample = is_plain and clinical.has_samples_in_rows(sheet, id_place)
    annotations = _annotations(sheet, id_place, n_annotations, by_sample)
    texts = list(dict.fromkeys(annotations if id_place is None else [id_place, *annotations]))
    values = sorted(set(range(len(sheet.header))) - set(texts))
    if not values:
        raise source.refusal(
            "not_numeric",
            "No column holds measurements. If this is a sample table, give it in 'samples'; "
            "if not, set 'header_line', 'sheet' or 'annotation_columns'.",
        )
    companions = names.matching(names.COMPANION, [sheet.header[place] for place in texts])
    if len(companions) > 1:
        source.decide(
            "companions",
            f"The columns {listed([sheet.names[texts[companions[0]]]])} were not read.",
        )
        texts = [place for at, place in enumerate(texts) if at not in companions]
    measure = None if by_sample and not options.value_columns else one_measure(sheet, values)
    if measure is not None:
        values, columns = list(measure.samples), Axis(list(measure.samples.values()))
    else:
        sheet, columns = _column_axis(sheet, id_place or 0, values)
    if id_place is not None:
        sheet, labels = edges.take_label_rows(sheet, id_place, values, n_labels)
        columns = Axis(columns.ids, columns.labels | labels)
    # A column of symbols has gaps where a gene has only its Entrez or probe id.
    has_spare_ids = len(texts) > 1 and (layout == "cbioportal" or options.id_column is not None)
    body = Body(sheet, texts or [0], values, needs_ids=id_place is not None and not has_spare_ids)
    cells, numbers = body.read()
    text_names = numbered([sheet.names[place] for place in texts])
    rows = _row_axis(sheet, dict(zip(text_names, cells, strict=False)), id_place, len(numbers))
    is_counted = layout == "featurecounts"
    return Matrix(
        replace(rows, limits=known_limits(body.row_limits)),
        replace(columns, limits=known_limits(body.column_limits)),
        numbers,
        layout or sheet.grid.format,
        oriented=layout is not None,
        can_turn=True,
        corner=sheet.header[id_place or 0],
        unit=StatedUnit("counts", "the file is from featureCounts") if is_counted else None,
        titles=(sheet.header[0], measure.name if measure else ""),
        upper_limit=body.upper_limit,
        says_cycles=body.says_cycles,
        names_samples=by_sample,
    )


def _annotations(
    sheet: Sheet, id_place: int | None, stated: int | None, by_sample: bool
) -> list[int]:
    options = sheet.source.options
    if options.annotation_columns is not None:
        places = edges.named_places(sheet, "annotation_columns")
    elif stated is not None:
        places = list(range(min(stated + 1, len(sheet.header))))
    elif by_sample:
        places = clinical.label_places(sheet, id_place)
    else:
        anywhere = bool(names.matching(names.SAMPLE, [sheet.header[id_place or 0]]))
        places = edges.annotation_places(sheet, id_place, anywhere)
    named = {*options.label_columns, *options.drop_rows}
    return sorted({*places, *(at for at, name in enumerate(sheet.names) if name in named)})


def _row_axis(sheet: Sheet, texts: dict[str, list[str]], id_place: int | None, n_rows: int) -> Axis:
    source = sheet.source
    if id_place is None:
        ids = [f"sample_{number}" for number in range(1, n_rows + 1)]
        message = f"No column holds ids, so the rows were named {listed(ids, 2)}"
        source.decide("id_column", f"{message} (option 'id_column').")
    else:
        ids = texts.pop(next(iter(texts)))
    if texts:
        message = f"Read as labels, not values: {listed(texts, 20)} (option 'annotation_columns')."
        source.decide("annotation_columns", message)
    if not all(ids):
        name, spares = next(iter(texts.items()))
        source.decide("spare_ids", f"Rows without an id take theirs from {listed([name])}.")
        ids = [own or spare or "unnamed" for own, spare in zip(ids, spares, strict=True)]
    return Axis(ids, texts)


def _column_axis(sheet: Sheet, id_place: int, values: list[int]) -> tuple[Sheet, Axis]:
    first_row = [sheet.header[place] for place in values]
    header = sheet.source.options.header
    if header is None and (not all(first_row) or _lacks_names(sheet, id_place, first_row)):
        raise sheet.source.refusal(
            "no_sample_ids",
            f"There are no sample ids: the first row holds {listed(first_row)}. Set 'header' to "
            "'labels' if these are classes, to 'none' if they are values, or to 'names' if they "
            "are ids after all.",
        )
    if header in (None, "names"):
        return sheet, Axis([sheet.names[place] for place in values])
    ids = [f"sample_{number}" for number in range(1, len(values) + 1)]
    sheet.source.decide("header", f"The columns were named {listed(ids, 2)}.")
    if header == "labels":
        return sheet, Axis(ids, {"label": first_row})
    return sheet.without_header(), Axis(ids)


def _lacks_names(sheet: Sheet, id_place: int, first_row: list[str]) -> bool:
    if len(first_row) >= 4 and min(Counter(first_row).values()) > 1:
        return True  # classes
    corner = sheet.header[id_place]
    if not all(map(is_number, first_row)) or not corner:
        return False
    if plain_name(corner) in ("id", "name") or any(
        names.matching(pattern, [corner]) for pattern in (names.SAMPLE, names.FEATURE)
    ):
        return False
    shapes = {re.sub(r"\d+", "0", cell) for cell in edges.first_cells(sheet, id_place)}
    return (
        re.sub(r"\d+", "0", corner) in shapes
        or bool(repeated(first_row))
        or not all(map(str.isdigit, first_row))
    )
