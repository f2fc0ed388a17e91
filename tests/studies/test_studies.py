import hashlib
import io
import json
import zipfile

import pytest
from playwright.sync_api import sync_playwright

from tests.support.api import expect, problem
from tests.support.cohorts import (
    CLASS,
    CONTINUOUS,
    SURVIVAL,
    selection_of,
    simulated_frames,
    upload_frames,
)
from tests.support.processes import eventually
from tests.support.references import gmt, load
from tests.support.requirements import program

EXPRESSION, SAMPLES = simulated_frames()
SHORT = {"evaluation": {"validation": {"folds": 3}}, "rules": {"permutations": 0}}
ONLY_THE_SCORE = {"skip": ["model", "marker_statistics", "rule_set"]}


def steps(study):
    return {step["kind"]: step for step in study["result"]["steps"]}


def bundle(api, study):
    return zipfile.ZipFile(io.BytesIO(api.get(f"{study['url']}/bundle").content))


def test_a_study_is_a_parent_of_ordinary_jobs_and_its_bundle_reproduces_it(api, dataset):
    request = selection_of(dataset, method="panel", compare=[{"name": "filter", "max_features": 1}])
    study = api.run("studies", request | SHORT)
    result, done = study["result"], steps(study)
    assert result["summary"][0] == "There is a moderate signal."
    assert "No gene sets" in done["enrichment"]["reason"]
    assert [kind for kind in done if done[kind]["status"] == "succeeded"] == [
        "selection",
        "evaluation",
        "marker_statistics",
        "rule_set",
        "model",
    ]

    own, other = (
        expect(api.get(f"/v1/evaluations/{each['evaluation_id']}"), 200)
        for each in result["methods"]
    )
    assert (own["parent_id"], own["result"]["metrics"]) == (study["id"], result["metrics"])
    assert api.table(own, "predictions")["fold"].equals(api.table(other, "predictions")["fold"])
    assert result["methods"][1]["difference"]["high"] < 0
    alone = api.run("evaluations", own["request"])
    assert alone["result"] == own["result"]

    archive = bundle(api, study)
    manifest = json.loads(archive.read("manifest.json"))
    digests = {
        name: hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()[:-1]
    }
    assert {file["name"]: file["sha256"] for file in manifest["files"]} == digests
    assert archive.read("report.html") == api.get(f"{study['url']}/report").content
    assert archive.read("model.json") == api.get(f"/v1/models/{result['model_id']}/export").content
    again = bundle(api, api.run("studies", manifest["request"]))
    for name in digests:
        if name.startswith(("tables/", "figures/", "results/", "model")):
            assert again.read(name) == archive.read(name), name

    assert study["id"] in problem(api.delete(own["url"]), 409, "in_use")
    assert alone["id"] in problem(api.delete(study["url"]), 409, "in_use")
    expect(api.delete(study["url"], params={"cascade": True}), 204)
    for gone in own, alone:
        problem(api.get(gone["url"]), 404, "not_found")


def test_cancelling_a_study_takes_its_steps_with_it(embedded_api):
    api = embedded_api
    dataset = upload_frames(api, EXPRESSION, SAMPLES)
    slow = {"evaluation": {"validation": {"permutations": 1000}}}
    study = api.submit("studies", selection_of(dataset) | slow)
    [running] = eventually(lambda: expect(api.get("/v1/evaluations"), 200)["items"])
    [selection] = expect(api.get("/v1/selections"), 200)["items"]
    problem(api.post("/v1/models", json={"selection_id": selection["id"]}), 409, "not_ready")
    assert study["id"] in problem(api.post(f"/v1/jobs/{running['id']}/cancel"), 409, "in_use")
    expect(api.post(f"/v1/jobs/{study['id']}/cancel"), 200)
    assert [job["kind"] for job in expect(api.get("/v1/jobs"), 200)["items"]] == [
        "study",
        "dataset",
    ]


@pytest.mark.parametrize(
    ("outcome", "method", "phrases"),
    [
        (
            SURVIVAL,
            "ibcga",
            ["Survival by out-of-fold risk", "at each size", "Rules describe classes"],
        ),
        (CONTINUOUS, "pso", ["Predictions for patients", "swarm&#39;s progress", "20 particles"]),
        (CLASS, "jcd", ["Bridges cliques", "The candidate pairs", "200 permutations"]),
    ],
    ids=["ibcga", "pso", "jcd"],
)
def test_each_method_has_its_own_figures_and_methods_paragraph(
    embedded_api, outcome, method, phrases
):
    request = selection_of(upload_frames(embedded_api, EXPRESSION, SAMPLES), outcome, method)
    study = embedded_api.run("studies", request | SHORT | {"skip": ["marker_statistics", "model"]})
    report = embedded_api.get(f"{study['url']}/report").text
    assert [
        phrase for phrase in [*phrases, "should not be quoted", "(3 folds)"] if phrase not in report
    ] == []


def test_noise_is_called_noise_and_a_step_that_cannot_run_says_why(embedded_api):
    api, noise = embedded_api, upload_frames(embedded_api, *simulated_frames(effect=0))
    load(api, "gene_sets", gmt({"unrelated": ["TP53", "MYC"]}))
    study = api.run("studies", selection_of(noise, method="panel") | SHORT | ONLY_THE_SCORE)
    assert study["result"]["summary"][0] == "There is no evidence of a signal."
    enrichment = steps(study)["enrichment"]
    assert enrichment["status"] == "failed"
    assert (
        enrichment["reason"]
        == api.get(f"/v1/enrichments/{enrichment['id']}").json()["error"]["detail"]
    )


def test_every_part_is_checked_at_submission(embedded_api):
    dataset = upload_frames(embedded_api, EXPRESSION, SAMPLES)
    for more, code in [
        ({"compare": [{"name": "jcd"}]}, "unusable_data"),
        ({"evaluation": {"models": [{"name": "knn"}]}}, "unsuitable_model"),
    ]:
        problem(
            embedded_api.post("/v1/studies", json=selection_of(dataset, SURVIVAL) | more), 422, code
        )


def test_hostile_names_stay_text_in_a_browser_and_in_the_bundle(embedded_api, tmp_path):
    api = embedded_api
    names = ["<script>alert(1)</script>", "=CMD()", "$x^$", 'x"><img src=http://127.0.0.1:9/x>']
    expression = EXPRESSION.rename(dict(zip(EXPRESSION.index, names, strict=False)))
    samples = SAMPLES.replace({"late": names[0], "early": names[2]}).rename(
        columns={"stage": names[3]}
    )
    load(api, "gene_sets", gmt({name: [*expression.index[:8]] for name in names}), name=names[0])
    load(api, "targets", "mirna\tgene\n" + "".join(f"hsa-miR-1\t{name}\n" for name in names[:3]))
    outcome = {"type": "class", "column": names[3], "positive": names[0]}
    request = selection_of(
        upload_frames(api, expression, samples), outcome, "jcd", external_id=names[0]
    )
    study = api.run("studies", request | SHORT | {"labels": {names[3]: names[0]}})
    assert {step["status"] for step in steps(study).values()} == {"succeeded"}
    archive = bundle(api, study)
    assert b'\n"\'=CMD()",' in archive.read("tables/selection/features.csv")
    assert not any(
        b"<script" in archive.read(name) for name in archive.namelist() if name.endswith(".svg")
    )

    # Without its content policy, which would hide a fault by blocking it.
    report = tmp_path / "report.html"
    report.write_bytes(archive.read("report.html").replace(b"Content-Security-Policy", b"none"))
    happened = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page()
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda detail: happened.append(detail))
        page.on(
            "request", lambda sent: sent.url.startswith(("data:", "file:")) or happened.append(sent)
        )
        page.goto(report.as_uri())
        text = page.inner_text("body")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert page.evaluate("document.scripts.length") == 0
        assert page.evaluate("document.body.scrollWidth <= window.innerWidth")
        browser.close()
    assert happened == []
    assert all(name in text for name in names)
    assert len(widths) > 15
    assert min(widths) > 0


def test_a_study_fills_in_its_request_and_gives_its_steps_the_seed_that_it_drew(api, dataset):
    study = api.run("studies", selection_of(dataset, seed=None) | ONLY_THE_SCORE)
    request = study["request"]
    assert request["evaluation"]["models"] == [{"name": "logistic"}]
    assert request["evaluation"]["validation"]["folds"] == 10
    assert api.run("studies", request)["result"]["metrics"] == study["result"]["metrics"]
