import csv
import gzip
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from markerlab.contracts.problems import Refusal
from markerlab.ingestion.readers.chunks import ChunkParser
from markerlab.ingestion.readers.grid import Wanted
from markerlab.ingestion.readers.numbers import NumberReader
from tests.ingestion.reading import read, refused

CLEAN = "gene\t007\tMüller\tS 3\nTP53\t1.5\t-2\t1200.25\nNA\t0\tNA\t3e-2\n"


MANGLED = [
    CLEAN,
    "#1.2\n2\t2\nName\tDescription\ta\tb\nx\tna\t1\t2\ny\tna\t3\t4\n",
    "3 2 1\n# a b\n0 1 1\n",
    "sample,gene,value,site\n007,x,1,u\n007,y,2,u\nb,x,3,v\n",
    "ENSG1\t5\nENSG2\t7\n__no_feature\t3\n",
    "Hybridization REF\ta\ta\nid\tread_count\tRPKM\nx\t1\t2\n",
    "!Sample_geo_accession\t007\tb\n!Sample_characteristics_ch1\tk: 1\tk: 2\n"
    "!series_matrix_table_begin\nID_REF\t007\tb\nx\t1\t2\n!series_matrix_table_end\n",
]
SAVED_ANOTHER_WAY = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ","),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "thousands": CLEAN.replace("1200.25", "1,200.25"),
    "European thousands": CLEAN.replace(".", ",").replace("1200", "1.200"),
    "quoted": '"' + CLEAN.strip().replace("\t", '","').replace("\n", '"\n"') + '"',
    "gzip": gzip.compress(CLEAN.encode()),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title rows": "Run 7, plate 2\n\n# normalised\t\t\t\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\t\t\n\n"),
    "empty columns": "\t" + CLEAN.replace("\t", "\t\t").replace("\n", "\n\t"),
    "trailing separators": CLEAN.replace("\n", "\t\t\n"),
    "stray spaces": CLEAN.replace("\t", " \t ").replace("\n", "\u00a0\n"),
    "no corner": CLEAN.removeprefix("gene"),
    "header one short": CLEAN.removeprefix("gene\t"),
    "spaces, as R writes": '"007" "Müller" "S 3"\n"TP53" 1.5 -2 1200.25\n"NA" 0 NA 0.03\n',
    "spaced thousands": CLEAN.replace("1200", "1\u00a0200"),
    "header as a comment": f"# made by a, b\n#{CLEAN}",
    "Excel's sep line": "sep=,\n" + CLEAN.replace("\t", ","),
    "a title with a comma": "Run 7, plate 2\n" + CLEAN.replace("\t", ","),
    "a row of totals": CLEAN + "Total\t1.5\t-2\t1200.28\n",
    "ids last": "".join("{1}\t{0}\n".format(*line.split("\t", 1)) for line in CLEAN.splitlines()),
    "missing as #N/A": CLEAN.replace("\tNA", "\t#N/A"),
    "missing as nothing": CLEAN.replace("\tNA", "\t"),
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_a_file_saved_another_way_reads_the_same(way):
    matrix = read(SAVED_ANOTHER_WAY[way]).matrix
    assert (list(matrix.index), list(matrix.columns)) == (["TP53", "NA"], ["007", "Müller", "S 3"])
    np.testing.assert_array_equal(
        matrix.values, np.float32([[1.5, -2, 1200.25], [0, np.nan, 0.03]])
    )


names = st.text("abXY019 ,;\"'-=é", min_size=1, max_size=6).map(lambda name: f"n{name}n")


@given(
    st.lists(names, min_size=2, max_size=6, unique=True),
    st.lists(names, min_size=2, max_size=6, unique=True),
    st.sampled_from(["\t", ",", ";"]),
    st.data(),
)
def test_what_a_csv_writer_writes_is_read_back(row_ids, column_ids, delimiter, data):
    cells = st.floats(-(2.0**50), 2.0**50, width=32) | st.just(np.nan)
    values = data.draw(arrays(np.float32, (len(row_ids), len(column_ids)), elements=cells))
    values[0, 0] = 1
    text = io.StringIO()
    rows = [[name, *row] for name, row in zip(row_ids, values.tolist(), strict=True)]
    csv.writer(text, delimiter=delimiter).writerows([["id", *column_ids], *rows])
    matrix = read(text.getvalue(), decimal=".", unit="log").matrix
    assert (list(matrix.index), list(matrix.columns)) == (row_ids, column_ids)
    np.testing.assert_array_equal(matrix.values, values)


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (" \n\n", "empty_file", "empty"),
        (gzip.compress(b""), "empty_file", "empty"),
        ("gene\ta\tb\n", "empty_file", "no rows"),
        ("gene\nTP53\n", "malformed_file", "one column"),
        (CLEAN.replace("-2", "low"), "not_numeric", "Line 2 ('TP53'), column 'Müller' holds 'low'"),
        (CLEAN.replace("1.5", "Inf"), "not_numeric", "'Inf'"),
        (CLEAN.replace("-2", "2,5"), "not_numeric", "Line 2"),
        ("gene\ta\tb\nx\t1,234\t5\n", "ambiguous_number", "'1,234'"),
        ("gene\ta\tb\nx\t1.234\t5\ny\t12.000\t60\nz\t2.500\t700\n", "ambiguous_number", "'1.234'"),
        ("gene;a;b\nx;1.234;5\n", "ambiguous_number", "'decimal'"),
        (CLEAN.replace("S 3", "007"), "duplicate_id", "sample is called '007'"),
        (CLEAN.replace("\nNA", "\nTP53"), "duplicate_id", "feature is called 'TP53'"),
        (CLEAN.replace("\nNA", "\n"), "missing_id", "Line 3"),
        (CLEAN[:-8], "ragged_row", "Line 3 has 3 cells"),
        (CLEAN.replace("3e-2", "3\t4"), "ragged_row", "'4' in column 5"),
        (CLEAN.replace("\t3e-2", '\t"3\nx\t1\t2\t3'), "malformed_file", "quote"),
        (gzip.compress(CLEAN.encode())[:-9], "malformed_file", "cut short"),
        (b"PK\x03\x04" + bytes(50), "malformed_file", "cut short"),
        (bytes(range(256)), "unsupported_format", "binary"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, code, cause):
    assert cause in refused(code, content)


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_the_decimal_option_settles_an_ambiguous_number(decimal, value):
    assert read("gene\ta\tb\nx\t1,234\t5\n", decimal=decimal).matrix.iloc[0, 0] == np.float32(value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Müller", "a€1", "ÄÖÜ", "5\N{MULTIPLICATION SIGN}"])
def test_an_accent_reads_wherever_it_first_comes(encoding, name):
    rows = "".join(f"{'g' * 990}{number},1,2\n" for number in range(4500))
    assert read(f"id,a,b\n{rows}{name},1,2\n".encode(encoding)).matrix.index[-1] == name
    assert read(f"id,{name},b\nx,1,2\n".encode(encoding)).matrix.columns[0] == name


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("markerlab.ingestion.readers.text._CHUNK_CHARACTERS", 300)


def long_file(changes=(), delimiter="\t", mark="."):
    rows = [["gene", "a", "b"], *([f"g{n}", str(n), f"{n}{mark}5"] for n in range(500))]
    for row, column, cell in changes:
        rows[row + 1][column] = cell
    return "".join(f"{delimiter.join(row)}\n" for row in rows)


@pytest.mark.parametrize(("delimiter", "mark"), [("\t", "."), ("\t", ","), (";", ","), (";", ".")])
def test_irregular_cells_deep_in_a_file_change_no_other(small_chunks, delimiter, mark):
    changes = [(200, 1, " n/A "), (300, 0, ' "g300"'), (400, 0, "\n\ng400"), (450, 1, "4 500")]
    matrix = read(long_file(changes, delimiter, mark)).matrix
    expected = np.arange(500.0)[:, None] + [0, 0.5]
    expected[[200, 450], 0] = np.nan, 4500
    np.testing.assert_array_equal(matrix, expected)
    assert list(matrix.index) == [f"g{n}" for n in range(500)]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ((400, 1, "high"), "not_numeric"),
        ((400, 1, "inf"), "not_numeric"),
        ((400, 1, "1e30"), "not_numeric"),
        ((400, 1, "2,5"), "not_numeric"),
        ((400, 0, ""), "missing_id"),
        ((400, 2, "1\t2"), "ragged_row"),
        ((400, 0, '"g400'), "malformed_file"),
    ],
)
def test_a_fault_deep_in_a_file_is_named_by_its_line(small_chunks, change, code):
    assert "Line 402 " in refused(code, long_file([change]))


texts = st.sampled_from(["a", "é", "", " ", '"b"', '""', '"c,d"', '"e""f"', 'g"', '"', '"h\ni"'])
numerals = st.sampled_from(["1", "-20", "1.5", "2e3", "5.", "", "NA", '"7"', '"1,5"', " 3", "x"])


@given(st.lists(st.tuples(texts, numerals, numerals), min_size=1, max_size=3))
@settings(max_examples=500)
def test_parsing_a_chunk_whole_agrees_with_pythons_csv(rows):
    chunk = "".join(f"id,{','.join(row)}\n" for row in rows)
    parser = ChunkParser(Wanted(1, [0, 1], [2, 3], [], 4), ",", NumberReader(".", ","))
    batch = parser.parse(chunk)
    if not {'"e""f"', 'g"', '"', '"h\ni"', '"1,5"', "x"} & set(sum(rows, ())):
        assert batch
    if batch:
        expected = list(csv.reader(io.StringIO(chunk)))
        assert batch.texts[1].to_pylist() == [row[1].strip() for row in expected]
        numbers = [[cell.replace("NA", "") or "nan" for cell in row[2:]] for row in expected]
        np.testing.assert_array_equal(batch.values, np.float32(numbers))


def test_a_token_of_the_users_can_stand_for_missing():
    content = "gene,a,b\nx,1,failed\ny,-999,300.5\n"
    assert "'missing_values'" in refused("not_numeric", content)
    matrix = read(content, missing_values=["failed", "-999"]).matrix
    np.testing.assert_array_equal(matrix, [[1, np.nan], [np.nan, 300.5]])


@given(st.data())
def test_a_mangled_file_is_read_or_refused_but_never_crashes(data):
    content = bytearray(data.draw(st.sampled_from(MANGLED)).encode())
    for _ in range(data.draw(st.integers(1, 4))):
        at, length = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 12))
        content[at : at + length] = data.draw(st.text('\t\n ,;"#!1x', max_size=3)).encode()
    as_samples = data.draw(st.booleans())
    with suppress(Refusal):
        result = read(CLEAN, [bytes(content)]) if as_samples else read([bytes(content)])
        assert result.matrix.index.is_unique
        assert result.matrix.columns.is_unique
