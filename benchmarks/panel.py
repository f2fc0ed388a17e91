"""The `panel` method. Name any of `suite`, `glmnet`, `shuffles` and `prediction`; none is all."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv.metrics import concordance_index_censored
from threadpoolctl import threadpool_limits

from benchmarks.harness import real_expression, spread, timed, warm_server
from markerlab.methods.models.predictors import fit, fit_panel, nonlinear
from markerlab.methods.outcomes import Classes, Survival
from markerlab.methods.panel.procedure import PanelProcedure
from markerlab.methods.panel.selector import PanelSelector
from markerlab.methods.simulation import simulate
from markerlab.methods.training import Training
from tests.support.cohorts import (
    STAGE_GROUP,
    TUMOURS,
    selection_of,
    simulated_frames,
    upload_frames,
    upload_real,
)
from tests.support.preparation import Preparation
from tests.support.requirements import program, real_cohort


def suite_folder():
    return real_cohort("golub").parents[1] / "suite"


def prepared_fold(values, outcome, seen, unseen):
    preparation = Preparation("log")
    training = Training.of(preparation.fit_transform(values[seen]), outcome[seen], seen, seed=0)
    return training, preparation.transform(values[unseen])


def panel_scores(training, unseen):
    """The held-out scores of a fold's own selection and model, and the number of markers."""
    panel = PanelSelector(signature_only=True).select(training).features
    predictor = fit_panel(training, panel, fixed=False).predictor
    return predictor.predict(unseen[:, panel]).score, len(panel)


def read_task(task):
    folder = suite_folder() / task.cohort
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
    if task.outcome == "survival":
        samples = samples.dropna(subset=["os_days", "os_event"])
        outcome = Survival(samples["os_days"].to_numpy(float), samples["os_event"].to_numpy() == 1)
    else:
        samples = samples.dropna(subset=task.outcome)
        outcome = Classes((samples[task.outcome] == task.positive).to_numpy(np.int64))
    expression = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    return expression[samples.index.astype(str)].T.to_numpy(np.float32), outcome


def auc_or_concordance(outcome, scores):
    if isinstance(outcome, Survival):
        return concordance_index_censored(outcome.event, outcome.time, scores)[0]
    return roc_auc_score(outcome.codes, scores)


def score_task(task):
    values, outcome = read_task(task)
    folds, by_fold = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0), []
    for seen, unseen in folds.split(values, outcome.strata()):
        training, new = prepared_fold(values, outcome, seen, unseen)
        scores, size = panel_scores(training, new)
        baseline = fit(training, nonlinear).predictor.predict(new).score
        by_fold.append(
            {
                "panel": auc_or_concordance(outcome[unseen], scores),
                "panel_size": size,
                "nonlinear": auc_or_concordance(outcome[unseen], baseline),
            }
        )
    return pd.DataFrame(by_fold).mean()


def suite():
    """Real tasks, on the folds on which the suite's table gives the peers' scores."""
    tasks = pd.read_csv(suite_folder() / "tasks.tsv", sep="\t")
    ours = pd.DataFrame([score_task(task) for task in tasks.itertuples()])
    table = pd.concat([tasks.drop(columns="positive"), ours], axis=1)
    table = table.set_index(["cohort", "outcome"])
    print(table.round(3).to_string())
    print(f"mean of {len(table)} tasks:\n{table.mean().round(4).to_string()}")


# A fit to everyone, and one in each of ten outer folds, each with cv.glmnet's own ten folds.
NESTED_GLMNET = """
suppressMessages(library(glmnet))
set.seed(1)
y <- scan("classes.txt", quiet = TRUE)
x <- matrix(readBin("values.bin", "double", file.size("values.bin") / 8), length(y), byrow = TRUE)
fold <- integer(length(y))
fold[order(y)] <- seq_along(y) %% 10
seconds <- system.time({
  cv.glmnet(x, y, family = "binomial")
  for (k in 0:9) {
    model <- cv.glmnet(x[fold != k, ], y[fold != k], family = "binomial")
    predict(model, x[fold == k, ], s = "lambda.min")
  }
})
cat(seconds[["elapsed"]])
"""


def glmnet_seconds(expression, samples):
    with TemporaryDirectory() as folder:
        expression.T.to_numpy(np.float64).tofile(Path(folder, "values.bin"))
        np.savetxt(Path(folder, "classes.txt"), samples["stage"] == "late", "%d")
        Path(folder, "nested.R").write_text(NESTED_GLMNET)
        return float(subprocess.check_output([program("Rscript"), "nested.R"], cwd=folder))


def nested_in_process(values, outcome):
    """As glmnet is timed: no server, and nothing but the selections, models and predictions."""
    everyone = np.arange(len(values))
    PanelSelector().select(prepared_fold(values, outcome, everyone, everyone[:1])[0])
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=0)
    for seen, unseen in folds.split(values, outcome.strata()):
        panel_scores(*prepared_fold(values, outcome, seen, unseen))


def glmnet():
    with warm_server(cores=1) as server:
        api = server.admin
        for shape in (100, 2000), (400, 20_000):
            expression, samples = simulated_frames(*shape)
            dataset = upload_frames(api, expression, samples)
            values = expression.T.to_numpy(np.float32)
            outcome = Classes((samples["stage"] == "late").to_numpy(np.int64))
            served, in_process = [], []
            for seed in range(1, 4):
                request = selection_of(dataset, method={"name": "panel"}, seed=seed)
                options = {"baselines": [], "validation": {"folds": 10, "repeats": 1}}
                served.append(timed(api.select_and_evaluate, request, **options)[0])
                in_process.append(timed(nested_in_process, values, outcome)[0])
            peer = glmnet_seconds(expression, samples)
            print(f"{shape[0]} x {shape[1]}: cv.glmnet {peer:.1f} s")
            for name, seconds in ("served", served), ("in process", in_process):
                print(f"  {name}: {spread(seconds, 2)} s; ratio {peer / np.median(seconds):.1f}")


def shuffles():
    """99 shuffled outcomes through ten folds, preparation included."""
    cohort, rng = simulate(100, 2000, n_markers=0, effect=0, seed=0), np.random.default_rng(0)
    fold_of = np.arange(100) % 10

    def run(outcome):
        shuffled = [outcome[rng.permutation(100)] for _ in range(99)]
        for fold in range(10):
            seen, unseen = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
            training, new = prepared_fold(cohort.values, outcome, seen, unseen)
            PanelProcedure(training, 10).scores([each[seen] for each in shuffled], new)

    for outcome in cohort.classes, cohort.continuous, cohort.survival:
        seconds = [timed(run, outcome)[0] for _ in range(3)]
        print(f"99 shuffles x 10 folds, 100 x 2,000, {outcome.type}: {spread(seconds, 2)} s")


def single_prediction(api):
    dataset = upload_real(api, "kirc_mirna")
    selection = api.run("selections", selection_of(dataset, STAGE_GROUP, "panel", where=TUMOURS))
    model = api.run("models", {"selection_id": selection["id"]})
    values = real_expression("kirc_mirna").iloc[:, 0][
        [each["id"] for each in model["result"]["features"]]
    ]
    body = {"unit": "log", "samples": [{"id": "tube", "values": values.to_dict()}]}
    url = f"/v1/models/{model['id']}"
    assert api.post(f"{url}/predict", json=body).json()["samples"][0]["status"] == "ok"
    times = [
        [timed(api.post, f"{url}/predict", json=body)[0], timed(api.get, url)[0]]
        for _ in range(200)
    ]
    predicting, reading = 1000 * np.transpose(times)
    print(f"one sample: {spread(predicting, 1)} ms; a GET of the model: {spread(reading, 1)} ms")


def prediction():
    with warm_server(cores=1) as server:
        single_prediction(server.admin)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (suite, glmnet, shuffles, prediction)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
