import gzip
import hashlib
import io
import zipfile

import pandas as pd
import pytest

from markerlab.contracts.problems import Refusal
from markerlab.enrichment.readers.source import Source
from markerlab.runtime.settings import Settings
from markerlab.uploads.files import Limits
from tests.support.api import expect, problem
from tests.support.references import ALIASES, GFF, HGNC, load, submit_reference

A, B = "hsa-miR-9000-5p", "hsa-miR-9001-5p"
MIRTARBASE = (
    "miRTarBase ID,miRNA,Species (miRNA),Target Gene,Target Gene (Entrez ID),Support Type\n"
    f"MIRT1,{A},hsa,G1,101.0,Functional MTI\n"
    f"MIRT2,{B},hsa,G2,102.0,Functional MTI (Weak)\n"
    f"MIRT3,{B},hsa,G3,103.0,Non-Functional MTI\n"
    "MIRT4,mmu-miR-1a-3p,mmu,G4,104.0,Functional MTI\n"
)
FAMILIES = (
    "miR family\tSeed+m8\tSpecies ID\tMiRBase ID\n"
    f"miR-9000\tAAAAAAA\t9606\t{A}\nmiR-9001\tCCCCCCC\t9606\t{B}\nmiR-9000\tAAAAAAA\t10090\tmmu-miR-1\n"
)
VALIDATED = {(A, "G1", "strong"), (B, "G2", "weak")}
PREDICTED = {(A, "G1", "predicted"), (B, "G2", "predicted")}


def zipped(*contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.txt", content)
    return buffer.getvalue()


def workbook(text):
    pd.read_csv(io.StringIO(text)).to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


LAYOUTS = {
    "mirtarbase": ([MIRTARBASE], VALIDATED),
    "gzip": ([gzip.compress(MIRTARBASE.encode())], VALIDATED),
    "zip": ([zipped(MIRTARBASE)], VALIDATED),
    "workbook": ([workbook(MIRTARBASE)], VALIDATED),
    "unicode text": ([MIRTARBASE.replace(",", "\t").encode("utf-16")], VALIDATED),
    "spreadsheet": (
        [
            "\ufeffMy targets;;\r\n\r\n"
            + MIRTARBASE.replace(",", ";").replace("\n", "\r\n;;;;;\r\n")
        ],
        VALIDATED,
    ),
    "tarbase 9": (
        [
            "species\tmirna_name\tmirna_id\tgene_name\tgene_id\texperimental_method\tregulation\n"
            f"Homo sapiens\t{A}\tMIMAT1\tG1\tENSG1\tLuciferase Reporter Assay\tNegative\n"
            f"Homo sapiens\t{B}\tMIMAT2\tG2\tNA\tHITS-CLIP\tNegative\n"
        ],
        VALIDATED,
    ),
    "tarbase 8": (
        [
            "geneId\tgeneName\tmirna\tspecies\tmethod\tpositive_negative\tup_down\n"
            f"ENSG1\tG1(hsa)\t{A}\tHomo sapiens\tWestern Blot\tPOSITIVE\tDOWN\n"
            f"ENSG2\tG2\t{B}\tHomo sapiens\tPAR-CLIP\tPOSITIVE\tDOWN\n"
            f"ENSG3\tG3\t{B}\tHomo sapiens\tqPCR\tNEGATIVE\tNA\n"
        ],
        VALIDATED,
    ),
    "targetscan sites": (
        [
            "Gene ID\tGene Symbol\tTranscript ID\tGene Tax ID\tmiRNA\tSite Type\n"
            f"ENSG1.2\tG1\tT1\t9606\t{A}\t3\nENSG1.2\tG1\tT1\t9606\t{A}\t2\n"
            f"ENSG2.2\tG2\tT2\t9606\t{B}\t3\nENSG3.2\tG3\tT3\t9598\tptr-miR-1\t3\n"
        ],
        PREDICTED,
    ),
    "targetscan families": (
        [
            "miR Family\tGene ID\tGene Symbol\tSpecies ID\nmiR-9000\tENSG1\tG1\t9606\n"
            "miR-9001\tENSG2\tG2\t9606\nmiR-9001\tENSG3\tG3\t10090\n",
            FAMILIES,
        ],
        PREDICTED,
    ),
    "taxa as floats": (
        [FAMILIES.replace("9606", "9606.0"), "seed_m8\tgene_symbol\nAAAAAAA\tG1\nCCCCCCC\tG2\n"],
        PREDICTED,
    ),
    "a score missing": (
        [f"mirna,ensembl_gene_id,interaction_score\n{A},G1,1\n{B},G2,1\n{B},G3,n/a\n"],
        PREDICTED,
    ),
    "seeds": ([FAMILIES, "seed_m8\tgene_symbol\nAAAAAAA\tG1\nCCCCCCC\tG2\n"], PREDICTED),
    "microcosm": (
        [
            "##source-version miRanda 3.0\n##created on:2007-11-01\n\n"
            "##GROUP\tSEQ\tMETHOD\tTRANSCRIPT_ID\tEXTERNAL_NAME\n"
            f"Similarity\t{A}\tmiRanda\tT1\tG1\nSimilarity\t{B}\tmiRanda\tT2\tG2\n"
            f"Similarity\t{B}\tmiRanda\tT3\t\nSimilarity\tmmu-miR-1\tmiRanda\tT3\tG3\n"
        ],
        PREDICTED,
    ),
    "microt": (
        [f"mirna\tensembl_gene_id\tinteraction_score\n{A}\tG1\t0.9\n{B}\tG2\t0.7\n{B}\tG3\t0.69\n"],
        PREDICTED,
    ),
    "no headings": ([f"G1\t{A}\nG2\t{B}"], PREDICTED),
    "other headings": ([f'regulator,regulated\n"{A}", G1\n{B},G2\n'], PREDICTED),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_its_positive_human_records(embedded_api, files, expected):
    records = embedded_api.table(load(embedded_api, "targets", *files), "records")
    assert sorted(zip(records.mirna, records.gene, records.evidence, strict=True)) == sorted(
        expected
    )


def test_a_reference_states_its_release_checksum_and_what_was_left_out(api):
    file = api.upload(MIRTARBASE.encode(), "targets_v10.0.csv")
    result = api.run("references", {"type": "targets", "name": "mine", "files": [file]})["result"]
    assert result["release"] == "10.0"
    assert result["sha256"] == hashlib.sha256(MIRTARBASE.encode()).hexdigest()
    assert (result["n_rows"], result["dropped"]) == (4, {"negative": 1, "other_species": 1})
    expect(api.delete(f"/v1/files/{file}"), 204)
    assert load(api, "mirna_names", ALIASES, GFF)["result"]["release"] == "99"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_disease_keeps_its_accents_and_has_plain_spaces(embedded_api, encoding):
    text = f"mir,disease\n{A},Sjögren\xa0Syndrome\n{A},Sjögren Syndrome\n"
    records = embedded_api.table(load(embedded_api, "diseases", text.encode(encoding)), "records")
    assert list(records.disease) == ["Sjögren Syndrome"]


def test_mirbases_annotation_reads_the_same_as_a_paragraph_of_html(embedded_api):
    page = "<p>" + GFF.replace("\n", "<br>") + "</p>"
    plain, wrapped = (load(embedded_api, "mirna_names", text) for text in (GFF, page))
    assert embedded_api.table(wrapped, "records").equals(embedded_api.table(plain, "records"))
    assert wrapped["result"]["release"] == "99"


@pytest.mark.parametrize(("start", "between", "end"), [("", "\n", "\n"), ("<p>", "<br>", "</p>")])
def test_mirbases_table_of_mature_mirnas_gives_old_names(embedded_api, start, between, end):
    rows = [
        f"1\t{A}\thsa-miR-9000;hsa-miR-8999*\tMIMAT9000001\texperimental\tcloned\t\t0",
        f"2\t{B}\t\tMIMAT9000002\texperimental\t\t\t0",
        "3\thsa-miR-9002\t\tMIMAT9000003\texperimental\t\t\t1",
    ]
    job = load(embedded_api, "mirna_names", start + between.join(rows) + end)
    assert embedded_api.table(job, "records").to_numpy().tolist() == [
        ["MIMAT9000001", "previous", "hsa-miR-9000"],
        ["MIMAT9000001", "previous", "hsa-miR-8999*"],
        ["MIMAT9000001", "latest", A],
        ["MIMAT9000002", "latest", B],
    ]
    assert job["result"]["dropped"] == {"withdrawn": 1}


def test_a_workbooks_largest_sheet_is_read_and_the_others_are_counted(embedded_api):
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        pd.DataFrame({"Notes": ["Release 9"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.read_csv(io.StringIO(MIRTARBASE)).to_excel(book, sheet_name="MTI", index=False)
    result = load(embedded_api, "targets", buffer.getvalue())["result"]
    assert (result["n_records"], result["dropped"]["other_sheets"]) == (2, 2)


def test_gmt_loses_its_weights_padding_and_repeats(embedded_api):
    text = "one\tfirst\tA,1.0\tB\tA\t\t\n\nempty\tnone\t\t\ntwo\t\tC\n"
    records = embedded_api.table(load(embedded_api, "gene_sets", text), "records")
    assert records.to_numpy().tolist() == [
        ["one", "first", "A"],
        ["one", "first", "B"],
        ["two", "", "C"],
    ]


@pytest.mark.parametrize(
    ("type", "content", "code", "cause"),
    [
        ("targets", "<!DOCTYPE html><html>", "unknown_layout", "web page"),
        ("targets", HGNC, "unknown_layout", "'mirna' and 'gene'"),
        ("targets", "mirna,gene\n", "empty_reference", "no record"),
        ("targets", FAMILIES, "empty_reference", "no record"),
        ("targets", "seed_m8\tgene_symbol\nAAAAAAA\tG1\n", "missing_file", "miR_Family_Info"),
        ("targets", MIRTARBASE + "MIRT5,hsa-mi", "malformed_file", "2 cells"),
        ("targets", f'mirna,gene\n{A},"G1\n{B},G2\n', "malformed_file", "quote"),
        ("targets", gzip.compress(MIRTARBASE.encode())[:-20], "malformed_file", "cut short"),
        ("targets", zipped(MIRTARBASE, MIRTARBASE), "malformed_file", "one file"),
        ("targets", b"PAR1" + bytes(range(256)), "unsupported_format", "binary"),
        (
            "targets",
            f"mirna,ensembl_gene_id,interaction_score\n{A},G,x",
            "malformed_file",
            "scores",
        ),
        ("gene_sets", MIRTARBASE, "unknown_layout", "GMT"),
        ("gene_sets", MIRTARBASE.replace(",", "\t"), "unknown_layout", "GMT"),
        ("gene_sets", HGNC, "unknown_layout", "GMT"),
        ("gene_sets", GFF, "unknown_layout", "GMT"),
        ("gene_sets", " \n", "empty_file", "empty"),
        ("gene_sets", "one\tfirst\t355\t51,284\n", "malformed_file", "'51,284'"),
        ("gene_sets", 'one\t"first\nline"\tA\tB\n', "malformed_file", "line break"),
        ("targets", MIRTARBASE.replace("101.0", "1.01E+02"), "malformed_file", "'1.01E+02'"),
        ("diseases", f"mir,disease,pmid\n{A},Gout,2E+07\n", "malformed_file", "'2E+07'"),
        ("mirna_names", HGNC, "unknown_layout", "gff3"),
        ("mirna_names", GFF + "chr1\t.\tmi", "malformed_file", "lacks its ID"),
        ("gene_names", HGNC.replace("101", "101,202"), "malformed_file", "no NCBI gene id"),
        ("gene_names", GFF, "unknown_layout", "HGNC"),
        ("diseases", MIRTARBASE, "unknown_layout", "'disease'"),
        ("diseases", f"mirna,gene\n{A},G1\n", "unknown_layout", "'disease'"),
        ("targets", f"mirna,disease\n{A},Gout\n", "unknown_layout", "'gene'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_wrong_or_damaged_file_is_refused_by_name(embedded_api, type, content, code, cause):
    error = embedded_api.ended(submit_reference(embedded_api, type, content))["error"]
    assert error["code"] == code
    assert cause in error["detail"]
    assert "table.tsv" in error["detail"]


def test_a_file_that_expands_past_the_limit_is_refused():
    with pytest.raises(Refusal, match="MAX_EXPANDED_BYTES"):
        Source(
            "big.gz",
            io.BytesIO(gzip.compress(b"a,b\n" * 1000)),
            Limits.of(Settings(max_expanded_bytes=3999)),
        )


def test_the_newest_under_a_name_is_the_default_and_is_then_needed(embedded_api):
    api = embedded_api
    old, new = (load(api, "targets", f"{A},{gene}") for gene in ("OLD", "NEW"))
    network = api.run("networks", {"mirnas": [A]})
    assert (network["request"]["targets"], list(api.table(network, "edges").gene)) == (
        [new["id"]],
        ["NEW"],
    )
    problem(api.delete(f"/v1/references/{new['id']}"), 409, "in_use")
    expect(api.delete(f"/v1/references/{old['id']}"), 204)
