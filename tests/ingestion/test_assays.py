"""Real exports, and small inputs that once went wrong, against independent readings by pandas."""

import io
import json
import re
import warnings

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from tests.ingestion.reading import assert_matrix, read, real_file

ND = -np.inf
# By the file's pattern: its unit, its shape, and a function from its path to its values.
READINGS = {}


def reading(pattern, unit, shape):
    def register(function):
        READINGS[pattern] = unit, shape, function
        return function

    return register


def paths(pattern):
    found = sorted(real_file("", ".").glob(pattern))
    assert found, pattern
    return found


def text(path):
    return path.read_text(encoding="latin-1")


def table(path, after="", until=None, **options):
    """From the line that begins with `after`."""
    content = text(path)
    content = content[re.search(f"^{re.escape(after)}", content, re.MULTILINE).start() :]
    content = content[: content.index(until)] if until else content
    delimiter = "\t" if "\t" in content.partition("\n")[0] else ","
    return pd.read_csv(io.StringIO(content), **{"sep": delimiter} | options)


def sheet(path, **options):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return pd.read_excel(path, engine="calamine", **options)


def numbered(frame):
    return frame.set_axis([f"sample_{number + 1}" for number in range(len(frame))])


def columns_like(frame, pattern):
    found = {name: match[1] for name in frame if (match := re.fullmatch(pattern, name))}
    return frame[list(found)].rename(columns=found)


def with_limits(frame):
    return frame.replace(r"^<.*", ND, regex=True).replace(r"^> ?", "", regex=True).astype(float)


def pivoted(rows, sample, feature, value):
    means = rows.groupby([feature, sample])[value].mean().unstack()
    return means.loc[rows[feature].unique(), rows[sample].unique()]


def wells(rows, sample, target, ct):
    """The mean of the wells that rose."""
    rows = rows.dropna(subset=sample)
    cycles = pd.to_numeric(rows[ct], errors="coerce")
    rows = rows.assign(ct=cycles.where(cycles < 40), well=1)
    means = pivoted(rows, sample, target, "ct")
    return means.mask(means.isna() & pivoted(rows, sample, target, "well").notna(), ND)


def plain(path):
    return table(path, index_col=0)


def by_sample(*labels, **options):
    return lambda path: table(path, index_col=0, **options).drop(columns=list(labels)).T


for pattern, unit, shape, function in [
    ("assays/clinical_dates/*", "log", (4, 334), lambda path: plain(path).filter(like="Protein").T),
    (
        "assays/cytokines/*",
        "linear",
        (60, 21),
        lambda path: with_limits(by_sample("condition")(path)),
    ),
    ("assays/diann/report*", "linear", (3502, 40), lambda path: plain(path).iloc[:, 4:]),
    ("assays/metaboanalyst/*", "linear", (142, 12), lambda path: plain(path).drop("Groups")),
    ("assays/methylation/*", "proportion", (600, 6), plain),
    ("assays/mirge/miR*", "counts", (2731, 49), plain),
    ("assays/nanostring_covid/TSCOL*", "log", (143, 308), plain),
    ("assays/nanostring_covid/raw*", "counts", (773, 304), by_sample()),
    ("assays/qpcr_wide/*", "ct", (2, 12), lambda path: numbered(table(path)).T),
    ("assays/single_csv/Data*", "linear", (77, 1080), lambda path: by_sample(sep=";")(path)[:77]),
    ("assays/single_csv/Elias*", "log", (192, 179), by_sample("Class", dtype={"Sample": str})),
    ("assays/omiclearn/*", "linear", (1542, 210), lambda path: numbered(sheet(path)).T[:1542]),
    (
        "assays/metabolomics_xlsx/*",
        "linear",
        (138, 447),
        lambda path: sheet(path, index_col=1).T[11:],
    ),
    ("failing/01*", "linear", (20, 40), by_sample("Relapse")),
    ("failing/02*", "linear", (20, 100), lambda path: table(path, index_col=1).T[2:]),
    ("failing/03*", "counts", (200, 40), lambda path: plain(path).iloc[:, 1:]),
    ("failing/05_repeats.csv", "log", (100, 60), plain),
    ("failing/06*", "linear", (12, 40), by_sample("Weight loss")),
    ("failing/07*", "linear", (12, 40), lambda path: sheet(path, index_col=0).T[1:]),
    ("failing/08*", "linear", (5, 40), lambda path: numbered(table(path)).T[1:-1]),
    ("failing/09*", "proportion", (20, 40), plain),
    ("failing/10*", "ct", (8, 40), plain),
    ("failing/11*.csv", "ct", (8, 40), lambda path: plain(path).replace("Undetermined", ND)),
    (
        "failing/12*",
        "ct",
        (2, 3),
        lambda path: wells(
            table(path, "[Results]", skiprows=1, sep="\t"), "Sample Name", "Target Name", "CT"
        ),
    ),
    ("failing/13*", "ct", (2, 3), lambda path: wells(table(path), "Sample", "Target", "Cq")),
    (
        "failing/14*",
        "ct",
        (2, 3),
        lambda path: wells(table(path, "Well"), "Sample", "Detector", "Ct"),
    ),
    (
        "failing/15*",
        "ct",
        (2, 3),
        lambda path: wells(sheet(path, skiprows=3), "Sample", "Target", "Cq"),
    ),
    ("failing/19*", "counts", (8, 3), lambda path: table(path).set_index("Name").iloc[:, 2:]),
    ("failing/27*", "linear", (8, 4), lambda path: plain(path).iloc[:, 5:]),
    ("failing/32*", "linear", (3, 3), lambda path: with_limits(plain(path))),
    ("failing/36*", "linear", (20, 40), lambda path: rdata.read_rds(path).set_index("gene")),
    ("failing/37*", "linear", (20, 12), plain),
    ("failing/38*", "counts", (6, 3), lambda path: columns_like(plain(path), r"(K\d+)")),
    ("failing/39*", "counts", (6, 3), lambda path: columns_like(plain(path), r"(K\d+)")),
    ("failing/40*", "linear", (6, 2), lambda path: columns_like(plain(path), "(.+)_FPKM")),
]:
    reading(pattern, unit, shape)(function)


@reading("assays/cuffdiff/*", "linear", (16717, 1))
def cufflinks(path):
    return plain(path)[["FPKM"]].set_axis(["genes"], axis=1)


@reading("assays/fragpipe/*", "linear", (1707, 20))
@reading("failing/25*", "linear", (6, 4))
def fragpipe(path):
    proteins = columns_like(plain(path), r"(\S+) Intensity").replace(0, ND)
    return proteins[~proteins.index.str.contains("__")]


@reading("assays/maxquant/*", "linear", (1060, 16))
@reading("failing/23*", "linear", (6, 4))
@reading("failing/24*", "linear", (6, 4))
def maxquant(path):
    proteins = plain(path)
    flags = proteins.filter(["Reverse", "Potential contaminant"]).notna().any(axis=1)
    proteins = proteins[~flags & ~proteins.index.str.match("REV|CON")]
    return columns_like(proteins, "(?:LFQ intensity|Reporter intensity corrected) (.+)").replace(
        0, ND
    )


@reading("assays/spectronaut/APMS*", "linear", (3297, 12))
@reading("failing/26*.csv", "linear", (8, 4))
def spectronaut(path):
    proteins = table(path, index_col=0, na_values="Filtered")
    return columns_like(proteins, r"\[\d+\] (.+)\.raw.*").replace(0, ND)


@reading("assays/kaggle_golub/data*", "linear", (7129, 38))
@reading("failing/30*.csv", "linear", (6, 4))
def values_and_calls(path):
    return columns_like(table(path, index_col=1), r"(K?\d+)")


@reading("assays/luminex/*", "linear", (3, 96))
@reading("failing/31*", "linear", (3, 2))
def luminex(path):
    start = "DataType:,Result" if "DataType:,Result" in text(path) else "DataType:,Net MFI"
    block = re.split("\n,,,|\nDataType", text(path).partition(start)[2])[0]
    rows = pd.read_csv(io.StringIO(block), skiprows=1, index_col="Sample")
    return with_limits(rows.iloc[:, 1:4].T)


@reading("assays/metabolights/a_*", "linear", (4644, 16))
@reading("failing/28*", "linear", (4, 4))
def metabolights(path):
    peaks = table(path, dtype=str)
    ids = peaks["mass_to_charge"].str.strip() + "_" + peaks["retention_time"].str.strip()
    if "metabolite_identification" in peaks:
        ids = peaks["metabolite_identification"].mask(lambda names: names == "unknown", ids)
    return columns_like(peaks.set_axis(ids), r"(Ex.*|K\d+)").astype(float).replace(0, ND)


@reading("assays/mwtab/*", "linear", (142, 12))
@reading("failing/29*", "linear", (2, 3))
def mwtab(path):
    return table(path, "Samples", "MS_METABOLITE_DATA_END", index_col=0).drop("Factors")


@reading("assays/nanostring_rcc/*", "counts", (397, 4))
@reading("failing/18*", "counts", (302, 2))
def rcc(path):
    lanes = sorted(path.parent.glob("*.RCC"))
    return pd.DataFrame(
        {lane.stem: table(lane, "CodeClass", "</Code", index_col="Name")["Count"] for lane in lanes}
    )


@reading("assays/nanostring_table/*", "counts", (68, 25))
@reading("failing/20*", "counts", (8, 3))
def collector(path):
    cells = sheet(path, header=None)
    names = cells[0].str.strip().tolist()
    counts = cells[names.index("Code Class") + 1 :].set_index(1).iloc[:, 2:]
    return counts.set_axis(cells.iloc[names.index("Sample ID"), 3:], axis=1)


@reading("assays/olink_long/Example*", "log", (1, 1))
@reading("assays/olink_long/*.parquet", "log", (1, 1))
@reading("assays/olink_long/serum_npx*", "log", (436, 63))
@reading("failing/04*", "log", (12, 40))
def olink_long(path):
    rows = pd.read_parquet(path) if path.suffix == ".parquet" else table(path)
    return pivoted(rows, "SampleID", "GeneID" if "GeneID" in rows else "Assay", "NPX")


@reading("assays/olink_wide/*.xlsx", "log", (184, 156))
@reading("failing/21*", "log", (5, 8))
def olink_wide(path):
    cells = sheet(path, header=None, index_col=0)
    cells = cells.loc[:, cells.loc["OlinkID"].notna()]
    samples = cells[cells.index.str.fullmatch(r"[ABK]\d+", na=False)]
    return samples.set_axis(cells.loc["Assay"], axis=1).T


@reading("assays/somascan/*", "linear", (5284, 9))
@reading("failing/22*", "linear", (3, 4))
def somascan(path):
    rows = [line.split("\t") for line in text(path).partition("^TABLE_BEGIN\n")[2].splitlines()]
    start, header = rows[0].index("SeqId") + 1, next(row for row in rows if row[0])
    samples = [row for row in rows if row[header.index("SampleType")] == "Sample"]
    values = {row[header.index("SampleId")]: row[start:] for row in samples}
    return pd.DataFrame(values, rows[0][start:])


@reading("assays/qpcr_biomark/*", "ct", (4, 5))
@reading("failing/16*", "ct", (2, 3))
def biomark(path):
    rows = table(path, "ID,")
    return wells(
        rows.assign(Value=rows["Value"].where(rows["Call"] == "Pass")), "Name", "Name.1", "Value"
    )


@reading("assays/qpcr_cfx/CFX*", "ct", (3, 47))
@reading("assays/qpcr_cfx/example*", "ct", (2, 12))
def cfx(path):
    rows = table(path)
    return wells(rows, "Sample", "Target" if rows["Target"].notna().any() else "Fluor", "Cq")


@reading("assays/qpcr_openarray/*", "ct", (756, 6))
@reading("failing/17*", "ct", (2, 3))
def openarray(path):
    rows = table(path)
    names, keys = rows["Assay.Assay Name"], rows.get("Assay.Assay ID", rows["Assay.Assay Name"])
    is_shared = keys.groupby(names).transform("nunique") > 1
    rows["assay"] = names.mask(is_shared, names + " (" + keys + ")")
    return wells(rows, "SampleInfo.SampleID", "assay", "ThroughHole.Ct")


@reading("assays/qpcr_quantstudio/*04.txt", "ct", (1, 2))
@reading("assays/qpcr_quantstudio/example*", "ct", (1, 6))
def quantstudio(path):
    rows = table(path, "Well\tWell Position\tOmit", index_col=False)
    return wells(rows[rows["Task"] == "UNKNOWN"], "Sample Name", "Target Name", "CT")


@reading("assays/qpcr_quantstudio/*.xlsx", "ct", (2, 5))
def quantstudio_workbook(path):
    return wells(sheet(path, skiprows=24, dtype={"Sample": str}), "Sample", "Target", "Cq")


@reading("assays/qpcr_taqman/*", "ct", (191, 1))
def taqman(path):
    return wells(table(path, "# ", usecols=range(8)), "Sample", "Detector", "Ct")


@reading("assays/r_data/GSE*", "log", (359, 103))
def expression_set(path):
    with warnings.catch_warnings(action="ignore"):  # of classes that it has no converter for
        return rdata.read_rda(path)["GSE30009_eset"].assayData["exprs"].to_pandas()


@reading("assays/r_data/Omic*", "counts", (2584, 356))
def data_frame(path):
    with warnings.catch_warnings(action="ignore"):
        [frame] = rdata.read_rda(path).values()
    return frame.set_index("sample").filter(regex="^hsa").T


@pytest.mark.parametrize("pattern", READINGS)
def test_a_file_reads_rightly_with_no_option(pattern):
    unit, shape, function = READINGS[pattern]
    result = read(paths(pattern))
    assert (result.matrix.shape, result.unit) == (shape, unit)
    assert_matrix(result, function(paths(pattern)[0]))


# The expression, its sample table, a column of that, and how many samples then have a value.
COMPANIONS = [
    ("assays/kaggle_golub/data*", "assays/kaggle_golub/actual.csv", "cancer", 38),
    ("assays/metabolights/a_*", "assays/metabolights/s_*", "Factor Value[genotype]", 16),
    ("assays/mirge/miR*", "assays/mirge/pheno*", "condition", 30),
    ("assays/nanostring_covid/raw*", "assays/nanostring_covid/sample*", "Lane.Number", 304),
    ("assays/olink_long/serum_npx*", "assays/olink_long/serum_sample*", "Case_Control", 63),
    ("assays/olink_wide/*.xlsx", "assays/olink_wide/*.csv", "Treatment", 156),
    ("assays/spectronaut/APMS*", "assays/spectronaut/design*", "condition", 6),
    ("failing/07*", "failing/07*", "Class", 40),
    ("failing/18*", "failing/groups.csv", "group", 2),
    ("failing/24*", "failing/groups.csv", "group", 4),
    ("failing/26*.csv", "failing/groups.csv", "group", 4),
    ("failing/27*", "failing/groups.csv", "group", 4),
]


@pytest.mark.parametrize(("expression", "samples", "column", "count"), COMPANIONS)
def test_a_sample_table_finds_its_samples(expression, samples, column, count):
    assert read(paths(expression), paths(samples)).samples[column].count() == count


def test_every_real_file_is_covered():
    patterns = [*READINGS, *(samples for _, samples, *_ in COMPANIONS)]
    covered = {path for pattern in patterns for path in paths(pattern)}
    others = {path.name for path in set(paths("assays/*/*")) - covered}
    assert others == {"iris.sav", "sample_info.xlsx"}


def test_a_real_spss_file_has_its_labels():
    [path] = paths("assays/spss/*")
    expected, _ = pyreadstat.read_sav(path, apply_value_formats=True)
    result = read(path, unit="linear")
    assert_matrix(result, numbered(expected).iloc[:, :4].T)
    assert result.column("Species") == list(expected["Species"])


@pytest.mark.parametrize("number", ["11", "26", "30"])
def test_the_options_that_were_once_needed_change_nothing(number):
    options = json.loads(text(*paths(f"failing/{number}.json")))
    files = paths(f"failing/{number}_*")
    assert_matrix(read(files, **options.get("dataset", options)), read(files).matrix)


def test_small_sample_tables_give_patients_and_survival():
    def beside_plain(number, **options):
        return read(paths("failing/plain.csv"), paths(f"failing/{number}*"), **options)

    repeats = read(paths("failing/05_repeats.csv"), paths("failing/05*samples.csv"))
    assert repeats.dataset.patient_column == "record_id"
    dates = table(*paths("failing/33*"), parse_dates=[1, 2])
    result = beside_plain(33, start_date="surgery_date", end_dates=["last_visit"])
    assert result.column("follow_up_days") == list(
        (dates["last_visit"] - dates["surgery_date"]).dt.days
    )
    assert beside_plain(34).column("os_days") == list(
        table(*paths("failing/34*"), thousands=",")["os_days"]
    )
    result = beside_plain(35)
    assert result.samples.loc["K02", ["os_days", "os_event"]].isna().all()
    assert "'K02'" in result.said["contradictory_survival"]


def test_real_dates_give_follow_up():
    [path] = paths("assays/clinical_dates/*")
    start, end = (
        pd.to_datetime(table(path)[name], format="%d-%b-%y")
        for name in ("Date_of_Surgery", "Date_of_Last_Visit")
    )
    result = read(path, start_date="Date_of_Surgery", end_dates=["Date_of_Last_Visit"])
    np.testing.assert_array_equal(result.samples["follow_up_days"], (end - start).dt.days)
