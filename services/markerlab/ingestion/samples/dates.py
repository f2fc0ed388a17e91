"""A time of follow-up, from the dates on which it began and ended."""

import re
import time
from contextlib import suppress
from datetime import date
from itertools import compress

import numpy as np

from markerlab.contracts.datasets import FOLLOW_UP, level_text
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.samples.columns import Columns
from markerlab.ingestion.samples.table import number_column

# Of a date without its time of day, and with a space for any punctuation.
_PLAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_BY_ORDER = {"day_first": ("%d %m %Y", "%d %m %y"), "month_first": ("%m %d %Y", "%m %d %y")}
_TIME_OF_DAY = re.compile(r"[T ]\d\d?:\d\d.*")


def follow_up(columns: Columns, ids: list[str], reading: Reading) -> Columns:
    """The days from 'start_date' to the first of 'end_dates' that each sample has."""
    options = reading.options
    if options.start_date is None:
        return {}
    cells = {name: _texts(columns, name) for name in (options.start_date, *options.end_dates)}
    day_of = _days(cells, options.date_order)
    start, *ends = (
        np.array([day_of.get(cell, np.nan) for cell in cells[name]])
        for name in (options.start_date, *options.end_dates)
    )
    days = np.full(len(ids), np.nan)
    for end in ends:
        days = np.where(np.isnan(days), end - start, days)
    if (backwards := days < 0).any():
        message = f"{listed(compress(ids, backwards), 20)} end before they start"
        reading.warnings.add("negative_follow_up", f"{message}. Their '{FOLLOW_UP}' is missing.")
        days[backwards] = np.nan
    span = f"from {listed([options.start_date])} to {listed(options.end_dates)}"
    reading.decisions.add("survival", f"'{FOLLOW_UP}' runs {span}.")
    return {FOLLOW_UP: number_column(days)}


def _texts(columns: Columns, name: str) -> list[str]:
    if name not in columns:
        detail = f"There is no column of dates {listed([name])}. {choices(name, columns)}"
        raise Refusal("unknown_column", detail)
    return ["" if cell is None else level_text(cell) for cell in columns[name].to_pylist()]


def _days(cells: dict[str, list[str]], order: str | None) -> dict[str, int]:
    """The number of each cell's day. One order of day and month must fit every cell."""
    column_of = {cell: name for name, column in cells.items() for cell in column if cell}
    readings = [
        {cell: _date(cell, (*_PLAIN, *formats)) for cell in column_of}
        for name, formats in _BY_ORDER.items()
        if order in (None, name)
    ]
    readings.sort(key=lambda dates: list(dates.values()).count(None))
    best, *others = readings
    for cell, day in best.items():
        if day is None:
            found = f"The column {listed([column_of[cell]])} holds {listed([cell])}"
            advice = "Write it as 2021-03-28, or list it in 'missing_values'."
            raise Refusal("not_a_date", f"{found}, which is no date like the others. {advice}")
    for other in (each for each in others if None not in each.values() and each != best):
        cell = next(cell for cell in best if best[cell] != other[cell])
        raise Refusal(
            "ambiguous_date",
            f"In the column {listed([column_of[cell]])}, {listed([cell])} may be {best[cell]} or "
            f"{other[cell]}. Set 'date_order' to 'day_first' or 'month_first'.",
        )
    return {cell: day.toordinal() for cell, day in best.items() if day}


def _date(cell: str, formats: tuple[str, ...]) -> date | None:
    words = re.sub(r"[-/., ]+", " ", _TIME_OF_DAY.sub("", cell)).strip()
    if re.fullmatch(r"(19|20)\d{6}", words):
        words = f"{words[:4]} {words[4:6]} {words[6:]}"
    for each in formats:
        with suppress(ValueError):
            return date(*time.strptime(words, each)[:3])
    return None
