"""A reference file as lines of text, and the count of its rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice
from typing import BinaryIO

from markerlab.uploads.containers import is_paperwork, unpack
from markerlab.uploads.files import Account, File, Limits
from markerlab.uploads.text import Text
from markerlab.uploads.workbooks import cell_text, is_workbook, read_sheets

_BLOCK_CHARACTERS = 2**23
_HEAD_LINES = 50
_NOT_ONE = "An archive must hold one file of data. Unpack it."


class Source:
    """Its `blocks` or `lines` can be read once."""

    def __init__(self, name: str, content: BinaryIO, limits: Limits) -> None:
        upload = File(name, content, Account(limits=limits))
        self.refusal = upload.refusal
        self.n_rows = 0
        self.dropped = Counter[str]()  # rows that were left out, by reason
        self._files = unpack(upload, lambda path: not is_paperwork(path))
        if (file := next(self._files, None)) is None:
            raise self.refusal("malformed_file", _NOT_ONE)
        # Publications have stray bytes in their descriptions, which are not kept.
        file = self._sheet(file) if is_workbook(file) else _unwrapped(file)
        self._text = Text(file, errors="replace")
        self.head = [line.rstrip("\n") for line in islice(self._text.lines(), _HEAD_LINES)]

    def blocks(self, skip: int = 0) -> Iterator[str]:
        yield from self._text.blocks(_BLOCK_CHARACTERS, skip)
        if next(self._files, None):  # only now, as asking closes the first
            raise self.refusal("malformed_file", _NOT_ONE)

    def lines(self) -> Iterator[str]:
        """Those that hold something, and are no comment."""
        for block in self.blocks():
            for line in block.split("\n"):
                if line.strip() and not line.startswith("#"):
                    self.n_rows += 1
                    yield line

    def _sheet(self, file: File) -> File:
        largest, *others = read_sheets(file)
        self.dropped["other_sheets"] = sum(sheet.height for sheet in others)
        text = BytesIO()
        for row in largest.iter_rows():
            cells = (" ".join(cell_text(cell).split()) for cell in row)
            text.write("\t".join(cells).encode() + b"\n")
        return replace(file, content=text)


def _unwrapped(file: File) -> File:
    """miRBase's site serves its files as one paragraph of HTML."""
    if not re.match(rb"(\xef\xbb\xbf)?\s*<p>", file.head(100)):
        return file
    lines = re.sub(rb"<br ?/?>(\r?\n)?", b"\n", re.sub(rb"</?p>", b"", file.head(-1)))
    return replace(file, content=BytesIO(lines))
