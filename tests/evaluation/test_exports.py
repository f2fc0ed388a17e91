"""An edited model must not keep its validation."""

import hashlib
import json
import re

import pytest

from tests.support.api import expect
from tests.support.cohorts import selection_of, simulated_frames, upload_frames


@pytest.fixture(scope="module")
def lab(embedded):
    """A client, and the export of a model whose markers' names are not ASCII."""
    expression, samples = simulated_frames(60, 12)
    with embedded.admin.new_workspace() as api:
        dataset = upload_frames(api, expression.rename(lambda name: f"β-{name}"), samples)
        selection = api.run("selections", selection_of(dataset))
        model = api.run("models", {"selection_id": selection["id"]})
        assert model["result"]["performance"]["verified"]
        yield api, api.get(f"{model['url']}/export").text


def imported(api, content):
    return api.ended(api.submit("models", {"file_id": api.upload(content)}))


def swap_classes(file):
    file["description"]["classes"].reverse()


def raise_the_auc(file):
    file["description"]["performance"]["metrics"]["auc"]["value"] = 0.999


def nudge_a_weight(file):
    file["heads"][0]["weights"]["values"][0] *= 1 + 1e-12


@pytest.mark.parametrize("edit", [swap_classes, raise_the_auc, nudge_a_weight])
def test_an_edited_export_is_refused(lab, edit):
    api, text = lab
    file = json.loads(text)
    edit(file)
    job = imported(api, json.dumps(file).encode())
    assert (job["status"], job["error"]["code"]) == ("failed", "digest_mismatch")


def test_a_reformatted_export_keeps_its_digest_and_its_validation(lab):
    api, text = lab
    file = json.loads(text)
    pretty = json.dumps(file, indent=2, sort_keys=True, ensure_ascii=False)
    as_javascript = re.sub(r"(?<=\d)\.0(?=[,\]}])", "", text).replace("e-0", "e-")
    assert "β" in pretty
    assert as_javascript != text
    for content in [
        pretty.replace("\n", "\r\n").encode("utf-8-sig"),
        pretty.encode("utf-16"),
        text.encode("cp1252"),
        as_javascript.encode(),
    ]:
        job = imported(api, content)
        assert job["result"]["performance"]["verified"], job["error"]
        assert not job["warnings"]
        assert expect(api.get(f"{job['url']}/export"), 200) == file


def test_the_digest_is_as_the_manual_says(lab):
    file = json.loads(lab[1].replace("-0.0,", "0.0,").replace("-0.0]", "0.0]"), parse_int=float)
    stated = file.pop("digest")
    canonical = json.dumps(file, sort_keys=True, separators=(",", ":"))
    assert stated == f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def test_a_file_without_a_digest_stays_unverified(lab):
    api, text = lab
    file = json.loads(text)
    del file["digest"]
    swap_classes(file)
    for _ in range(2):
        job = imported(api, json.dumps(file).encode())
        assert job["result"]["performance"]["verified"] is False
        assert [each["code"] for each in job["warnings"]] == ["unverified_performance"]
        file = expect(api.get(f"{job['url']}/export"), 200)
    file["description"]["performance"]["verified"] = True
    assert imported(api, json.dumps(file).encode())["error"]["code"] == "digest_mismatch"
