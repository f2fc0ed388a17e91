"""The test of added value holds its level; cut-offs and probabilities hold in new patients."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from markerlab.methods.clinical.added_value import adjust
from markerlab.methods.folds import assign_folds
from markerlab.methods.panel.procedure import PanelProcedure
from markerlab.methods.training import Training
from tests.clinical.patients import ILL, age_and_stage, outcomes_of, patients
from tests.support.cohorts import OVERALL_SURVIVAL, TUMOURS, real_samples
from tests.support.requirements import real_cohort

pytestmark = pytest.mark.slow
COHORTS = 300
NULLS = {
    "through the covariates": {},
    "through a curve in age": {"bend": 0.5},
    "not at all": {},
}


def held_out_scores(values, outcome, seed):
    """The default procedure in ten folds, without the jobs around it."""
    everyone, scores = np.arange(len(values)), np.empty(len(values))
    [folds] = assign_folds(outcome, everyone, 10, 1, np.random.default_rng(seed))
    for rows in (folds == fold for fold in range(10)):
        training = Training.of(values[~rows], outcome[~rows], everyone[~rows], seed)
        scores[rows] = PanelProcedure(training, 10).scores([training.outcome], values[rows])[0, 0]
    return scores


@pytest.mark.parametrize("kind", ["class", "survival", "continuous"])
@pytest.mark.parametrize("markers_predict", NULLS)
def test_added_value_holds_its_level(markers_predict, kind):
    found = []
    for seed in range(COHORTS):
        expression, samples = patients(150, 200, 0, seed, **NULLS[markers_predict])
        values = expression.to_numpy(np.float32).T[
            :, 14 if markers_predict == "not at all" else 0 :
        ]
        outcome, covariates = outcomes_of(samples)[kind], age_and_stage(samples)
        scores = held_out_scores(values, outcome, seed)
        found.append(
            [
                adjust(scores, covariates, outcome, np.arange(150), inflation).p_value <= 0.05
                for inflation in (1, outcome.variance_inflation)
            ]
        )
    plain, calibrated = np.sum(found, axis=0)
    print(f"\n{markers_predict}, {kind}: plain {plain}, calibrated {calibrated} of {COHORTS}")
    assert calibrated <= binom.ppf(0.99, COHORTS, 0.05)


def test_the_signature_adds_to_age_and_stage_in_kidney_cancer(local):
    path = real_cohort("kirc_mirna") / "expression.tsv.gz"
    dataset = local.dataset(pd.read_csv(path, sep="\t", index_col=0), real_samples("kirc_mirna"))
    first, second = (
        TUMOURS | {"sequencer": [f"Illumina {name}"]} for name in ("Genome Analyzer", "HiSeq 2000")
    )
    adjusted = {"covariates": ["age", "stage"]}
    evaluation = local.evaluate(local.select(dataset, OVERALL_SURVIVAL, where=first), **adjusted)
    model = local.run("models", {"evaluation_id": evaluation["id"]})
    external = {"outcome": OVERALL_SURVIVAL, "where": second, "rescale": True}
    for job in evaluation, local.predict(model, dataset, **external, **adjusted):
        added = job["result"]["added_value"]
        print(f"\n{added}")
        assert added["p_value"] < 0.01
        assert added["per_sd"]["low"] > 1


@pytest.mark.parametrize("method", ["panel", "filter"])
def test_sensitivity_and_probabilities_at_two_percent_hold_in_new_patients(local, method):
    answers = []
    for seed in range(40):
        training = local.dataset(*patients(150, 100, seed=seed))
        selection = local.select(training, ILL, method={"name": method})
        model = local.freeze(selection, operating_point={"sensitivity": 0.9})
        expression, samples = patients(2000, 100, seed=1000 + seed)
        job = local.predict(model, local.dataset(expression, samples), prevalence=0.02)
        ill = (samples["status"] == "ill").to_numpy()
        answers.append(local.table(job, "predictions").assign(ill=ill, seed=seed))
    told = pd.concat(answers, ignore_index=True).query("status == 'ok'")
    cases = told[told["ill"]]
    sensitivities = (cases["predicted"] == "ill").groupby(cases["seed"]).mean()
    # About half are ill, so they are weighted to a population in which 2% are.
    share = told["ill"].mean()
    weights = told["ill"].map({True: 0.02 / share, False: 0.98 / (1 - share)})
    sums = pd.DataFrame({"predicted": told["probability"], "observed": told["ill"], "all": 1})
    bins = pd.cut(told["probability"], [0, 0.01, 0.03, 0.1, 1])
    sums = sums.astype(float).mul(weights, axis=0).groupby(bins).sum()
    table = sums[["predicted", "observed"]].div(sums["all"], axis=0)
    mean = sums["predicted"].sum() / sums["all"].sum()
    print(f"\n{method}: sensitivity {sensitivities.mean():.3f}, SD {sensitivities.std():.3f}")
    print(f"mean probability {mean:.4f}\n{table.assign(share=sums['all'] / len(told))}")
    assert sensitivities.mean() == pytest.approx(0.9, abs=0.03)
    assert mean == pytest.approx(0.02, rel=0.15)
    *usual, highest = (table["observed"] / table["predicted"] - 1).abs()
    assert max(usual) <= 0.25
    if highest > 0.25:
        pytest.xfail("Probabilities above 0.1 are too high, as docs/clinical.md states.")
