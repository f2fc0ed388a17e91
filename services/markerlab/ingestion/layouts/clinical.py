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
_FEWEST_IN_A_PANEL = 10
_MOST_CLINICAL_IN_A_ROW = 15
_NEAR_AN_END = 30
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
    ends = places[:_NEAR_AN_END] + places[-_NEAR_AN_END:]
    header = [sheet.header[place] for place in ends]
    has_classes = any(_is_only_text(sheet, ends[at]) for at in names.clinical_places(header))
    return has_classes or bool(names.matching(names.LABEL, header))


def is_clinical(name: str) -> bool:
    return bool(names.clinical_places([name]))


def label_places(sheet: Sheet, id_place: int | None) -> list[int]:
    texts = {*edges.annotation_places(sheet, id_place, anywhere=True), *_later_text(sheet)}
    labels = texts | set(names.clinical_places(sheet.header))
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
    doubtful = [place for place, cell in enumerate(sheet.probe[0].cells) if not is_number(cell)]
    doubtful = [at for at in doubtful if not any(map(is_number, edges.first_cells(sheet, at)))]
    found = [place for place in doubtful if _is_only_text(sheet, place)]
    unknown = sorted(set(doubtful) - set(found))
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
