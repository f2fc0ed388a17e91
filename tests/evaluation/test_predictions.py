"""Frozen models, applied safely."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from tests.support.api import expect, problem
from tests.support.cohorts import (
    CLASS,
    CONTINUOUS,
    PAIRED,
    STAGE_GROUP,
    SURVIVAL,
    TUMOURS,
    paired_frames,
    selection_of,
    simulated_frames,
    tsv,
    upload_frames,
    upload_real,
    with_shuffles,
)
from tests.support.references import load_real

EXPRESSION, SAMPLES = simulated_frames()
# Other patients under the same ids.
NEW, NEW_SAMPLES = simulated_frames(200, seed=9)


def frozen(api, dataset, outcome=CLASS, method="panel", model=None, **more):
    selection = api.run("selections", selection_of(dataset, outcome, method, **more))
    return api.run(
        "models", {"selection_id": selection["id"], "model": model and {"name": model}, "seed": 1}
    )


def markers(model):
    return [marker["id"] for marker in model["result"]["features"]]


def tubes(expression):
    cells = expression.astype(object).where(expression.notna(), None)
    return [{"id": name, "values": cells[name].to_dict()} for name in cells]


def at_once(api, model, samples, unit="log", **more):
    body = {"unit": unit, "samples": samples} | more
    return expect(api.post(f"/v1/models/{model['id']}/predict", json=body), 200)["samples"]


def predicting(model, dataset, **more):
    return {"model_id": model["id"], "dataset_id": dataset["id"]} | more


def predicted(api, model, dataset, **more):
    job = api.run("predictions", predicting(model, dataset, **more))
    return job, api.table(job, "predictions")


def refusal(api, code, model, dataset, **more):
    return problem(api.post("/v1/predictions", json=predicting(model, dataset, **more)), 422, code)


@pytest.fixture(scope="module")
def lab(embedded):
    with embedded.admin.new_workspace() as api:
        training = upload_frames(api, EXPRESSION, SAMPLES)
        yield api, frozen(api, training), training, upload_frames(api, NEW, NEW_SAMPLES)


def test_external_validation_agrees_with_scikit_learn_and_with_predicting_at_once(api, dataset):
    model = frozen(api, dataset)
    job, table = predicted(api, model, upload_frames(api, NEW, NEW_SAMPLES), outcome=CLASS)
    result, late = job["result"], table["actual"] == "late"
    auc = result["metrics"]["auc"]
    assert auc["low"] < auc["value"] == pytest.approx(roc_auc_score(late, table["score"]))
    assert model["result"]["performance"]["metrics"]["auc"]["low"] < auc["high"]
    assert result["metrics"]["sensitivity"]["value"] == pytest.approx(
        recall_score(late, table["predicted"] == "late")
    )
    assert 0.7 < result["calibration"]["slope"] < 1.5
    assert (result["statuses"], result["shift"]["found"]) == ({"ok": 200}, False)

    plate = at_once(api, model, tubes(NEW.loc[markers(model)]))
    assert [sample["probability"] for sample in plate] == pytest.approx(
        table["probability"].tolist()
    )
    assert at_once(api, model, tubes(NEW.iloc[:, [7]])) == [plate[7]]
    rest = [sample["score"] - sum(sample["contributions"].values()) for sample in plate]
    assert np.ptp(rest) < 1e-9
    assert api.delete(f"/v1/models/{model['id']}").status_code == 409


@pytest.mark.parametrize("name", ["panel", "svm", "knn", "naive_bayes", "xgboost", "autoencoder"])
def test_an_imported_model_predicts_identically(embedded, lab, name):
    api, _, training, _ = lab
    selection = api.run("selections", selection_of(training, preparation={"imputation": "knn"}))
    body = {"selection_id": selection["id"], "models": [{"name": name}], "baselines": []}
    evaluation = api.run("evaluations", body | {"validation": {"folds": 3}, "seed": 1})
    model = api.run("models", {"evaluation_id": evaluation["id"]})
    assert model["result"]["performance"]["metrics"] == evaluation["result"]["metrics"]
    exported = api.get(f"/v1/models/{model['id']}/export").content
    assert b"s00" not in exported
    plate = tubes(NEW.iloc[:, :20].mask(NEW.iloc[:, :20] > 10))
    with embedded.admin.new_workspace() as other:
        imported = other.run(
            "models", {"file_id": other.upload(exported.decode().encode("utf-16"))}
        )
        assert imported["result"] == model["result"]
        assert at_once(other, imported, plate) == at_once(api, model, plate)
        again = upload_frames(other, EXPRESSION, SAMPLES)
        assert "120 of these" in refusal(other, "overlaps_training", imported, again, outcome=CLASS)


def test_a_damaged_model_file_is_refused(lab):
    api, model, *_ = lab
    exported = api.get(f"/v1/models/{model['id']}/export").content
    short, newer = json.loads(exported), json.loads(exported) | {"format_version": 99}
    short["description"]["features"].pop()
    del short["digest"]
    for content, cause in [
        (exported[:-9], "not valid JSON"),
        (exported.replace(b'"value":', b'"value":NaN,"was":'), "not valid JSON"),
        (json.dumps(newer).encode(), "format_version"),
        (json.dumps(short).encode(), "do not fit"),
    ]:
        error = api.ended(api.submit("models", {"file_id": api.upload(content)}))["error"]
        assert (error["code"], cause in error["detail"]) == ("invalid_model", True)


def test_one_bad_tube_does_not_fail_a_plate(lab):
    api, model, *_ = lab
    plate, names = tubes(NEW.iloc[:, :6]), markers(model)
    del plate[1]["values"][names[0]]
    plate[2]["values"][names[1]] = None
    plate[3]["values"] |= dict.fromkeys(names[:5])
    plate[4]["values"] = (2 ** NEW.iloc[:, 4]).to_dict()
    plate[5]["values"][names[2]] = -1e30
    answers = at_once(api, model, plate)
    statuses = ["ok", "absent_marker", "ok", "too_many_missing", "out_of_range", "out_of_range"]
    assert [answer["status"] for answer in answers] == statuses
    assert [answer["score"] is None for answer in answers] == [
        status != "ok" for status in statuses
    ]
    assert names[0] in answers[1]["detail"]
    assert answers[2]["imputed"] == [names[1]]
    plate[2]["values"][names[1]] = float(EXPRESSION.loc[names[1]].median())
    assert at_once(api, model, plate[2:3])[0]["score"] == pytest.approx(
        answers[2]["score"], abs=1e-5
    )
    response = api.post(
        f"/v1/models/{model['id']}/predict", json={"unit": "linear", "samples": plate}
    )
    assert "'log'" in problem(response, 422, "wrong_unit")


def test_absent_markers_and_other_units_are_refused_until_they_are_settled(lab):
    api, model, _, new = lab
    first, expected = markers(model)[0], predicted(api, model, new)[1]
    renamed = upload_frames(api, NEW.rename({first: "probe-1"}), NEW_SAMPLES)
    assert first in refusal(api, "absent_marker", model, renamed)
    assert predicted(api, model, renamed, matches={first: "probe-1"})[1].equals(expected)
    ct = api.dataset(tsv(40 - 1.3 * NEW), tsv(NEW_SAMPLES), unit="ct")
    assert "'rescale'" in refusal(api, "wrong_unit", model, ct)
    assert (
        np.corrcoef(predicted(api, model, ct, rescale=True)[1]["score"], expected["score"])[0, 1]
        > 0.99
    )


def test_markers_under_other_names_are_found_through_the_name_tables(embedded_api):
    api, planted = embedded_api, EXPRESSION.index[:4]
    names = ["hsa-miR-21-5p", "hsa-miR-29a-3p", "hsa-miR-122-5p", "hsa-miR-155-5p"]
    accessions = ["MIMAT0000076", "MIMAT0000086", "MIMAT0000421", "MIMAT0000646"]

    def named(ids, expression=NEW, samples=NEW_SAMPLES):
        return upload_frames(api, expression.rename(dict(zip(planted, ids, strict=True))), samples)

    model, other = frozen(api, named(names, EXPRESSION, SAMPLES)), named(accessions)
    expected = predicted(api, model, named(names))[1]
    refusal(api, "absent_marker", model, other)
    load_real(api, "mirbase")
    job, table = predicted(api, model, other)
    assert job["result"]["matches"] == dict(zip(names, accessions, strict=True))
    assert table.equals(expected)
    precursor = named(["hsa-mir-21", *accessions[1:]])
    assert "'hsa-mir-21'" in refusal(api, "ambiguous_marker", model, precursor)
    assert predicted(api, model, precursor, matches={names[0]: "hsa-mir-21"})[1].equals(expected)


def test_a_shift_withholds_calls_but_another_case_mix_does_not(lab):
    api, model, _, new = lab
    for stage in "early", "late":
        assert predicted(api, model, new, where={"stage": [stage]})[0]["result"][
            "statuses"
        ].keys() == {"ok"}
    shifted = upload_frames(api, NEW + 0.8, NEW_SAMPLES)
    job, table = predicted(api, model, shifted, outcome=CLASS)
    assert job["warnings"][0]["code"] == "shifted_cohort"
    assert table[["probability", "predicted"]].isna().all(axis=None)
    assert job["result"]["metrics"]["specificity"]["value"] is None
    assert job["result"]["metrics"]["auc"]["value"] > 0.85
    assert {each["status"] for each in at_once(api, model, tubes(NEW + 0.8))} == {"withheld"}
    rescaled, _ = predicted(api, model, shifted, outcome=CLASS, rescale=True)
    unshifted, _ = predicted(api, model, new, outcome=CLASS)
    accuracies = [job["result"]["metrics"]["accuracy"]["value"] for job in (rescaled, unshifted)]
    assert np.ptp(accuracies) < 0.04


def test_training_patients_are_recognised_however_they_come_back(lab):
    api, model, training, _ = lab
    assert "120 of these" in refusal(api, "overlaps_training", model, training, outcome=CLASS)
    assert predicted(api, model, training)[0]["warnings"][0]["code"] == "overlaps_training"
    mixed = pd.concat([NEW, EXPRESSION.iloc[:, :3].add_prefix("old-", axis=1)], axis=1)
    samples = pd.concat([NEW_SAMPLES, SAMPLES[:3].add_prefix("old-", axis=0)])
    only_markers = upload_frames(api, mixed.loc[markers(model)], samples)
    unlogged = api.dataset(tsv(2**mixed), tsv(samples), unit="linear")
    for again, more in (only_markers, {}), (unlogged, {"rescale": True}):
        detail = refusal(api, "overlaps_training", model, again, outcome=CLASS, **more)
        assert "3 of these" in detail
        assert "'old-s0002'" in detail


def test_counts_of_a_few_markers_need_a_size_factor_or_reference_genes(embedded_api):
    api, rng = embedded_api, np.random.default_rng(0)

    def counted(expression):
        steady = pd.DataFrame(11.0, ["ref1", "ref2"], expression.columns)
        depth = rng.uniform(0.3, 3, expression.shape[1])
        return (2 ** pd.concat([expression, steady]) * depth).round(), depth

    (seen, depth), (new, new_depth) = counted(EXPRESSION), counted(NEW.iloc[:, :30])
    training = api.dataset(tsv(seen), tsv(SAMPLES), unit="counts")
    plain = frozen(api, training)
    whole, few = at_once(api, plain, tubes(new), "counts"), new.loc[markers(plain)]
    assert {each["status"] for each in at_once(api, plain, tubes(few), "counts")} == {
        "cannot_normalise"
    }
    assert "reference" in refusal(
        api, "cannot_normalise", plain, api.dataset(tsv(few), unit="counts")
    )
    factors = new_depth / np.exp(np.log(depth).mean())
    sized = [
        tube | {"size_factor": factor} for tube, factor in zip(tubes(few), factors, strict=True)
    ]
    scores = [
        [each["score"] for each in answers]
        for answers in (whole, at_once(api, plain, sized, "counts"))
    ]
    assert np.corrcoef(scores)[0, 1] > 0.99

    assay = frozen(api, training, preparation={"reference_count": 2})
    assert assay["result"]["reference_features"] == ["ref1", "ref2"]
    small = new.loc[[*markers(assay), "ref1", "ref2"]]
    full, deep = (at_once(api, assay, tubes(each), "counts") for each in (new, 50 * small))
    assert [each["score"] for each in deep] == pytest.approx(
        [each["score"] for each in full], abs=1e-4
    )
    assert (
        at_once(api, assay, tubes(small.drop("ref2")), "counts")[0]["status"] == "cannot_normalise"
    )


def test_survival_at_horizons_matches_what_happens(lab):
    api, _, training, new = lab
    model = frozen(api, training, SURVIVAL)
    job, table = predicted(api, model, new, outcome=SURVIVAL, horizons=[0, 300, 1e9])
    assert job["result"]["metrics"]["c_index"]["low"] > 0.7
    assert job["result"]["risk_groups"]["hazard_ratio"]["low"] > 2
    assert 0.6 < job["result"]["calibration"]["slope"] < 1.6
    assert table["survival_at_1000000000"].isna().all()
    curves = (
        api.table(job, "kaplan_meier").query("time <= 300").groupby("risk_group")["survival"].last()
    )
    expected = table.groupby("risk_group")["survival_at_300"].mean()
    assert expected.to_dict() == pytest.approx(curves.to_dict(), abs=0.1)
    [one] = at_once(api, model, tubes(NEW.iloc[:, :1]), horizons=[300])
    assert one["survival"][0]["probability"] == pytest.approx(table["survival_at_300"][0])
    assert "'survival' outcome" in refusal(
        api, "unsuitable_outcome", model, new, outcome=CONTINUOUS
    )


def test_a_model_searched_on_noise_claims_little(embedded_api):
    api, (expression, samples) = embedded_api, simulated_frames(80, 400)
    noise, new = (
        upload_frames(api, expression, with_shuffles(samples, ["stage"], 3)),
        simulated_frames(50, 400, seed=3)[0],
    )
    spreads = []
    for number in range(3):
        model = frozen(api, noise, CLASS | {"column": f"stage_{number}"}, "pso")
        assert bool(model["warnings"]) == (model["result"]["performance"]["verdict"] != "signal")
        spreads.append(np.std([each["probability"] for each in at_once(api, model, tubes(new))]))
    assert np.mean(spreads) < 0.08


def test_a_paired_model_takes_both_tissues(embedded_api):
    api = embedded_api
    model = frozen(api, upload_frames(api, *paired_frames()), method="jcd", tissues=PAIRED)
    expression, samples = paired_frames(seed=4)
    job, table = predicted(api, model, upload_frames(api, expression, samples), outcome=CLASS)
    assert job["result"]["metrics"]["auc"]["value"] > 0.85
    tumour, normal = tubes(expression[["p000T", "p000N"]])
    both, alone = at_once(api, model, [tumour | {"control_values": normal["values"]}, normal])
    assert (both["score"], alone["status"]) == (pytest.approx(table["score"][0]), "absent_marker")


@pytest.mark.parametrize("method", [{"name": "panel"}, {"name": "filter", "max_features": 3}])
def test_a_model_of_one_array_series_is_validated_on_the_other(embedded_api, method):
    api, outcome = embedded_api, {"type": "class", "column": "vascular_invasion", "positive": "yes"}
    model, other = (
        frozen(api, upload_real(api, "gse67139"), outcome, method),
        upload_real(api, "gse67138"),
    )
    plain, rescaled = (
        predicted(api, model, other, outcome=outcome, rescale=each)[0]["result"]
        for each in (False, True)
    )
    assert plain["shift"]["found"]
    assert "ok" not in plain["statuses"]
    assert plain["metrics"]["auc"]["value"] > 0.9
    options = {"outcome": outcome, "rescale": True, "case_mix": {"yes": 0.4, "no": 0.6}}
    informed = predicted(api, model, other, **options)[0]["result"]
    specificity = [each["metrics"]["specificity"] for each in (rescaled, informed)]
    print(f"{method}: specificity {specificity}")
    assert specificity[0]["low"] > 0.5
    assert specificity[1]["value"] > max(specificity[0]["value"], 0.8)
    assert rescaled["metrics"]["sensitivity"]["value"] > 0.9


def test_a_model_of_one_sequencer_is_applied_to_the_other(embedded_api):
    api, kidney = embedded_api, upload_real(embedded_api, "kirc_mirna")
    model = frozen(
        api, kidney, STAGE_GROUP, where=TUMOURS | {"sequencer": ["Illumina Genome Analyzer"]}
    )
    others = {"outcome": STAGE_GROUP, "where": TUMOURS | {"sequencer": ["Illumina HiSeq 2000"]}}
    plain, rescaled = (
        predicted(api, model, kidney, **others, rescale=each)[0]["result"] for each in (False, True)
    )
    assert plain["metrics"]["auc"]["low"] > 0.5
    assert rescaled["metrics"]["balanced_accuracy"]["low"] > 0.5
    assert rescaled["statuses"]["ok"] >= 0.99 * rescaled["n_samples"]
