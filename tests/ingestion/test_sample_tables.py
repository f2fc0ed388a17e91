import pandas as pd
import pytest

from tests.ingestion.reading import read, refused


def matrix(*ids):
    return f"gene,{','.join(ids)}\nx{',1' * len(ids)}\ny{',2' * len(ids)}\n"


@pytest.mark.parametrize(
    ("in_matrix", "in_table"),
    [
        ("TCGA-AB-0001-01A-11R-A37G-13", "TCGA-AB-0001-01A"),
        ("TCGA-AB-0001-01A-11R-A37G-13", "tcga-ab-0001"),
        ("TCGA.AB.0001.01A", "TCGA-AB-0001-01"),
        ("TCGA-AB-0001-01", "TCGA-AB-0001-01A-11R"),
        ("TCGA-AB-0001", "TCGA-AB-0001-01"),
        ("X01.a.b", "01-a b"),
        ("01-a b", "X01.a.b"),
        ("M\u00fcller", "Mu\u0308ller"),
        ("Liver_7", "LIVER_7"),
        ("run/bam/S1.sorted.bam", "S1"),
    ],
)
def test_ids_join_across_spellings_and_stay_as_the_matrix_has_them(in_matrix, in_table):
    result = read(matrix(in_matrix, "other"), f"id,arm\nother,b\n{in_table},a\n")
    assert (result.column("sample"), result.column("arm")) == ([in_matrix, "other"], ["a", "b"])


@pytest.mark.parametrize(
    ("in_matrix", "in_table"),
    [("007", "7"), ("CD4+", "CD4-"), ("TCGA-AB-0001-11A", "TCGA-AB-0001-01A"), ("s1", "s10")],
)
def test_different_ids_are_never_joined(in_matrix, in_table):
    result = read(matrix(in_matrix, "other"), f"id,arm\nother,b\n{in_table},a\n")
    assert result.column("arm") == [None, "b"]
    assert [row[0] for row in result.dataset.unmatched] == [in_matrix, in_table]


@pytest.mark.parametrize(
    "table",
    [
        "Clinical data, exported 2024\nid,arm\na,u\nb,v\n",
        "Clinical data, exported 2024\n\ntube,sex,arm\na,f,u\nb,m,v\n",
        "Site:,Lyon\nDate:,today\ntube,age,sex,arm\na,1,f,u\nb,2,m,v\n",
        '"patient" "arm"\n"a" "P 1" "u"\n"b" "P 2" "v"\n',
        "arm,note\na,u,\nb,v,late\n",
    ],
)
def test_the_header_is_found_under_titles_and_as_r_writes_it(table):
    assert read(matrix("a", "b"), table).column("arm") == ["u", "v"]


def test_ids_that_differ_only_in_case_keep_their_own_rows():
    assert read(matrix("a", "A", "b"), "id,arm\nA,1\nb,2\n").column("arm") == [None, 1, 2]


def test_a_tumours_row_is_not_lent_to_its_patients_normal():
    table = "patient_id,barcode,purity\nTCGA-AB-0001,TCGA-AB-0001-01,0.8\n"
    assert read(matrix("TCGA-AB-0001-01A", "TCGA-AB-0001-11A"), table).column("purity") == [
        0.8,
        None,
    ]


def test_tables_by_patient_and_by_sample_join_in_any_order_and_orientation():
    by_patient, by_sample = "who,P2,p1\nage,70,60\nsex,f,m\n", "id,patient\na,P1\nb,P1\nc,P2\n"
    for tables in [by_patient, by_sample], [by_sample, by_patient]:
        assert read(matrix("a", "b", "c"), tables).column("age") == [60, 60, 70]


def test_tables_fill_each_others_gaps_but_neither_wins_a_conflict():
    tables = [("one", "id,age,arm\na,1,x\nb,,y\n"), ("two", "id,age,arm\na,1,x\nb,2,z\n")]
    result = read(matrix("a", "b"), tables)
    assert (result.column("age"), result.column("arm (two)")) == ([1, 2], ["x", "z"])
    assert "arm" not in result.samples
    assert "'arm'" in result.said["conflicting_columns"]


def test_rows_that_disagree_are_refused_or_left_missing():
    table = "id,sex,visit\na,f,1\na,f,2\nb,m,1\n"
    assert "'visit'" in refused("duplicate_id", matrix("a", "b"), table)
    result = read(matrix("a", "b"), table, duplicate_rows="agreeing")
    assert (result.column("sex"), result.column("visit")) == (["f", "m"], [None, 1])


def test_another_cancers_stage_is_never_taken():
    table = (
        "cases.submitter_id,diagnoses.diagnosis_is_primary_disease,diagnoses.stage\n"
        "a,false,IV\na,true,I\nb,false,IV\nb,true,'--\nc,false,IV\n"
    )
    assert read(matrix("a", "b", "c"), table).column("diagnoses.stage") == ["I", None, None]


def test_survival_takes_the_death_of_the_dead_and_the_last_contact_of_the_living():
    table = (
        "id,vital_status,days_to_death,days_to_last_followup\n"
        "a,Dead,100,40\nb,Alive,[Not Applicable],50\nc,Dead,,60\nd,Not Reported,,70\n"
    )
    result = read(matrix(*"abcd"), table)
    assert result.column("os_days") == [100, 50, None, None]
    assert result.column("os_event") == [1, 0, 1, None]


def test_barcodes_outrank_a_tissue_column_that_hides_the_normals():
    result = read(matrix("TCGA-AB-0001-01", "TCGA-AB-0001-11"), "id,tissue\nTCGA-AB-0001,liver\n")
    assert result.column(result.dataset.tissue_column) == ["tumour", "normal"]
    assert result.column("tissue") == ["liver", "liver"]


@pytest.mark.parametrize(
    ("cls", "column", "expected"),
    [
        ("3 2 1\n# ALL AML\n0 1 0\n", "class", ["ALL", "AML", "ALL"]),
        ("3 2 1\n# ALL AML\nAML ALL AML\n", "class", ["AML", "ALL", "AML"]),
        ("3 2 1\n# ALL AML\n1 0 1\n", "class", [1, 0, 1]),  # the two conventions differ
        ("#numeric\n#dose\n0.5 1 2\n", "dose", [0.5, 1, 2]),
    ],
)
def test_cls_labels_go_by_position(cls, column, expected):
    assert read(matrix(*"abc"), cls).column(column) == expected
    assert "3 labels" in refused("no_matching_samples", matrix(*"ab"), cls)


def test_days_that_may_be_thousands_wait_for_the_decimal_mark():
    files = "id,a,b,c\nx,1,2,3\n", "sample\tdays\na\t724\nb\t1.624\nc\tNA\n"
    assert "'1.624'" in read(*files).said["ambiguous_number"]
    assert read(*files).column("days") == ["724", "1.624", None]
    assert read(*files, decimal=",").column("days") == [724, 1624, None]


def test_a_space_or_an_accent_typed_two_ways_is_one_value():
    long = "sample,gene,value,stage\nZoë,x,1,I a\nZoe\u0308,y,2,I a\nb,x,3,I\xa0a\nb,y,4,I\xa0a\n"
    result = read(long, "sample,site\nZoë,left lobe\nb,left\xa0lobe\n")
    assert list(result.matrix) == ["Zoë", "b"]
    assert (result.column("stage"), result.column("site")) == (["I a"] * 2, ["left lobe"] * 2)


THREE = "gene,a,b,c\nx,100,200,300\n"


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%y", "%d.%m.%Y %H:%M", "%Y%m%d", "%B %d %Y"],
)
def test_follow_up_runs_from_one_date_to_the_first_of_the_others(spelling):
    start, death, visit = (
        pd.Timestamp(day).strftime(spelling) for day in ("2020-01-02", "2020-03-15", "2021-01-02")
    )
    table = (
        f"id,surgery,death,visit\na,{start},{death},{visit}\n"
        f"b,{start},,{visit}\nc,{visit},,{start}\n"
    )
    result = read(THREE, table, start_date="surgery", end_dates=["death", "visit"])
    assert result.column("follow_up_days") == [73, 366, None]
    assert "'c'" in result.said["negative_follow_up"]


def test_dates_that_read_two_ways_or_none_are_refused():
    table, options = (
        "id,from,to\na,01/02/2020,01/03/2020\n",
        {"start_date": "from", "end_dates": ["to"]},
    )
    assert "'date_order'" in refused("ambiguous_date", THREE, table, **options)
    for order, days in ("day_first", 29), ("month_first", 1):
        assert read(THREE, table, date_order=order, **options).column("follow_up_days")[0] == days
    assert "'spring'" in refused(
        "not_a_date", THREE, table.replace("01/03/2020", "spring"), **options
    )


@pytest.mark.parametrize(
    "table",
    [
        "sample,vital_status.demographic,days_to_death.demographic,days_to_last_follow_up.diagnoses\n"
        "a,Dead,500,\nb,Alive,,900\n",
        "sample,OS,OS.time\na,1,500\nb,0,900\n",
        "cases.submitter_id,demographic.vital_status,demographic.days_to_death,"
        "follow_ups.days_to_follow_up\na,Dead,500,20\nb,Alive,'--,900\nb,Alive,'--,80\nb,Alive,'--,'--\n",
    ],
)
def test_survival_as_xena_and_the_gdc_spread_it(table):
    result = read(THREE, table)
    assert (result.column("os_days"), result.column("os_event")) == ([500, 900, None], [1, 0, None])


def test_months_under_xenas_names_are_not_called_days():
    assert "os_days" not in read(THREE, "sample,OS,OS.time\na,1,50\nb,0,9\n").samples


def test_the_survival_of_a_living_patient_with_a_day_of_death_is_unknown():
    table = (
        "id,vital_status,days_to_death,days_to_last_follow_up\na,Dead,5,\nb,Alive,6,9\nc,Alive,,7\n"
    )
    result = read(THREE, table)
    assert (result.column("os_days"), result.column("os_event")) == ([5, None, 7], [1, None, 0])
    assert "'b'" in result.said["contradictory_survival"]


def test_thousands_in_a_sample_table_are_read_or_asked_about():
    assert read(THREE, 'id,days\na,"1,203"\nb,95\n').column("days") == [1203, 95, None]
    assert "'decimal'" in read(THREE, "id\tdays\na\t1,203\nb\t95\n").said["ambiguous_number"]


def test_a_record_id_is_a_patient():
    assert read(THREE, "sample,record_id\na,1\nb,1\nc,2\n").dataset.patient_column == "record_id"


def test_a_sample_sheet_may_list_a_case_once_for_each_pooled_sample():
    sheet = (
        "File Name\tCase ID\tSample ID\tSample Type\n"
        "f1.txt\tC3L-1, C3L-1\tC3L-1-02, C3L-1-01\tPrimary Tumor, Primary Tumor\n"
        "f2.txt\tC3L-2\tC3L-2-01\tPrimary Tumor\n"
    )
    files = [(name, "ENSG1\t100\nENSG2\t5\n") for name in ("f1.txt", "f2.txt")]
    result = read(files, [sheet, "case_submitter_id,stage\nC3L-2,II\nC3L-1,I\n"])
    assert (result.column("stage"), set(result.column("Sample Type"))) == (
        ["I", "II"],
        {"Primary Tumor"},
    )
