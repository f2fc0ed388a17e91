"""Features that a request takes as given, though they were chosen on the same patients.

No fold can undo that choice, so whatever is estimated from them is too high.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.design import Designed
from markerlab.cohorts.features import feature_ids, load_features, prepare
from markerlab.cohorts.overlap import seen_in_training, take_fingerprints
from markerlab.contracts.base import Notice
from markerlab.contracts.cohorts import CHOICE, Candidates, Choice, CohortRequest
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.marker_statistics import MarkerStatisticsSpec
from markerlab.contracts.selections import SelectionSpec
from markerlab.methods.design.copying import LARGEST_SHARE, Findings, taken_from
from markerlab.methods.design.preselection import feature_p_values
from markerlab.methods.design.profiles import unit_length
from markerlab.runtime.jobs.inputs import Inputs

_FEWEST_COMPARED, _MOST_PRINTED = 10, 200  # patients; features
_CURE = (
    "An estimate is therefore apparent: too high, and no evidence of a signal. For an honest one, "
    "let a selection choose from all the features, or use other patients. If they were in fact "
    "chosen without these patients, say where from in 'prespecified'."
)


def find_hindsight(
    designed: Designed[Any], dataset: StoredDataset, inputs: Inputs
) -> Notice | None:
    request: CohortRequest = designed.request
    if request.prespecified is not None:
        return None
    if notice := find_preselection(designed):
        return notice
    cause = _Search(request, dataset, designed.cohort, inputs).earlier_choice()
    return _apparent(cause) if cause else None


def find_preselection(designed: Designed[Any]) -> Notice | None:
    """A choice that was made before the matrix was uploaded."""
    cut = set(designed.preselected_blocks)
    if not cut & set(designed.request.candidates.blocks or cut):
        return None
    return _apparent(
        "No feature looks unrelated to the outcome, as many would in a whole matrix. It seems to "
        "have been cut down to those that differ in these patients."
    )


def _apparent(cause: str) -> Notice:
    return Notice(code="apparent_estimate", message=f"{cause} {_CURE}")


@dataclass
class _Search:
    """Through the workspace's jobs. The dear steps are taken only for one that looks guilty."""

    request: CohortRequest
    dataset: StoredDataset
    cohort: Cohort
    inputs: Inputs

    def earlier_choice(self) -> str:
        """In words; empty if there is none."""
        features = load_features(self.inputs.storage, self.dataset, self.request)
        everything = set(features.ids)
        lists = {
            "the features named": set(self.request.named_features()),
            "'candidates.required'": set(self.request.candidates.required),
            "the candidates": set(features.ids[features.candidates]),
        }
        most = LARGEST_SHARE * len(everything)
        lists = {name: given for name, given in lists.items() if 0 < len(given) <= most}
        if not lists:
            return ""
        for kind, job_id, choice in self._choices():
            pool = set(choice.among) if choice.among else everything
            findings = Findings(set(choice.features), choice.ranking, pool)
            for name, given in lists.items():
                if taken_from(findings, given, set()) and self._copied(job_id, findings, given):
                    return (
                        f"The {kind.replace('_', ' ')} {job_id} singled out much of {name} on "
                        "some of these patients, for this outcome or a related one."
                    )
        return ""

    def _choices(self) -> Iterator[tuple[str, str, Choice]]:
        for kind in "selection", "marker_statistics":
            for job in self.inputs.succeeded(kind):
                yield kind, job.id, CHOICE.of(job)

    def _copied(self, job_id: str, findings: Findings, given: Set[str]) -> bool:
        storage = self.inputs.storage
        job = self.inputs.earlier(job_id)
        spec = (SelectionSpec if job.kind == "selection" else MarkerStatisticsSpec)(**job.spec)
        earlier = spec.request if isinstance(spec, SelectionSpec) else spec.panel
        # What that job could not choose is no choice of its own.
        own = load_features(storage, spec.dataset, earlier)
        findings = Findings(findings.chosen, findings.ranking, set(own.ids[own.candidates]))
        if not (taken := taken_from(findings, given, set())):
            return False
        source = load_cohort(storage, spec.dataset, earlier)
        if earlier.dataset_id == self.request.dataset_id:
            shared = bool(set(source.patient_ids) & set(self.cohort.patient_ids))
        else:
            prints = take_fingerprints(storage, spec.dataset, source, sorted(taken)[:_MOST_PRINTED])
            rows = {name: row for row, name in enumerate(feature_ids(storage, self.dataset))}
            shared = bool(seen_in_training(storage, self.dataset, self.cohort, prints, rows).any())
        if not shared or not self._related(earlier, source):
            return False
        return bool(taken_from(findings, given, self._established))

    def _related(self, earlier: CohortRequest, source: Cohort) -> bool:
        """Whether the two outcomes go together. Unless the ids can be matched, they may."""
        if set(earlier.outcome.columns) & set(self.request.outcome.columns):
            return True
        _, theirs, ours = np.intersect1d(
            source.patient_ids, self.cohort.patient_ids, return_indices=True
        )
        if len(ours) < _FEWEST_COMPARED:
            return True
        responses = source.outcome.response()[theirs], self.cohort.outcome.response()[ours]
        one, other = (unit_length(each - each.mean(axis=0), axis=0) for each in responses)
        # At least a modest correlation, and 2.6 standard errors.
        return bool(np.abs(one.T @ other).max() >= max(0.25, 2.6 / np.sqrt(len(ours))))

    @cached_property
    def _established(self) -> set[str]:
        """The features that are significant among all of them, however they came to be listed."""
        whole = self.request.model_copy(update={"candidates": Candidates()})
        prepared = prepare(self.inputs.storage, self.dataset, whole, self.cohort, 0, in_fold=True)
        values = prepared.training.values[:, : prepared.training.n_features].astype(np.float64)
        p_values = feature_p_values(values, self.cohort.outcome, self.cohort.patients)
        return set(prepared.feature_ids[false_discovery_control(p_values) <= 0.05])
