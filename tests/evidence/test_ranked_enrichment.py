"""Ranked enrichment on real cohorts and references, on their shuffles, and on planted pathways."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cohorts import (
    CLASS,
    OVERALL_SURVIVAL,
    STAGE_GROUP,
    real_samples,
    upload_frames,
    upload_real,
    with_shuffles,
)
from tests.support.pathways import gene_sets, pathway_frames, targets
from tests.support.references import gmt, load, load_real, pairs, real_file, real_gene_sets
from tests.support.requirements import real_cohort

pytestmark = pytest.mark.slow
SHUFFLES, COHORTS = 200, 50
REPAIR = {"type": "class", "column": "Mutation_Phenotype", "positive": "MSI-H"}


@pytest.fixture(scope="module")
def api(embedded):
    with embedded.admin.new_workspace() as api:
        for name in "mirbase", "hgnc", "mirtarbase", "hallmark", "kegg":
            load_real(api, name)
        yield api


def ranked(api, requests):
    jobs = [
        api.submit("ranked-enrichments", {"seed": seed} | each)
        for seed, each in enumerate(requests)
    ]
    return [api.succeeded(job)["result"] for job in jobs]


def test_mismatch_repair_goes_with_the_interferon_response(api):
    request = {"dataset_id": upload_real(api, "colon_mrna")["id"], "outcome": REPAIR}
    [result] = ranked(api, [request])
    print(result["conclusion"], *result["top_terms"][:8], sep="\n")
    found = {each["term"]: each for each in result["top_terms"] if each["p_adjusted"] <= 0.05}
    for kind in "ALPHA", "GAMMA":
        assert found[f"HALLMARK_INTERFERON_{kind}_RESPONSE"]["direction"] == "higher"


@pytest.mark.parametrize(
    ("cohort", "outcome"),
    [("colon_mrna", REPAIR), ("kirc_mirna", STAGE_GROUP), ("kirc_mirna", OVERALL_SURVIVAL)],
    ids=["genes", "mirnas", "survival"],
)
def test_shuffled_outcomes_rarely_give_any_term(api, cohort, outcome):
    fields = {field: outcome[field] for field in outcome if field.endswith("column")}
    samples = real_samples(cohort).dropna(subset=[*fields.values()])
    if "tissue" in samples:
        samples = samples.query("tissue == 'tumour'")
    shuffled = with_shuffles(samples, [*fields.values()], SHUFFLES)
    dataset = upload_real(api, cohort, shuffled)
    outcomes = [
        outcome | {field: f"{column}_{number}" for field, column in fields.items()}
        for number in range(SHUFFLES)
    ]
    results = ranked(api, [{"dataset_id": dataset["id"], "outcome": each} for each in outcomes])
    share = np.mean([each["n_significant"] > 0 for each in results])
    print(f"{cohort}, {results[0]['n_terms']} terms: any in {share:.1%} of {SHUFFLES} shuffles")
    assert share <= 0.07


def test_a_planted_pathway_is_found_in_genes_and_through_mirnas(embedded_api):
    api = embedded_api
    load(api, "targets", pairs(targets()))
    load(api, "gene_sets", gmt(gene_sets()))
    datasets = [upload_frames(api, *pathway_frames(80, 0.5, -0.8, seed)) for seed in range(COHORTS)]
    results = ranked(api, [{"dataset_id": each["id"], "outcome": CLASS} for each in datasets])
    terms = pd.DataFrame([term for each in results for term in each["top_terms"]])
    found = terms.query("term == 'planted' and p_adjusted <= 0.05")["molecule"].value_counts()
    print(f"found in {found.to_dict()} of {COHORTS} cohorts")
    assert min(found["gene"], found["mirna"]) >= 0.8 * COHORTS


def regulators_of_pathways(api, precursors):
    """For each KEGG pathway, the ten precursors whose targets it holds most in excess."""
    names = api.post("/v1/identifiers/resolve", json={"identifiers": precursors}).json()["items"]
    table = pd.read_csv(real_file("mirtarbase_hsa_MTI.csv.gz"))
    targets_of = table.groupby("miRNA")["Target Gene"].agg(set)
    sets = {term: set(genes) for term, genes in real_gene_sets("kegg").items()}
    annotated, rows = set().union(*sets.values()), []
    for name in names:
        genes = annotated & set().union(*(targets_of.get(each, ()) for each in name["names"]))
        for term, members in sets.items():
            hits, expected = len(genes & members), len(genes) * len(members) / len(annotated)
            if hits >= 3 and 30 <= len(members) <= 300:
                rows.append((term, name["query"], (hits - expected) / expected**0.5))
    ranked = pd.DataFrame(rows, columns=["term", "id", "z"]).sort_values("z", ascending=False)
    return ranked.groupby("term").head(10)


@pytest.mark.xfail(reason="about three in four are found", raises=AssertionError, strict=False)
def test_real_regulators_of_a_pathway_reveal_it_in_real_profiles(api):
    """In 120 kidney tumours, the ten miRNAs whose targets are richest in a pathway are lowered by
    one standard deviation in a random half."""
    tumours = real_samples("kirc_mirna").query("tissue == 'tumour'").index
    expression = pd.read_csv(real_cohort("kirc_mirna") / "expression.tsv.gz", sep="\t", index_col=0)
    richest = regulators_of_pathways(api, expression.index.tolist())
    candidates = richest.groupby("term")["z"].min().nlargest(COHORTS).index
    requests = []
    for seed, term in enumerate(candidates):
        own = expression[np.random.default_rng(seed).choice(tumours, 120, replace=False)].copy()
        late, regulators = np.arange(120) % 2, richest.loc[richest["term"] == term, "id"]
        own.loc[regulators] -= np.outer(own.loc[regulators].std(axis=1), late)
        samples = pd.DataFrame({"stage": np.where(late, "late", "early")}, own.columns)
        dataset = upload_frames(api, own, samples.rename_axis("sample"))
        requests.append({"dataset_id": dataset["id"], "outcome": CLASS})
    found = [
        any(each["term"] == term and each["p_adjusted"] <= 0.05 for each in result["top_terms"])
        for term, result in zip(candidates, ranked(api, requests), strict=True)
    ]
    print(f"found {sum(found)} of {len(found)} pathways")
    assert np.mean(found) >= 0.8
