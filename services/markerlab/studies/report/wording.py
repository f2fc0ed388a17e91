"""The names and numbers of a report, as a reader sees them."""

from markerlab.contracts.cohorts import Tissues
from markerlab.contracts.evaluations import Metric
from markerlab.contracts.marker_statistics import Marker
from markerlab.contracts.selections import SelectedFeature

NAMES = {
    "auc": "AUC",
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "mae": "mean absolute error",
    "r2": "R²",
    "f1": "F1",
    "ppv": "PPV",
    "npv": "NPV",
    "mcc": "MCC",
    "brier": "Brier score",
    "panel": "linear panel score",
    "svm": "support vector machine",
    "logistic": "ridge logistic regression",
    "ridge": "ridge regression",
    "cox": "ridge Cox regression",
    "lda": "linear discriminant analysis",
    "knn": "nearest neighbours",
    "naive_bayes": "naive Bayes",
    "xgboost": "XGBoost",
    "autoencoder": "auto-encoder",
    "lasso": "lasso",
    "nonlinear": "non-linear model of all features",
    "top_k": "top features by filter",
    "covariates": "clinical covariates",
    "covariates_and_signature": "covariates with the signature",
    "rule_set": "association rules",
    "ranked_enrichment": "enrichment of the ranking",
    "enrichment": "enrichment of the signature",
    "network": "target network",
    "model": "frozen model",
    "log2_fold_change": "log2 fold change",
}


def name(key: str) -> str:
    return NAMES.get(key, key.replace("_", " "))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{round(value, 2) + 0.0:.2f}"


def level(marker: SelectedFeature) -> str:
    if marker.level is None:
        return "not detected"
    shown = f"{marker.level:,.0f}" if abs(marker.level) >= 100 else f"{marker.level:.3g}"
    return {"ct": f"Ct {shown}", "counts": f"{shown} counts"}.get(marker.unit or "", shown)


def p_value(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2g}"


def effect(marker: Marker) -> str:
    return interval(Metric(value=marker.effect, low=marker.low, high=marker.high, reason=None))


def interval(metric: Metric) -> str:
    if metric.low is None:
        return number(metric.value)
    return f"{number(metric.value)} ({number(metric.low)} to {number(metric.high)})"


def tissue_reading(tissues: Tissues, case_weight: float, control_weight: float) -> str:
    """A tissue counts if it has at least half the weight of the other."""
    if abs(control_weight) < abs(case_weight) / 2:
        return f"mostly {tissues.case}"
    if abs(case_weight) < abs(control_weight) / 2:
        return f"mostly {tissues.control}"
    if case_weight * control_weight < 0:
        return f"{tissues.case} against {tissues.control}"
    return f"{tissues.case} and {tissues.control} together"
