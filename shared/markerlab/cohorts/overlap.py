"""Finding a model's training patients in a dataset, by their values: ids recur between cohorts."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

import numpy as np

from markerlab.cohorts.cohort import Members, patients_of
from markerlab.cohorts.features import feature_ids
from markerlab.cohorts.samples import among
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.models import Fingerprints
from markerlab.methods.application import fingerprints
from markerlab.methods.arrays import Flags
from markerlab.runtime.storage import Storage

_LOOKED_AT = 4000  # features, in the search for probes


def take_fingerprints(
    storage: Storage, dataset: StoredDataset, members: Members, markers: Sequence[str]
) -> Fingerprints:
    """Of every sample of the members' patients, whether or not it was used."""
    ids, matrix = feature_ids(storage, dataset), storage.read_array(dataset.matrix)
    own = among(patients_of(members.table, dataset.patient_column), members.patient_ids)
    block = dataset.blocks[0]
    looked_at = np.arange(0, block.n_features, -(-block.n_features // _LOOKED_AT))
    values = matrix[looked_at][:, own].T
    logged = np.log1p(values.clip(0)) if block.unit in ("counts", "linear") else values
    probes = fingerprints.probe_features(np.where(np.isfinite(values), logged, np.float32(np.nan)))
    row_of = {name: row for row, name in enumerate(ids)}
    marked = matrix[[row_of[name] for name in markers]][:, own].T
    # From the data, so that the same training gives the same file.
    salt = sha256(values.tobytes()).hexdigest()[:32]
    prints = [
        *fingerprints.order_prints(values[:, probes], salt),
        *fingerprints.telling_values(marked, fingerprints.value_prints(marked, salt)),
    ]
    return Fingerprints(
        salt=salt,
        probes=ids[looked_at[probes]].tolist(),
        markers=list(markers),
        prints=sorted(set(filter(None, prints))),
    )


def seen_in_training(
    storage: Storage,
    dataset: StoredDataset,
    members: Members,
    known: Fingerprints,
    row_of: Mapping[str, int],
) -> Flags:
    """The members whose patient has any sample, among them or not, with a known fingerprint."""
    matrix, seen = storage.read_array(dataset.matrix), np.zeros(dataset.n_samples, np.bool_)
    prints = set(known.prints)
    for names, take in (
        (known.probes, fingerprints.order_prints),
        (known.markers, fingerprints.value_prints),
    ):
        if names and all(name in row_of for name in names):
            values = matrix[[row_of[name] for name in names]].T
            seen |= np.array([each in prints for each in take(values, known.salt)])
    return among(members.patient_ids, patients_of(members.table, dataset.patient_column)[seen])
