"""Gene lists and rankings against gseapy, each feature on real tables, and a large import."""

import gzip
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import gseapy
import numpy as np
import pandas as pd

from benchmarks.harness import real_expression, spread, timed, warm_server
from tests.support.cohorts import real_samples, upload_real
from tests.support.processes import peak_bytes
from tests.support.references import REAL, load_real, real_file, real_gene_sets


def gene_lists(api):
    """gseapy gets the sets already parsed, and neither side is timed on its first call."""
    sets, rng = real_gene_sets("go_bp"), np.random.default_rng(0)
    genes = sorted(set().union(*sets.values()))
    load_real(api, "go_bp")

    def ours(listed):
        job = api.run("enrichments", {"genes": listed})
        return api.get(f"{job['tables'][0]['url']}/csv"), job

    for size in 20, 200, 2000:
        whole, result, theirs = [], [], []
        for _ in range(6):
            listed = rng.choice(genes, size, replace=False).tolist()
            seconds, peer = timed(gseapy.enrich, listed, sets, background=genes, no_plot=True)
            theirs.append(seconds)
            result.append(timed(api.run, "enrichments", {"genes": listed})[0])
            seconds, (_, job) = timed(ours, listed)
            whole.append(seconds)
        terms = api.table(job, "terms").set_index("term")
        expected = peer.results.set_index("Term")["P-value"]
        assert set(terms.index) == set(expected.index)
        np.testing.assert_allclose(terms.p_value[expected.index], expected, rtol=1e-6)
        theirs, result, whole = (1000 * np.array(times[1:]) for times in (theirs, result, whole))
        print(
            f"{size} genes, {len(terms):,} terms hit: gseapy {spread(theirs)} ms; "
            f"to the result {spread(result)} ms, {median(theirs) / median(result):.1f}x; "
            f"with the whole CSV {spread(whole)} ms, {median(theirs) / median(whole):.1f}x"
        )


def ranking(api, permutations=1000):
    """On colon mismatch-repair status, each on one core. Ours is timed from the request to the
    result; gseapy gets the matrix and the sets in memory."""
    samples = real_samples("colon_mrna")["Mutation_Phenotype"].dropna()
    expression = real_expression("colon_mrna")
    outcome = {"type": "class", "column": samples.name, "positive": "MSI-H"}
    request = {"dataset_id": upload_real(api, "colon_mrna")["id"], "outcome": outcome}
    request |= {"permutations": permutations, "min_term_size": 15}
    for name in "hallmark", "kegg", "reactome":
        own = request | {"gene_sets": [load_real(api, name)["id"]]}
        runs = [timed(api.run, "ranked-enrichments", own | {"seed": seed}) for seed in range(4)]
        ours, result = np.array([seconds for seconds, _ in runs[1:]]), runs[-1][1]["result"]
        theirs, peer = timed(
            gseapy.gsea,
            expression[samples.index],
            real_gene_sets(name),
            samples.tolist(),
            permutation_type="phenotype",
            permutation_num=permutations,
            threads=1,
            no_plot=True,
        )
        print(
            f"{name}: gseapy {theirs:.1f} s for {len(peer.res2d):,} terms; markerlab "
            f"{spread(ours, 2)} s for {result['n_terms']:,}; {theirs / median(ours):.0f}x"
        )


def features(api):
    ids = {}
    for name in "mirbase", "hgnc", "mirtarbase", "targetscan", "kegg", "go_bp", "hmdd":
        seconds, job = timed(load_real, api, name)
        ids[name] = job["id"]
        print(f"upload and import {name}: {seconds:.2f} s")
    studied = pd.read_csv(real_file(REAL["mirtarbase"][1])).miRNA.value_counts().index[:300]

    def report(what, function, *arguments, **options):
        first, *rest = (timed(function, *arguments, **options) for _ in range(4))
        print(f"{what}: first {first[0]:.2f} s, then {median(each[0] for each in rest):.2f} s")
        return first[1]

    for size in 3, 25, 300:
        body = {"mirnas": list(studied[:: 300 // size]), "seed": 1}
        for sets in "kegg", "go_bp":
            request = body | {"gene_sets": [ids[sets]], "targets": [ids["mirtarbase"]]}
            job = report(f"{size} miRNAs, {sets}", api.run, "enrichments", request)
        report("its heat map", api.get, f"/v1/enrichments/{job['id']}/plots/mirna_heat_map/png")
        del body["seed"]
        report(f"{size} miRNAs, look-up", api.post, "/v1/targets/lookup", json=body)
        if size < 300:
            network = report(f"{size} miRNAs, network", api.run, "networks", body)
            for export in "cytoscape", "graphml", "plots/network/png":
                what = f"{network['result']['n_edges']:,} edges, {export}"
                report(what, api.get, f"/v1/networks/{network['id']}/{export}")
    ensembl = {"identifiers": [f"ENSG{number:011}.1" for number in range(100_000, 160_000)]}
    report("resolve 60,000 ids", api.post, "/v1/identifiers/resolve", json=ensembl)


def write_tarbase(path, n_rows):
    """Simulated, in release 9's layout. Nearly every row is another pair: the worst case."""
    rng = np.random.default_rng(0)
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(
            "species\tmirna_name\tmirna_id\tgene_name\tgene_id\tgene_location\ttranscript_id\t"
            "start\tend\texperimental_method\tregulation\ttissue\tcell_line\tarticle_pubmed_id\n"
        )
        for _ in range(n_rows // 100_000):
            draws = rng.integers([2600, 19_000, 10**8], size=(100_000, 3)).tolist()
            file.writelines(
                f"Homo sapiens\thsa-miR-{mirna}-5p\tMIMAT{mirna:07}\tGENE{gene}\tENSG{gene:011}\t"
                f"3UTR\tENST{gene:011}\t{place}\t{place + 22}\tHITS-CLIP\tNegative\tKidney\t"
                "HEK293\t22473208\n"
                for mirna, gene, place in draws
            )


def tarbase(server):
    api = server.admin
    with TemporaryDirectory() as folder:
        write_tarbase(path := Path(folder, "tarbase.tsv.gz"), 5_000_000)
        file = api.upload(path.read_bytes(), path.name)
    [worker] = server.workers
    seconds, job = timed(api.run, "references", {"type": "targets", "name": "big", "files": [file]})
    in_task = max(map(peak_bytes, worker.task_processes()))
    print(
        f"{job['result']['n_rows']:,} rows, {job['result']['n_records']:,} kept: {seconds:.1f} s; "
        f"peak memory {in_task / 1e9:.2f} GB in the task, "
        f"{peak_bytes(worker.popen) / 1e9:.2f} GB in the server"
    )
    for _ in range(2):
        seconds, _ = timed(api.post, "/v1/targets/lookup", json={"mirnas": ["hsa-miR-21-5p"]})
        peak = peak_bytes(worker.popen) / 1e9
        print(f"a look-up in it: {seconds:.2f} s; the server's peak is {peak:.2f} GB")


def main():
    parts = {
        "genes": lambda server: gene_lists(server.admin),
        "ranking": lambda server: ranking(server.admin),
        "features": lambda server: features(server.admin),
        "tarbase": tarbase,
    }
    for name in sys.argv[1:] or parts:
        with warm_server(cores=1) as server:
            parts[name](server)


if __name__ == "__main__":
    main()
