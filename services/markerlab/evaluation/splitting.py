"""The outer folds."""

import numpy as np
from pydantic import BaseModel

from markerlab.analyses.evaluations import outer_folds, site_folds
from markerlab.cohorts.cohort import Cohort, load_cohort
from markerlab.cohorts.design import load_design
from markerlab.cohorts.features import prepare
from markerlab.contracts.cohorts import FixedPanel
from markerlab.contracts.evaluations import EvaluationSpec
from markerlab.methods.arrays import Integers
from markerlab.methods.design.strata import Design
from markerlab.runtime.jobs.context import TaskContext
from markerlab.runtime.storage import Storage

_FOLDS, _FOLD_SEEDS, BOOTSTRAP, SHUFFLES, TEST_FOLDS, ASSOCIATION, DETECTABLE = range(7)  # streams


class Fold(BaseModel):
    repeat: int
    number: int
    held_out: list[str]
    seed: int


class Split(BaseModel):
    folds: list[Fold]


def stream(spec: EvaluationSpec, *purpose: int) -> np.random.Generator:
    # The leading 1 keeps these apart from a selection's streams under the same seed.
    return np.random.default_rng(np.random.SeedSequence([1, spec.seed], spawn_key=purpose))


def folded_cohort(storage: Storage, spec: EvaluationSpec) -> tuple[Cohort, Integers]:
    cohort = load_cohort(storage, spec.signature.dataset, spec.signature.request)
    return cohort, outer_folds(cohort, spec.options.validation, stream(spec, _FOLDS))


def designed_cohort(
    storage: Storage, spec: EvaluationSpec
) -> tuple[Cohort, Design, Integers | None]:
    """With the folds that a column gives, if one does. No shuffle crosses those."""
    dataset, request = spec.signature.dataset, spec.signature.request
    cohort, column = load_cohort(storage, dataset, request), spec.options.validation.fold_column
    sites = None if column is None else site_folds(cohort, column)
    return cohort, load_design(storage, dataset, request, cohort, sites), sites


def split(spec: EvaluationSpec, context: TaskContext) -> Split:
    cohort, folds = folded_cohort(context.storage, spec)
    seeds, signature = stream(spec, _FOLD_SEEDS), spec.signature
    if isinstance(signature.request, FixedPanel):
        # The folds drop an unusable feature without a word, so it is refused here.
        prepare(context.storage, signature.dataset, signature.request, cohort, spec.seed)
    return Split(
        folds=[
            Fold(
                repeat=repeat,
                number=number,
                held_out=cohort.sample_ids[fold_of == number].tolist(),
                seed=seeds.integers(2**31),
            )
            for repeat, fold_of in enumerate(folds)
            for number in range(spec.options.validation.n_folds)
        ]
    )
