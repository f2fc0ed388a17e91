import pytest

from tests.support.api import expect, problem
from tests.support.references import load, load_names

A, STAR, B = "hsa-miR-9000-5p", "hsa-miR-9000-3p", "hsa-miR-9001-5p"


def resolved(api, identifiers, **options):
    body = {"identifiers": identifiers} | options
    return expect(api.post("/v1/identifiers/resolve", json=body), 200)


@pytest.mark.parametrize(
    ("query", "via", "names"),
    [
        ("hsa-mir-9000", "current", [A, STAR]),
        ("hsa-miR-9000", "previous", [A]),
        ("miR-9000*", "previous", [STAR]),
        (" HSA-MIR-9000-5P", "current", [A]),
        ("MIMAT9000003", "accession", [STAR]),
        ("hsa-mir-9001-2", "current", [B]),
        ("hsa-mir-9001", "loci", [B]),
        ("g001", "current", ["G001"]),
        ("OLD1", "previous", ["G001"]),
        ("nick", "alias", ["G001"]),
        ("ENSG00000000002.13", "accession", ["G002"]),
        (102, "accession", ["G002"]),
    ],
)
def test_names_resolve(loaded, query, via, names):
    [item] = resolved(loaded, [query])["items"]
    assert (item["status"], item["via"], item["names"]) == ("resolved", via, names)


def test_ambiguities_and_misses_are_listed(loaded):
    found = resolved(loaded, ["hsa-miR-77", "TWIN", "G001", "GONE", "hsa-miR-1"])
    assert (found["ambiguous"], found["unknown"]) == (["hsa-miR-77", "TWIN"], ["GONE", "hsa-miR-1"])
    assert [item["candidates"] for item in found["items"][:3]] == [
        [A, B],
        ["G001", "G002"],
        ["G002"],
    ]


def test_an_arm_can_be_chosen_and_a_list_shows_what_let_7_means(loaded):
    items = resolved(loaded, ["hsa-mir-9000", "hsa-mir-8000", A], arm="3p")["items"]
    assert [item["names"] for item in items] == [[STAR], ["hsa-miR-8000"], [A]]
    for company, n_arms in ("hsa-mir-9000", 2), ("hsa-miR-9000", 1):
        assert len(resolved(loaded, ["hsa-let-7z", company])["items"][0]["names"]) == n_arms


def test_targets_by_evidence_and_sources_whatever_the_references_call_them(api):
    load_names(api)
    load(api, "targets", "hsa-miR-9000,OLD1\nhsa-miR-9000,G002", name="context", evidence="strong")
    load(api, "targets", f"{A},ENSG00000000001.3\n{A},G003\n{B},G003", name="computed")

    def rows(query="", **body):
        found = expect(api.post(f"/v1/targets/lookup{query}", json=body), 200)
        return [(row["gene"], row["evidence"], row["sources"]) for row in found["items"]]

    every = [
        ("G001", "strong", "computed;context"),
        ("G002", "strong", "context"),
        ("G003", "predicted", "computed"),
    ]
    assert rows(mirnas=["hsa-mir-9000"]) == every
    assert rows("?page_size=1&page_token=1", mirnas=[A]) == every[1:2]
    assert rows(mirnas=[A], min_sources=2) == every[:1]
    assert rows(mirnas=[A], evidence="weak") == [("G001", "strong", "context"), every[1]]
    assert rows(mirnas=[A], evidence="weak", min_sources=2) == []
    assert rows(genes=["2"]) == [every[2]] * 2
    problem(
        api.post("/v1/targets/lookup", json={"mirnas": [A], "min_sources": 3}),
        422,
        "too_few_sources",
    )


@pytest.mark.parametrize("named", [True, False])
def test_diseases_reported_for_a_precursor_are_found_for_its_product(embedded_api, named):
    if named:
        load_names(embedded_api)
    load(
        embedded_api,
        "diseases",
        "mir,disease,pmid,causality\nhsa-mir-9001-1,Gout,1,no\nhsa-mir-9001,Gout,2,yes\n"
        'hsa-mir-9001-2,Gout,2,no\nhsa-mir-9001-2,"Pox, Minor",3,no\nhsa-mir-8000,Gout,4,no\n',
    )
    found = expect(embedded_api.post("/v1/diseases/lookup", json={"mirnas": [B, A]}), 200)
    rows = [list(row.values()) for row in found["items"]]
    assert rows == [[B, "Gout", 2, True, "1;2"], [B, "Pox, Minor", 1, False, "3"]]
    assert found["unused"] == [A]


@pytest.mark.parametrize(
    ("path", "body", "source"),
    [
        ("identifiers/resolve", {"identifiers": [A]}, "mirbase"),
        ("identifiers/resolve", {"identifiers": ["TP53"]}, "hgnc"),
        ("targets/lookup", {"mirnas": [A]}, "mirtarbase"),
        ("diseases/lookup", {"mirnas": [A]}, "hmdd"),
        ("enrichments", {"genes": ["TP53"]}, "reactome"),
        ("networks", {"mirnas": [A]}, "mirtarbase"),
    ],
)
def test_with_no_reference_the_problem_says_how_to_load_one(
    loaded, embedded_api, path, body, source
):
    detail = problem(embedded_api.post(f"/v1/{path}", json=body), 422, "no_reference")
    assert f"markerlab references fetch {source}" in detail
