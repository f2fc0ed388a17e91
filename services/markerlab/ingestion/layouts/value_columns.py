"""Where each sample has several columns, the one that holds its values."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from markerlab.contracts.problems import listed
from markerlab.ingestion.layouts import names
from markerlab.ingestion.readers.sheet import Sheet, plain_name

_GAP = r"[\W_]"
# In any table, words that may come before or after a sample's name. The best come first, and a
# bare name before them all.
_MEASURES = [
    f"(raw{_GAP}?)?(read{_GAP}?)?counts?|raw|reads",
    "tpm",
    "[fr]pkm|[cr]pm",
    f"avg{_GAP}?signal|signal|value",
    f"norm(ali[sz]ed)?({_GAP}?counts?)?",
    f"log2?|vst|rlog|detection{_GAP}?(pval(ue)?)?|(abs{_GAP})?call|bead{_GAP}stderr|avg{_GAP}nbeads",
]
_ANY_MEASURE = "|".join(_MEASURES)
_WITH_MEASURE = re.compile(
    f"(?P<before>{_ANY_MEASURE}){_GAP}+(?P<last>.+)|(?P<first>.+?){_GAP}+(?P<after>{_ANY_MEASURE})\\)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Measure:
    name: str
    samples: dict[int, str]  # by the column's place


def by_pattern(
    sheet: Sheet, places: list[int], patterns: Sequence[str], rivals: Sequence[str] = ()
) -> dict[int, str]:
    """The samples of the first of `patterns` that has any. A column goes to its longest pattern."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    free = dict.fromkeys(places)
    for pattern in sorted(
        {*patterns, *rivals}, key=lambda each: (-len(each), each not in patterns)
    ):
        expression = _expression(pattern)
        for place in list(free):
            if match := expression.fullmatch(sheet.names[place]):
                found[pattern][place] = match[1]
                del free[place]
    chosen = next((pattern for pattern in patterns if pattern in found), None)
    if chosen is None:
        raise sheet.source.refusal(
            "unknown_column",
            f"No column is named like {listed(patterns)}. Set 'value_columns' to the names of the "
            f"values, with * for the sample. The columns are {listed(sheet.names, 20)}.",
        )
    if chosen == "*":
        return found[chosen]
    message = f"The values are the columns {listed([chosen])} (option 'value_columns')."
    sheet.source.decide("value_columns", message)
    samples = {at: [name, *names.shorter_names(name)][-1] for at, name in found[chosen].items()}
    # MaxQuant adds up a channel, such as '1' or 'H', over the samples '1 A' and '1 B'.
    channels = {name.split()[0] for name in samples.values() if re.match(r"(\d+|[LMH]) .", name)}
    return {place: name for place, name in samples.items() if name not in channels}


def _expression(pattern: str) -> re.Pattern[str]:
    """Any punctuation stands for any other, as R writes dots for spaces."""
    before, after = (
        f"{_GAP}+".join(map(re.escape, re.split(f"{_GAP}+", part))) for part in pattern.split("*")
    )
    return re.compile(f"{before}(.+?){after}", re.IGNORECASE)


def one_measure(sheet: Sheet, places: list[int]) -> Measure | None:
    """By 'value_columns', or where every sample comes twice: raw and normalised, say."""
    if pattern := sheet.source.options.value_columns:
        return Measure(pattern, by_pattern(sheet, places, [pattern]))
    if not any(_WITH_MEASURE.fullmatch(sheet.names[at]) for at in _probed(places)):
        return None
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for place in places:
        if match := _WITH_MEASURE.fullmatch(sheet.names[place]):
            measure, sample = match["before"] or match["after"], match["last"] or match["first"]
            groups[measure][place] = sample
        else:
            groups[""][place] = sheet.names[place]
    samples_of = {name: set(map(str.lower, group.values())) for name, group in groups.items()}
    samples = max((own for name, own in samples_of.items() if name), key=len)
    complete = [name for name, own in samples_of.items() if samples <= own]
    n_explained = len(complete) * len(samples)
    if len(complete) < 2 or len(samples) < 2 or 3 * n_explained < 2 * len(places):
        return None
    best = min(complete, key=_preference)
    kept = {place: name for place, name in groups[best].items() if name.lower() in samples}
    left_out = (sheet.names[place] for place in places if place not in kept)
    message = f"Each sample has several columns, and {listed(left_out)} were not read"
    sheet.source.decide("value_columns", f"{message} (option 'value_columns').")
    return Measure(plain_name(best), kept)


def _probed(places: list[int]) -> list[int]:
    """Measures come in blocks or in turns, so a wide table shows them in these."""
    return places[:10] + places[-10:] + places[len(places) // 2 :][:10]


def _preference(measure: str) -> int:
    ranks = (
        rank for rank, each in enumerate(_MEASURES) if re.fullmatch(each, measure, re.IGNORECASE)
    )
    return next(ranks, -1)
