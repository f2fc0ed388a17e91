"""IBCGA against scikit-learn's NuSVR on the same subsets."""

import random

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import NuSVR

from benchmarks.harness import prepared, real_expression, spread, timed, warm_server
from markerlab.methods.ibcga.selector import IBCGASelector
from markerlab.methods.outcomes import Continuous
from tests.support.cohorts import real_samples, selection_of, tsv

FEATURES, PEER_SUBSETS = 498, 100
TIME = {"type": "continuous", "column": "os_days"}


class RecordingSelector(IBCGASelector):
    """The service's search over again, keeping each distinct subset with its parameters."""

    def scorer(self, training, pool):
        scorer = super().scorer(training, pool)
        fitness, [self.fold_of] = scorer._fitness, self.inner_folds(training)

        def recording(subsets, parameters):
            self.scored += zip(subsets, parameters, strict=True)
            return fitness(subsets, parameters)

        scorer._fitness = recording
        return scorer


class Task:
    def __init__(self, api, samples):
        expression = real_expression("hnsc_mirna")[samples.index]
        expression = expression.loc[expression.mean(axis=1).nlargest(FEATURES).index]
        self.api, self.dataset = api, api.dataset(tsv(expression), tsv(samples), unit="linear")
        self.values = prepared(expression, "linear").to_numpy(np.float64)
        self.days = samples["os_days"].sort_index().to_numpy(np.float64)
        self.target = (self.days - self.days.mean()) / self.days.std()

    def select(self, seed, **changes):
        method = {"name": "ibcga", "preset": "paper", "runs": 1} | changes
        request = selection_of(self.dataset, TIME, method, seed)
        seconds, selection = timed(self.api.run, "selections", request)
        return seconds, selection["result"]

    def recorded(self, seed, **changes):
        parameters = IBCGASelector.presets["paper"] | {"runs": 1} | changes
        selector = RecordingSelector(**parameters, random_state=seed)
        selector.scored = []
        return selector.fit(self.values, Continuous(self.days))

    def fitness(self, subset, machine, folds):
        predicted = cross_val_predict(machine, self.values[:, subset], self.target, cv=folds)
        return correlation(self.target, predicted)


def correlation(truth, predicted):
    return np.corrcoef(truth, predicted)[0, 1] if np.ptp(predicted) else 0.0


def rates(task, seed, budget):
    seconds, result = task.select(seed, max_evaluations=budget)
    selector = task.recorded(seed, max_evaluations=budget)
    assert selector.signature_.search_score == result["search_score"]
    scored, folds = selector.scored[: result["subsets_scored"]], PredefinedSplit(selector.fold_of)
    sample = random.Random(seed).sample(scored, PEER_SUBSETS)
    peer_seconds, _ = timed(
        lambda: [
            task.fitness(subset, NuSVR(gamma=gamma, C=cost, nu=nu), folds)
            for subset, (gamma, cost, nu) in sample
        ]
    )
    return len(scored) / seconds, PEER_SUBSETS / peer_seconds


def main():
    patients = real_samples("hnsc_mirna").query("tissue == 'tumour'").dropna(subset="os_days")
    deaths, seeds = patients.query("os_event == 1"), range(1, 6)
    with warm_server(cores=1) as server:
        draws = [Task(server.admin, deaths.sample(133, random_state=seed)) for seed in seeds]
        for tasks, budget in (draws, 20_000), ([Task(server.admin, patients)], 4000):
            ours, peer = np.transpose([rates(task, k, budget) for k, task in enumerate(tasks, 1)])
            print(
                f"{tasks[0].values.shape}: markerlab {spread(ours)} subsets/s, "
                f"NuSVR {spread(peer, 1)}; ratio {spread(ours / peer)}"
            )


if __name__ == "__main__":
    main()
