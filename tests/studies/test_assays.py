"""What each assay measured, from its file to an effect, an estimate and a prediction."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import markerlab
from tests.support.api import expect
from tests.support.cohorts import CLASS, selection_of, tsv
from tests.support.processes import MARKERLAB, environment
from tests.support.servers import ADMIN_KEY
from tests.support.studies import evaluate_study


def cohort(n=200, n_late=100, n_features=60, seed=0):
    """True amounts on a log2 scale, features x samples, with no biology; and the sample table."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"K{seed}{number:03}" for number in range(n)], name="sample")
    features = pd.Index([f"g{number:03}" for number in range(n_features)], name="feature")
    amounts = rng.uniform(5, 11, (n_features, 1)) + rng.normal(0, 0.5, (n_features, n))
    stage = rng.permutation(np.where(np.arange(n) < n_late, "late", "early"))
    return pd.DataFrame(amounts, features, ids), pd.DataFrame({"stage": stage}, ids)


def counted(amounts):
    counts = np.random.default_rng(0).poisson(2**amounts)
    return pd.DataFrame(counts, amounts.index, amounts.columns)


def cycles(amounts, limit=40):
    ct = (36 - amounts).round(3)
    return ct.astype(object).mask(ct > limit, "Undetermined")


@pytest.mark.parametrize(
    ("measure", "options", "corrects_loading"),
    [
        (counted, {"unit": "counts"}, True),
        (cycles, {"unit": "ct"}, True),
        (lambda amounts: 2**amounts, {"unit": "linear"}, False),
        (lambda amounts: 2**amounts / 1e5, {"unit": "linear"}, False),
        (lambda amounts: amounts, {"unit": "log", "log_base": 2}, False),
        (lambda amounts: amounts * np.log10(2), {"unit": "log", "log_base": 10}, False),
    ],
    ids=["counts", "ct", "linear", "small-linear", "log2", "log10"],
)
def test_each_unit_gives_the_fold_change(embedded_api, measure, options, corrects_loading):
    amounts, samples = cohort()
    late = samples["stage"] == "late"
    amounts.loc["g000"] = amounts.loc["g000"] - amounts.loc["g000"].mean() + 7 + 2 * late
    amounts.loc["g001"] = amounts.loc["g001"] - amounts.loc["g001"].mean() + 8 - late
    if corrects_loading:
        amounts += 1.5 * late
    dataset = embedded_api.dataset(tsv(measure(amounts)), tsv(samples), **options)
    request = {"dataset_id": dataset["id"], "outcome": CLASS, "features": ["g000", "g001"]}
    result = embedded_api.run("marker-statistics", request)["result"]
    assert result["effect"] == "log2_fold_change"
    assert [each["effect"] for each in result["markers"]] == pytest.approx([2, -1], abs=0.2)


@pytest.mark.parametrize("unit", ["proportion", "log"])
def test_without_a_known_base_an_effect_is_a_difference(embedded_api, unit):
    amounts, samples = cohort()
    values = amounts / 40
    values.loc["g000"] += 0.16 * (samples["stage"] == "late")
    dataset = embedded_api.dataset(tsv(values), tsv(samples), unit=unit)
    request = {"dataset_id": dataset["id"], "outcome": CLASS, "features": ["g000"]}
    job = embedded_api.run("marker-statistics", request)
    assert job["result"]["effect"] == "difference"
    assert job["result"]["markers"][0]["effect"] == pytest.approx(0.16, abs=0.01)
    assert "fold_change" not in embedded_api.table(job, "markers")


@pytest.mark.parametrize(
    ("measure", "unit"), [(counted, "counts"), (lambda amounts: cycles(amounts - 4, 35), "ct")]
)
def test_more_depth_or_more_rna_in_one_class_gives_chance(measure, unit):
    aucs = []
    for seed in range(3):
        amounts, samples = cohort(seed=seed)
        loading = np.random.default_rng(seed).normal(0, 0.3, len(samples))
        amounts += loading + 1.5 * (samples["stage"] == "late")
        assert roc_auc_score(samples["stage"] == "late", amounts.mean()) > 0.99
        result = evaluate_study(
            measure(amounts), samples, CLASS, unit=unit, seed=seed, evaluation={"baselines": []}
        )
        aucs.append(result.metrics["auc"].value)
    print(f"{unit}: AUC {np.round(aucs, 2)}")
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("absent", ["<LOD", ""])
def test_a_marker_that_no_control_has_is_found(embedded_api, absent):
    amounts, samples = cohort(n=60, n_late=24)
    values = (2**amounts).astype(object)
    values.loc["g007", samples["stage"] == "early"] = absent
    dataset = embedded_api.dataset(tsv(values), tsv(samples), unit="linear")
    selection, evaluation = embedded_api.select_and_evaluate(selection_of(dataset, method="panel"))
    best = selection["result"]["features"][0]
    assert (best["id"], best["detection_rate"]) == ("g007", 0.4)
    assert best["level"] == pytest.approx(
        values.loc["g007", samples["stage"] == "late"].median(), 1e-3
    )
    assert evaluation["result"]["metrics"]["auc"]["value"] > 0.95


def test_a_marker_of_a_class_of_16_among_200_is_found(embedded_api):
    amounts, samples = cohort(n_late=16)
    amounts.loc["g007"] = np.where(samples["stage"] == "late", 5, -20)
    dataset = embedded_api.dataset(tsv(counted(amounts)), tsv(samples), unit="counts")
    selection = embedded_api.run("selections", selection_of(dataset, method="panel"))
    assert selection["result"]["features"][0]["id"] == "g007"


def test_the_outcome_under_another_name_is_no_marker(embedded_api):
    amounts, samples = cohort()
    amounts.loc["g007"] = 1.0 + (samples["stage"] == "late")
    dataset = embedded_api.dataset(tsv(amounts), tsv(samples), unit="log")
    selection, evaluation = embedded_api.select_and_evaluate(selection_of(dataset, method="panel"))
    assert "g007" not in [each["id"] for each in selection["result"]["features"]]
    assert "outcome_in_matrix" in [each["code"] for each in selection["warnings"]]
    assert evaluation["result"]["metrics"]["auc"]["value"] < 0.65


def write_plates(folder, seed):
    """A QuantStudio export in duplicate wells, with a no-template control, and its sample table.

    g000 is eight times higher in late disease, and mostly undetermined in early.
    """
    rng = np.random.default_rng(seed)
    amounts, samples = cohort(n=60, n_late=30, n_features=12, seed=seed)
    late = samples["stage"] == "late"
    ct = 28 - amounts.sub(amounts.mean(axis=1), axis=0)
    ct.loc["g000"] += 8 - 3 * late
    ct.loc["RNU48"] = 20 + rng.normal(0, 0.1, 60)
    ct -= rng.normal(0, 0.4, 60)  # the amount of RNA
    wells = [
        (sample, target, "UNKNOWN", f"{value:.3f}" if value < 35.5 else "Undetermined")
        for (target, sample), mean in ct.stack().items()
        for value in rng.normal(mean, 0.1, 2)
    ] + [("water", target, "NTC", "Undetermined") for target in ct.index]
    lines = ["* Instrument Type = QuantStudio", "", "[Results]"]
    lines += ["Well\tSample Name\tTarget Name\tTask\tQuantity\tCT"]
    lines += [
        f"{number}\t{sample}\t{target}\t{task}\t\t{value}"
        for number, (sample, target, task, value) in enumerate(wells, 1)
    ]
    export, table = folder / f"plates-{seed}.txt", folder / f"samples-{seed}.tsv"
    export.write_text("\n".join(lines))
    table.write_bytes(tsv(samples))
    return export, table, samples["stage"]


def test_a_qpcr_panel_is_chosen_on_one_export_and_applied_to_another(embedded, tmp_path):
    first, first_samples, _ = write_plates(tmp_path, seed=1)
    second, _, stage = write_plates(tmp_path, seed=2)
    assert second.read_text().count("Undetermined") > 40

    with markerlab.Session() as session:
        study = session.study(
            first,
            first_samples,
            outcome="stage",
            positive="late",
            seed=1,
            workers=1,
            skip=["rule_set"],
        )
        in_python = study.model.predict(second)
    assert (study.verdict, study.signature.index[0]) == ("signal", "g000")
    assert "relative to the reference features RNU48" in study.report
    assert (in_python["status"] == "ok").all()
    assert (in_python["predicted"] == stage[in_python.index]).mean() > 0.9

    api = embedded.admin
    known = api.dataset(first.read_bytes(), first_samples.read_bytes())
    remote = api.run("studies", {"dataset_id": known["id"], "outcome": CLASS})["result"]
    body = {"model_id": remote["model_id"], "dataset_id": api.dataset(second.read_bytes())["id"]}
    over_http = api.table(api.run("predictions", body), "predictions").set_index("sample")
    np.testing.assert_allclose(over_http["score"][in_python.index], in_python["score"], rtol=1e-5)
    values = dict.fromkeys(remote["features"], 28) | {"g000": "not_detected", "RNU48": 20}
    tube = {"unit": "ct", "samples": [{"id": "tube", "values": values}]}
    [answer] = expect(api.post(f"/v1/models/{remote['model_id']}/predict", json=tube), 200)[
        "samples"
    ]
    assert (answer["predicted"], answer["imputed"]) == ("early", [])

    def command(*arguments):
        settings = environment(url=embedded.url, api_key=ADMIN_KEY)
        subprocess.run([*MARKERLAB, *map(str, arguments)], env=settings, check=True)

    out, calls = tmp_path / "study", tmp_path / "calls.csv"
    options = "--outcome", "stage", "--positive", "late", "--seed", 1, "--out", out
    command("run", first, first_samples, *options)
    command("predict", markerlab.load_study(out).result["model_id"], second, "--out", calls)
    by_command = pd.read_csv(calls, index_col="sample")
    np.testing.assert_allclose(by_command["score"][in_python.index], in_python["score"], rtol=1e-5)
