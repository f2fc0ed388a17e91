"""The `panel` method against the lasso and larger models on the same folds: quality, then speed."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from benchmarks.harness import real_expression, spread, timed, warm_server
from tests.support.cohorts import OVERALL_SURVIVAL, STAGE_GROUP, TUMOURS, selection_of, upload_real
from tests.support.preparation import Preparation

GOLUB = {"type": "class", "column": "class", "positive": "AML"}
TASKS = [
    ("lihc_mirna", STAGE_GROUP),
    ("kirc_mirna", STAGE_GROUP),
    ("golub", GOLUB),
    ("hnsc_mirna", OVERALL_SURVIVAL),
    ("kirc_mirna", OVERALL_SURVIVAL),
    ("lihc_mirna", OVERALL_SURVIVAL),
]


def lasso(values, truth):
    model = LogisticRegressionCV(
        Cs=np.logspace(-2, 1, 10),
        l1_ratios=[1.0],
        solver="liblinear",
        scoring="neg_log_loss",
        random_state=0,
        use_legacy_attributes=False,
    ).fit(values, truth)
    return model.decision_function, np.count_nonzero(model.coef_)


def forest(values, truth):
    model = RandomForestClassifier(300, random_state=0).fit(values, truth)
    return lambda new: model.predict_proba(new)[:, 1], np.count_nonzero(model.feature_importances_)


def concordance(truth, scores):
    return concordance_index_censored(truth["event"], truth["time"], scores)[0]


def coxnet(l1_ratio):
    def fit(values, truth):
        settings = {"l1_ratio": l1_ratio, "tol": 1e-4}
        model = CoxnetSurvivalAnalysis(n_alphas=20, alpha_min_ratio=0.15, **settings).fit(
            values, truth
        )
        scores = np.zeros(len(model.alphas_))
        for seen, unseen in StratifiedKFold(5, shuffle=True, random_state=0).split(
            values, truth["event"]
        ):
            path = CoxnetSurvivalAnalysis(alphas=model.alphas_, **settings).fit(
                values[seen], truth[seen]
            )
            scores += [
                concordance(truth[unseen], path.predict(values[unseen], alpha=alpha))
                for alpha in model.alphas_
            ]
        weights = model.coef_[:, scores.argmax()]
        return lambda new: new @ weights, np.count_nonzero(weights)

    return fit


def on_our_folds(fit, expression, unit, predictions):
    """The mean score and size, with the service's own preparation fitted in each fold."""
    results = []
    for _, repeat in predictions.groupby("repeat"):
        values = expression[repeat["sample"]].T.to_numpy()
        if "actual" in repeat:
            truth, metric = repeat["actual"].isin(["late", "AML"]).to_numpy(), roc_auc_score
        else:
            truth, metric = Surv.from_arrays(repeat["event"], repeat["time"]), concordance
        for fold in repeat["fold"].unique():
            unseen, preparation = (repeat["fold"] == fold).to_numpy(), Preparation(unit)
            score, size = fit(
                preparation.fit_transform(values[~unseen]).astype(float), truth[~unseen]
            )
            results.append(
                [metric(truth[unseen], score(preparation.transform(values[unseen]))), size]
            )
    return np.mean(results, axis=0)


def compare(api, cohort, outcome):
    dataset, expression = upload_real(api, cohort), real_expression(cohort)
    request = selection_of(
        dataset, outcome, {"name": "panel"}, where={} if cohort == "golub" else TUMOURS
    )
    body = {"selection_id": api.run("selections", request)["id"], "baselines": [], "seed": 1}
    seconds, evaluation = timed(
        api.run, "evaluations", body | {"validation": {"folds": 5, "repeats": 2}}
    )
    result, is_class = evaluation["result"], outcome["type"] == "class"
    folds = expression, dataset["result"]["unit"], api.table(evaluation, "predictions")
    peer_seconds, sparse = timed(on_our_folds, lasso if is_class else coxnet(1.0), *folds)
    large = on_our_folds(forest if is_class else coxnet(0.5), *folds)
    ours = result["metrics"][result["primary_metric"]]["value"]
    print(
        f"{cohort}, {outcome['type']}: panel {ours:.3f}; lasso {sparse[0]:.3f} ({sparse[1]:.0f}); "
        f"{'forest' if is_class else 'elastic net'} {large[0]:.3f} ({large[1]:.0f}); "
        f"{seconds:.1f} s against {peer_seconds:.1f} s, ratio {peer_seconds / seconds:.1f}"
    )
    return [ours, *sparse, *large]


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


def main():
    warnings.simplefilter("ignore")  # the peers' remarks on their paths
    with warm_server(cores=1) as server:
        means = np.mean([compare(server.admin, *task) for task in TASKS], axis=0)
        print("mean: panel {:.3f}; lasso {:.3f} ({:.0f}); larger {:.3f} ({:.0f})".format(*means))
        single_prediction(server.admin)


if __name__ == "__main__":
    main()
