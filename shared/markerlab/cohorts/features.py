"""A cohort's expression values, and their preparation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from markerlab.cohorts.cohort import Cohort, Members
from markerlab.cohorts.covariates import named_covariates
from markerlab.cohorts.restated import restating_features
from markerlab.cohorts.samples import among
from markerlab.contracts.cohorts import CohortRequest, FixedPanel
from markerlab.contracts.datasets import FEATURE_ID, ROLE, Role, StoredDataset
from markerlab.contracts.problems import Refusal, choices, joined, listed
from markerlab.methods.arrays import Flags, Floats, Integers, Singles, Texts
from markerlab.methods.clinical.covariates import Adjustment
from markerlab.methods.training import Training, side_by_side
from markerlab.preparation.normalisers import log_levels
from markerlab.preparation.pipeline import FittedPreparation, fit_preparation
from markerlab.preparation.step import Features, Measurements, Recipe, Step, count_by_column
from markerlab.runtime.storage import Storage


def feature_ids(storage: Storage, dataset: StoredDataset) -> Texts:
    """In the order of the matrix."""
    return np.array(storage.read_table(dataset.features)[FEATURE_ID].to_pylist(), object)


def block_of_rows(dataset: StoredDataset) -> Integers:
    return np.repeat(np.arange(len(dataset.blocks)), [each.n_features for each in dataset.blocks])


def load_features(storage: Storage, dataset: StoredDataset, request: CohortRequest) -> Features:
    """In order of id, so that ties break by id whatever the order of the file."""
    choice, named = request.candidates, request.named_features()
    references, table = request.preparation.reference_features, storage.read_table(dataset.features)
    stored = np.array(table[FEATURE_ID].to_pylist(), object)
    roles = np.array(dataset.feature_column(table, ROLE), object)
    asked = {*choice.required, *named, *references}
    # Spike-ins and control probes do not follow the amount loaded, so they must not normalise.
    rows = np.flatnonzero((roles != "control") | among(stored, asked))
    rows = rows[np.argsort(stored[rows])]
    ids, blocks, roles = stored[rows], block_of_rows(dataset)[rows], roles[rows]
    if unknown := sorted({*(choice.include or []), *choice.exclude, *asked} - set(stored)):
        raise Refusal(
            "unknown_feature",
            f"The request names features that the dataset lacks: {listed(unknown)}. "
            f"Its ids look like {listed(stored[:3])}.",
        )
    if both := sorted({*choice.required, *named} & {*choice.exclude, *references}):
        detail = f"{listed(both)} cannot be required and also be excluded or a reference feature."
        raise Refusal("conflicting_candidates", detail)
    block_names = np.array([block.name for block in dataset.blocks], object)
    for name in set(choice.blocks) - set(block_names):
        detail = f"The dataset has no block {listed([name])}. {choices(name, block_names)}"
        raise Refusal("unknown_block", detail)
    allowed = among(block_names, choice.blocks or block_names)[blocks]
    candidates = allowed & among(ids, choice.include or ids) & ~among(ids, choice.exclude)
    candidates &= ~among(roles, get_args(Role))
    required = allowed & among(ids, choice.required)
    if not (candidates & ~required).any():
        raise Refusal("no_candidates", "'candidates' leaves no feature to choose from.")
    return Features(
        rows,
        ids,
        blocks,
        candidates,
        required,
        named=among(ids, named),
        references=among(ids, references),
        housekeeping=roles == "reference",
        restating=np.zeros(len(ids), np.bool_),
        least_assayable=np.full(len(ids), np.nan),
    )


def measurements(
    matrix: Singles, features: Integers, members: Members, chosen: Flags | slice = slice(None)
) -> Measurements:
    """A row for each sample, one tissue after the other, so that both stay on one scale."""
    samples = members.tissue_rows[:, chosen].ravel()
    if 2 * len(features) < len(matrix):
        values = matrix[features].take(samples, axis=1)
    else:  # either is several times as fast as indexing both axes at once
        values = matrix.take(samples, axis=1)[features]
    return Measurements(values.T, lambda column: members.table.levels(column)[samples])


def fit_on_cohort(
    storage: Storage,
    dataset: StoredDataset,
    request: CohortRequest,
    cohort: Cohort,
    chosen: Flags | slice = slice(None),
    until: type[Step] | None = None,
    in_fold: bool = False,
) -> FittedPreparation:
    """`in_fold`, a given feature may have lost its few distinct values, and is then dropped."""
    features, matrix = load_features(storage, dataset, request), storage.read_array(dataset.matrix)
    _require_references(matrix, dataset, features, cohort)
    measured = measurements(matrix, features.rows, cohort, chosen)
    outcome = cohort.outcome[np.arange(len(cohort.rows))[chosen]]
    restating = restating_features(measured.values, features.ids, outcome, request.outcome.columns)
    if not in_fold and (given := restating & (features.required | features.named)).any():
        detail = f"{listed(features.ids[given])} restates the outcome. Leave it out of the request."
        raise Refusal("unusable_feature", detail)
    recipe = Recipe(replace(features, restating=restating), dataset.blocks, request.preparation)
    fitted = fit_preparation(measured, recipe, until)
    if not in_fold:
        needed = features.ids[features.required | features.named]
    elif isinstance(request, FixedPanel) and fitted.features.named.any():
        needed = features.ids[:0]
    else:
        needed = features.ids[features.named]
    if len(needed) and (lost := sorted(set(needed) - set(fitted.features.ids))):
        detail = f"The features {listed(lost)} are constant or missing in the training samples."
        raise Refusal("unusable_feature", f"{detail} Leave them out of the request.")
    return fitted


@dataclass(frozen=True)
class Prepared:
    fitted: FittedPreparation
    training: Training
    unseen: Measurements  # the held-out samples, as measured
    # It takes out of every feature what the covariates in `adjust_for` explain.
    adjustment: Adjustment | None
    unseen_covariates: Floats

    @property
    def unadjusted(self) -> Training:
        values = side_by_side(self.fitted.training.values, self.training.n_tissues)
        return replace(self.training, values=values)

    @property
    def feature_ids(self) -> Texts:
        return self.fitted.features.ids

    def numbers(self, ids: Sequence[str]) -> Integers:
        return np.flatnonzero(among(self.feature_ids, ids))

    @cached_property
    def held_out(self) -> Singles:
        """For a model of all the features."""
        return self._adjusted(self.fitted.preparation(self.unseen), slice(None))

    def held_out_of(self, features: Integers) -> Singles:
        """As a model frozen on these features would prepare them."""
        preparation, inputs = self.fitted.preparation.restrict(features)
        own = preparation(replace(self.unseen, values=self.unseen.values[:, inputs]))
        return self._adjusted(own, self.training.columns(features))

    def _adjusted(self, unseen: Measurements, columns: Integers | slice) -> Singles:
        values = side_by_side(unseen.values, self.training.n_tissues)
        if self.adjustment is None:
            return values
        return self.adjustment.of_columns(columns)(values, self.unseen_covariates)


def prepare(
    storage: Storage,
    dataset: StoredDataset,
    request: CohortRequest,
    cohort: Cohort,
    seed: int,
    held_out: Flags | None = None,
    in_fold: bool = False,
) -> Prepared:
    """Fit the preparation on the samples that are not `held_out`."""
    chosen = np.ones(len(cohort.rows), np.bool_) if held_out is None else ~held_out
    fitted = fit_on_cohort(storage, dataset, request, cohort, chosen, in_fold=in_fold)
    n_tissues = len(cohort.tissue_rows)
    values, adjustment = side_by_side(fitted.training.values, n_tissues), None
    covariates = named_covariates(cohort, request.adjusted_for())
    if covariates.shape[1]:
        adjustment = Adjustment.fit(values, covariates[chosen])
        values = adjustment(values, covariates[chosen])
        names = joined(request.adjusted_for())
        sentence = f"Each feature was then replaced by its residual from a regression on {names}."
        fitted = replace(fitted, sentences=[*fitted.sentences, sentence])
    training = Training(
        values,
        cohort.outcome[chosen],
        cohort.patients[chosen],
        fitted.features.required,
        seed,
        n_tissues,
        1 - count_by_column(fitted.training.imputed) / len(fitted.training.imputed),
    )
    unseen = measurements(storage.read_array(dataset.matrix), fitted.inputs.rows, cohort, ~chosen)
    return Prepared(fitted, training, unseen, adjustment, covariates[~chosen])


def _require_references(
    matrix: Singles, dataset: StoredDataset, features: Features, cohort: Cohort
) -> None:
    """A model would refuse such a sample too."""
    samples = cohort.tissue_rows.ravel()
    for feature in np.flatnonzero(features.references):
        unit = dataset.blocks[features.blocks[feature]].unit
        if (unseen := np.isnan(log_levels(matrix[features.rows[feature], samples], unit))).any():
            raise Refusal(
                "cannot_normalise",
                f"The reference feature {listed([features.ids[feature]])} is missing or zero in "
                f"the samples {listed(cohort.table.ids[samples[unseen]])}. Leave them out with "
                "'exclude_samples', or choose other references.",
            )
