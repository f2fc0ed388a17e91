"""The unit of a matrix, which decides how it is normalised.

An option or the file's format may state it. Otherwise it is judged from the names of the file and
the features, and from the shape of the values. What could be Ct is never guessed from shape alone,
as a mistake would reverse every effect.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from markerlab.contracts.problems import Refusal, listed
from markerlab.ingestion import families
from markerlab.ingestion.detection import NO_CYCLE
from markerlab.ingestion.matrix import Matrix, StatedUnit
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.roles import has_reference_rna
from markerlab.methods.arrays import Floats

# Log2 expression stays below about 35, and most linear matrices reach far above this.
_LARGEST_LOG = 50
# A table's median Ct lies above this, and an array's or a sequencer's median log2 far below.
_TYPICAL_CYCLE = 17
_TYPICAL_AMPLIFIED_CYCLE = 12  # samples may be amplified before the run
_PLACEHOLDERS = (NO_CYCLE, 100, 999, 1000, 9999)
_LOG_WORDS = (
    "log(2|10)?([cr]pm|tpm|[fr]pkm|fc|ratios?|ged|counts|norm[a-z]*)?|npx|rma|vst|rlog|voom"
)
# No sequencer gives its typical gene so many reads, but a mass spectrometer's intensities are such.
_TYPICAL_INTENSITY = 1e5
_SOME_ROWS, _SOME_COLUMNS = 500, 100


@dataclass(frozen=True)
class Evidence:
    matrix: Matrix
    lowest: float
    highest: float  # of the finite values

    @cached_property
    def some(self) -> Floats:
        """Evenly spaced rows and columns, with NaN for all that is no finite number."""
        n_rows, n_columns = self.matrix.values.shape
        part = self.matrix.values[:: 1 + n_rows // _SOME_ROWS, :: 1 + n_columns // _SOME_COLUMNS]
        return np.where(np.isfinite(part), part, np.nan).astype(np.float64)

    @cached_property
    def positive(self) -> Floats:
        return self.some[self.some > 0]

    @cached_property
    def typical(self) -> float:
        return float(np.median(self.positive)) if len(self.positive) else 0

    @property
    def negative_share(self) -> float:
        return int((self.some < 0).sum()) / max(int(np.isfinite(self.some).sum()), 1)

    @cached_property
    def is_whole(self) -> bool:
        if (np.floor(self.some) < self.some).any():
            return False
        parts = np.array_split(self.matrix.values, 256)
        return not any((np.floor(part) < part).any() for part in parts)

    @property
    def span(self) -> str:
        return f"the values run from {self.lowest:g} to {self.highest:g}"

    def says(self, words: str) -> bool:
        """Whether the file's or the sheet's name has such a word, or all names along an edge."""
        word = re.compile(f"(?<![a-z])({words})(?![a-z])", re.IGNORECASE)
        titles = (re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", each) for each in self.matrix.titles)
        edges = (families.some(axis.ids) for axis in (self.matrix.rows, self.matrix.columns))
        return any(map(word.search, titles)) or any(all(map(word.search, ids)) for ids in edges)

    def are(self, family: re.Pattern[str], least: float = 0.5) -> bool:
        return families.share(family, self.matrix.rows.ids) > least


def decide_unit(reading: Reading, matrix: Matrix) -> StatedUnit:
    evidence = _evidence(matrix)
    unit = stated_unit(reading, matrix)
    if unit is None or (unit is matrix.unit and _were_transformed(unit, evidence)):
        unit = _judged(reading, evidence)
    _require_fit(unit, evidence)
    were_intensities = bool(matrix.unit and matrix.unit.are_intensities)
    is_large = evidence.typical > _TYPICAL_CYCLE
    are_intensities = were_intensities or (is_large and evidence.are(families.PROTEIN))
    base = unit.log_base or (_named_base(evidence) if unit.unit == "log" else None)
    if reading.options.unit is None:
        reading.decisions.add("unit", f"The unit is '{unit.unit}': {unit.reason} (option 'unit').")
    return replace(unit, log_base=base, are_intensities=are_intensities and evidence.lowest >= 0)


def stated_unit(reading: Reading, matrix: Matrix) -> StatedUnit | None:
    options, own = reading.options, matrix.unit
    given = options.unit or ("log" if options.log_base else "ct" if options.last_cycle else None)
    if given is None:
        return own
    base = options.log_base or (own.log_base if own and own.unit == given else None)
    return StatedUnit(given, "it was given at import", base)


def _evidence(matrix: Matrix) -> Evidence:
    values = matrix.values
    lowest, highest = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if np.isnan(highest):
        raise Refusal("empty_file", "Every value is missing.")
    if np.isinf([lowest, highest]).any():
        finite = np.isfinite(values)
        lowest = np.fmin.reduce(values, axis=None, where=finite, initial=np.nan)
        highest = np.fmax.reduce(values, axis=None, where=finite, initial=np.nan)
    return Evidence(matrix, float(lowest), float(highest))


def _were_transformed(unit: StatedUnit, evidence: Evidence) -> bool:
    """Perseus and others keep a table's columns, and put logarithms in them."""
    is_narrow = evidence.highest <= _LARGEST_LOG and evidence.typical > 12
    return unit.are_intensities and (is_narrow or evidence.negative_share > 0.2)


def _require_fit(unit: StatedUnit, evidence: Evidence) -> None:
    matrix, values = evidence.matrix, evidence.matrix.values
    if unit.unit == "counts" and evidence.lowest < 0:
        rule, value = "Counts cannot be negative", evidence.lowest
    elif unit.unit == "proportion" and (evidence.lowest < 0 or evidence.highest > 1):
        rule = "Proportions lie between 0 and 1"
        value = evidence.lowest if evidence.lowest < 0 else evidence.highest
    else:
        return
    row, column = np.argwhere(values == np.float32(value))[0]
    raise Refusal(
        "wrong_unit",
        f"{rule}, but {listed([matrix.rows.ids[row]])} is {value:g} in "
        f"{listed([matrix.columns.ids[column]])}. Check 'unit'.",
    )


def _named_base(evidence: Evidence) -> float | None:
    if evidence.says("log10"):
        return 10
    return 2 if evidence.says("log2[a-z]*|npx|rma|vst|rlog|voom|logcpm") else None


def _judged(reading: Reading, evidence: Evidence) -> StatedUnit:
    if np.isnan(evidence.highest):
        raise _ambiguous("No value is a number", "'ct' or 'linear'")
    if (unit := _cycles_or_logs(evidence)) is not None:
        return unit
    if evidence.highest > _LARGEST_LOG:
        return _of_large_values(evidence)
    return _of_small_values(evidence)


def _ambiguous(found: str, units: str) -> Refusal:
    return Refusal("ambiguous_unit", f"{found}. Set 'unit' to {units}.")


def _cycles_or_logs(evidence: Evidence) -> StatedUnit | None:
    """None unless the values could be Ct."""
    matrix = evidence.matrix
    if evidence.highest <= _LARGEST_LOG and evidence.says("(d|dd|delta.?|\u0394+)c[tq]s?"):
        raise _ambiguous(
            "The names say that these are differences of Ct",
            "'ct' if a higher value means less, or to 'log' if it means more",
        )
    if not len(cycles := _possible_cycles(evidence)):
        return None
    low, typical = np.quantile(cycles, [0.02, 0.5])
    are_intensities = bool(matrix.unit and matrix.unit.are_intensities)
    is_logged = are_intensities or evidence.says(f"{_LOG_WORDS}|lfq|intensit(y|ies)")
    # 'ct' in a name may also be a control, or a scan.
    is_named = matrix.says_cycles or (evidence.says("c[tq]s?(values?)?") and not is_logged)
    if is_named and low > 2 and typical >= _TYPICAL_AMPLIFIED_CYCLE:
        return StatedUnit("ct", "the file speaks of Ct, and the values are in its range")
    if typical < _TYPICAL_CYCLE and not (is_named and low > 2):
        return None
    if evidence.is_whole and evidence.says("counts?"):
        return None
    if typical >= _TYPICAL_CYCLE and (is_logged or evidence.are(families.PROTEIN)):
        return StatedUnit("log", f"the names are those of intensities, and {evidence.span}")
    if typical >= _TYPICAL_CYCLE and low > 5 and not evidence.is_whole:
        if evidence.highest > _LARGEST_LOG or np.mean(cycles == 40) > 0.01:
            return StatedUnit(
                "ct", "the values are in the range of Ct, and some mark an empty well"
            )
        is_qpcr = evidence.are(families.MIRNA) or has_reference_rna(matrix.rows.ids)
        if is_qpcr or evidence.says("q?rt.?q?pcr|qpcr|taqman"):
            return StatedUnit(
                "ct", "the names are those of qPCR, and the values in the range of Ct"
            )
    raise _ambiguous(
        f"As {evidence.span}, they may be Ct, where more cycles mean less, or log intensities",
        "'ct' or 'log' (or 'linear' or 'counts', if they are neither)",
    )


def _possible_cycles(evidence: Evidence) -> Floats:
    """Some of the values, without placeholders such as 999. Empty if any is out of range."""
    values, positive = evidence.matrix.values, evidence.positive
    cycles = positive[~np.isin(positive, _PLACEHOLDERS)]
    if cycles.max(initial=0) > _LARGEST_LOG or evidence.lowest < -1:
        return cycles[:0]
    if (
        evidence.highest > _LARGEST_LOG
        and not np.isin(values[values > _LARGEST_LOG], _PLACEHOLDERS).all()
    ):
        return cycles[:0]
    return cycles


def _of_large_values(evidence: Evidence) -> StatedUnit:
    if evidence.negative_share > 0.25 and evidence.typical < 3:
        return StatedUnit("log", "the values are centred on zero, as z-scores and log ratios are")
    if evidence.lowest < 0:
        return StatedUnit("linear", evidence.span)
    is_spectrum = evidence.typical > _TYPICAL_INTENSITY or (
        evidence.typical > 1000
        and (evidence.are(families.PROTEIN) or evidence.are(families.CHEMICAL, 0.3))
    )
    if is_spectrum:
        return StatedUnit("linear", "the values are as large as a mass spectrometer's intensities")
    if evidence.is_whole:
        return StatedUnit("counts", "the values are whole numbers, and none is negative")
    if not evidence.says("tpm|[fr]pkm|[cr]pm|norm[a-z]*"):
        if evidence.says("(est|expected|raw|read|num)?(counts?|reads)") and _are_genes(evidence):
            return StatedUnit("counts", "the names say that these are estimated counts")
        if _are_genes(evidence) and _are_mostly_whole(evidence.positive):
            return StatedUnit("counts", "many values are whole numbers, as estimated counts are")
    return StatedUnit("linear", evidence.span)


def _are_genes(evidence: Evidence) -> bool:
    is_named = evidence.are(families.GENE) or evidence.are(families.MIRNA)
    return is_named or len(evidence.matrix.values) >= 100


def _are_mostly_whole(values: Floats) -> bool:
    """More than rounding explains. Salmon and RSEM give a fraction only where reads are shared."""
    # Large numbers are whole when rounded to a few digits.
    small = values[values < max(100, np.quantile(values, 0.1))]
    fractions = small[small % 1 > 0] % 1
    are_medians = len(fractions) > 0 and bool((fractions == 0.5).all())
    return len(fractions) < 0.75 * len(small) and not are_medians


def _of_small_values(evidence: Evidence) -> StatedUnit:
    if evidence.lowest >= 0 and evidence.is_whole:
        return StatedUnit("counts", "the values are whole numbers, and none is negative")
    if evidence.says(_LOG_WORDS) or evidence.negative_share > 0.005:
        return StatedUnit("log", evidence.span)
    if evidence.lowest >= 0 and evidence.highest <= 1:
        return StatedUnit("proportion", "the values lie between 0 and 1")
    if evidence.matrix.rows.limits:
        return StatedUnit("linear", "some values are below a stated limit, as concentrations are")
    return _linear_or_log(evidence)


def _linear_or_log(evidence: Evidence) -> StatedUnit:
    """On a linear scale, a feature's values lean to the right, and spread with their level.

    The most abundant features are looked at, as the others lean on a floor in logs too.
    """
    as_log = StatedUnit("log", f"{evidence.span}, and are shaped like logarithms")
    values = np.where(evidence.some > 0, evidence.some, np.nan)
    values = values[(~np.isnan(values)).sum(axis=1) >= max(8, values.shape[1] / 2)]
    ordered, counts = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    low, middle, high = (
        ordered[np.arange(len(values)), np.rint(share * (counts - 1)).astype(int)]
        for share in (0.1, 0.5, 0.9)
    )
    if len(varying := np.flatnonzero(high > low)) == 0:
        return as_log
    top = varying[np.argsort(-middle[varying])[: max(3, len(varying) // 4)]]
    centred = values[top] - np.nanmean(values[top], axis=1, keepdims=True)
    skew = np.median(np.nanmean(centred**3, axis=1) / np.nanstd(centred, axis=1) ** 3)
    fold = np.median(high[top] / low[top])
    level, spread = np.log(middle[varying]), np.log((high - low)[varying])
    is_proportional = len(varying) >= 8 and np.std(spread - level) < 0.6 * np.std(spread)
    # An array's or a sequencer's linear values would reach far higher.
    is_screen = any(map(evidence.are, (families.MIRNA, families.GENE, families.PROBE)))
    if (fold > 2 and skew > 0.7) or (
        is_proportional and fold > 1.35 and skew > 0.2 and not is_screen
    ):
        return StatedUnit("linear", "the values are small, but lean to the right as linear ones do")
    if fold > 1.5 and skew > 0.5 and not is_screen:
        raise _ambiguous(
            f"As {evidence.span} and lean a little to the right, they may be logarithms or not",
            "'log' or 'linear'",
        )
    return as_log
