"""Rows that are not what they seem: a counter's totals, labels, and genes that Excel made dates."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.contracts.datasets import LONGEST_ID
from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion import families
from markerlab.ingestion.layouts.names import LABEL, clinical_places
from markerlab.ingestion.matrix import Matrix, places_matching
from markerlab.ingestion.readers.source import Reading
from markerlab.methods.arrays import Flags, Singles

_SUMMARY = (
    "^(__)?(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)$"
    "|^n_(unmapped|multimapping|nofeature|ambiguous)$|^(grand )?(totals?|sum):?$"
)
_SUMMARY_SAMPLE = "((grand )?totals?|sum|mean|average|median|st\\.? ?dev):?"
_FEWEST_TO_TELL_CODES = 10
_MOST_CODES = 0.2  # of the features
# A table of samples may have many clinical columns; a matrix of features has a row or two.
_NEAR_AN_END, _AT_AN_END = 25, 3
_MONTH = "(jan|feb|mar|mrz|apr|may|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez)"
_DATE = (
    rf"^(\d\d?[-. ]+{_MONTH}([-. ]\d+)?|{_MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d( .*)?"
    r"|\d\d?/\d\d?/\d{2,4}|\d\d\.\d\d\.\d{4})$"
)


def require_short_ids(ids: list[str]) -> None:
    if len(longest := max(ids, key=len)) > LONGEST_ID:
        raise Refusal(
            "id_too_long",
            f"The feature {listed([longest])} has an id of {len(longest):,} characters, and "
            f"{LONGEST_ID:,} is the most. Shorten it, or take the ids from another 'id_column'.",
        )


def without_summary_samples(reading: Reading, by_sample: Matrix) -> Matrix:
    """Under a table with a row for each sample, people add its total or its mean."""
    ids = by_sample.rows.ids
    places = places_matching(ids, _SUMMARY_SAMPLE) if reading.options.summary_rows == "drop" else []
    if not places or len(places) == len(ids):
        return by_sample
    message = f"{listed(ids[at] for at in places)} are no samples, and were left out"
    reading.decisions.add("summary_rows", f"{message} (option 'summary_rows').")
    return by_sample.without_rows(places)


def without_false_features(reading: Reading, matrix: Matrix) -> Matrix:
    ids, options = matrix.rows.ids, reading.options
    id_cells = pa.array(ids, pa.string())
    dropped = places_matching(id_cells, _SUMMARY) if options.summary_rows == "drop" else []
    if dropped:
        message = f"{listed(ids[at] for at in dropped)} are totals, and were left out"
        reading.decisions.add("summary_rows", f"{message} (option 'summary_rows').")
    if labels := _label_places(reading, matrix, id_cells):
        matrix = _with_labels(reading, matrix, labels)
        dropped += labels
    if dates := places_matching(id_cells, _DATE):
        found = f"The features {listed(ids[at] for at in dates)} are dates"
        if options.date_ids is None:
            raise Refusal(
                "genes_as_dates",
                f"{found}: a spreadsheet does that to genes such as MARCH1 and SEPT2, and it "
                "cannot be undone with certainty. Restore them, take the ids from another column "
                "with 'id_column', or set 'date_ids' to 'drop' or 'keep'.",
            )
        fate = "left out" if options.date_ids == "drop" else "kept"
        reading.decisions.add("date_ids", f"{found}, and were {fate}.")
        dropped += dates if options.date_ids == "drop" else []
    for name, cells in matrix.rows.labels.items():
        if 0 < len(dates := places_matching(cells, _DATE)) < len(cells) / 10:
            message = f"The features' column {listed([name])} seems to have genes turned into dates"
            reading.warnings.add(
                "genes_as_dates", f"{message}: {listed(cells[at] for at in dates)}."
            )
    if len(set(dropped)) == len(ids):
        raise Refusal("empty_file", "No feature is left: every row is a total, a label or a date.")
    return matrix.without_rows(dropped) if dropped else matrix


def _label_places(reading: Reading, matrix: Matrix, id_cells: pa.Array) -> list[int]:
    ids, options = matrix.rows.ids, reading.options
    named = set(options.label_columns)
    places = {place for place, name in enumerate(ids) if name in named} if named else set()
    if options.label_rows is None and options.annotation_columns is None:
        plain = pc.replace_substring_regex(id_cells, "[ _.-]", "")
        places.update(places_matching(plain, LABEL.pattern))
        if not matrix.oriented:
            places.update(_labels_near_the_ends(matrix))
    return sorted(place for place in places if ids[place] not in options.feature_roles)


def _labels_near_the_ends(matrix: Matrix) -> list[int]:
    """Clinical names, serial numbers, and codes such as 0 and 1 among values of another kind."""
    ids, (n_features, n_samples) = matrix.rows.ids, matrix.values.shape
    reach = _NEAR_AN_END if matrix.names_samples else _AT_AN_END
    ends = np.unique(np.r_[:reach, -reach:0] % n_features)
    is_label = np.isin(np.arange(len(ends)), clinical_places([ids[place] for place in ends]))
    if n_samples >= _FEWEST_TO_TELL_CODES:
        rows = matrix.values[ends]
        is_serial = (rows[:, 1:] > rows[:, :-1]).all(axis=1) & _are_whole(rows)
        if not is_serial.all():
            is_label |= is_serial
        if _codes_stand_out(matrix):
            is_label |= _are_codes(rows)
    return [int(at) for at in ends[is_label] if families.sample_likeness([ids[at]]) >= 0]


def _codes_stand_out(matrix: Matrix) -> bool:
    """Among sparse counts or genotypes, a few small whole numbers say nothing."""
    some = matrix.values[:: 1 + len(matrix.values) // 200]
    are_codes = _are_codes(some)
    if _are_whole(some).mean() < 0.5 and not _are_whole(some[~are_codes]).any():
        return True
    return matrix.names_samples and bool(are_codes.mean() <= _MOST_CODES)


def _are_whole(rows: Singles) -> Flags:
    return np.asarray(~(np.floor(rows) < rows).any(axis=1))


def _are_codes(rows: Singles) -> Flags:
    """Whole numbers from -1 to 9, of which two occur more than once."""
    counts = np.stack([(rows == code).sum(axis=1) for code in range(-1, 10)])
    is_only_codes = counts.sum(axis=0) == (~np.isnan(rows)).sum(axis=1)
    return np.asarray(is_only_codes & ((counts > 1).sum(axis=0) > 1))


def _with_labels(reading: Reading, matrix: Matrix, places: list[int]) -> Matrix:
    """An outcome left among the features would predict itself."""
    labels = {
        matrix.rows.ids[place]: [str(value).removesuffix(".0") for value in matrix.values[place]]
        for place in places
    }
    advice = "If one is a feature, make it a 'marker' in 'feature_roles'."
    reading.decisions.add("label_rows", f"{listed(labels)} became sample columns. {advice}")
    return replace(matrix, columns=matrix.columns.with_labels(labels))
