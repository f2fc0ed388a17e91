"""The plots of each kind of job that a study's report draws on."""

from markerlab.figures import (
    clinical,
    enrichment,
    heat_maps,
    marker_maps,
    markers,
    networks,
    pairs,
    performance,
    rules,
    search,
    survival,
)
from markerlab.runtime.jobs.kinds import Plot

_PERFORMANCE = {
    "kaplan_meier": Plot(("kaplan_meier", "log_rank"), survival.kaplan_meier),
    "roc": Plot(("roc",), performance.roc),
    "calibration": Plot(("calibration",), performance.calibration),
    "confusion": Plot(("confusion",), performance.confusion),
    "predicted_actual": Plot(("residuals",), performance.predicted_against_actual),
    "forest": Plot(("adjusted",), clinical.forest),
    "calibration_curve": Plot(("calibration_curve", "calibration"), clinical.calibration_curve),
    "survival_calibration": Plot(("survival_calibration",), clinical.survival_calibration),
    "time_auc": Plot(("horizons",), clinical.time_auc),
    "decision_curve": Plot(("decision_curve",), clinical.decision_curve),
    "subgroups": Plot(("subgroups",), clinical.subgroups),
}

PLOTS: dict[str, dict[str, Plot]] = {
    "selection": {
        "sizes": Plot(("sizes",), search.sizes),
        "convergence": Plot(("convergence",), search.convergence),
        "front": Plot(("front", "runs"), search.front),
        "appearance": Plot(("runs",), search.appearance),
        "p_value_error": Plot(("singles", "pairs"), pairs.p_value_against_error),
        "pair": Plot(("boundaries", "projections", "pair_projections"), pairs.scatter, ranked=True),
        "feature_heat_map": Plot(("projections", "clusters", "dendrograms"), heat_maps.features),
        "pair_heat_map": Plot(("pair_projections", "clusters", "dendrograms"), heat_maps.pairs),
        "correlation_heat_map": Plot(("correlations", "clusters"), heat_maps.correlations),
    },
    "evaluation": _PERFORMANCE | {"stability": Plot(("stability",), performance.stability)},
    "prediction": _PERFORMANCE,
    "rule_set": {
        "graph": Plot(("classes", "rules"), rules.graph, ranked=True),
        "feature_graph": Plot(("consequents", "feature_rules"), rules.graph, ranked=True),
        "strength": Plot(("classes", "rules"), rules.strength),
        "repeats": Plot(("classes", "repeats"), rules.repeats),
    },
    "marker_statistics": {
        "marker": Plot(("markers", "values"), markers.panels, ranked=True),
        "box": Plot(("groups", "markers", "values"), markers.overview),
        "kaplan_meier": Plot(("kaplan_meier", "markers", "values"), markers.overview),
        "volcano": Plot(("features",), markers.volcano),
        "heat_map": Plot(("markers", "values"), marker_maps.expression),
        "correlation_heat_map": Plot(("correlations", "markers"), marker_maps.correlations),
        "tissue_box": Plot(("tissue_markers", "tissue_values"), markers.panels),
        "tissue_volcano": Plot(("tissue_features",), markers.volcano),
    },
    "ranked_enrichment": {"terms": Plot(("terms",), enrichment.ranked_terms)},
    "enrichment": {
        "terms": Plot(("terms",), enrichment.terms),
        "intersection_terms": Plot(("intersection_terms",), enrichment.terms),
        "mirna_heat_map": Plot(("mirna_terms", "terms"), enrichment.mirna_heat_map),
        "diseases": Plot(("diseases",), enrichment.diseases),
    },
    "network": {"network": Plot(("nodes", "edges"), networks.network)},
}
