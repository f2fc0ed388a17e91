"""The figures that a report shows when a study has them, in order, with their captions."""

CAPTIONS: dict[str, dict[str, str]] = {
    "evaluation": {
        "roc": "ROC curve of patients left out, averaged over the folds.",
        "calibration": "Predicted against observed, with 95% intervals, for patients left out.",
        "confusion": "Calls for patients left out.",
        "predicted_actual": "Predictions for patients left out.",
        "kaplan_meier": "Survival by out-of-fold risk, with 95% bands.",
        "stability": "How often each feature was chosen when the selection was repeated.",
    },
    "selection": {
        "sizes": "What more or fewer markers would give.",
        "convergence": "The swarm's progress.",
        "front": "The best search score at each size, in each run.",
        "appearance": "How much each run's signature has in common with the others.",
        "p_value_error": "The singles and the strongest pairs, by p-value and by error.",
        "feature_heat_map": "The candidates' features. Lines part the cliques.",
        "pair_heat_map": "The candidate pairs.",
        "pair": "The leading pair.",
        "correlation_heat_map": "Correlations between the candidates' features.",
    },
    "marker_statistics": {
        "box": "Each marker in each class.",
        "kaplan_meier": "Survival above and below each marker's median.",
        "tissue_box": "Each marker in both tissues.",
        "volcano": "Every feature on its own, with the markers picked out.",
        "correlation_heat_map": "Spearman correlations between the markers.",
        "heat_map": "The markers in every sample.",
    },
    "rule_set": {
        "strength": "Support, confidence and lift of the rules.",
        "repeats": "The features that the rules repeat most.",
        "graph": "The strongest rules of one class.",
    },
    "ranked_enrichment": {"terms": "The leading terms in the ranking of all features."},
    "enrichment": {
        "terms": "The leading terms for the signature.",
        "mirna_heat_map": "Those terms, for each miRNA alone.",
        "diseases": "Diseases linked to these miRNAs.",
    },
    "network": {"network": "miRNAs and their targets."},
}
# Shown across the page; the others go two or three to a row.
WIDE = {
    "p_value_error",
    "feature_heat_map",
    "pair_heat_map",
    "box",
    "tissue_box",
    "heat_map",
    "graph",
    "strength",
    "repeats",
    "terms",
    "mirna_heat_map",
    "network",
}
