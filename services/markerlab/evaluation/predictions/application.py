"""Applying a model to samples on its own scale, and deciding which predictions can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markerlab.contracts.base import Notice
from markerlab.contracts.problems import listed
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.methods.application.shift import Shift
from markerlab.methods.arrays import Flags, Floats
from markerlab.methods.assessment.pooled import head_scores
from markerlab.methods.clinical.covariates import filled
from markerlab.methods.clinical.decisions import at_prevalences, likelihood_ratios
from markerlab.methods.predictions import Predictions
from markerlab.methods.training import side_by_side
from markerlab.preparation.step import Measurements

_LARGEST = 1e6  # standard deviations: far out of range, and far from overflow


@dataclass(frozen=True)
class Applied:
    """A sample that is not `scored` has numbers here too, but they must not be shown."""

    statuses: list[str]
    details: list[str | None]
    imputed: list[list[str]]
    scored: Flags
    predictions: Predictions
    signature: Floats  # heads x samples: the score of the markers alone
    prevalences: Floats  # of each class, as the probabilities assume
    likelihood_ratios: Floats  # of the positive class or, with more than two, of the one called
    contributions: dict[str, Floats] | None
    survival: Floats  # horizons x samples
    shift: Shift | None
    sentinel_shift: Shift | None
    withheld: bool = False

    @property
    def called(self) -> Flags:
        return self.scored & (not self.withheld)

    def withholding(self) -> "Applied":
        statuses = ["withheld" if status == "ok" else status for status in self.statuses]
        return replace(self, statuses=statuses, withheld=True)

    def warnings(self) -> list[Notice]:
        warnings = []
        if self.withheld:
            message = (
                "These samples differ from the training samples in a way that another case mix "
                "cannot explain, so calls and probabilities are withheld; scores still rank them. "
                "If they come from another platform, predict their whole dataset with 'rescale'."
            )
            warnings.append(Notice(code="shifted_cohort", message=message))
        if refused := int((~self.scored).sum()):
            message = f"{refused} samples have no prediction. Each one's 'status' says why."
            warnings.append(Notice(code="samples_refused", message=message))
        return warnings


def apply_model(
    model: FrozenModel,
    scaled: Measurements,
    covariates: Floats,
    horizons: Sequence[float],
    prevalences: Floats | None = None,
    absent: Flags | None = None,
) -> Applied:
    """`scaled` and `absent` have a row a sample, one tissue after the other."""
    n_tissues, names = model.n_tissues, np.array(model.markers * model.n_tissues, object)
    markers, sentinels = np.hsplit(scaled.values, [len(model.markers)])
    complete = model.impute(replace(scaled, values=markers.clip(-_LARGEST, _LARGEST)))
    values = side_by_side(complete.values, n_tissues)
    missing = side_by_side(complete.imputed, n_tissues)
    lacking = np.zeros_like(missing) if absent is None else side_by_side(absent, n_tissues)
    unsized = side_by_side(scaled.unsized[:, None], n_tissues)
    outlying = model.guard.out_of_range(model.population.z_scores(values))
    incomplete = missing.sum(axis=1) > model.guard.most_missing
    unknown, implausible = np.isnan(covariates), np.zeros(covariates.shape, np.bool_)
    if model.clinical is not None:
        implausible = model.clinical.out_of_range(covariates)
        covariates = filled(covariates, model.clinical.adjustment.means).clip(
            *model.clinical.limits
        )

    def judge(row: int) -> tuple[str, str | None]:
        if lacking[row].any():
            return "absent_marker", f"It lacks the markers {listed(names[lacking[row]])}."
        if unsized[row].any():
            return "cannot_normalise", _normalising_cure(model)
        if incomplete[row]:
            return (
                "too_many_missing",
                f"Too many markers are missing: {listed(names[missing[row]])}.",
            )
        if outlying[row].any():
            far = f"{listed(names[outlying[row]])} lie far outside the training range"
            return "out_of_range", f"Its values of {far}. Check the sample and the unit."
        if unknown[row].any():
            return "unusable_covariate", _covariate_cure(model, unknown[row])
        if implausible[row].any():
            far = f"{listed(model.covariate_of_term[implausible[row]])} lies far outside"
            return "out_of_range", f"Its {far} the training range. Check the unit."
        return "ok", None

    statuses, details = map(list, zip(*map(judge, range(len(values))), strict=True))
    scored = np.array(statuses) == "ok"
    shift = model.population.shift(np.where(missing, np.nan, values)[scored])
    elsewhere = model.sentinel_population.shift(sentinels[: len(values)][scored])
    adjusted = model.adjust(values, covariates)
    signature = model.predictor.predict(adjusted)
    predictions, trained = model.conclude(signature, covariates), model.decision.priors
    if prevalences is None:
        prevalences = trained
    else:
        predictions = _at_prevalences(predictions, trained, prevalences)
    ratios = _of_own_class(likelihood_ratios(predictions.probability, prevalences), predictions)
    survival = np.empty((0, len(values)))
    if len(model.recalibration.times):
        survival = model.recalibration.survival(predictions.score, horizons)
    applied = Applied(
        statuses,
        details,
        [list(dict.fromkeys(names[row & used])) for row, used in zip(missing, scored, strict=True)],
        scored,
        predictions,
        head_scores(signature),
        prevalences,
        ratios,
        model.contributions(adjusted, covariates, predictions),
        survival,
        shift,
        elsewhere,
    )
    return (
        applied.withholding()
        if any(each and each.found for each in (shift, elsewhere))
        else applied
    )


def _of_own_class(by_class: Floats, predictions: Predictions) -> Floats:
    """The positive class's row or, with more than two, each sample's called class's."""
    if len(by_class) > 2:
        return np.asarray(np.take_along_axis(by_class, predictions.call[None], axis=0)[0])
    return by_class[1:].ravel()


def _at_prevalences(predictions: Predictions, trained: Floats, stated: Floats) -> Predictions:
    """Calls stay as they are, and so do the model's sensitivity and specificity."""
    chances = at_prevalences(predictions.probability, trained, stated)
    score = _of_own_class(chances, predictions) if len(chances) > 2 else predictions.score
    return replace(predictions, score=score, probability=chances)


def _covariate_cure(model: FrozenModel, unknown: Flags) -> str:
    needs = []
    for covariate in model.description.covariates:
        if covariate.name in model.covariate_of_term[unknown]:
            form = f"one of {listed(covariate.levels, 20)}" if covariate.levels else "a number"
            needs.append(f"{listed([covariate.name])} as {form}")
    return f"The model needs its {'; and '.join(needs)}."


def _normalising_cure(model: FrozenModel) -> str:
    cures = []
    if references := model.description.reference_features:
        cures.append(f"Each of the reference features {listed(references)} must be measured.")
    if model.description.needs_size_factor:
        cures.append(
            "Counts of the markers alone cannot be normalised: give the whole profile or a "
            "'size_factor', or build the model with 'preparation.reference_count'."
        )
    return " ".join(cures)
