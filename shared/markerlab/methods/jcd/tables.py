"""What JCD found, as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markerlab.methods.arrays import Floats, Integers
from markerlab.methods.jcd.affirmation import Affirmation, Clustering, correlations
from markerlab.methods.jcd.blocks import Features
from markerlab.methods.jcd.escalation import Retest
from markerlab.methods.jcd.projections import Projection, tissue_values
from markerlab.methods.jcd.resampling import Resampler
from markerlab.methods.jcd.screen import Screen
from markerlab.methods.jcd.standing import Standing
from markerlab.methods.jcd.statistics import is_single, max_t_p_values, p_values
from markerlab.methods.selector import Table


def weight_columns(weights: Floats, suffix: str = "") -> Table:
    """From tissues x items; none for one tissue."""
    if len(weights) == 1:
        return {}
    return {f"case_weight{suffix}": weights[0], f"control_weight{suffix}": weights[1]}


def tissue_weights_table(features: Features, markers: Integers, partners: Integers) -> Table:
    """Each marker's weights in the pair that brought it in. A single is its own partner."""
    alone = markers == partners
    values = tissue_values(features.training, markers)
    own = Projection.of_features(values, Resampler.of(features.training)).weights
    in_pair, _ = features.member_projections(np.column_stack([markers, partners]))
    return {
        "feature": markers,
        "feature_partner": np.ma.masked_array(partners, alone),
    } | weight_columns(np.where(alone, own, in_pair.weights))


def statistics_tables(
    screen: Screen,
    retests: Sequence[Retest],
    standing: Standing,
    resampler: Resampler,
    n_splits: int,
) -> tuple[Table, Table]:
    """Singles and pairs, best first."""
    votes, order, (null_t, null_gain) = standing.votes, standing.order, screen.null_maxima
    reached, permutations = screen.reached.copy(), np.full(len(votes), len(null_t))
    gain_p, gain_p_adjusted = np.full((2, len(votes)), np.nan)
    for retest in retests:
        reached[retest.rows], permutations[retest.rows] = retest.reached, retest.permutations
        gain_p[retest.rows] = p_values(retest.gains_reached, len(null_t))
        gain_p_adjusted[retest.rows] = max_t_p_values(retest.gains, null_gain)
    errors, t = screen.summed_errors / n_splits, np.sqrt(screen.t_squares, dtype=np.float64)
    common: Table = {
        "votes": votes,
        "error": errors,
        "p_value": p_values(reached, permutations),
        "p_adjusted": max_t_p_values(screen.t_squares, null_t),
        "t": t,
        "permutations": permutations,
        "candidate": standing.candidate,
    }
    single = is_single(screen.pairs)[order]
    singles, pairs = order[single], order[~single]
    features, training = screen.pairs[singles, 0], resampler.training
    values = tissue_values(training, features)
    projection = Projection.of_features(values, resampler)
    rising = projection(values)[resampler.classes[1]].mean(axis=0) >= 0
    error_alone = np.ones(training.n_features)
    error_alone[features] = errors[singles]
    return (
        {"feature": features}
        | {name: column[singles] for name, column in common.items()}
        | {"t": np.where(rising, 1, -1) * t[singles]}
        | weight_columns(projection.weights),
        {"feature_a": screen.pairs[pairs, 0], "feature_b": screen.pairs[pairs, 1]}
        | {name: column[pairs] for name, column in common.items()}
        | {
            "gain": error_alone[screen.pairs[pairs]].min(axis=1) - errors[pairs],
            "gain_p_value": gain_p[pairs],
            "gain_p_adjusted": gain_p_adjusted[pairs],
        },
    )


def affirmation_tables(
    singles: Table,
    pairs: Table,
    everything: Features,
    cliques: int | None,
    least_correlation: float,
) -> dict[str, Table]:
    """The candidates' projections and clusters; and `singles` and `pairs` with their cliques."""
    training, resampler = everything.training, Resampler.of(everything.training)
    both = np.column_stack([pairs["feature_a"], pairs["feature_b"]])
    # The best pair is drawn even if it is no candidate.
    chosen = both[pairs["candidate"]] if pairs["candidate"].any() else both[:1]
    features = np.union1d(chosen, singles["feature"][singles["candidate"]])
    members = np.searchsorted(features, chosen)
    values = tissue_values(training, features)
    step_one = Projection.of_features(values, resampler)(values)
    of_a, of_b = everything.member_projections(chosen)
    sides = np.stack([of_a(values[:, :, members[:, 0]]), of_b(values[:, :, members[:, 1]])])
    boundary = Projection.towards_class_1(sides, resampler)
    step_two = boundary(sides)
    of_features = Affirmation.of(step_one, cliques, least_correlation)
    of_pairs = Affirmation.of(step_two, cliques, least_correlation)

    clique = np.ma.masked_all(training.n_features, np.int64)
    clique[features] = of_features.items.clusters
    order = of_features.items.order
    first, second = (index.ravel() for index in np.meshgrid(order, order, indexing="ij"))
    paired = np.zeros((len(features),) * 2, np.bool_)
    paired[members[:, 0], members[:, 1]] = pairs["candidate"].any()
    feature_names = {"feature": features}
    pair_names = {"feature_a": chosen[:, 0], "feature_b": chosen[:, 1]}
    sample_names = {"sample": np.arange(len(step_one)), "class": training.outcome.strata()}
    clusterings = {
        "features": (of_features.items, feature_names),
        "pairs": (of_pairs.items, pair_names),
        "samples_by_features": (of_features.samples, sample_names),
        "samples_by_pairs": (of_pairs.samples, sample_names),
    }
    return {
        "singles": singles | {"clique": clique[singles["feature"]]},
        "pairs": pairs | {"bridges": clique[both[:, 0]] != clique[both[:, 1]]},
        "correlations": {
            "feature_a": features[first],
            "feature_b": features[second],
            "correlation": correlations(of_features.scores)[first, second],
            "candidate": (paired | paired.T)[first, second],
        },
        "clusters": _stacked([_members(name, *each) for name, each in clusterings.items()]),
        "dendrograms": _stacked([_merges(name, each) for name, (each, _) in clusterings.items()]),
        "projections": _long(feature_names, sample_names, value=step_one),
        "pair_projections": _long(
            pair_names, sample_names, value=step_two, value_a=sides[0], value_b=sides[1]
        ),
        "boundaries": pair_names
        | {
            "weight_a": boundary.weights[0],
            "weight_b": boundary.weights[1],
            "threshold": boundary.midpoints,
        }
        | weight_columns(of_a.weights, "_a")
        | weight_columns(of_b.weights, "_b"),
    }


def _members(name: str, clustering: Clustering, names: Table) -> Table:
    order = clustering.order
    return {
        "clustering": np.full(len(order), name),
        "position": np.arange(1, len(order) + 1),
        "cluster": clustering.clusters[order],
    } | {key: column[order] for key, column in names.items()}


def _merges(name: str, clustering: Clustering) -> Table:
    """Merge k joins two nodes: positions from 1 to n, or earlier merges, as n + k."""
    n = len(clustering.order)
    node = np.append(np.argsort(clustering.order), np.arange(n, 2 * n)) + 1
    left, right = node[clustering.merges[:, :2].astype(np.int64)].T
    heights = clustering.merges[:, 2]
    return {"clustering": np.full(len(left), name), "left": left, "right": right, "height": heights}


def _long(items: Table, samples: Table, **matrices: NDArray[Any]) -> Table:
    """A row for each item and sample, from matrices of samples x items."""
    n_samples, n_items = matrices["value"].shape
    return (
        {key: np.repeat(column, n_samples) for key, column in items.items()}
        | {key: np.tile(column, n_items) for key, column in samples.items()}
        | {key: matrix.T.ravel().astype(np.float64) for key, matrix in matrices.items()}
    )


def _stacked(tables: Sequence[Table]) -> Table:
    """A column that a table lacks is masked in its rows."""
    blanks = [np.ma.masked_all(len(table["clustering"]), np.int64) for table in tables]
    return {
        key: np.ma.concatenate([t.get(key, blank) for t, blank in zip(tables, blanks, strict=True)])
        for key in dict.fromkeys(key for table in tables for key in table)
    }
