"""What instruments write in a number's place: 'Undetermined', '< 3.2', 'OOR >', 'Filtered'."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.contracts.datasets import NOT_DETECTED
from markerlab.methods.arrays import Flags, Floats

# Above a limit that the cell does not state. `detection` replaces it, once features are known.
ABOVE_RANGE = float("inf")

_LOWER = r"(l?lo[dq]|ldl?|mdl|dl|min(imum)?|range|threshold|(detection )?limit( of detection)?)"
_UPPER = r"(u?lo[dq]|max(imum)?|range|(upper )?limit)"
_NO_CYCLE = r"undet(ermined|\.)?|no ?(c[tqp]|amp)"
_SURELY_BELOW = (
    rf"{_NO_CYCLE}|undetected|not?[ -]?detect(ed|able)?|-inf(inity)?"
    rf"|(<|below) ?{_LOWER}|oor ?<|< ?oor|b(lo[dq]|[dq]l|lq)|l?lo[dq]"
)
# 'ND' may also be 'not done', so a user can list it as missing.
_BELOW = rf"{_SURELY_BELOW}|n\.?d\.?"
_ABOVE = rf"(>|above) ?{_UPPER}|oor ?>|> ?oor|ulo[dq]|alq"
_NO_VALUE = r"filtered|no data|invalid|\*\*\*|---"
_BOUND = r"^([<>]=?|[\x{2264}\x{2265}]) ?|[\x{2191}\x{2193}]$"
# Bio-Plex marks a value beyond its standard curve with a star.
_EXTRAPOLATED = r"^\*(\d)"
WORDS = f"{_BELOW}|{_ABOVE}|{_NO_VALUE}"


class Marks(NamedTuple):
    numbers: pa.Array  # each cell's text, null for a word and without a sign such as '<'
    below: Flags
    above: Flags
    says_cycles: bool  # whether any has a word that only qPCR uses

    def values(self, numbers: Floats) -> Floats:
        unstated = self.above & np.isnan(numbers)
        return np.select([self.below, unstated], [NOT_DETECTED, ABOVE_RANGE], numbers)


def means_not_detected(word: str) -> bool:
    return bool(re.fullmatch(_SURELY_BELOW, word.strip(), re.IGNORECASE))


def find_marks(cells: pa.Array, not_detected: Sequence[str], missing: Sequence[str]) -> Marks:
    """The two lists hold words, beside the usual ones."""
    cells = pc.utf8_trim_whitespace(cells)
    lower = pc.utf8_lower(cells)

    def matches(pattern: str) -> Flags:
        return np.asarray(pc.match_substring_regex(lower, pattern))

    def among(words: Sequence[str]) -> Flags:
        spelt = pa.array([word.strip().lower() for word in words], pa.string())
        return np.asarray(pc.is_in(lower, spelt))

    is_missing = among(missing) | matches(f"^({_NO_VALUE})$")
    below = among(not_detected) | (matches(f"^({_BELOW})$") & ~is_missing)
    above = matches(f"^({_ABOVE})$") & ~is_missing
    is_word = is_missing | below | above
    numbers = pc.replace_substring_regex(cells, _BOUND, "")
    numbers = pc.replace_substring_regex(numbers, _EXTRAPOLATED, r"\1")
    return Marks(
        pc.if_else(is_word, None, numbers),
        below | (matches(r"^[<\x{2264}]") & ~is_word),
        above | (matches(r"^[>\x{2265}]") & ~is_word),
        bool(matches(f"^({_NO_CYCLE})$").any()),
    )
