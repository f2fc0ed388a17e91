"""What is to be evaluated or frozen: a selection's signature, or a panel fixed beforehand."""

from markerlab.analyses.hindsight import find_hindsight
from markerlab.cohorts.cohort import Cohort, load_cohort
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


def refuse_panel_fields(request: Subject, source: str) -> None:
    blank = Subject()
    if given := [name for name in _PANEL_FIELDS if getattr(request, name) != getattr(blank, name)]:
        detail = f"'{source}' fixes the cohort and the features. Leave out {listed(given)}."
        raise Refusal("invalid_request", detail)


def find_signature(request: Subject, inputs: Inputs) -> tuple[SignatureSpec, Cohort, Notice | None]:
    if request.selection_id is None:
        return _fixed_panel(request, inputs)
    refuse_panel_fields(request, "selection_id")
    job = inputs.job("selection", request.selection_id)
    selection = SelectionSpec(**job.spec)
    signature = SignatureSpec.of(selection, SelectionResult(**job.result))
    return (
        signature,
        load_cohort(inputs.storage, selection.dataset, selection.request),
        selection.hindsight,
    )


def _fixed_panel(request: Subject, inputs: Inputs) -> tuple[SignatureSpec, Cohort, Notice | None]:
    if request.dataset_id is None or request.outcome is None or request.features is None:
        detail = "Give a 'selection_id', or all of 'dataset_id', 'outcome' and 'features'."
        raise Refusal("invalid_request", detail)
    features = list(dict.fromkeys(request.features))
    panel = FixedPanel(
        **{name: getattr(request, name) for name in _PANEL_FIELDS} | {"features": features}
    )
    dataset = MANIFEST.of(inputs.job("dataset", request.dataset_id))
    cohort = load_cohort(inputs.storage, dataset, panel)
    load_features(inputs.storage, dataset, panel)
    hindsight = find_hindsight(panel, dataset, cohort, inputs)
    estimate = "apparent" if hindsight else "fixed_panel"
    signature = SignatureSpec(request=panel, dataset=dataset, features=features, estimate=estimate)
    return signature, cohort, hindsight
