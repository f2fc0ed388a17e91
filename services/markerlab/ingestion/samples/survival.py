"""A time and an event, from the columns in which the portals spread them."""

import re
from itertools import compress

import numpy as np
import pyarrow as pa

from markerlab.contracts.datasets import level_text
from markerlab.contracts.problems import listed
from markerlab.ingestion.readers.sheet import plain_name
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.samples.table import number_column
from markerlab.methods.arrays import Floats

_DAYS_PER_MONTH = 365.25 / 12
_MOST_MONTHS = 480
_EVENTS = {
    **dict.fromkeys(["1", "dead", "deceased", "recurred/progressed", "recurred"], 1.0),
    **dict.fromkeys(["0", "alive", "living", "diseasefree"], 0.0),
}


def derive_survival(
    columns: dict[str, pa.Array], ids: list[str], reading: Reading
) -> dict[str, pa.Array]:
    """New columns such as os_days and os_event. A table's own are never replaced."""

    def named(pattern: str, numeric: bool = False) -> list[str]:
        return [
            name
            for name, cells in columns.items()
            if re.fullmatch(pattern, plain_name(name))
            and cells.null_count < len(cells)
            and not (numeric and pa.types.is_string(cells.type))
        ]

    def days(names: list[str]) -> Floats:
        numbers = [columns[name].to_numpy(zero_copy_only=False) for name in names]
        return np.asarray(np.fmax.reduce(np.array(numbers, float), axis=0))

    found: dict[str, tuple[Floats, Floats, list[str]]] = {}
    # The GDC puts the name of a column's table before it, and Xena's GDC hub after it.
    status = named("(demographic)?vitalstatus(demographic)?")
    death = named("(demographic)?daystodeath(demographic)?", numeric=True)
    contact = named(
        "(diagnoses)?daystolast(followup|knownalive)(diagnoses)?|(followups)?daystofollowup",
        numeric=True,
    )
    contradictory = np.zeros(len(ids), np.bool_)
    if status and death and contact:
        event = _events(columns[status[0]])
        contradictory = (event == 0) & ~np.isnan(days(death))
        event[contradictory] = np.nan
        time = np.select([event == 1, event == 0], [days(death), days(contact)], np.nan)
        found["os"] = time, event, [status[0], *death, *contact]
    for endpoint in "os", "dss", "dfi", "pfi":
        status, times = named(endpoint, numeric=True), named(f"{endpoint}time", numeric=True)
        # Xena's are days. A table of one's own may use the same names for months or years.
        if status and times and np.fmax.reduce(days(times)) > _MOST_MONTHS:
            found[endpoint] = days(times), _events(columns[status[0]]), [status[0], *times]
    for endpoint in "os", "dfs", "pfs", "dss":
        status, months = named(f"{endpoint}status"), named(f"{endpoint}months", numeric=True)
        if status and months:
            time = (days(months) * _DAYS_PER_MONTH).round(2)
            found[endpoint] = time, _events(columns[status[0]]), [status[0], *months]
    derived: dict[str, pa.Array] = {}
    for endpoint, (time, event, used) in found.items():
        names = f"{endpoint}_days", f"{endpoint}_event"
        if columns.keys().isdisjoint(names) and not np.isnan(event).all():
            derived |= dict(zip(names, map(number_column, (time, event)), strict=True))
            reading.decisions.add("survival", f"{listed(names)} were derived from {listed(used)}.")
    if "os_event" in derived and (unknown := contradictory & np.isnan(found["os"][1])).any():
        message = f"{listed(compress(ids, unknown), 20)} are alive, yet have a day of death"
        reading.warnings.add("contradictory_survival", f"{message}. Their survival is unknown.")
    return derived


def _events(status: pa.Array) -> Floats:
    """cBioPortal writes '1:DECEASED'."""
    words = (
        "" if cell is None else level_text(cell).partition(":")[0] for cell in status.to_pylist()
    )
    return np.array([_EVENTS.get(word.strip().lower(), np.nan) for word in words])
