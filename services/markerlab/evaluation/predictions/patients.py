"""What a prediction takes beside the markers: the patients' covariates, and a prevalence."""

from collections.abc import Mapping, Sequence

import numpy as np

from markerlab.cohorts.covariates import indicators
from markerlab.cohorts.samples import MISSING
from markerlab.contracts.datasets import level_text
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.evaluation.predictions.schemas import SampleValues
from markerlab.methods.arrays import Floats


def stated_prevalences(
    model: FrozenModel, prevalence: float | Mapping[str, float] | None
) -> Floats | None:
    """Each class's share, in the model's order."""
    classes = model.description.classes
    if prevalence is None:
        return None
    if not classes:
        raise Refusal("invalid_request", "The model predicts no class. Leave out 'prevalence'.")
    if isinstance(prevalence, float) and len(classes) == 2:
        return np.array([1 - prevalence, prevalence])
    if isinstance(prevalence, float) or set(prevalence) != set(classes):
        detail = f"'prevalence' must give a share for each class: {listed(classes, 20)}."
        raise Refusal("invalid_request", detail)
    shares = np.array([prevalence[name] for name in classes])
    return np.asarray(shares / shares.sum())


def covariates_of_samples(model: FrozenModel, samples: Sequence[SampleValues]) -> Floats:
    """Samples x terms; NaN where one is absent, or is no value that the model knows."""
    covariates = model.description.covariates
    names = [each.name for each in covariates]
    for name in sorted({name for sample in samples for name in sample.covariates} - set(names)):
        cure = choices(name, names) if names else "Leave out 'covariates'."
        raise Refusal("unknown_column", f"The model takes no covariate {listed([name])}. {cure}")
    columns = [np.empty((len(samples), 0))]
    for covariate in covariates:
        cells = [sample.covariates.get(covariate.name) for sample in samples]
        if covariate.levels:
            texts = [MISSING if cell is None else level_text(cell) for cell in cells]
            columns.append(indicators(covariate, np.array(texts, object)))
        else:
            columns.append(np.array([_number(cell) for cell in cells]))
    return np.column_stack(columns)


def _number(cell: str | None) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        return np.nan
