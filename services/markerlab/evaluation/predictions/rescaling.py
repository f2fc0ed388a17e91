"""Bringing a whole cohort from another platform onto a model's scale."""

from dataclasses import replace

import numpy as np

from markerlab.cohorts.cohort import Members
from markerlab.cohorts.features import block_of_rows, measurements
from markerlab.contracts.datasets import StoredDataset
from markerlab.contracts.problems import Refusal, listed
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.evaluation.predictions.schemas import PredictionSpec
from markerlab.methods.arrays import Integers, Singles
from markerlab.methods.training import side_by_side
from markerlab.preparation.normalise import Normalise
from markerlab.preparation.step import Measurements, Recipe


def rescaled(
    model: FrozenModel, spec: PredictionSpec, matrix: Singles, rows: Integers, members: Members
) -> Measurements:
    """As `FrozenModel.scale`, where `rows` are those of its inputs. It gives no sentinels.

    Each marker gets the mean and spread that the training groups would have in this cohort's case
    mix, which is the training cohort's unless the request gives it.
    """
    normalised = _normalised(model, spec.dataset, matrix, rows, members)
    later_steps, _ = model.preparation[1:-1].restrict(np.arange(len(model.markers)))
    scaled = later_steps(normalised)
    values = side_by_side(scaled.values, model.n_tissues)
    if (flat := ~(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))).any():
        names = listed(np.array(model.markers * model.n_tissues)[flat])
        detail = f"The markers {names} do not vary in this cohort, so they cannot be rescaled."
        raise Refusal("unusable_feature", detail)
    z = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    population, mix = model.population, spec.request.case_mix
    shares = np.array(
        [mix[name] for name in model.description.classes] if mix else population.group_sizes
    )
    shares = shares / shares.sum()
    values = np.vstack(np.hsplit(population.aligned(z, shares), model.n_tissues))
    values = np.pad(values, [(0, 0), (0, len(model.file.sentinels))], constant_values=np.nan)
    return replace(scaled, values=values.astype(np.float32))


def _normalised(
    model: FrozenModel, dataset: StoredDataset, matrix: Singles, rows: Integers, members: Members
) -> Measurements:
    """The first step, fitted anew: by the dataset's own units, against this cohort's levels."""
    markers, block_of = rows[: len(model.markers)], block_of_rows(dataset)
    used = np.flatnonzero(np.isin(block_of, block_of[markers]))
    trained = model.preparation.step(Normalise)
    genes, first = rows[trained.reference_genes()], trained.normalisers[0]
    pseudocount = first.pseudocount if first.pseudocount_given else "auto"
    # The model's own reference genes, or none: others would make another score.
    plain = Recipe.plain(len(used), reference_count=0, pseudocount=pseudocount)
    features = replace(plain.features, blocks=block_of[used], references=np.isin(used, genes))
    measured = measurements(matrix, used, members)
    whole = Normalise.fit(measured, replace(plain, features=features, blocks=dataset.blocks))
    step, inputs = whole.restrict(np.searchsorted(used, markers))
    return step.transform(replace(measured, values=measured.values[:, inputs]))
