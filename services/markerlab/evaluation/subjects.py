"""What is to be evaluated or frozen: a selection's signature, or a panel fixed beforehand."""

from collections.abc import Collection
from typing import Any

from markerlab.analyses.hindsight import find_hindsight, find_preselection
from markerlab.cohorts.design import Designed, work_out_design
from markerlab.cohorts.features import load_features
from markerlab.contracts.base import JobRequest, Notice
from markerlab.contracts.cohorts import FixedPanel
from markerlab.contracts.datasets import MANIFEST
from markerlab.contracts.evaluations import SignatureSpec, Subject
from markerlab.contracts.problems import Refusal, listed
from markerlab.contracts.selections import SelectionResult, SelectionSpec
from markerlab.runtime.jobs.inputs import Inputs

_PANEL_FIELDS = [
    name for name in Subject.model_fields if name not in {*JobRequest.model_fields, "selection_id"}
]
# They say more of a selection's cohort and features, without changing either.
_ADDED_TO_SELECTIONS = ("design", "prespecified")
Found = tuple[SignatureSpec, Designed[Any], Notice | None]


def refuse_panel_fields(request: Subject, source: str, allowed: Collection[str] = ()) -> None:
    blank, fixed = Subject(), [name for name in _PANEL_FIELDS if name not in allowed]
    if given := [name for name in fixed if getattr(request, name) != getattr(blank, name)]:
        detail = f"'{source}' fixes the cohort and the features. Leave out {listed(given)}."
        raise Refusal("invalid_request", detail)


def find_signature(request: Subject, batch_column: str | None, inputs: Inputs) -> Found:
    """With its cohort's design, and why no estimate of it can be honest, if that is so."""
    if request.selection_id is None:
        return _fixed_panel(request, batch_column, inputs)
    refuse_panel_fields(request, "selection_id", _ADDED_TO_SELECTIONS)
    job = inputs.job("selection", request.selection_id)
    selection = SelectionSpec(**job.spec)
    update = {
        "design": selection.request.design.overridden_by(request.design),
        "prespecified": request.prespecified or selection.request.prespecified,
    }
    own = selection.request.model_copy(update=update)
    designed = work_out_design(inputs.storage, selection.dataset, own, batch_column)
    # Jobs that came after the selection cannot have shaped it.
    hindsight = None if own.prespecified else selection.hindsight or find_preselection(designed)
    selection = selection.model_copy(update={"request": designed.request, "hindsight": hindsight})
    return SignatureSpec.of(selection, SelectionResult(**job.result)), designed, hindsight


def _fixed_panel(request: Subject, batch_column: str | None, inputs: Inputs) -> Found:
    if request.dataset_id is None or request.outcome is None or request.features is None:
        detail = "Give a 'selection_id', or all of 'dataset_id', 'outcome' and 'features'."
        raise Refusal("invalid_request", detail)
    features = list(dict.fromkeys(request.features))
    panel = FixedPanel(
        **{name: getattr(request, name) for name in _PANEL_FIELDS} | {"features": features}
    )
    dataset = MANIFEST.of(inputs.job("dataset", request.dataset_id))
    designed = work_out_design(inputs.storage, dataset, panel, batch_column)
    load_features(inputs.storage, dataset, panel)
    hindsight = find_hindsight(designed, dataset, inputs)
    signature = SignatureSpec(
        request=designed.request,
        dataset=dataset,
        features=features,
        estimate="apparent" if hindsight else "fixed_panel",
    )
    return signature, designed, hindsight
