"""One simulated plate, as each instrument would export it."""

import numpy as np
import pandas as pd
import pytest

from tests.ingestion.reading import assert_matrix, read, refused
from tests.ingestion.writing import lines, workbook

ND = -np.inf
# None is a well that never rose.
WELLS = [
    ("P 1", "miR-9", 24.5),
    ("P 1", "miR-9", 25.5),
    ("P 1", "REF", 18.25),
    ("007", "miR-9", None),
    ("007", "miR-9", None),
    ("007", "REF", 19.5),
    ("P 3", "miR-9", None),
    ("P 3", "miR-9", 36.75),
    ("P 3", "REF", 20.0),
]
EXPECTED = pd.DataFrame(
    [[25, ND, 36.75], [18.25, 19.5, 20]], ["miR-9", "REF"], ["P 1", "007", "P 3"]
)


def wells(empty, row):
    return [
        row(number, sample, target, empty if ct is None else ct)
        for number, (sample, target, ct) in enumerate(WELLS, 1)
    ]


def quantstudio_results(ct="CT"):
    return [
        ["Well", "Omit", "Sample Name", "Target Name", "Task", "Quantity", ct, "Ct Mean", "Notes"],
        *wells("Undetermined", lambda n, *well: [n, "false", *well[:2], "UNKNOWN", "", well[2], 1]),
        [10, "true", "P 1", "REF", "UNKNOWN", "", 33, 1],
        [11, "false", "", "REF", "NTC", "", 38, 1],
        [12, "false", "Std 1", "REF", "STANDARD", 1000, 15, 1],
        [13, "false", "", "", "", "", "", ""],
    ]


PREAMBLE = [f"* Setting number {number} = a few words" for number in range(70)]
SETUP = [["Well", "Sample Name", "Target Name"], *wells("", lambda *well: well[:3])]
CURVES = [["Well", "Cycle", "Rn"], *([1, cycle, 0.5] for cycle in range(500))]
QUANTSTUDIO = lines(
    *PREAMBLE,
    *["", "[Sample Setup]", *SETUP, "", "[Amplification Data]", *CURVES],
    *["", "[Results]", *quantstudio_results(), "", "[Melt Curve Raw Data]", *CURVES],
)
CFX = lines(
    ",Well,Fluor,Target,Content,Sample,Biological Set Name,Cq,Cq Mean",
    *wells("NaN", lambda n, s, t, ct: f",A0{n},SYBR,{t},Unkn-0{n},{s},,{ct},0"),
    ",B01,SYBR,REF,Neg Ctrl,,,N/A,0",
    ",B02,SYBR,REF,Std-01,pool,,12.5,12.5",
)
EXPORTS = {
    "QuantStudio": QUANTSTUDIO,
    "QuantStudio with empty rows": QUANTSTUDIO.replace("\n", "\n\n"),
    "QuantStudio with decimal commas": QUANTSTUDIO.replace(".", ","),
    "QuantStudio workbook": workbook(
        Curves=CURVES, Results=[["Block Type", "96-Well"], [], *quantstudio_results("Cq")]
    ),
    "StepOne workbook": workbook(
        Results=[
            *quantstudio_results("C\N{CYRILLIC SMALL LETTER TE}"),
            [],
            ["Analysis Type", "Singleplex"],
            ["RQ Min/Max Confidence Level", 95],
        ]
    ),
    "two plates pasted together": lines(
        *quantstudio_results()[:4],
        "",
        "Block Type\t96",
        "",
        *quantstudio_results()[:1],
        *quantstudio_results()[4:],
    ),
    "CFX": CFX,
    "CFX with semicolons": CFX.replace(",", ";").replace(".", ","),
    "SDS": lines(
        "SDS 2.4\tRQ Results",
        "",
        ["#", "Pos", "Sample", "Detector", "Task", "Ct", "RQ", "HMD"],
        *wells("Undetermined", lambda n, s, t, ct: [n, f"A{n}", s, t, "Target", ct]),
        "",
        ["PlateID", "NAP", "LPL", "EW", "BPR", "HRN"],
    ),
    "LightCycler 96": lines(
        ["Position", "Sample Name", "Gene Name", "Cq", "Call"],
        *wells("-", lambda n, *well: [f"A{n}", *well, "Positive"]),
    ),
    "OpenArray": lines(
        "Assay.Assay Name,ThroughHole.Ct,ThroughHole.Outlier,SampleInfo.SampleID",
        *wells(40, lambda n, s, t, ct: f"{t},{ct},FALSE,{s}"),
        "REF,5,TRUE,007",
    ),
    "BioMark": lines(
        "Chip Run Filename,run.bml",
        "",
        "Chamber,Sample,Sample,Sample,EvaGreen,EvaGreen,Ct,Ct",
        "ID,Name,Type,rConc,Name,Type,Value,Call",
        *wells(999, lambda n, s, t, ct: f"S0{n}-A01,{s},Unknown,1,{t},Test,{ct},Pass"),
        "S10-A01,007,Unknown,1,miR-9,Test,5.1,Fail",
        "S11-A01,none,NTC,1,miR-9,Test,999,Fail",
    ),
    "a lab's own": lines("Specimen,Gene,Ct", *wells("No Ct", lambda n, s, t, ct: f"{s},{t},{ct}")),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_replicates_are_averaged_and_control_wells_set_aside(export):
    result = read(EXPORTS[export])
    assert_matrix(result, EXPECTED)
    assert (result.unit, result.limits) == ("ct", {"miR-9": 40, "REF": 40})


def test_the_result_says_what_was_left_out_and_options_change_it():
    said = read(QUANTSTUDIO).said["set_aside"]
    assert all(why in said for why in ("blank wells", "omitted wells", "'control_samples'"))
    assert read(QUANTSTUDIO, control_samples="keep").matrix.loc["REF", "Std 1"] == 15
    assert read(QUANTSTUDIO, duplicate_samples="first").matrix.loc["miR-9", "P 1"] == 24.5
    assert list(read(QUANTSTUDIO, drop_rows={"Sample Name": ["p *"]}).matrix) == ["007"]
    strict = read(QUANTSTUDIO, last_cycle=35)
    assert (strict.matrix.loc["miR-9", "P 3"], strict.limits["miR-9"]) == (ND, 35)


def test_an_export_cut_in_a_row_is_refused():
    cut = QUANTSTUDIO[: QUANTSTUDIO.index("UNKNOWN\t\t36.75")]
    assert "cut short" in refused("ragged_row", cut)


def test_wells_of_different_conditions_are_no_replicates():
    content = "Well,Sample,Target,Cq,Biological Set Name\nA1,m1,X,20,day 0\nA2,m1,X,30,day 7\n"
    assert "'Biological Set Name'" in refused("duplicate_id", content)


def plate(*rows):
    return lines("Well,Sample,Target,Task,Ct", *(f"A{n},{row}" for n, row in enumerate(rows)))


def test_plates_are_put_together_unless_they_repeat_a_marker():
    first = plate(
        "a,X,Target,25", "a,R,Endogenous Control,18", "b,X,Target,26", "b,R,Endogenous Control,20"
    )
    second = plate("a,Y,Target,Undetermined", "a,R,Endogenous Control,19", "b,Y,Target,31")
    result = read([first, second])
    expected = pd.DataFrame({"a": [25, 18.5, ND], "b": [26, 20, 31]}, ["X", "R", "Y"])
    assert_matrix(result, expected)
    assert result.roles == {"R": "reference"}
    assert "'a'" in refused("duplicate_id", [first, plate("a,X,Target,30")])


def test_references_are_those_declared_or_else_those_well_known():
    names = ["IL6", "Gapdh", "U6 snRNA-001973", "ACTB-Hs99999903_m1", "cel-miR-39-3p", "TBPL1"]
    content = plate(*(f"a,{name},Target,25" for name in names))
    assert read(content).roles == dict.fromkeys(names[1:4], "reference") | {names[4]: "control"}
    declared = content.replace("IL6,Target", "IL6,Endogenous Control")
    assert read(declared).roles == {"IL6": "reference", names[4]: "control"}
    changed = read(declared, feature_roles={"IL6": "marker", "TBPL1": "reference"})
    assert changed.roles == {"TBPL1": "reference", names[4]: "control"}
    assert "'IL6'" in refused("unknown_feature", content, feature_roles={"il6": "marker"})


@pytest.mark.parametrize(
    ("cells", "values", "last"),
    [
        ("25.5,40,999,0", [25.5, ND, ND, ND], 40),
        ("25.5,42.5,45,", [25.5, 42.5, ND, np.nan], 45),
        ("41.5,40,40,40", [41.5, ND, ND, ND], 45),
        ("25.5,35,35,35", [25.5, ND, ND, ND], 35),
        ("25.5,>38,30,35", [25.5, ND, 30, 35], 38),
        ("-2.5,0,-1,1.5", [-2.5, 0, -1, 1.5], 40),
    ],
)
def test_numbers_that_stand_for_an_empty_well(cells, values, last):
    result = read(f"gene,a,b,c,d\nx,{cells}\n", unit="ct")
    np.testing.assert_array_equal(result.matrix, [values])
    assert result.limits == {"x": last}


def test_a_placeholder_is_not_averaged_with_a_ct():
    content = "gene,a,a,b\nx,25,999,30\nx,27,Undetermined,40\n"
    result = read(content, unit="ct", duplicate_samples="mean", duplicate_features="mean")
    assert result.matrix.to_dict("list") == {"a": [26], "b": [30]}
