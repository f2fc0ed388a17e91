import numpy as np
import pandas as pd
import pytest

from tests.support.api import problem
from tests.support.cohorts import CLASS, selection_of, upload_frames
from tests.support.pathways import (
    PLANTED_GENES,
    PLANTED_REGULATORS,
    gene_sets,
    pathway_frames,
    targets,
)
from tests.support.references import GENES, MIRNAS, gmt, load, pairs


@pytest.fixture(scope="module")
def api(embedded):
    with embedded.admin.new_workspace() as api:
        load(api, "targets", pairs(targets()))
        load(api, "gene_sets", gmt(gene_sets()))
        yield api


@pytest.fixture(scope="module")
def planted(api):
    return upload_frames(api, *pathway_frames(120, gene_shift=1, mirna_shift=-1.2))


def request(dataset, outcome=CLASS, **more):
    return {"dataset_id": dataset["id"], "outcome": outcome, "seed": 1} | more


def significant(api, job):
    terms = api.table(job, "terms").query("p_adjusted <= 0.05")
    return set(terms[["term", "molecule", "direction", "contrast"]].itertuples(False, None))


@pytest.mark.parametrize(
    ("outcome", "contrast"),
    [
        (CLASS, "late"),
        ({"type": "class", "column": "kind"}, "c"),
        ({"type": "continuous", "column": "score"}, "larger values"),
        ({"type": "survival", "time_column": "time", "event_column": "event"}, "shorter survival"),
    ],
    ids=["two classes", "three classes", "continuous", "survival"],
)
def test_the_planted_pathway_is_found_in_genes_and_through_mirnas(api, planted, outcome, contrast):
    found = significant(api, api.run("ranked-enrichments", request(planted, outcome)))
    # A random term may hold several of the planted genes; a module holds none.
    assert {each for each in found if each[3] == contrast and "term" not in each[0]} == {
        ("planted", "gene", "higher", contrast),
        ("planted", "mirna", "lower", contrast),
    }


def test_its_tables_name_what_is_behind_a_term_and_its_request_repeats_it(api, planted):
    job = api.run("ranked-enrichments", request(planted))
    leading = {each["molecule"]: each for each in job["result"]["top_terms"][:2]}
    assert set(leading["gene"]["features"].split(";")) < set(PLANTED_GENES)
    assert set(leading["mirna"]["features"].split(";")[:5]) < set(PLANTED_REGULATORS)
    expression, samples = pathway_frames(120, gene_shift=1, mirna_shift=-1.2)
    expected = expression.T.corrwith((samples["stage"] == "late").astype(float))
    ranking = api.table(job, "ranking").set_index("name")["correlation"]
    np.testing.assert_allclose(ranking[expected.index], expected, atol=0.02)
    assert api.run("ranked-enrichments", job["request"])["result"] == job["result"]
    assert "miRNAs against planted" in api.get(f"{job['plots'][0]['url']}/svg").text


def test_a_pathway_that_only_follows_the_batch_is_not_found(api):
    expression, samples = pathway_frames(160)
    late = (samples["stage"] == "late").to_numpy()
    batch = late ^ (np.arange(160) % 7 == 0)
    expression.loc[GENES[30:60]] += 1.5 * batch
    expression.loc[PLANTED_GENES] += late
    dataset = upload_frames(api, expression, samples.assign(batch=np.where(batch, "b", "a")))
    job = api.run("ranked-enrichments", request(dataset))
    blind = api.run("ranked-enrichments", request(dataset, design={"roles": {"batch": "none"}}))
    assert "batch" in job["result"]["held_fixed"]
    assert {each[0] for each in significant(api, job) if "term" not in each[0]} == {"planted"}
    assert "module 1" in {each[0] for each in significant(api, blind)}


def test_a_seed_family_counts_once(embedded_api):
    api, (expression, samples) = embedded_api, pathway_frames(120)
    family = [f"hsa-miR-8000{letter}-5p" for letter in "abcdefgh"]
    rise = np.random.default_rng(0).normal(2 * (samples["stage"] == "late"), 1, (8, 120))
    expression = pd.concat([expression.loc[MIRNAS], pd.DataFrame(rise, family, samples.index)])
    load(api, "targets", pairs(targets() | dict.fromkeys(family, GENES[60:90])))
    load(api, "gene_sets", gmt(gene_sets()))
    dataset = upload_frames(api, expression.rename_axis("feature"), samples)
    job = api.run("ranked-enrichments", request(dataset))
    assert job["result"]["collections"][0]["n_features"] == len(MIRNAS) + 1
    assert api.table(job, "ranking")["name"][0] == "/".join(family)
    assert job["result"]["n_significant"] == 0


def test_a_lone_gene_set_competes_with_all_that_was_measured(embedded_api):
    api = embedded_api
    load(api, "targets", pairs(targets()))
    load(api, "gene_sets", gmt({"planted": PLANTED_GENES}))
    dataset = upload_frames(api, *pathway_frames(80, gene_shift=1, mirna_shift=1))
    assert api.run("ranked-enrichments", request(dataset))["result"]["n_significant"] == 2


def test_what_cannot_be_ranked_is_told_why(api, planted):
    def refusal(code, **more):
        return problem(api.post("/v1/ranked-enrichments", json=request(planted, **more)), 422, code)

    assert "references fetch" in refusal("no_reference", gene_sets=[])
    assert "Widen" in refusal("no_terms", min_term_size=99)
    assert "'G000'" in refusal("no_terms", candidates={"include": GENES[:4]})
    assert "of the miRNAs" in refusal("no_terms", candidates={"include": MIRNAS}, evidence="strong")
    job = api.run("ranked-enrichments", request(planted, targets=[]))
    assert [each["molecule"] for each in job["result"]["collections"]] == ["gene"]
    [warning] = job["warnings"]
    assert "miRNAs are left out. This needs a reference of the type 'targets'" in warning["message"]


def test_a_signature_of_mirnas_and_genes_uses_both(api, planted):
    chosen = {"include": [*PLANTED_GENES[:6], *PLANTED_REGULATORS[:4], *GENES[99:], *MIRNAS[20:]]}
    method = {"name": "filter", "max_features": 10}
    selection = api.run("selections", selection_of(planted, method=method, candidates=chosen))
    signature = {each["id"] for each in selection["result"]["features"]}
    assert signature == {*PLANTED_GENES[:6], *PLANTED_REGULATORS[:4]}
    body = {"selection_id": selection["id"]}

    both = api.run("enrichments", body | {"seed": 1})
    assert (both["result"]["molecule"], both["result"]["unused"]) == ("both", [])
    terms = api.table(both, "terms")
    for molecule in "gene", "mirna":
        alone = api.table(api.run("enrichments", body | {"seed": 1, "molecule": molecule}), "terms")
        own = terms[terms["molecule"] == molecule]
        assert own["p_value"].tolist() == alone["p_value"].tolist()
        assert own["term"].iloc[0] == "planted"
    for plot in both["plots"]:
        api.get(f"{plot['url']}/svg").raise_for_status()

    network = api.run("networks", body)
    assert set(api.table(network, "nodes").query("queried")["name"]) == signature
    expected = [
        (mirna, gene)
        for mirna, genes in targets().items()
        for gene in genes
        if signature & {mirna, gene}
    ]
    edges = api.table(network, "edges")[["mirna", "gene"]].itertuples(False, None)
    assert sorted(edges) == sorted(expected)
    assert api.post("/v1/targets/lookup", json=body).json()["n_rows"] == len(expected)

    without = api.run("enrichments", body | {"targets": []})
    assert without["result"]["molecule"] == "gene"
    assert set(without["result"]["unused"]) == set(PLANTED_REGULATORS[:4])
    assert "type 'targets'" in without["warnings"][-1]["message"]


def test_a_study_ranks_all_features_and_leads_its_pathways_with_them(api, planted):
    short = {"evaluation": {"validation": {"folds": 3}, "baselines": []}}
    short["skip"] = ["model", "marker_statistics", "rule_set", "network"]
    body = selection_of(planted, candidates={"include": GENES[25:60]})
    study = api.run("studies", body | short)
    [step] = [each for each in study["result"]["steps"] if each["kind"] == "ranked_enrichment"]
    job = api.get(f"/v1/ranked-enrichments/{step['id']}").json()
    assert [each["n_features"] for each in job["result"]["collections"]] == [600, 150]
    assert api.run("ranked-enrichments", job["request"])["result"] == job["result"]
    report = api.get(f"{study['url']}/report").text
    assert report.index("Higher with late") < report.index("In the signature alone")
    assert "miRNAs that target it are lower with late" in report
