"""Which tissues a cohort may hold, and the pairing of each patient's two."""

import json
import re
from collections import Counter

import numpy as np

from markerlab.cohorts.samples import Samples, among
from markerlab.contracts.cohorts import CohortRequest, Tissues
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.problems import Refusal, listed
from markerlab.methods.arrays import Flags, Integers, Texts
from markerlab.methods.outcomes import Classes, Outcome

NO_PARTNER = "its patient has no usable sample of the other tissue"
_HEALTHY_TISSUE = re.compile("normal|adjacent|healthy|control|non.?tumou?r", re.IGNORECASE)


def set_controls_aside(samples: Samples, dataset: StoredDataset, tissues: Tissues) -> Flags:
    """Keep only the case samples, and return the controls."""
    column = tissues.column or dataset.tissue_column
    if column is None:
        raise Refusal("unknown_column", "The dataset has no tissue column: give 'tissues.column'.")
    if dataset.patient_column is None:
        raise Refusal(
            "no_patient_column",
            "Tissues are paired by patient, and the dataset has no patient column. "
            "Create it again with 'patient_column'.",
        )
    both = [tissues.case, tissues.control]
    samples.require_levels(column, both)
    if len(set(samples.spelled(column, both))) == 1:
        raise Refusal("overlapping_levels", f"{listed(both[:1])} is both 'case' and 'control'.")
    samples.refuse_other_cases(column, both, "tissues")
    samples.exclude(~samples.having(column, both), f"{listed([column])} is not in 'tissues'")
    for tissue in both:
        if not samples.having(column, [tissue])[samples.kept].any():
            detail = f"No {listed([tissue])} sample is left to pair. Check 'where' and 'ranges'."
            raise Refusal("empty_cohort", detail)
    controls = samples.kept & samples.having(column, [tissues.control])
    samples.kept &= ~controls
    return controls


def pair_controls(samples: Samples, controls: Flags, patients: Texts) -> Integers:
    """The row of each kept sample's control. Samples without a partner are excluded."""
    complete = among(patients, set(patients[samples.kept]) & set(patients[controls]))
    samples.excluded |= dict.fromkeys(samples.ids[controls & ~complete], NO_PARTNER)
    samples.exclude(~complete, NO_PARTNER)
    for tissue in samples.kept, controls & complete:
        refuse_replicates(
            samples.ids[tissue], patients[tissue], "Pairing takes one sample of each tissue"
        )
    row_of = dict(zip(patients[controls], np.flatnonzero(controls), strict=True))
    return np.array([row_of.get(patient, -1) for patient in patients])


def refuse_replicates(sample_ids: Texts, patients: Texts, rule: str) -> None:
    if repeated := [patient for patient, count in Counter(patients).items() if count > 1]:
        rows = np.flatnonzero(among(patients, repeated))
        rows = rows[np.argsort(patients[rows], kind="stable")]
        raise Refusal(
            "repeated_patient",
            f"{rule} from a patient, but there are more for "
            f"{listed(sorted(repeated))}: the samples "
            f"{listed(sample_ids[rows], 20)}. Choose among them with 'exclude_samples'.",
        )


def refuse_mixed_tissues(
    samples: Samples, column: str, outcome: Outcome, request: CohortRequest
) -> None:
    """A normal sample repeats its patient's labels, and would be taught as a late-stage tumour."""
    tissues, levels = samples.present(column), samples.levels(column)
    if len({tissue.casefold() for tissue in tissues}) < 2:
        return
    if isinstance(outcome, Classes) and all(
        np.ptp(outcome.codes[samples.kept & (levels == tissue)]) == 0 for tissue in tissues
    ):
        return  # the tissue is the outcome
    healthy = {bool(_HEALTHY_TISSUE.search(tissue)) for tissue in tissues}
    if column in request.where and len(healthy) == 1:
        return  # pooled on purpose, such as primary and recurrent tumours
    counts = Counter(levels[samples.kept])
    likeliest = max(tissues, key=lambda name: (not _HEALTHY_TISSUE.search(name), counts[name]))
    raise Refusal(
        "mixed_tissues",
        f"The cohort mixes the tissues {listed(tissues)}, which the outcome does not tell apart. "
        f'Choose one, for example with "where": {json.dumps({column: [likeliest]})}.',
    )
