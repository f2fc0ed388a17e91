"""A matrix's samples, with all that its labels and the sample tables say of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from markerlab.contracts.datasets import SAMPLE_ID, level_text
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.ingestion.layouts.measures import FILE_NAME
from markerlab.ingestion.matrix import Axis
from markerlab.ingestion.readers.numbers import NumberReader, may_be_thousands
from markerlab.ingestion.readers.sheet import plain_name
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.samples import gdc
from markerlab.ingestion.samples.columns import Columns, combine
from markerlab.ingestion.samples.identities import usual_columns
from markerlab.ingestion.samples.matching import Match, Matcher, Tie
from markerlab.ingestion.samples.survival import derive_survival
from markerlab.ingestion.samples.table import TextTable, text_column, typed


def is_alias(name: str) -> bool:
    """Whether a table may know a sample by this label. An RCC file gives its sample's 'ID'."""
    return name in ("title", "ID") or plain_name(name) == plain_name(FILE_NAME)


def aliases_among(labels: dict[str, list[str]]) -> list[list[str]]:
    return [cells for name, cells in labels.items() if is_alias(name)]


@dataclass(frozen=True)
class Description:
    reading: Reading
    samples: Axis
    parts: list[tuple[str, Columns]] = field(default_factory=list)
    unmatched: list[tuple[str, str, str]] = field(default_factory=list)  # id, found in, absent from

    def add_labels(self, origin: str, labels: dict[str, list[str]]) -> None:
        missing = self.reading.options.missing_values
        self._add(origin, {name: text_column(labels[name], missing) for name in labels}, "")

    def add_tables(self, tables: Sequence[TextTable], known: Columns | None = None) -> None:
        """The best matched first, as it may say whose samples the others' patients are."""
        named, pending = self.reading.options.sample_column, list(tables)
        available = dict.fromkeys(name for table in tables for name in table.columns)
        if named is not None and named not in available:
            detail = f"No sample table has a column {listed([named])}. {choices(named, available)}"
            raise Refusal("unknown_column", detail)
        aliases = aliases_among(self.samples.labels)
        while pending:
            patients = [
                [cell and level_text(cell) for cell in columns[name].to_pylist()]
                for columns in (known or {}, *(columns for _, columns in self.parts))
                for name in self._patient_columns(columns)
            ]
            matcher = Matcher(self.samples.ids, aliases, patients)
            matches = [matcher.locate(table) for table in pending]
            best = max(range(len(pending)), key=lambda place: len(matches[place].rows))
            self._add_match(matches[best])
            del pending[best]

    def columns(self) -> Columns:
        columns = combine(self.parts, self.reading.warnings)
        return columns | derive_survival(columns, self.samples.ids, self.reading)

    def _patient_columns(self, columns: Columns) -> list[str]:
        named = self.reading.options.patient_column
        return [named] if named in columns else usual_columns("patient", columns)

    def _add(self, origin: str, columns: Columns, delimiter: str, id_column: str = "") -> None:
        verbatim = {id_column, *self._patient_columns(columns)}
        for name in columns.keys() - verbatim:
            cells, decimal = columns[name].drop_null().to_pylist(), self.reading.options.decimal
            with_comma = may_be_thousands(cells, fewest=1, mark=",")
            if with_comma and delimiter == ",":  # such a file has no decimal commas
                decimal = decimal or "."
            numbers = NumberReader(decimal, delimiter)
            if decimal is None and (doubtful := with_comma or may_be_thousands(cells, fewest=1)):
                message = (
                    f"{listed([name])} stays text, as {listed([doubtful])} among whole numbers "
                    "may be a decimal or thousands. Set 'decimal' to '.' or ','."
                )
                self.reading.warnings.add("ambiguous_number", message, origin)
            else:
                columns[name] = typed(columns[name], numbers)
        if (own := columns.pop(SAMPLE_ID, None)) is not None and id_column != SAMPLE_ID:
            columns[f"{SAMPLE_ID} (original)"] = own
            message = f"Its column '{SAMPLE_ID}' is now '{SAMPLE_ID} (original)'."
            self.reading.decisions.add("renamed", message, origin)
        self.parts.append((origin, columns))

    def _add_match(self, match: Match) -> None:
        table, source = match.table, match.table.source
        columns = table.columns
        table_ids = columns[match.column]
        if not match.rows:
            raise no_match(self.samples.labels.get(FILE_NAME, self.samples.ids), match)
        how = ["as spelt", "but for spelling", "by barcode", "by patient", "by barcode"]
        source.decide(
            "sample_column",
            f"{listed([match.column])} names {len(match.rows)} samples, {how[match.loosest]} "
            "(options 'sample_column' and 'samples_orientation').",
        )
        if table.repeated_names:
            source.decide("renamed", f"Repeats of {listed(table.repeated_names)} were numbered.")
        self._add(source.base_name, self._aligned(match), table.delimiter, match.column)

        used = {row for rows in match.rows.values() for row in rows}
        spare = sorted({cell for row, cell in enumerate(table_ids) if row not in used} - {""})
        absent = [each for place, each in enumerate(self.samples.ids) if place not in match.rows]
        self.unmatched.extend((each, "matrix", source.base_name) for each in absent)
        self.unmatched.extend((each, source.base_name, "matrix") for each in spare)
        if absent:
            message = f"These samples have no row in the sample table: {listed(absent, 20)}."
            source.warn("unmatched_samples", message)
        if spare:
            message = f"These rows are not in the matrix and were left out: {listed(spare, 20)}."
            source.warn("unmatched_rows", message)

    def _aligned(self, match: Match) -> Columns:
        """In the order of the samples; null without a row, or where a sample's rows disagree."""
        source, ids = match.table.source, self.samples.ids
        several = {sample: rows for sample, rows in match.rows.items() if len(rows) > 1}
        is_expected = gdc.repeats_cases(match.table) or match.loosest == Tie.FINER_BARCODE
        firsts = pa.array([match.rows.get(at, [None])[0] for at in range(len(ids))], pa.int64())
        columns, varying, affected = {}, [], set()
        for name, raw in match.table.columns.items():
            cells = text_column(raw, source.options.missing_values)
            columns[name] = cells.take(firsts)
            if several and cells.null_count < len(cells):
                by_row, merged = cells.to_pylist(), columns[name].to_pylist()
                for sample, rows in several.items():
                    given = {by_row[row] for row in rows} - {None}
                    if len(given) > 1:
                        varying.append(name)
                        affected.add(ids[sample])
                    merged[sample] = given.pop() if len(given) == 1 else None
                columns[name] = pa.array(merged, pa.string())
        if varying:
            found = f"{listed(sorted(affected))} have several rows, which disagree in "
            found += listed(dict.fromkeys(varying), 20)
            if not (is_expected or source.options.duplicate_rows):
                detail = f"{found}. Correct them, or set 'duplicate_rows' to 'agreeing'."
                raise source.refusal("duplicate_id", detail)
            source.warn("duplicate_rows", f"{found}. Those cells are left missing.")
        return columns


def no_match(sample_ids: Sequence[str], match: Match) -> Refusal:
    return match.table.source.refusal(
        "no_matching_samples",
        f"None of its ids is in the matrix. The matrix has {listed(sample_ids, 3)}; the column "
        f"{listed([match.column])} has {listed(match.table.columns[match.column], 3)}. Check that "
        "the files belong together, or set 'sample_column'.",
    )
