"""Random forests and gradient boosting, fitted by their libraries and kept as arrays."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from markerlab.methods.models.scorers import Trees
from markerlab.methods.training import Training

FOREST_TREES = 200
_LEAF_SIZES = (8, 2)
_DEPTHS, _ROUNDS = (1, 3), (30, 100, 300)


def _joined(trees: Iterable[tuple[Any, ...]]) -> Trees:
    """Each tree is its columns, thresholds, left and right children (-1 at a leaf) and values."""
    column, threshold, left, right, value = zip(*trees, strict=True)
    sizes = [len(nodes) for nodes in left]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([np.concatenate(left), np.concatenate(right)])
    own = np.arange(len(children))[:, None]
    return Trees(
        roots,
        np.concatenate(column).clip(0).astype(np.int64),
        np.concatenate(threshold).astype(np.float64),
        np.where(children < 0, own, children + np.repeat(roots, sizes)[:, None]),
        np.concatenate(value).astype(np.float64),
    )


def from_forest(forest: Any) -> Trees:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    return _joined(
        (t.feature, t.threshold, t.children_left, t.children_right, t.value[:, 0, 1] / len(trees))
        for t in trees
    )


def from_booster(booster: Any) -> Trees:
    """XGBoost goes left below the threshold, and keeps a leaf's value in its place."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = []
    for tree in model["trees"]:
        numbers = np.array(tree["split_conditions"], np.float32)
        thresholds = np.nextafter(numbers, np.float32(-np.inf))
        children = tree["left_children"], tree["right_children"]
        trees.append((tree["split_indices"], thresholds, *children, numbers))
    return _joined(trees)


def random_forests(training: Training) -> list[Trees]:
    from sklearn.ensemble import RandomForestClassifier  # slow to import, and seldom asked for

    forests = (
        RandomForestClassifier(FOREST_TREES, min_samples_leaf=size, random_state=training.seed)
        for size in (min(size, max(len(training.values) // 8, 1)) for size in _LEAF_SIZES)
    )
    return [from_forest(each.fit(training.values, training.outcome.strata())) for each in forests]


def boosted_trees(training: Training) -> list[Trees]:
    import xgboost  # likewise

    data, fits = xgboost.DMatrix(training.values, training.outcome.strata(), nthread=1), []
    settings = {
        "objective": "binary:logistic",
        "base_score": 0.5,
        "eta": 0.05,
        "subsample": 0.8,
        "colsample_bytree": 0.8,
        "max_bin": 64,
        "nthread": 1,
        "seed": training.seed,
    }
    for depth in _DEPTHS:
        trees = from_booster(xgboost.train(settings | {"max_depth": depth}, data, max(_ROUNDS)))
        fits += [replace(trees, roots=trees.roots[:rounds]) for rounds in _ROUNDS]
    return fits
