"""Whole lines of delimited text, as numbers.

Arrow parses the cells where they lie. Its CSV reader, which copies each cell and pays for each
column, takes twice as long.
"""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from markerlab.ingestion.readers.grid import Batch, Wanted, regular_batch
from markerlab.ingestion.readers.numbers import MISSING_TOKENS, NumberReader
from markerlab.methods.arrays import Singles

Offsets = NDArray[np.int32]  # where each cell starts, and where it ends

_NEWLINE, _QUOTE, _ZERO = b'\n"0'
_SWAPPED_MARKS = bytes.maketrans(b",.", b".,")
_NULLS = [spelt for token in MISSING_TOKENS for spelt in (token, token.upper(), token.title())]


class ChunkParser:
    def __init__(self, wanted: Wanted, delimiter: str, numbers: NumberReader) -> None:
        self._wanted, self._delimiter, self._numbers = wanted, ord(delimiter), numbers
        self._places = 2 * np.array(wanted.values)
        self._is_value = np.isin(np.arange(2 * wanted.width), self._places)
        self._paddings = f"{delimiter} ".encode(), f" {delimiter}".encode()
        self._seems_whole = True

    def parse(self, chunk: str) -> Batch | None:
        """None unless every line is a regular row."""
        content, wanted = (chunk if chunk.endswith("\n") else f"{chunk}\n").encode(), self._wanted
        if (offsets := self._offsets(content)) is None:
            return None
        if np.diff(offsets[:-1].reshape(-1, wanted.width, 2)[:, wanted.empty]).any():
            return None
        if (values := self._values(content, offsets)) is None:
            return None
        cells, lines = _cells(content, offsets), np.arange(len(values)) * wanted.width
        return regular_batch([cells.take(2 * (lines + place)) for place in wanted.texts], values)

    def _offsets(self, content: bytes) -> Offsets | None:
        text, width = np.frombuffer(content, np.uint8), self._wanted.width
        is_end = text == _NEWLINE
        n_cells = np.count_nonzero(is_end) * width
        is_end |= text == self._delimiter
        if _QUOTE in content and np.count_nonzero(is_end) > n_cells:
            is_end &= ~np.logical_xor.accumulate(text == _QUOTE)
        ends = np.flatnonzero(is_end)
        if len(ends) != n_cells or (text[ends[width - 1 :: width]] != _NEWLINE).any():
            return None
        offsets = np.zeros(2 * n_cells + 1, np.int32)
        offsets[1::2], offsets[2::2] = ends, ends + 1
        if _QUOTE in content:  # only around whole cells
            quotes = np.flatnonzero(text == _QUOTE)
            opened = 2 * np.searchsorted(ends, quotes[::2])
            offsets[opened] += 1
            offsets[opened + 1] -= 1
            inside = np.column_stack([offsets[opened] - 1, offsets[opened + 1]])
            return offsets if np.array_equal(inside.ravel(), quotes) else None
        return offsets

    def _values(self, content: bytes, offsets: Offsets) -> Singles | None:
        mark, shape = self._numbers.trusted_mark, (-1, len(self._is_value))
        content = content.translate(_SWAPPED_MARKS) if mark == "," else content
        valid = np.tile(self._is_value, len(offsets) // len(self._is_value))
        last_digits = np.frombuffer(content, np.uint8).take(offsets[1::2] - 1) - _ZERO
        gaps = 2 * np.flatnonzero(last_digits > 9)
        if len(gaps := gaps[valid[gaps]]):
            words = pc.ascii_trim_whitespace(_cells(content, offsets).take(gaps))
            gaps = gaps[pc.is_in(words, pa.array(_NULLS)).to_numpy(zero_copy_only=False)]
            valid[gaps] = False
        cells = _cells(content, offsets, pa.py_buffer(np.packbits(valid, bitorder="little")))
        if b" " in content and any(padding in content for padding in self._paddings):
            cells = pc.ascii_trim_whitespace(cells)
        # Whole numbers parse faster, and are all that passes while no mark can be trusted.
        kinds = ["int32"] if self._seems_whole else []
        if mark:
            kinds.append("float32")
        for kind in kinds:
            with suppress(pa.ArrowInvalid):
                parsed = np.frombuffer(cells.cast(kind).buffers()[1], kind, len(cells))
                values = parsed.reshape(shape).take(self._places, 1).astype(np.float32, copy=False)
                if len(gaps):
                    values[~valid.reshape(shape).take(self._places, 1)] = np.nan
                self._seems_whole = kind == "int32"
                if not self._seems_whole:
                    self._numbers.saw(values)
                return np.asarray(values)
        return None


def _cells(content: bytes, offsets: Offsets, valid: pa.Buffer | None = None) -> pa.Array:
    """Each cell, followed by what parts it from the next."""
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
