"""Which reader a file needs, by its first bytes, and which files of an upload are data."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from markerlab.ingestion.readers.grid import Grid, SheetGrid
from markerlab.ingestion.readers.r import is_r_file, r_grid, r_objects
from markerlab.ingestion.readers.source import Reading, Source
from markerlab.ingestion.readers.statistics import read_statistics_file
from markerlab.ingestion.readers.text import TextGrid
from markerlab.ingestion.readers.typed import ParquetGrid
from markerlab.uploads.containers import is_paperwork
from markerlab.uploads.workbooks import is_workbook, read_sheets

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.\w+)$", re.IGNORECASE)
SAMPLE_TABLE_NAME = re.compile(
    r"clinical|\.clin\.|sample.?(sheet|info|table)|pheno|survival|meta(data|\.)|^samples\.|\.cls$",
    re.IGNORECASE,
)


def open_grids(source: Source, option: str = "") -> Sequence[Grid]:
    """One grid, or the several of a workbook or an R file, the largest first."""
    named = getattr(source.options, option) if option else None
    if is_r_file(source):
        return [r_grid(source, *each) for each in r_objects(source, named, option).items()]
    if (grid := read_statistics_file(source)) is not None:
        return [grid]
    if is_workbook(source):
        return [SheetGrid(source, sheet) for sheet in read_sheets(source, named, option)]
    return [ParquetGrid(source) if source.head(4) == b"PAR1" else TextGrid(source)]


def member_filter(
    reading: Reading, option: str, is_foreign: Callable[[str], object] = lambda name: False
) -> Callable[[str], bool]:
    """Takes the files that `option` names, or else all but paperwork and foreign file names."""
    pattern = getattr(reading.options, option)

    def wanted(path: str) -> bool:
        name = PurePosixPath(path).name
        if _ARCHIVE.search(name) and not name.startswith("."):
            return True
        if pattern is not None:
            taken = fnmatchcase(name, pattern) or fnmatchcase(path, f"*/{pattern}")
        else:
            taken = not (is_paperwork(path) or is_foreign(name))
        if not taken:
            reading.decisions.add("skipped_files", f"Not read (option '{option}').", name)
        return taken

    return wanted
