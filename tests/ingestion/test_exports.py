"""One simulated matrix, as each assay's software writes it, but for qPCR's."""

import numpy as np
import pandas as pd
import pytest

from tests.ingestion.reading import assert_matrix, read, refused
from tests.ingestion.writing import lines, workbook, zipped

ND = -np.inf
SAMPLES, FEATURES = ["K01", "K02", "K03"], ["F1", "F2"]
TRUTH = pd.DataFrame([[1200, 0, 3400], [560, 780, 91]], FEATURES, SAMPLES)
INTENSITIES = TRUTH.replace(0, ND)


def by_feature(header, row, *more):
    """The header's and each row's cells are functions of the samples' names, and of the values."""
    rows = (row(name, list(values)) for name, values in TRUTH.iterrows())
    return lines(header, *rows, *more)


def each(pattern):
    return [pattern.format(sample) for sample in SAMPLES]


def by_sample(row):
    return [row(sample, list(TRUTH[sample])) for sample in SAMPLES]


def by_cell(row):
    return [row(sample, name, TRUTH.loc[name, sample]) for sample in SAMPLES for name in FEATURES]


OTHER = [7, 7, 7]
MAXQUANT = by_feature(
    [
        "Protein IDs",
        "Peptides",
        "Intensity",
        *each("Intensity {}"),
        *each("LFQ intensity {}"),
        "Reverse",
    ],
    lambda name, values: [name, "3;1", 21, *OTHER, *values, ""],
    ["F3", 1, 21, *OTHER, *OTHER, "+"],
    ["CON__F4", 1, 21, *OTHER, *OTHER, ""],
)
ADAT = lines(
    "^HEADER",
    *(f"!Field{number}\t{number}" for number in range(400)),
    "^TABLE_BEGIN",
    ["", "", "", "SeqId", *FEATURES],
    ["", "", "", "Type", "Protein", "Hybridization Control Elution"],
    ["PlateId", "SampleId", "SampleType", "", "", ""],
    *by_sample(lambda sample, values: ["P1", sample, "Sample", "", *values]),
    ["P1", "1700", "Calibrator", "", 7, 7],
)


def luminex(**sections):
    rows = [["Program", "xPONENT"], ["Build", "4.3"]]
    for name, scale in sections.items():
        rows += [[], ["DataType:", name], ["Location", "Sample", *FEATURES, "Total Events"]]
        rows += [["1", "Background0", 1, 1, 99], ["2", "Standard1", 9, 9, 99]]
        for change in -1, 1:  # two wells
            rows += by_sample(lambda s, v, a=scale, b=change: ["3", s, *(a * np.array(v) + b), 99])
    return lines(*rows, delimiter=",")


OLINK_TOP = [
    ["Panel", "A", "A", "A", "A"],
    ["Assay", *FEATURES, "Plate ID", "QC Deviation from median"],
    ["Uniprot ID", "P1", "P2", "", "Inc Ctrl"],
    ["OlinkID", "OID1", "OID2", "", ""],
    [],
    *by_sample(lambda sample, values: [sample, *values, "plate 1", 0.1]),
    ["CONTROL_SAMPLE_AS 1", 7, 7, "plate 1", 0.1],
    [],
    ["LOD", 1, 1],
    ["Normalization", "IPC", "IPC"],
]
MWTAB = lines(
    "#METABOLOMICS WORKBENCH",
    *(f"SUBJECT_SAMPLE_FACTORS\t{number}\t{number}" for number in range(400)),
    "MS_METABOLITE_DATA_START",
    by_feature(
        lines(["Samples", *SAMPLES], ["Factors", *each("Diet:{} | Sex:f")]).strip(),
        lambda name, values: [name, *values],
    ).strip(),
    "MS_METABOLITE_DATA_END",
    "METABOLITES_START",
)


def rcc(sample):
    return lines(
        *["<Sample_Attributes>", f"ID,{sample}", "</Sample_Attributes>", "", "<Code_Summary>"],
        "CodeClass,Name,Accession,Count",
        f"Endogenous,F1,NM_1,{TRUTH[sample]['F1']}",
        f"Housekeeping,F2,NM_2,{TRUTH[sample]['F2']}",
        *["</Code_Summary>", "", "<Messages>", "</Messages>"],
    )


# Each has its content, format, unit and values.
EXPORTS = {
    "MaxQuant": (MAXQUANT, "maxquant", "linear", INTENSITIES),
    "MaxQuant through R": (MAXQUANT.replace(" ", "."), "maxquant", "linear", INTENSITIES),
    "MaxQuant without LFQ": (
        by_feature(
            ["Protein IDs", "iBAQ peptides", *each("Intensity {}")], lambda n, v: [n, 7, *v]
        ),
        "maxquant",
        "linear",
        INTENSITIES,
    ),
    "FragPipe": (
        by_feature(
            [
                "Protein",
                "Protein ID",
                *each("{} Intensity"),
                *each("{} MaxLFQ Unique Intensity"),
                *each("{} MaxLFQ Intensity"),
            ],
            lambda name, values: [name, "P1", *OTHER, *OTHER, *values],
            ["contam_sp|P2|X", "P2", *OTHER * 3],
        ),
        "fragpipe",
        "linear",
        INTENSITIES,
    ),
    "MaxQuant's peptides": (
        by_feature(
            ["Sequence", "Leading razor protein", "Score", *each("Intensity {}")],
            lambda n, v: [n, "P1", 7, *v],
        ),
        "maxquant",
        "linear",
        INTENSITIES,
    ),
    "TMT-Integrator": (
        by_feature(
            ["Index", "NumberPSM", "MaxPepProb", "ReferenceIntensity", *SAMPLES],
            lambda n, v: [n, *OTHER, *v],
        ),
        "fragpipe",
        "log",
        TRUTH,
    ),
    "Proteome Discoverer": (
        by_feature(
            ["Accession", "MW [kDa]", "Abundance Ratio: (F1) / (F2)", *each("Abundance: F1: {}")],
            lambda name, values: [name, 7, 7, *values],
        ),
        "proteome_discoverer",
        "linear",
        INTENSITIES.add_prefix("F1: "),
    ),
    "Bio-Plex": (
        lines(
            ["Type", "Well", "Description", "F1", "F2"],
            ["B", "A1", "", 7, 7],
            ["S1", "A2", "", 7, 7],
            *by_sample(lambda sample, values: [f"X{sample}", "B1", sample, *values]),
        ),
        "luminex",
        "linear",
        TRUTH,
    ),
    "Bio-Plex, long": (
        lines(
            ["Analyte", "Type", "Well", "Description", "FI", "Obs Conc"],
            ["F1", "S1", "A1", "top", 7, 7],
            *by_cell(lambda sample, name, value: [name, "X1", "B1", sample, 7, value]),
        ),
        "luminex",
        "linear",
        TRUTH,
    ),
    "DIA-NN": (
        by_feature(
            ["Protein.Group", "Protein.Names", "N.Sequences", *SAMPLES], lambda n, v: [n, "", 7, *v]
        ),
        "diann",
        "linear",
        INTENSITIES,
    ),
    "DIA-NN's report": (
        lines(["Run", "Protein.Group", "PG.MaxLFQ", "RT"], *by_cell(lambda *cell: [*cell, 7]) * 2),
        "diann",
        "linear",
        INTENSITIES,
    ),
    "Spectronaut": (
        by_feature(
            [
                "PG.ProteinGroups",
                *each("[1] {}.raw.PG.NrOfPrecursors"),
                *each("[1] {}.raw.PG.Quantity"),
            ],
            lambda name, values: [name, *OTHER, *values],
        ).replace("\t91", "\tFiltered"),
        "spectronaut",
        "linear",
        INTENSITIES.replace(91, np.nan),
    ),
    "Spectronaut, long": (
        lines(["R.FileName", "PG.ProteinGroups", "PG.Quantity"], *by_cell(lambda *cell: cell)),
        "spectronaut",
        "linear",
        INTENSITIES,
    ),
    "MetaboLights": (
        by_feature(
            [
                "database_identifier",
                "metabolite_identification",
                "mass_to_charge",
                "taxid",
                *SAMPLES,
            ],
            lambda name, values: ["", name, values[0], 9606, *values],
        ).replace("F2", "unknown"),
        "metabolights",
        "linear",
        INTENSITIES.rename({"F2": "560"}),
    ),
    "mwTab": (MWTAB, "mwtab", "linear", INTENSITIES),
    "SomaScan": (ADAT, "somascan", "linear", TRUTH),
    "Luminex": (luminex(Median=3, Result=1, Count=2), "luminex", "linear", TRUTH),
    "Luminex without a curve": (luminex(Median=1, Result=np.nan), "luminex", "linear", TRUTH),
    "Olink, long": (
        lines(
            ["SampleID", "OlinkID", "Assay", "NPX", "Count", "SampleType"],
            *by_cell(lambda sample, name, value: [sample, f"OID{name}", name, value, 7, "SAMPLE"]),
            ["PC1", "OIDF1", "F1", 7, 7, "PLATE_CONTROL"],
        ),
        "olink",
        "log",
        TRUTH,
    ),
    "Olink, wide": (workbook(NPX=[["project"], ["NPX data"], *OLINK_TOP]), "olink", "log", TRUTH),
    "Olink, quantified": (
        workbook(Q=[["project"], ["Quantified data"], *OLINK_TOP]),
        "olink",
        "linear",
        TRUTH,
    ),
    "RCC files": (
        zipped({f"{name}.RCC": rcc(name) for name in SAMPLES}),
        "nanostring",
        "counts",
        TRUTH,
    ),
    "RCC collector": (
        workbook(
            Counts=[
                ["File name", "", "", *each("{}.RCC")],
                ["Sample ID", "", "", *SAMPLES],
                ["Code Class", "Name", "Accession"],
                *(["Endogenous", name, "NM_1", *values] for name, values in TRUTH.iterrows()),
            ]
        ),
        "nanostring",
        "counts",
        TRUTH,
    ),
    "nSolver": (
        by_feature(
            ["Probe Name", "Accession #", "Class Name", "Avg Count", "%CV", *SAMPLES],
            lambda name, values: [name, "NM_1", "Endogenous", 7.5, 7.5, *values],
        ),
        "nanostring",
        "counts",
        TRUTH,
    ),
    "miRDeep2": (
        by_feature(
            ["#miRNA", "read_count", "precursor", "total", *SAMPLES, *each("{}(norm)")],
            lambda name, values: [name, 7, "mir-1", 7, *values, *OTHER],
            ["F2", 7, "mir-2", 7, 1, 1, 1, *OTHER],
        ),
        "mirdeep2",
        "counts",
        TRUTH,
    ),
    "Cuffdiff": (
        by_feature(
            ["tracking_id", "length", *each("{}_FPKM"), *each("{}_conf_lo")],
            lambda name, values: [name, "-", *values, *OTHER],
        ),
        "cufflinks",
        "linear",
        TRUTH,
    ),
    "Cufflinks": (
        zipped(
            {
                f"{sample}/genes.fpkm_tracking": lines(
                    ["tracking_id", "FPKM", "FPKM_conf_lo"],
                    *([*pair, 7] for pair in TRUTH[sample].items()),
                )
                for sample in SAMPLES
            }
        ),
        "cufflinks",
        "linear",
        TRUTH,
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_measure_with_no_option(export):
    content, layout, unit, expected = EXPORTS[export]
    first, second, third = expected.columns
    result = read(content, f"sample,arm\n{third},c\n{first},a\n{second},b\n")
    assert_matrix(result, expected)
    assert (result.dataset.format, result.unit, result.column("arm")) == (layout, unit, list("abc"))


def test_an_export_gives_its_roles_labels_and_base():
    assert read(ADAT).roles == {"F2": "control"}
    assert read(rcc("K01")).roles == {"F2": "reference"}
    assert read(MWTAB).column("Diet") == SAMPLES
    [block] = read(EXPORTS["Olink, wide"][0]).dataset.blocks
    assert (block.log_base, block.unit_reason) == (2, "the file is an Olink export of NPX")


def test_an_rcc_file_is_known_by_the_id_inside_it():
    result = read([("lane1.RCC", rcc("K02")), ("lane2.RCC", rcc("K01"))], "id,arm\nK01,a\nK02,b\n")
    assert result.column("arm") == ["b", "a"]


@pytest.mark.parametrize("content", [MWTAB, rcc("K01")])
def test_a_table_that_lacks_its_closing_line_is_refused(content):
    assert "cut short" in refused(
        "malformed_file", content[: content.rindex("\n", 0, content.index("F2"))]
    )


def test_an_assay_on_two_panels_stays_two_features():
    rows = ["a,OID1,IL6,1", "a,OID2,IL6,2", "a,OID3,TNF,3"]
    result = read(lines("SampleID,OlinkID,Assay,NPX", *rows))
    assert result.matrix["a"].to_dict() == {"IL6 (OID1)": 1, "IL6 (OID2)": 2, "TNF": 3}


def test_a_protein_group_too_long_to_name_keeps_its_first_proteins():
    group = ";".join(f"P{number:05}" for number in range(300))
    first = read(MAXQUANT.replace("F1", group)).matrix.index[0]
    assert group.startswith(f"{first};")
    assert 990 < len(first) <= 1000


def test_logarithms_in_maxquants_columns_are_not_logged_again():
    content = by_feature(
        ["Protein IDs", *each("LFQ intensity {}")], lambda n, v: [n, 22.5, 0, 30.5]
    )
    result = read(content)
    assert (result.unit, result.matrix.iloc[0].tolist()) == ("log", [22.5, ND, 30.5])


def test_options_choose_another_measure_or_section():
    assert (read(MAXQUANT, value_columns="Intensity *").matrix == 7).all(axis=None)
    assert_matrix(read(luminex(Median=3, Result=1), section="Median"), 3 * TRUTH)
    assert "'LFQ intensity K01'" in refused("unknown_column", MAXQUANT, value_columns="Area *")
    assert "'[Values]'" in refused("unknown_section", "[Values]\na,b\nx,1\n", section="Valeus")
    assert "MaxQuant" in refused("unknown_layout", TRUTH.to_csv(), format="maxquant")


def test_the_same_abilities_read_a_format_that_has_no_record():
    table = by_feature(
        ["Compound", "Flag", *each("Area: {}"), *each("Height: {}")],
        lambda name, values: [name, "ok", *values, *OTHER],
        ["F3", "bad peak", "?", "?", "?", *OTHER],
    ).replace("\t91", "\tweak")
    content = f"[Method]\nx\t1\n\n[Peaks]\n{table}\n[Log]\ndone\n"
    result = read(
        content,
        section="Peaks",
        value_columns="Area: *",
        drop_rows={"Flag": ["bad*"]},
        not_detected_values=["weak", "0.0"],
    )
    assert_matrix(result, INTENSITIES.replace(91, ND))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ([*SAMPLES, *each("{} norm"), "total_reads"], lambda values: [*values, *OTHER, 21]),
        ([*each("{}_FPKM"), *each("{}_count"), "padj"], lambda values: [*OTHER, *values, 0.5]),
        ([*each("norm.{}"), *each("raw.{}")], lambda values: [*OTHER, *values]),
        (
            [name for sample in SAMPLES for name in (sample, "call")],
            lambda values: [cell for value in values for cell in (value, "P")],
        ),
        (
            [f"{sample}.{end}" for sample in SAMPLES for end in ("AVG_Signal", "Detection Pval")],
            lambda values: [cell for value in values for cell in (value, 0.01)],
        ),
    ],
)
def test_copies_totals_and_calls_are_no_samples(header, row):
    assert_matrix(read(by_feature(["gene", *header], lambda name, v: [name, *row(v)])), TRUTH)


def test_normal_samples_are_not_taken_for_normalised_copies():
    content = by_feature(["gene", *each("{}_norm"), *each("{}_tum")], lambda n, v: [n, *v, *OTHER])
    assert read(content).matrix.shape == (2, 6)


def test_decoys_and_control_probes_in_any_matrix_are_no_candidates():
    ids = [
        "REV1",
        "CON__P1",
        "sp|P2|X;REV__P3",
        "AFFX-BioB-5_at",
        "ERCC-00002",
        "ERCC1",
        "POS_A(128)",
    ]
    result = read(pd.DataFrame(100, ids, SAMPLES).to_csv())
    assert result.roles == dict.fromkeys(set(ids) - {"REV1", "ERCC1"}, "control")


def test_values_beyond_a_limit():
    content = lines(
        "analyte;a;b;c;d",
        "x;< 3,2;12,5;<6,4;> 1000",
        "y;<LOD;ND;OOR >;*80,5",
        "z;\N{LESS-THAN OR EQUAL TO}0,5;-Inf;;7",
    )
    expected = [[ND, 12.5, ND, 1000], [ND, ND, 80.5, 80.5], [ND, ND, np.nan, 7]]
    result = read(content)
    np.testing.assert_array_equal(result.matrix, expected)
    assert (result.unit, result.limits) == ("linear", {"x": 3.2, "z": 0.5})
    turned = pd.DataFrame([row.split(";") for row in content.splitlines()]).T
    by_row = read(lines(*turned.to_numpy(), delimiter=";"), orientation="samples_in_rows")
    assert by_row.limits == result.limits
    said_missing = read(content, missing_values=["ND", "<LOD"]).matrix
    np.testing.assert_array_equal(said_missing.loc["y", ["a", "b"]], [ND, np.nan])


@pytest.mark.parametrize(
    "name",
    ["LFQ intensity {}", "[1] {}.raw.PG.Quantity", "D:\\runs\\{}.d", "/data/{}.mzML", "{}.RCC"],
)
def test_a_sample_is_known_by_its_bare_name_on_either_side(name):
    dressed, arms = TRUTH.rename(columns=name.format), pd.DataFrame({"arm": list("abc")}, SAMPLES)
    assert read(dressed.to_csv(), arms[::-1].to_csv()).column("arm") == list("abc")
    assert read(TRUTH.to_csv(), arms.rename(name.format).to_csv()).column("arm") == list("abc")
