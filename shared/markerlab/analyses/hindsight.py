"""Features that a request takes as given, though an earlier job chose them on the same patients.

No fold can undo that choice, so whatever is estimated from them is too high.
"""

from collections.abc import Iterator

from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.features import feature_ids
from markerlab.cohorts.overlap import seen_in_training, take_fingerprints
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CHOICE, Choice, CohortRequest
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.marker_statistics import MarkerStatisticsSpec
from markerlab.contracts.selections import SelectionSpec
from markerlab.runtime.jobs.inputs import Inputs


def find_hindsight(
    request: CohortRequest, dataset: StoredDataset, cohort: Cohort, inputs: Inputs
) -> Notice | None:
    lists = {
        "the features named": set(request.named_features()),
        "'candidates.required'": set(request.candidates.required),
        "'candidates.include'": set(request.candidates.include or []),
    }
    if not any(lists.values()):
        return None
    for kind, job_id, choice in _choices(inputs):
        for name, given in lists.items():
            if (taken := _taken_from(choice, given)) and _share_patients(
                request, dataset, cohort, job_id, sorted(taken), inputs
            ):
                message = (
                    f"The {kind.replace('_', ' ')} {job_id} chose half or more of {name} on some "
                    "of these patients, so an estimate is apparent: too high, and no evidence of "
                    "a signal. For an honest one, evaluate a selection that makes the whole "
                    "choice itself, or use other patients."
                )
                return Notice(code="apparent_estimate", message=message)
    return None


def _choices(inputs: Inputs) -> Iterator[tuple[str, str, Choice]]:
    for kind in "selection", "marker_statistics":
        for job in inputs.succeeded(kind):
            yield kind, job.id, CHOICE.of(job)


def _taken_from(choice: Choice, given: set[str]) -> set[str]:
    """Nothing, unless the list looks copied from the job's answer or from its ranking."""
    if choice.among is not None and given >= set(choice.among):
        return set()  # the job was given the same list
    chosen, top = given & set(choice.features), given & set(choice.ranking[: len(given)])
    if 2 * len(chosen) >= len(given):
        return chosen
    return top if len(top) >= 0.8 * len(given) else set()


def _share_patients(
    request: CohortRequest,
    dataset: StoredDataset,
    cohort: Cohort,
    job_id: str,
    markers: list[str],
    inputs: Inputs,
) -> bool:
    storage, job = inputs.storage, inputs.earlier(job_id)
    spec = (SelectionSpec if job.kind == "selection" else MarkerStatisticsSpec)(**job.spec)
    earlier = spec.request if isinstance(spec, SelectionSpec) else spec.panel
    source = load_cohort(storage, spec.dataset, earlier)
    if earlier.dataset_id == request.dataset_id:
        return bool(set(source.patient_ids) & set(cohort.patient_ids))
    prints = take_fingerprints(storage, spec.dataset, source, markers)
    rows = {name: row for row, name in enumerate(feature_ids(storage, dataset))}
    return bool(seen_in_training(storage, dataset, cohort, prints, rows).any())
