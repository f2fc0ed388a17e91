"""Verdicts on cohorts as they are really built. `make verify` counts them over many more."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from markerlab.cohorts.design.column_names import meaning_of
from markerlab.contracts.problems import Refusal
from markerlab.methods.outcomes import Classes
from markerlab.studies.report.verdict import summary
from tests.support import designs
from tests.support.api import expect, problem
from tests.support.cohorts import selection_of, upload_frames
from tests.support.designs import EFFECTS, OUTCOMES, TRAPS
from tests.support.verdicts import study_of, validate_study

CLASS = OUTCOMES["class"]
FEW_FOLDS = {"baselines": [], "validation": {"folds": 4}}


def built(name, seed=0):
    return (TRAPS | EFFECTS)[name](np.random.default_rng(seed))


def with_columns(cohort, /, **columns):
    return replace(cohort, columns=cohort.columns | columns)


def preview_of(cohort, **options):
    return validate_study(*cohort.frames(), OUTCOMES[cohort.outcome], unit=cohort.unit, **options)


def roles_of(preview):
    return {each.name: each.role for each in preview.design.variables}


def test_each_confounder_is_checked_and_they_seldom_give_a_signal():
    variables = {
        "batch": "batch",
        "sex": "sex",
        "sex_unlisted": "Geschlecht",
        "batch_unlisted_survival": "Aufarbeitung",
        "age_continuous": "age",
        "site_in_barcodes": "site (barcode)",
        "depth": "depth (measured)",
        "rna_input": "overall level (measured)",
        "detection": "detection rate (measured)",
        "batch_and_sex": "plate",
    }
    verdicts = Counter()
    for name, variable in variables.items():
        result = study_of(built(name), evaluation=FEW_FOLDS)
        assert [variable] in [check.within for check in result.checks], name
        verdicts[result.verdict] += 1
    assert verdicts["signal"] <= 1  # each has one chance in twenty
    assert verdicts["confounded"] >= 6


@pytest.mark.parametrize("name", [name for name in TRAPS if name.startswith("replicates")])
def test_replicates_count_once_however_they_are_labelled(name):
    preview = preview_of(built(name))
    assert preview.n_patients in (19, 20)
    assert preview.design.n_grouped == preview.n_samples


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("matched_pairs", "signal"),
        ("six_against_six", "signal"),
        ("effect_under_batch", "signal"),
        ("u_shaped", "association"),
        ("preselected", "apparent"),
    ],
)
def test_the_verdict_of_the_default_study(name, verdict):
    assert study_of(built(name)).verdict == verdict


def test_baselines_change_no_verdict():
    cohort = built("six_against_six")
    default, without = study_of(cohort, evaluation={}), study_of(cohort)
    assert default.baselines
    assert default.checks[0].shuffles
    assert (default.checks, default.association) == (without.checks, without.association)


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        ("group", ["record_id", "Mouse", "pairID", "USUBJID", "Animal No.", "patient (old.csv)"]),
        ("batch", ["ExtractionBatch", "plate_2", "seq run", "treatment_center", "batch:ch1"]),
        ("setting", ["Site", "collection_date", "cohort"]),
        ("age", ["age_at_diagnosis", "year_of_birth"]),
        ("clinical", ["stage", "date_of_death", "tumor_site", "patient_status", "group"]),
        ("unknown", ["paired", "platelets", "replicate", "percentage", "pack_years"]),
    ],
)
def test_names(meaning, names):
    assert [meaning_of(name) for name in names] == [meaning] * len(names)


def test_what_follows_from_the_outcome_is_no_confounder():
    rng = np.random.default_rng(1)
    cohort = built("effect_under_batch")
    case, n = cohort.columns["group"] == "case", len(cohort.values)
    follows = {
        "cohort": np.where(case, "patients", "healthy"),
        "medicated": designs.mostly(rng, case, 0.9),
        "finer": np.where(case, rng.choice(["c", "d"], n), rng.choice(["a", "b"], n)),
        "age_at_diagnosis": np.where(case, rng.integers(40, 80, n), np.nan),
        "relapse_date": np.where(case, "2020-01-02", "2024-05-06"),
        "psa": 3 * case + rng.standard_normal(n),
    }
    assert not set(follows) & set(roles_of(preview_of(with_columns(cohort, **follows))))


def test_a_batch_that_coincides_with_the_outcome_cannot_be_told_from_it():
    cohort = built("six_against_six")
    result = study_of(with_columns(cohort, plate=np.where(cohort.columns["group"] == "case", 1, 2)))
    assert result.verdict == "confounded"
    assert "cannot be told apart" in summary(result, Classes)[1]


def test_the_request_overrides_a_role_and_the_summary_then_names_the_column():
    result = study_of(built("batch"), design={"roles": {"batch": "none"}})
    assert (result.verdict, len(result.checks)) == ("signal", 1)
    assert any("'batch'" in sentence for sentence in summary(result, Classes))
    cohort = built("replicates_in_ids")
    assert preview_of(cohort, design={"groups": []}).n_patients == len(cohort.values)
    for design, cause in [
        ({"roles": {"Batch": "batch"}}, "no sample column"),
        ({"roles": {"group": "batch"}}, "is the outcome"),
        ({"groups": [["P00_rep1", "nobody"]]}, "'nobody'"),
    ]:
        with pytest.raises(Refusal, match=cause):
            preview_of(cohort, design=design)


def test_the_echoed_design_gives_itself_again():
    cohort = built("replicates_unlabelled_survival")
    first = preview_of(cohort)
    again = preview_of(cohort, design=first.request["design"])
    assert (again.request["design"], again.design) == (first.request["design"], first.design)


@pytest.mark.parametrize(
    ("method", "models"), [("filter", []), ("filter", [{"name": "naive_bayes"}]), ("pso", [])]
)
def test_other_methods_are_shuffled_unless_they_are_searches(method, models):
    evaluation = {"baselines": [], "models": models, "validation": {"repeats": 1}}
    method = {"name": method, "preset": "quick"}
    [check] = study_of(built("six_against_six"), method=method, evaluation=evaluation).checks
    assert check.passed == bool(check.shuffles) == (method["name"] == "filter")


def test_a_confounded_study_says_so_throughout(embedded_api):
    api = embedded_api
    dataset = upload_frames(api, *built("batch").frames())
    request = selection_of(dataset, CLASS, "panel", evaluation=FEW_FOLDS, skip=["rule_set"])
    study = api.run("studies", request)
    result = study["result"]
    assert result["summary"][0] == "The result is confounded with 'batch'."
    assert "within the levels of 'batch'" in result["summary"][1]
    assert "Within batch" in api.get(f"{study['url']}/report").text
    steps = {step["kind"]: step["id"] for step in result["steps"]}
    markers = expect(api.get(f"/v1/marker-statistics/{steps['marker_statistics']}"), 200)["result"]
    assert (markers["within"][0], markers["n_significant"]) == ("batch", 0)
    plain = {"dataset_id": dataset["id"], "outcome": CLASS, "design": {"roles": {"batch": "none"}}}
    assert api.run("marker-statistics", plain)["result"]["n_significant"] > 10
    stated = expect(api.get(f"/v1/models/{steps['model']}"), 200)["result"]["performance"]
    assert (stated["verdict"], stated["checks"][1]["within"]) == ("confounded", ["batch"])


def test_an_attested_source_lifts_apparent_and_is_recorded(embedded_api):
    api = embedded_api
    selection = api.run(
        "selections", selection_of(upload_frames(api, *built("preselected").frames()), CLASS)
    )
    body = {"selection_id": selection["id"]} | FEW_FOLDS
    assert api.run("evaluations", body)["result"]["verdict"] == "apparent"
    problem(api.post("/v1/evaluations", json=body | {"prespecified": ""}), 422, "invalid_request")
    job = api.run("evaluations", body | {"prespecified": "Smith 2019"})
    assert (job["result"]["verdict"], job["result"]["prespecified"]) == ("signal", "Smith 2019")
    events = expect(api.get("/v1/audit-events", params={"action": "attest"}), 200)["items"]
    assert [event["resource_id"] for event in events] == [job["id"]]


def test_hindsight_sees_exclusions_and_a_studys_ranking_but_not_other_outcomes(embedded_api):
    api, rng = embedded_api, np.random.default_rng(1)
    cohort = with_columns(built("noise"), other=np.where(designs.halves(rng, designs.N), "a", "b"))
    expression, samples = cohort.frames()
    dataset = upload_frames(api, expression, samples)
    selection = api.run("selections", selection_of(dataset, CLASS, "panel"))
    markers = api.run("marker-statistics", {"selection_id": selection["id"]})
    ranked = api.table(markers, "features")["feature"].tolist()

    def is_apparent(outcome=CLASS, **candidates):
        request = selection_of(dataset, outcome, candidates=candidates)
        warnings = expect(api.post("/v1/selections/validate", json=request), 200)["warnings"]
        return "apparent_estimate" in [warning["code"] for warning in warnings]

    assert is_apparent(include=ranked[:30])
    assert is_apparent(exclude=ranked[30:])
    assert not is_apparent(exclude=ranked[-5:])
    assert not is_apparent(include=expression.index[::3].tolist())
    other = {"type": "class", "column": "other", "positive": "a"}
    assert not is_apparent(other, include=ranked[:30])
