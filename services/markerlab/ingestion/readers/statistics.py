"""The data files of SPSS, Stata and SAS. A coded value is read as its label."""

import re

import pyarrow as pa

from markerlab.ingestion.readers.source import Source
from markerlab.ingestion.readers.typed import TableGrid
from markerlab.uploads.workbooks import cell_text

# By pyreadstat's name for the format.
_STARTS = {
    "sav": re.compile(rb"\$FL[23]"),
    "dta": re.compile(rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\x00"),
    "sas7bdat": re.compile(rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}
_CELL_WEIGHT = 20  # each is held as a Python object


def read_statistics_file(source: Source) -> TableGrid | None:
    """None if it is not one."""
    head = source.head(32)
    if (kind := next((name for name, start in _STARTS.items() if start.match(head)), None)) is None:
        return None
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    try:
        _, about = read(source.content, metadataonly=True, output_format="dict")
        source.require_cells((about.number_rows or 0) * about.number_columns, _CELL_WEIGHT)
        source.content.seek(0)
        columns, about = read(source.content, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise source.damaged("The file") from None
    texts = {}
    for name, cells in columns.items():
        labels = about.variable_value_labels.get(name, {})
        # Labels for only some values, such as the ends of a scale, would turn numbers into text.
        if not all(cell in labels for cell in cells if cell not in (None, "") and cell == cell):
            labels = {}
        spelt = (cell_text(labels.get(cell, cell), source.options.decimal) for cell in cells)
        texts[name] = pa.array(spelt, pa.string())
    return TableGrid(source, pa.table(texts), kind)
