"""A study from Python: in this process, in a pool and on a server."""

import html
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import markerlab
from markerlab.python.tables import read_table
from markerlab.runtime.http.tables import table_csv
from tests.support import references
from tests.support.cohorts import CLASS
from tests.support.references import PLANTED_MIRNAS
from tests.support.studies import evaluate_study

pytestmark = pytest.mark.filterwarnings("ignore::markerlab.MarkerlabWarning")

LATE = {"outcome": "stage", "positive": "late"}
SMALL = {
    "method": {"max_features": 5},
    "evaluation": {"validation": {"folds": 3}},
    "seed": 7,
    "progress": False,
}
BARE = SMALL | {"workers": 1, "skip": ["marker_statistics", "rule_set"]}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The options of a study that has every step."""
    targets, sets = references.invented()
    gene_sets = tmp_path_factory.mktemp("references") / "pathways.gmt"
    gene_sets.write_text(references.gmt(sets))
    pairs = [(mirna, gene) for mirna, genes in targets.items() for gene in genes]
    targets = {"files": pd.DataFrame(pairs, columns=["mirna", "gene"]), "evidence": "strong"}
    given = {"gene_sets": gene_sets, "targets": targets}
    return LATE | SMALL | {"references": given, "compare": [{"name": "filter"}]}


@pytest.fixture(scope="module")
def study(cohort, whole):
    with markerlab.Session() as session:
        yield session.study(*cohort[:2], **whole, workers=1)


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{32}\b", "ID", text)


def assert_same(one, other):
    assert without_ids(repr(one.request)) == without_ids(repr(other.request))
    assert without_ids(repr(one.result)) == without_ids(repr(other.result))
    assert without_ids(repr(one.steps)) == without_ids(repr(other.steps))
    assert one.warnings == other.warnings
    assert list(one.tables) == list(other.tables)
    for name, table in one.tables.items():
        assert_frame_equal(table, other.tables[name], check_exact=True, obj=name)
    assert without_ids(one.report) == without_ids(other.report)  # which holds the figures


def test_a_study_finds_the_planted_markers_and_their_biology(study):
    assert study.verdict == "signal"
    assert {step["status"] for step in study.result["steps"]} == {"succeeded"}
    signature = study.signature
    assert list(signature.index) == study.result["features"] == study.model.markers
    assert set(PLANTED_MIRNAS) <= set(signature.index)
    assert signature.loc[PLANTED_MIRNAS, "frequency"].min() > 0.5
    # The markers were planted with alternating signs.
    assert list(signature.loc[PLANTED_MIRNAS, "coefficient"] > 0) == [True, False, True, False]
    assert study.metrics.loc["auc", "low"] > 0.5
    assert "planted" in set(study.tables["enrichment/terms"]["term"][:2])
    assert "<svg" in study.figures["evaluation/roc"]._repr_svg_()
    with pytest.raises(KeyError, match="Did you mean 'evaluation/roc'"):
        study.tables["evaluation/rock"]


def test_the_same_seed_gives_the_same_study_on_a_server(study, cohort, whole, embedded_api):
    key = embedded_api.headers["Authorization"].removeprefix("Bearer ")
    with markerlab.connect(str(embedded_api.base_url), key) as server:
        remote = server.study(*cohort[:2], **whole)
        assert_same(study, remote)
        assert_frame_equal(remote.model.predict(cohort[2]), study.model.predict(cohort[2]))
        for place in server, markerlab.Session():
            with pytest.raises(markerlab.Refused, match="Did you mean 'stage'") as refused:
                place.study(*cohort[:2], outcome="stag", workers=1, progress=False)
            assert refused.value.code == "unknown_column"
            with pytest.raises(markerlab.JobFailed) as failed:
                place.study(pd.concat([cohort[0]] * 2), cohort[1], **LATE, **BARE)
            assert failed.value.code == "duplicate_id"
        place.close()
    assert embedded_api.get(f"/v1/studies/{remote.id}").json()["result"] == remote.result
    assert embedded_api.get("/v1/files").json()["items"] == []


def test_and_on_several_processes_whatever_the_users_plot_style(study, cohort, whole):
    from matplotlib import style

    with markerlab.Session() as session:
        assert_same(study, session.study(*cohort[:2], **whole, workers=2))
    with markerlab.Session() as session, style.context("dark_background"):
        themed = session.study(*cohort[:2], **LATE, **BARE)
    assert themed.figures["selection/sizes"].svg == study.figures["selection/sizes"].svg


def test_the_evidence_runs_the_studys_own_evaluation(study, cohort):
    options = {"method": {"name": "panel", "max_features": 5}, "evaluation": SMALL["evaluation"]}
    evaluated = evaluate_study(*cohort[:2], CLASS, seed=7, **options)
    assert evaluated.model_dump(mode="json") == study.steps["evaluation"]


def test_jupyter_shows_the_report_and_a_console_the_summary(study):
    [page] = re.findall('srcdoc="([^"]*)"', study._repr_html_())
    assert html.unescape(page) == study.report
    assert "<h2>Methods</h2>" in study.report
    assert repr(study).startswith(study.result["summary"][0])


def test_predictions_come_in_the_users_order_from_either_orientation(study, cohort):
    new = cohort[2].iloc[:, ::-1]
    predictions = study.model.predict(new)
    assert list(predictions.index) == list(new.columns)
    assert (predictions["predicted"] == cohort[3]["stage"][::-1]).mean() > 0.7
    assert_frame_equal(study.model.predict(new.T), predictions)
    numbered = study.model.predict(new.T.reset_index(drop=True))
    assert list(numbered.index) == list(range(20))
    assert list(numbered["score"]) == list(predictions["score"])
    one = study.model.predict(new.loc[study.model.markers, "s0110"])
    assert one.loc["s0110", "probability"] == pytest.approx(predictions.loc["s0110", "probability"])
    with pytest.raises(markerlab.Refused, match=study.model.markers[0]):
        study.model.predict(new.drop(study.model.markers[0]))


def test_a_model_is_validated_on_new_patients_only(study, cohort):
    from sklearn.metrics import roc_auc_score

    validation = study.model.validate(*cohort[2:], outcome="stage")
    auc = roc_auc_score(cohort[3]["stage"] == "late", validation.predictions["score"])
    assert validation.metrics.loc["auc", "value"] == pytest.approx(auc)
    with pytest.raises(markerlab.Refused) as refused:
        study.model.validate(*cohort[:2], outcome="stage")
    assert refused.value.code == "overlaps_training"


def test_a_saved_study_and_its_model_load_in_another_session(study, cohort, session, tmp_path):
    folder = study.save(tmp_path / "out")
    loaded, expected = session.load_study(folder), study.model.predict(cohort[2])
    assert_same(study, loaded)
    pickled = pickle.loads(pickle.dumps(study))
    for model in loaded.model, session.load_model(folder / "model.json"), pickled.model:
        assert_frame_equal(model.predict(cohort[2]), expected)
    with pytest.raises(markerlab.JobFailed):
        session.load_model(folder / "study.json")
    (folder / "study.zip").write_bytes(b"PK")
    with pytest.raises(markerlab.Refused, match="damaged"):
        session.load_study(folder)


def test_a_model_file_is_believed_only_with_its_digest(study, session, tmp_path):
    path = study.model.save(tmp_path / "model.json")
    assert "unverified" not in repr(session.load_model(path)) + repr(study.model)
    edited = json.loads(path.read_bytes())
    edited["description"]["classes"].reverse()
    path.write_text(json.dumps(edited))
    with pytest.raises(markerlab.JobFailed, match="digest"):
        session.load_model(path)
    del edited["digest"]
    path.write_text(json.dumps(edited))
    assert "unverified" in repr(session.load_model(path))


def test_markers_copied_from_an_earlier_study_of_the_session_give_no_evidence(session, cohort):
    expression, samples = cohort[:2]
    noise = pd.Series(["a", "b"] * 50, samples.index)
    first = session.study(expression, noise, positive="b", **BARE)
    with pytest.warns(markerlab.MarkerlabWarning, match="apparent") as warned:
        second = session.study(
            expression, noise, positive="b", candidates={"include": first.signature.index}, **BARE
        )
    assert warned[0].filename == __file__
    assert second.steps["evaluation"]["estimate"] == "apparent"
    assert second.verdict != "signal"


def test_an_outcome_left_in_the_table_never_predicts_itself(session, cohort, tmp_path):
    table = cohort[0].T
    table.insert(10, "q7", 8 + np.random.default_rng(0).standard_normal(len(table)))
    table.to_csv(tmp_path / "table.csv")
    for data in [table], [table.T], [table, table["q7"]], [tmp_path / "table.csv"]:
        study = session.study(*data, outcome="q7", **BARE)
        assert study.request["outcome"]["type"] == "continuous"
        assert study.steps["selection"]["n_candidates"] == 30
        assert study.verdict != "signal"


def test_survival_on_joined_blocks(session, cohort):
    expression, samples, new, _ = cohort

    def blocks(matrix):
        return {"mirna": matrix[:20], "other": 2 ** matrix[20:]}

    units = {"mirna": "log", "other": "linear"}
    study = session.study(
        blocks(expression), samples, time="days", event="died", unit=units, **BARE
    )
    assert study.request["outcome"]["type"] == "survival"
    assert study.metrics.iloc[0]["value"] > 0.7
    assert set(study.model.predict(blocks(new), unit=units)["risk_group"]) == {"high", "low"}


def test_a_failed_optional_step_leaves_the_rest(session, cohort, monkeypatch, caplog):
    from markerlab.python import interpreter

    def failing(function, *arguments, real=interpreter.call_task):
        if function.startswith(broken):
            raise ZeroDivisionError("on purpose")
        return real(function, *arguments)

    monkeypatch.setattr(interpreter, "call_task", failing)
    broken = "markerlab.evaluation.models"
    study = session.study(*cohort[:2], **LATE, **BARE)
    assert study.verdict == "signal"
    assert "ZeroDivisionError" in caplog.text
    with pytest.raises(markerlab.MarkerlabError, match=r"has no model.*on purpose"):
        study.model.predict(cohort[2])

    broken = "markerlab.selection"
    with pytest.raises(markerlab.JobFailed) as failed:
        session.study(*cohort[:2], **LATE, **BARE)
    assert isinstance(failed.value.__cause__, ZeroDivisionError)


def test_the_references_of_the_data_folder_are_used(cohort, tmp_path, monkeypatch):
    from markerlab.runtime.database import Database
    from tests.release.recorded import packed
    from tests.support.servers import ADMIN_KEY

    with packed("data") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "data/api-key").write_text(ADMIN_KEY)
    monkeypatch.setenv("MARKERLAB_DATA_DIR", str(tmp_path / "data"))
    with markerlab.Session() as session:
        with pytest.warns(markerlab.MarkerlabWarning, match="markerlab migrate"):
            assert "network" not in session.study(*cohort[:2], **LATE, **BARE).steps
        database = Database(f"sqlite:///{tmp_path}/data/markerlab.db")
        database.migrate()
        database.close()
        assert {"enrichment", "network"} <= session.study(*cohort[:2], **LATE, **BARE).steps.keys()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (LATE | {"sead": 1}, TypeError, "no option 'sead'. Did you mean 'seed'"),
        ({}, TypeError, "Give 'outcome', or both"),
        ({"time": "days"}, TypeError, "Give 'outcome', or both"),
        ({"outcome": ["early", "late"]}, TypeError, "name of a column"),
        (LATE | {"method": "swarm"}, ValueError, "method: .*'pso'"),
        (LATE | {"unit": "logs"}, ValueError, "unit: .*'log'"),
        (LATE | {"where": {"stage": "late"}}, ValueError, "two classes are needed"),
        (LATE | {"max_cpu_seconds": 1}, ValueError, "raise 'max_cpu_seconds'"),
        (LATE | {"workers": 0}, ValueError, "at least 1"),
    ],
)
def test_a_mistake_is_named(session, cohort, options, error, message):
    with pytest.raises(error, match=message):
        session.study(*cohort[:2], **{"workers": 1, "progress": False} | options)


def test_a_server_that_is_not_there_or_a_wrong_key(embedded, cohort):
    from tests.support.processes import free_port

    absent = markerlab.connect(f"http://127.0.0.1:{free_port()}", "key")
    with absent, pytest.raises(markerlab.Unreachable):
        absent.study(*cohort[:2], **LATE, progress=False)
    with markerlab.connect(embedded.url, "wrong") as server, pytest.raises(markerlab.Refused):
        server.study(*cohort[:2], **LATE, progress=False)


def test_text_comes_back_from_csv_as_it_was():
    import pyarrow as pa

    columns = {
        "id": ["007", "1e3", "12"],
        "-class": ["+", "-", 'a "b",\nc'],
        "name": ["NA", "true", None],
        "value": [0.1 + 0.2, None, -1.0],
        "flag": [True, False, True],
    }
    frame = read_table(b"".join(table_csv(pa.table(columns))))
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == columns
