"""How often the default study errs either way, on simulated and on real cohorts."""

from collections import Counter

import pandas as pd
import pytest

from tests.support.cohorts import OVERALL_SURVIVAL, STAGE_GROUP, TUMOURS, real_samples
from tests.support.designs import EFFECTS, TRAPS
from tests.support.requirements import real_cohort
from tests.support.studies import evaluate_study
from tests.support.verdicts import NO_BASELINES, validate_study, verdicts

pytestmark = pytest.mark.slow
COHORTS, COHORTS_WITH_EFFECT = 200, 100
FOUND = ("signal", "association")


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_seldom_a_signal(name):
    counts = Counter(verdicts(name, TRAPS[name], COHORTS))
    print(f"\n{name}: {dict(counts)}")
    assert counts["signal"] <= 0.07 * COHORTS


@pytest.mark.parametrize(
    ("name", "least_signal", "least_found"),
    [
        ("forty_patients", 0.45, 0.65),
        ("matched_pairs", 0.8, 0.8),
        ("six_against_six", 0.95, 0.95),
        ("effect_under_batch", 0.9, 0.9),
        ("u_shaped", 0, 0.9),
    ],
)
def test_a_real_effect_is_found(name, least_signal, least_found):
    counts = Counter(verdicts(name, EFFECTS[name], COHORTS_WITH_EFFECT))
    print(f"\n{name}: {dict(counts)}")
    assert counts["signal"] >= least_signal * COHORTS_WITH_EFFECT
    assert sum(counts[verdict] for verdict in FOUND) >= least_found * COHORTS_WITH_EFFECT


@pytest.mark.parametrize(
    ("name", "outcome", "is_signal"),
    [
        ("lihc_mirna", STAGE_GROUP, False),
        ("kirc_mirna", STAGE_GROUP, True),
        ("kirc_mirna", OVERALL_SURVIVAL, True),
    ],
)
def test_the_hospital_accounts_for_liver_stage_but_not_for_the_kidneys(name, outcome, is_signal):
    expression = pd.read_csv(real_cohort(name) / "expression.tsv.gz", sep="\t", index_col=0)
    result = evaluate_study(
        expression, real_samples(name), outcome, where=TUMOURS, evaluation=NO_BASELINES
    )
    print(f"\n{name}, {outcome['type']}: {result.verdict}; {result.association}")
    print(*result.checks, *result.explaining_columns, sep="\n")
    assert (result.verdict == "signal") == is_signal
    assert any(check.within == ["site (barcode)"] for check in result.checks) or is_signal


def test_few_of_the_suites_samples_are_grouped():
    """Each is of a different patient."""
    folders = sorted(real_cohort("golub").parents[1].glob("suite/*/"))
    grouped = total = 0
    for folder in folders:
        expression, samples = (
            pd.read_csv(folder / name, sep="\t", index_col=0)
            for name in ("expression.tsv.gz", "samples.tsv")
        )
        outcome = OVERALL_SURVIVAL
        if "class" in samples:
            outcome = {"type": "class", "column": "class", "positive": samples["class"].iloc[0]}
        preview = validate_study(expression, samples, outcome, unit="log")
        grouped, total = grouped + preview.design.n_grouped, total + preview.n_samples
        print(f"{folder.name}: {preview.design.n_grouped} of {preview.n_samples} grouped")
        assert not {"apparent_estimate"} & {notice.code for notice in preview.warnings}
    print(f"{len(folders)} cohorts: {grouped} of {total} samples grouped")
    assert grouped < 0.02 * total
