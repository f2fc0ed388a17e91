"""A model as tables, from which anyone can work out its score and what follows from that."""

import numpy as np
import pyarrow as pa
from scipy.special import logit

from markerlab.cohorts.covariates import term_name, terms_of
from markerlab.evaluation.clinical.unseen import Tables, table_of
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.methods.arrays import Floats
from markerlab.methods.models.scorers import Linear
from markerlab.preparation.floor import Floor
from markerlab.preparation.impute import Impute
from markerlab.preparation.normalisers import Normaliser
from markerlab.preparation.scale import Scale

Row = dict[str, object]
_UNLIMITED = 1e30
_LOGGED = "log2(max(x, 0) / 2^size + pseudocount)"
_TRANSFORMS = {
    "log": "x - size",
    "ct": "(-x) - size",
    "proportion": "log2((x + pseudocount) / (1 - x + pseudocount)) - size",
    "counts": _LOGGED,
    "linear": _LOGGED,
}
_MEANINGS = {
    "intercept": "Added to the markers' terms, which gives the signature.",
    "covariate_intercept": "Added to the terms of 'covariate_coefficients', which gives the score.",
    "cut_off": "A score above it is called the positive class, or high risk.",
    "log_odds_slope": "The log odds are log_odds_slope * score + log_odds_intercept.",
    "log_odds_intercept": "The log odds at a score of 0.",
    "prevalence": "The class's share of the training samples, which probabilities assume.",
    "confidence": "A class's probability is in proportion to prevalence * (p / prevalence) ^ "
    "confidence, where p comes from its own log odds.",
    "log_hazard_slope": "Survival is baseline_survival ^ exp(log_hazard_slope * (score - "
    "log_hazard_centre)).",
    "log_hazard_centre": "The score that has the baseline survival.",
    "follow_up": "No survival is given after this time.",
}


def formula_tables(model: FrozenModel) -> Tables:
    """A model that is not linear has only those that start from its score."""
    rows = {
        "coefficients": _coefficients(model),
        "references": _references(model),
        "adjustments": _adjustments(model),
        "covariate_coefficients": _covariate_coefficients(model),
        "formula": _constants(model),
    }
    tables = {
        name: table_of(own, ["class", "covariate", "level"]) for name, own in rows.items() if own
    }
    if len(times := model.recalibration.times):
        survival = np.exp(-model.recalibration.hazards)
        tables["baseline_survival"] = pa.table({"time": times, "survival": survival})
    return tables


def _linear_heads(model: FrozenModel) -> list[tuple[str | None, Linear]]:
    heads = model.predictor.heads
    names = model.description.classes if len(heads) > 1 else [None]
    return [
        (name, head) for name, head in zip(names, heads, strict=True) if isinstance(head, Linear)
    ]


def _columns(model: FrozenModel) -> list[Row]:
    """What each of the score's columns measures."""
    if not (tissues := model.description.tissues):
        return [{"feature": name} for name in model.markers]
    both = tissues.case, tissues.control
    return [{"feature": name, "tissue": tissue} for tissue in both for name in model.markers]


def _scaling(model: FrozenModel) -> Floats:
    """The centre and the scale of each column."""
    scale = model.preparation.step(Scale)
    own = np.stack([scale.centres, scale.scales])[:, : len(model.markers)]
    return np.tile(own.astype(np.float64), model.n_tissues)


def _known(value: float) -> float | None:
    return float(value) if abs(value) < _UNLIMITED else None


def _coefficients(model: FrozenModel) -> list[Row]:
    centres, scales = _scaling(model)
    floor, impute = model.preparation.step(Floor), model.preparation.step(Impute)
    rows = []
    for name, head in _linear_heads(model):
        for place, labels in enumerate(_columns(model)):
            marker, centre, scale = place % len(model.markers), centres[place], scales[place]
            normaliser = model.normalisers[model.block_of_marker[marker]]
            transform = _TRANSFORMS[normaliser.unit]
            if_missing = np.nan if len(impute.donors) else centre + scale * impute.medians[marker]
            if marker in floor.empty_is_undetected:
                if_missing = floor.floors[marker]
            numbers = {
                "per_sd": head.weights[place] * model.population.spreads[place],
                "per_log_unit": head.weights[place] / scale,
                "block": normaliser.name,
                "transform": transform,
                "pseudocount": normaliser.pseudocount if "pseudocount" in transform else None,
                "size": _size(normaliser),
                "detection_limit": _known(floor.thresholds[marker]),
                "floor": _known(floor.floors[marker]),
                "if_missing": _known(if_missing),
                "low": _known(centre + scale * head.low[place]),
                "high": _known(centre + scale * head.high[place]),
            }
            rows.append(({} if name is None else {"class": name}) | labels | numbers)
    return rows


def _size(normaliser: Normaliser) -> str:
    if not len(normaliser.references):
        return "none"
    return "mean" if normaliser.by_reference_genes else "median"


def _references(model: FrozenModel) -> list[Row]:
    return [
        {"block": name, "feature": model.inputs[column], "level": level}
        for name, normaliser in model.normalisers.items()
        for column, level in zip(normaliser.references, normaliser.levels, strict=True)
    ]


def _terms(model: FrozenModel) -> list[Row]:
    return [
        {"term": term_name(covariate, level), "covariate": covariate.name, "level": level}
        for covariate, level in terms_of(model.description.covariates)
    ]


def _adjustments(model: FrozenModel) -> list[Row]:
    if model.clinical is None:
        return []
    adjustment, (_, scales) = model.clinical.adjustment, _scaling(model)
    return [
        labels | term | {"mean": mean, "slope": slope}
        for term, mean, slopes in zip(
            _terms(model), adjustment.means, adjustment.slopes * scales, strict=True
        )
        if slopes.any()
        for labels, slope in zip(_columns(model), slopes, strict=True)
    ]


def _covariate_coefficients(model: FrozenModel) -> list[Row]:
    if model.clinical is None:
        return []
    classes, heads = model.description.classes, model.clinical.heads
    names = [f"signature: {name}" for name in classes] if len(heads) > 1 else ["signature"]
    terms = _terms(model) + [{"term": name, "covariate": None, "level": None} for name in names]
    return [
        ({"class": classes[code]} if len(heads) > 1 else {}) | term | {"coefficient": weight}
        for code, head in enumerate(heads)
        for term, weight in zip(terms, head.weights, strict=True)
    ]


def _constants(model: FrozenModel) -> list[Row]:
    centres, scales = _scaling(model)
    found = [
        ("intercept", name, head.intercept - head.weights @ (centres / scales))
        for name, head in _linear_heads(model)
    ]
    classes, recalibration = model.description.classes, model.recalibration
    if model.clinical is not None:
        names = classes if len(classes) > 2 else [None]
        each = zip(names, model.clinical.heads, strict=True)
        found += [("covariate_intercept", name, head.intercept) for name, head in each]
    if model.cut_off is not None:
        found.append(("cut_off", None, model.cut_off))
    lines, priors = model.decision.lines, model.decision.priors
    if len(classes) == 2:
        # Recalibration draws the line towards the prevalence.
        [(slope, intercept)], level = lines, logit(priors[1])
        found.append(("log_odds_slope", None, recalibration.slope * slope))
        found.append(
            ("log_odds_intercept", None, level + recalibration.slope * (intercept - level))
        )
        found.append(("prevalence", None, priors[1]))
    elif classes:
        for name, (slope, intercept), prior in zip(classes, lines, priors, strict=True):
            found += [("log_odds_slope", name, slope), ("log_odds_intercept", name, intercept)]
            found.append(("prevalence", name, prior))
        found.append(("confidence", None, recalibration.slope))
    elif len(recalibration.times):
        found.append(("log_hazard_slope", None, recalibration.slope))
        found.append(("log_hazard_centre", None, recalibration.centre))
        found.append(("follow_up", None, recalibration.follow_up))
    return [
        {"name": name, "class": owner, "value": float(value), "meaning": _MEANINGS[name]}
        for name, owner, value in found
    ]
