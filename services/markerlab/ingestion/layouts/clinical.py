"""A table with a row for each sample, where clinical columns stand beside the measurements."""

import re
from itertools import groupby, islice

from markerlab.ingestion import families
from markerlab.ingestion.layouts import edges, names
from markerlab.ingestion.readers.numbers import is_number
from markerlab.ingestion.readers.sheet import Sheet, plain_name

# A matrix of samples in columns may have one of these above its features' ids, as Xena's do.
_CORNER = re.compile("samples?|accession(no|number)?")
_FEATURE_NAME = re.compile(".*(name|metabolite|compound|lipid|peptide|gene|probe|protein).*")
# Beside a panel of markers these are clinical, but a table of a few risk factors is made of them.
_BODY_MEASURES = re.compile("bmi(kgm2)?|(body)?(weight|height|waist)(kg|cm|m)?|[sd]bp")
_AN_ID = re.compile(r"([a-z]ID|[ _.-](?i:id|no|nr))\.?$")
_FEWEST_IN_A_PANEL = 10
_MOST_CLINICAL_IN_A_ROW = 15
_NEAR_AN_END = 30
_LONGEST_NAME = 60
_MOST_SEARCHED_CELLS = 5_000_000


def has_samples_in_rows(sheet: Sheet, id_place: int | None) -> bool:
    """By the options and the names of the columns. A sample table may yet show otherwise."""
    options = sheet.source.options
    if options.orientation is not None:
        return options.orientation == "samples_in_rows"
    if id_place is None or not set(options.label_columns).isdisjoint(sheet.header):
        return True
    name, ids = plain_name(sheet.header[id_place]), edges.first_cells(sheet, id_place)
    if lead := families.sample_likeness(ids) - families.sample_likeness(sheet.header[1:]):
        return lead > 0
    if names.SAMPLE.fullmatch(name) and not _CORNER.fullmatch(name):
        return not names.matching(names.LABEL, ids[:1])
    if names.FEATURE.fullmatch(name) or _FEATURE_NAME.fullmatch(name):
        return False
    places = [place for place in range(len(sheet.header)) if place != id_place]
    return any(
        names.LABEL.fullmatch(plain_name(sheet.header[place]))
        or (is_clinical(sheet.header[place]) and _is_only_text(sheet, place))
        for place in places[:_NEAR_AN_END] + places[-_NEAR_AN_END:]
    )


def is_clinical(name: str) -> bool:
    plain = plain_name(name)
    # OmicLearn, Xena and others mark such columns with an underscore.
    is_marked = name.startswith("_") or bool(_AN_ID.search(name))
    return is_marked or (len(plain) <= _LONGEST_NAME and bool(names.CLINICAL.fullmatch(plain)))


def label_places(sheet: Sheet, id_place: int | None) -> list[int]:
    texts = {*edges.annotation_places(sheet, id_place, anywhere=True), *_later_text(sheet)}
    labels = texts | {place for place, name in enumerate(sheet.header) if is_clinical(name)}
    labels.update(names.matching(names.SAMPLE, sheet.header))
    values = [place for place in range(len(sheet.header)) if place not in labels]
    if len(values) >= _FEWEST_IN_A_PANEL:
        labels.update(names.matching(_BODY_MEASURES, sheet.header))
        labels.update(_among_text(sheet, values, texts))
        strangers = families.strangers_at_the_ends([sheet.header[place] for place in values])
        labels.update(values[at] for at in strangers)
    return sorted(labels)


def _later_text(sheet: Sheet) -> list[int]:
    """Of the columns that have no number in the first rows, those whose first cell is text."""
    is_text = sheet.grid.number_reader().is_text
    unknown = [
        place
        for place in range(len(sheet.header))
        if not any(is_number(row.cells[place]) or is_text(row.cells[place]) for row in sheet.probe)
    ]
    found = [
        place
        for place, cell in enumerate(sheet.probe[0].cells)
        if not is_number(cell) and _is_only_text(sheet, place)
    ]
    most = _MOST_SEARCHED_CELLS // len(sheet.header)
    for row in islice(sheet.grid.rows_from(sheet.probe[-1].line + 1), most if unknown else 0):
        cells = {
            at: row.cells[sheet.places[at]].strip()
            for at in unknown
            if sheet.places[at] < len(row.cells)
        }
        found += [place for place, cell in cells.items() if is_text(cell)]
        unknown = [place for place, cell in cells.items() if not (is_text(cell) or is_number(cell))]
        if not unknown:
            break
    return found


def _is_only_text(sheet: Sheet, place: int) -> bool:
    cells = edges.first_cells(sheet, place)
    return not any(map(is_number, cells)) and any(map(sheet.grid.number_reader().is_text, cells))


def _among_text(sheet: Sheet, values: list[int], texts: set[int]) -> list[int]:
    """Measurements stand together, so a few numbers that text parts from them are clinical."""
    is_value = set(values)
    parting = {place for place in texts if _is_only_text(sheet, place)}
    runs = [
        [place for place in run if place in is_value]
        for is_parting, run in groupby(range(len(sheet.header)), parting.__contains__)
        if not is_parting
    ]
    longest = max(runs, key=len)
    if len(longest) < 0.8 * len(values):
        return []
    short = (run for run in runs if run is not longest and len(run) <= _MOST_CLINICAL_IN_A_ROW)
    return [place for run in short for place in run]
