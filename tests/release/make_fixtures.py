"""Makes the fixtures beside it with release 0.1.0 (commit 2dd0612), from simulated data.

It runs in a checkout of that commit, whose test helpers it uses:

    PYTHONPATH=. .venv/bin/python PATH/TO/make_fixtures.py

The fixtures are a record of that release. Later code must never make them again.
"""

import json
import lzma
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from runpy import run_path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.support import cohorts, references
from tests.support.api import expect
from tests.support.cohorts import CLASS, CONTINUOUS, PAIRED, SURVIVAL, tsv
from tests.support.processes import MARKERLAB, environment, eventually
from tests.support.requirements import program
from tests.support.servers import embedded_server
from tests.support.stores import running_stores

HERE = Path(__file__).parent
column_digests = run_path(str(HERE / "comparison.py"))["column_digests"]

GRADE = {"type": "class", "column": "grade"}
FEW_FOLDS = {"validation": {"folds": 3}}
N_TRAINING, N_NEW = 60, 14
# No job of the tests can set it off, so nothing is ever sent there.
WEBHOOK = {"url": "http://127.0.0.1:9/hook", "events": ["job.failed"], "kinds": ["reference"]}

FILTER = {"name": "filter", "max_features": 4}
PANEL = {"name": "panel", "preset": "quick", "max_features": 4}
PSO = {"name": "pso", "preset": "quick", "max_features": 5, "iterations": 5}
IBCGA = {"name": "ibcga", "preset": "quick", "min_features": 3, "max_features": 4}
JCD = {"name": "jcd", "preset": "quick", "max_features": 4, "listed_pairs": 20, "shortlist": 20}
BY_NEIGHBOURS = {"preparation": {"imputation": "knn", "scaling": "min_max"}}
HOUSEKEEPERS = references.MIRNAS[30:32]

# name: cohort, outcome, method, more of the selection, the models to freeze (None: its own)
SIGNATURES = {
    "panel": ("log", CLASS, PANEL, {}, [None]),
    "panel grades": ("log", GRADE, PANEL, {}, [None]),
    "panel continuous": ("log", CONTINUOUS, PANEL, {}, [None]),
    "panel survival": ("log", SURVIVAL | {"time_unit": "days"}, PANEL, {}, [None]),
    "filter": (
        "log",
        CLASS,
        FILTER,
        {"where": {"site": ["a", "b"]}, "ranges": {"age": {"min": 41}}},
        ["knn", "naive_bayes", "xgboost", "random_forest", "autoencoder"],
    ),
    "filter grades": ("log", GRADE, FILTER, {}, ["svm", "lda"]),
    "pso": ("log", CLASS, PSO, {}, [None]),
    "pso continuous": ("log", CONTINUOUS, PSO, {}, [None]),
    "ibcga survival": ("log", SURVIVAL, IBCGA, {}, [None]),
    "jcd": ("log", CLASS, JCD, {}, [None]),
    "jcd paired": ("paired", CLASS, JCD, {"tissues": PAIRED}, [None]),
    "neighbours": ("gaps", CLASS, FILTER, BY_NEIGHBOURS, [None]),
    "medians": ("gaps", SURVIVAL, FILTER, {}, ["cox"]),
    "linear": ("linear", CONTINUOUS, FILTER, {}, ["elastic_net"]),
    "size factors": ("counts", CLASS, PANEL, {}, [None]),
    "steady genes": ("counts", CLASS, FILTER, {"preparation": {"reference_count": 2}}, [None]),
    "ct": ("ct", CLASS, FILTER, {"preparation": {"reference_features": HOUSEKEEPERS}}, [None]),
    "joined": ("joined", CLASS, FILTER, {"candidates": {"per_block": True}}, [None]),
}


def simulated_cohorts():
    """By name: the unit, the matrix and the samples. The last patients are for predictions."""
    rng = np.random.default_rng(1)
    log, samples = cohorts.simulated_frames(N_TRAINING + N_NEW, 32, seed=1)
    log.index = pd.Index(references.MIRNAS[:32], name="feature")
    samples["size"] = samples["size"].round(1)
    samples["grade"] = pd.qcut(samples["size"], 3, ["G1", "G2", "G3"])
    samples["age"] = rng.integers(40, 80, len(samples))
    samples["site"] = rng.choice(["a", "b"], len(samples))
    depth = rng.uniform(0.5, 2, len(samples))
    levels = np.vstack([log, rng.normal(5, 0.3, (68, len(samples)))])  # rescaling needs 100 genes
    counts = pd.DataFrame(rng.poisson(2**levels * depth), references.GENES[:100], log.columns)
    paired, tissues = cohorts.paired_frames(N_TRAINING + N_NEW, 12)
    return {
        "log": ("log", log.round(2), samples),
        "gaps": ("log", log.round(2).mask(rng.random(log.shape) < 0.08), samples),
        "linear": ("linear", (2**log).round(1), samples),
        "counts": ("counts", counts.rename_axis("feature"), samples),
        "ct": ("ct", (34 - log + np.log2(depth)).round(2), samples),
        "paired": ("log", paired.round(2), tissues),
    }


class Cohort(NamedTuple):
    training: str  # the ids of two datasets
    new: str
    values: pd.DataFrame  # of the new patients
    units: dict


def import_cohorts(api):
    imported = {}
    for name, (unit, matrix, samples) in simulated_cohorts().items():
        is_new = matrix.columns.str.extract(r"(\d+)", expand=False).astype(int) >= N_TRAINING
        training, new = (
            api.dataset(tsv(matrix.loc[:, kept]), tsv(samples[kept]), unit=unit)["id"]
            for kept in (~is_new, is_new)
        )
        imported[name] = Cohort(training, new, matrix.loc[:, is_new], {"unit": unit})
    mirna, mrna = imported["log"], imported["counts"]
    training, new = (
        api.run("datasets", {"join": pair, "block_names": ["mirna", "mrna"]})["id"]
        for pair in ([mirna.training, mrna.training], [mirna.new, mrna.new])
    )
    units = {"unit": "log", "block_units": {"mrna": "counts"}}
    imported["joined"] = Cohort(training, new, pd.concat([mirna.values, mrna.values]), units)
    return imported


def import_references(api):
    targets, sets = references.invented()
    targets = {mirna: targets[mirna] for mirna in references.MIRNAS[:40]}
    sets = {name: sets[name] for name in ("term 0", "term 1", "term 2", "popular", "planted")}
    diseases = "".join(f"{mirna},Gout\n" for mirna in references.MIRNAS[:6])
    references.load_names(api)
    references.load(api, "targets", references.pairs(targets), evidence="strong")
    references.load(api, "gene_sets", references.gmt(sets))
    references.load(api, "diseases", f"mirna,disease\n{diseases}")


def plates(cohort, model):
    """Bodies for the route that predicts at once: whole profiles, and troubled samples."""

    def sample(name):
        values = json.loads(cohort.values[name].to_json())
        if not model["tissues"]:
            return {"id": name, "values": values}
        control = json.loads(cohort.values[name.replace("T", "N")].to_json())
        return {"id": name, "values": values, "control_values": control}

    markers = [marker["id"] for marker in model["features"]]
    whole = [sample(name) for name in cohort.values.columns[:6]]
    failed, absent, extreme, assay = (sample(name) for name in cohort.values.columns[:4])
    failed["values"][markers[0]] = None
    del absent["values"][markers[1]]
    extreme["values"][markers[0]] = 1e9
    assay["values"] = {
        name: assay["values"][name] for name in markers + model["reference_features"]
    }
    if model["needs_size_factor"]:
        assay["size_factor"] = 1.25
    return [
        cohort.units | {"samples": whole},
        cohort.units | {"samples": [failed, absent, extreme, assay]},
    ]


def prediction_requests(name, imported, shifted):
    cohort, outcome, _, more, _ = SIGNATURES[name]
    plain = {"dataset_id": imported[cohort].new}
    if "tissues" in more:
        plain["tissues"] = more["tissues"]
    requests = [plain | {"outcome": outcome}, plain | {"rescale": True}]
    if name == "panel":
        requests += [
            {"dataset_id": shifted},
            {"dataset_id": shifted, "rescale": True, "case_mix": {"early": 0.3, "late": 0.7}},
            {"dataset_id": imported["linear"].new, "rescale": True},
        ]
    return requests


def use_model(api, model, cohort, requests):
    """What the model answers. Most of its prediction jobs are deleted, to keep the store small."""
    calls = [
        {"request": body, "answer": expect(api.post(f"{model['url']}/predict", json=body), 200)}
        for body in plates(cohort, model["result"])
    ]
    jobs = []
    for request in requests:
        job = api.run("predictions", request | {"model_id": model["id"]})
        tables = {
            table["name"]: expect(api.get(table["url"]), 200)["items"]
            for table in job["tables"]
            if table["name"] in ("predictions", "contributions", "shifts")
        }
        jobs.append({"request": request, "result": job["result"], "tables": tables})
        if model["result"]["model"] != "panel" or "outcome" not in request:
            expect(api.delete(job["url"]), 204)
    return {"id": model["id"], "calls": calls, "jobs": jobs}


def make_models(api, imported, exports):
    log = imported["log"]
    shifted = api.dataset(tsv((log.values * 1.5 + 1).round(2)), unit="log")["id"]
    signatures, models = {}, {}
    for name, (cohort, outcome, method, more, choices) in SIGNATURES.items():
        request = {"dataset_id": imported[cohort].training, "outcome": outcome, "method": method}
        selection = api.run("selections", request | more)
        for choice in choices:
            options = {"baselines": [], "models": [{"name": choice}] if choice else []}
            body = {"selection_id": selection["id"]} | FEW_FOLDS | options
            evaluation = api.run("evaluations", body)
            model = api.run("models", {"evaluation_id": evaluation["id"]})
            title = f"{name}, {model['result']['model']}"
            requests = prediction_requests(name, imported, shifted)
            models[title] = use_model(api, model, imported[cohort], requests)
            models[title]["evaluation_id"] = evaluation["id"]
            (exports / f"{model['id']}.json").write_bytes(api.get(f"{model['url']}/export").content)
            print(title, flush=True)
        signatures[name] = selection["id"]
    return signatures, models


def make_other_jobs(api, imported, signatures, exports):
    """Each remaining kind of job and row."""
    dataset = imported["log"].training
    labels = pd.DataFrame({"ward": np.arange(N_TRAINING) % 2}).rename("s{:04}".format)
    table = api.upload(tsv(labels.rename_axis("sample")))
    api.run("datasets", {"dataset_id": dataset, "samples": [table]})
    panel = {"dataset_id": dataset, "outcome": CLASS, "features": references.MIRNAS[10:13]}
    api.run("evaluations", panel | FEW_FOLDS)
    api.run("models", {"file_id": api.upload(min(exports.iterdir()).read_bytes())})
    api.run("marker-statistics", {"selection_id": signatures["panel survival"]})
    api.run("enrichments", {"genes": references.GENES[40:52]})
    validation = {"fold_column": "site", "permutations": 2}
    options = {"covariates": ["age"], "batch_column": "site", "validation": validation}
    api.run("evaluations", {"selection_id": signatures["panel survival"]} | options)
    assert api.ended(api.submit_dataset(b"feature\ta\ta\ng1\t1\t2\n"))["status"] == "failed"
    cancelled = api.submit("selections", cohorts.selection_of({"id": dataset}, method="ibcga"))
    expect(api.post(f"/v1/jobs/{cancelled['id']}/cancel"), 200)
    expect(api.post("/v1/keys", json={"name": "reader", "role": "read"}), 201)
    expect(api.post("/v1/webhooks", json=WEBHOOK), 201)


def make_study(api, dataset):
    request = {
        "dataset_id": dataset,
        "outcome": CLASS,
        "method": PANEL,
        "compare": [FILTER],
        "evaluation": FEW_FOLDS,
        "external_id": "order-17",
        "labels": {"project": "liver"},
        "seed": 1,
    }
    headers = {"Idempotency-Key": "order-17"}
    study = api.succeeded(expect(api.post("/v1/studies", json=request, headers=headers), 202))
    assert {step["status"] for step in study["result"]["steps"]} == {"succeeded"}
    return {"id": study["id"], "request": request, "headers": headers}


def record_jobs(api):
    jobs = []
    for summary in expect(api.get("/v1/jobs", params={"page_size": 1000}), 200)["items"]:
        job = api.refreshed(expect(api.get(f"/v1/jobs/{summary['id']}"), 200))
        parts = {"study": ["report", "bundle"], "model": ["export"]}.get(job["kind"], [])
        downloads = {part: sha256(api.get(f"{job['url']}/{part}").content) for part in parts}
        jobs.append(
            {
                "envelope": job,
                "tables": {each["name"]: column_digests(api, each) for each in job["tables"]},
                "downloads": {part: digest.hexdigest() for part, digest in downloads.items()},
            }
        )
    return jobs


def leave_unfinished(api, dataset):
    """A study that the server's stop interrupts within its evaluation."""
    request = cohorts.selection_of({"id": dataset}, method=FILTER | {"ranking": "forest"})
    more = {"evaluation": {"validation": {"folds": 6}}, "skip": ["rule_set", "enrichment"]}
    study = api.submit("studies", request | more)

    def a_fold_is_done():
        [newest] = expect(api.get("/v1/evaluations", params={"page_size": 1}), 200)["items"]
        return newest["parent_id"] == study["id"] and newest["progress"]["done"] > 0

    eventually(a_fold_is_done)
    return study["url"]


def tidy_database(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        assert database.execute("SELECT count(*) FROM tasks WHERE status != 'done'").fetchone()[0]
        database.execute("UPDATE webhooks SET secret = 'whsec_AAAA'")
        database.execute("VACUUM")


def postgresql_schema():
    with running_stores() as stores, tempfile.TemporaryDirectory() as folder:
        settings = stores.fresh()
        env = environment(**settings, data_dir=folder, storage_url=folder, api_key="unused")
        subprocess.run([*MARKERLAB, "migrate"], env=env, check=True)
        dump = [program("pg_dump"), "--schema-only", "--no-owner", settings["database_url"]]
        lines = subprocess.check_output(dump, text=True).splitlines()
    kept = [line for line in lines if line and not line.startswith(("--", "\\", "SET ", "SELECT "))]
    return "\n".join(kept) + "\n"


def pack(name, folder, paths):
    """In numbered pieces, so that no file is large: `cat NAME.tar.xz.* | tar xJ` unpacks them."""

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for path in sorted(paths, key=lambda path: path.name):  # like beside like packs best
            archive.add(path, path.relative_to(folder), filter=anonymous)
    packed.seek(0)
    for number, piece in enumerate(iter(lambda: packed.read(350_000), b""), 1):
        (HERE / f"{name}.tar.xz.{number}").write_bytes(piece)


def main(folder):
    exports = folder / "exports"
    exports.mkdir()
    with embedded_server(folder, workers=1, webhook_hosts="127.0.0.1:9") as server:
        api = server.admin
        import_references(api)
        imported = import_cohorts(api)
        study = make_study(api, imported["log"].training)
        signatures, models = make_models(api, imported, exports)
        make_other_jobs(api, imported, signatures, exports)
        answers = {"study": study, "signatures": signatures, "models": models}
        answers["jobs"] = record_jobs(api)
        answers["listings"] = {
            name: expect(api.get(f"/v1/{name}", params={"page_size": 1000}), 200)["items"]
            for name in ("files", "keys", "workspaces", "webhooks", "audit-events")
        }
        answers["unfinished"] = leave_unfinished(api, imported["log"].training)

    tidy_database(folder / "data/markerlab.db")
    stored = [path for path in (folder / "data/storage").rglob("*") if path.is_file()]
    pack("data", folder, [folder / "data/markerlab.db", *stored])
    pack("exports", folder, exports.iterdir())
    (HERE / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode(), preset=9))
    (HERE / "postgresql.sql").write_text(postgresql_schema())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
