"""Applying a model to samples on its own scale, and deciding which predictions can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markerlab.contracts.base import Notice
from markerlab.contracts.problems import listed
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.methods.application.shift import Shift
from markerlab.methods.arrays import Flags, Floats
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
    contributions: Floats | None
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
    horizons: Sequence[float],
    absent: Flags | None = None,
) -> Applied:
    """The arrays have a row a sample, one tissue after the other."""
    n_tissues, names = model.n_tissues, np.array(model.markers * model.n_tissues, object)
    markers, sentinels = np.hsplit(scaled.values, [len(model.markers)])
    complete = model.impute(replace(scaled, values=markers.clip(-_LARGEST, _LARGEST)))
    values = side_by_side(complete.values, n_tissues)
    missing = side_by_side(complete.imputed, n_tissues)
    lacking = np.zeros_like(missing) if absent is None else side_by_side(absent, n_tissues)
    unsized = side_by_side(scaled.unsized[:, None], n_tissues)
    outlying = model.guard.out_of_range(model.population.z_scores(values))
    incomplete = missing.sum(axis=1) > model.guard.most_missing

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
        return "ok", None

    statuses, details = map(list, zip(*map(judge, range(len(values))), strict=True))
    scored = np.array(statuses) == "ok"
    shift = model.population.shift(np.where(missing, np.nan, values)[scored])
    elsewhere = model.sentinel_population.shift(sentinels[: len(values)][scored])
    predictions = model.predict(values)
    survival = np.empty((0, len(values)))
    if len(model.recalibration.times):
        survival = model.recalibration.survival(predictions.score, horizons)
    applied = Applied(
        statuses,
        details,
        [list(dict.fromkeys(names[row & used])) for row, used in zip(missing, scored, strict=True)],
        scored,
        predictions,
        model.contributions(values, predictions),
        survival,
        shift,
        elsewhere,
    )
    return (
        applied.withholding()
        if any(each and each.found for each in (shift, elsewhere))
        else applied
    )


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
