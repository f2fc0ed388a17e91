"""JCD on real pairs of tissues, and on their shuffles."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from markerlab.methods.jcd.selector import JCDSelector
from tests.support.cohorts import (
    PAIRED,
    STAGE_GROUP,
    joint_pair_frames,
    real_samples,
    selection_of,
    upload_real,
    with_shuffles,
)
from tests.support.requirements import real_cohort

pytestmark = pytest.mark.slow


def classes(column, positive):
    return {"type": "class", "column": column, "positive": positive}


@pytest.mark.parametrize(
    ("cohort", "outcome", "found"),
    [
        ("lihc_mirna", STAGE_GROUP, False),
        ("colon_protein", classes("Mutation_Phenotype", "MSI-H"), True),
        ("colon_protein", classes("node_metastasis", "yes"), False),
        ("gse67139", classes("vascular_invasion", "yes"), True),
    ],
    ids=["liver", "colon-msi", "colon-nodes", "gse67139"],
)
def test_the_standard_preset_on_real_cohorts(embedded_api, cohort, outcome, found):
    api, tissues = embedded_api, None if cohort == "gse67139" else PAIRED
    request = selection_of(upload_real(api, cohort), outcome, {"name": "jcd"}, tissues=tissues)
    selection, evaluation = api.select_and_evaluate(request)
    result, screen = evaluation["result"], selection["result"]["screen"]
    print(f"\n{cohort}, {outcome['column']}, {result['n_patients']} patients: {screen}")
    print(f"search {result['search_score']:.3f}; nested {result['metrics']['auc']}")
    assert (screen["n_significant_pairs"] > 0) == found
    assert (result["verdict"] == "signal") == found


def test_what_leads_in_the_kidney_pairs_holds_in_the_other_tumours(embedded_api):
    """The 71 patients with both tissues choose; over 400 with only a tumour are the judge."""
    api, samples = embedded_api, real_samples("kirc_mirna")
    dataset = upload_real(api, "kirc_mirna")
    request = selection_of(dataset, STAGE_GROUP, {"name": "jcd"}, tissues=PAIRED)
    selection, evaluation = api.select_and_evaluate(request)
    result = evaluation["result"]
    print(f"\n{selection['result']['screen']}")
    print(f"search {result['search_score']:.3f}; nested {result['metrics']['auc']}")
    others = samples.query("tissue == 'tumour' and paired != 1").dropna(subset="stage_group")
    expression = pd.read_csv(real_cohort("kirc_mirna") / "expression.tsv.gz", sep="\t", index_col=0)
    singles = api.table(selection, "singles").head(10)
    values = expression.loc[singles["feature"], others.index].T
    score = ((values - values.mean()) / values.std()) @ (
        singles["t"] * singles["case_weight"]
    ).values
    late = others["stage_group"] == "late"
    print(f"in {len(others)} other tumours: AUC {roc_auc_score(late, score):.3f}")
    assert mannwhitneyu(score[late], score[~late], alternative="greater").pvalue < 0.001


def test_a_pair_that_is_useless_apart_ranks_first_among_480_features():
    firsts = []
    for seed in range(100):
        expression, samples = joint_pair_frames(n_features=480, seed=seed)
        values = np.hstack(np.split(expression.to_numpy().T, 2))
        selector = JCDSelector(preset="quick", paired=True, signature_only=True, random_state=seed)
        signature = selector.fit(values, samples["stage"][:131] == "late").signature_
        firsts.append(set(signature.features[:2]) == {0, 1})
    print(f"\nfirst in {sum(firsts)} of {len(firsts)} cohorts")
    assert np.mean(firsts) >= 0.9


def test_p_values_hold_their_level_on_shuffled_kidney_pairs(embedded_api):
    api, samples = embedded_api, real_samples("kirc_mirna").query("paired == 1")
    tumours = with_shuffles(samples.query("tissue == 'tumour'"), ["stage_group"], 200)
    dataset = upload_real(api, "kirc_mirna", samples.join(tumours.filter(regex=r"_\d+$")))
    candidates = {"include": api.table(dataset, "features")["feature"][::8].tolist()}
    jobs = [
        api.submit(
            "selections",
            selection_of(
                dataset,
                STAGE_GROUP | {"column": f"stage_group_{k}"},
                "jcd",
                k,
                tissues=PAIRED,
                candidates=candidates,
            ),
        )
        for k in range(200)
    ]
    jobs = [api.succeeded(job) for job in jobs]
    plain = np.mean([(api.table(job, "pairs")["p_value"] <= 0.05).mean() for job in jobs])
    family = np.mean([job["result"]["screen"]["conclusion"].startswith("Sig") for job in jobs])
    bodies = [{"selection_id": job["id"], "baselines": [], "seed": 1} for job in jobs[:20]]
    nested = [api.run("evaluations", body)["result"] for body in bodies]
    auc = np.mean([each["metrics"]["auc"]["value"] for each in nested])
    searched = np.mean([each["search_score"] for each in nested])
    print(
        f"\np <= 0.05: {plain:.1%}; any p_adjusted: {family:.1%}; "
        f"nested {auc:.3f}, search {searched:.3f}"
    )
    assert plain == pytest.approx(0.05, abs=0.01)
    assert family <= 0.08  # two standard errors above 5%
    assert auc == pytest.approx(0.5, abs=0.05)
