"""Whether a plain matrix has its samples in rows or in columns."""

from collections.abc import Sequence

from markerlab.ingestion import families
from markerlab.ingestion.features import without_summary_samples
from markerlab.ingestion.layouts import names
from markerlab.ingestion.matrix import Matrix
from markerlab.ingestion.readers.source import Reading
from markerlab.ingestion.samples.matching import Matcher
from markerlab.ingestion.samples.table import TextTable

_MOST_SAMPLES = 5000  # more rows than this, with no label and few columns, are features


def features_in_rows(
    reading: Reading, name: str, matrix: Matrix, tables: Sequence[TextTable]
) -> Matrix:
    orientation: str | None = reading.options.orientation
    if orientation is None and not matrix.oriented:
        orientation, reason = _guess(matrix, tables)
        message = f"It has {orientation.replace('_', ' ')}, {reason} (option 'orientation')."
        reading.decisions.add("orientation", message, name)
    is_turned = orientation == "samples_in_rows" and matrix.can_turn
    return without_summary_samples(reading, matrix).transposed() if is_turned else matrix


def _guess(matrix: Matrix, tables: Sequence[TextTable]) -> tuple[str, str]:
    def described(ids: list[str]) -> float:
        if not tables:
            return 0
        matcher = Matcher(ids)
        return max(len(matcher.locate(table).rows) / len(ids) for table in tables)

    rows, columns = families.some(matrix.rows.ids), families.some(matrix.columns.ids)
    signs = (described, "by the sample table"), (families.sample_likeness, "by the look of the ids")
    for sign, reason in signs:
        if lead := sign(rows) - sign(columns):
            return "samples_in_rows" if lead > 0 else "features_in_rows", reason
    n_rows, n_columns = matrix.values.shape
    # Where both edges are numbered, a table's ids fit both, but it is only as long as one.
    lengths = {len(table.cells[0]) for table in tables}
    if n_rows in lengths and n_columns not in lengths and described(rows):
        return "samples_in_rows", "by the length of the sample table"
    if matrix.names_samples and (matrix.rows.labels or n_rows <= max(_MOST_SAMPLES, n_columns)):
        return "samples_in_rows", "by the names of its columns"
    if (
        n_columns > n_rows
        and not matrix.columns.labels
        and names.matching(names.SAMPLE, [matrix.corner])
    ):
        return "samples_in_rows", "by the name of its column of ids"
    return "features_in_rows", "as is usual"
