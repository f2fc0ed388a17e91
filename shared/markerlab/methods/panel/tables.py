"""What a panel's selection reports beside its markers."""

import numpy as np

from markerlab.methods.arrays import Integers
from markerlab.methods.folds import inner_folds
from markerlab.methods.panel.design import Design
from markerlab.methods.panel.procedure import PanelProcedure, Reference, held_out_scores
from markerlab.methods.panel.projection import gains_after, panel_penalty
from markerlab.methods.panel.reference import top_columns
from markerlab.methods.selector import Table
from markerlab.methods.training import Training


def size_table(
    procedure: PanelProcedure, training: Training, reference: Reference, largest: int, repeats: int
) -> Table:
    """The cross-validated score at each size, with the selection repeated in each fold."""
    panel = procedure.select(reference)
    path = procedure.extend(reference, panel, largest)
    sizes = range(max(int(training.required.sum()), 1), len(path) + 1)
    heads, by_fold = training.outcome.heads(), []
    for folds in inner_folds(training.outcome, training.patients, 5, repeats, training.rng()):
        for rows, scores in held_out_scores(procedure, training, folds, sizes):
            by_head = [own[rows].agreement()(scores[:, head].T) for head, own in enumerate(heads)]
            by_fold.append(np.mean(by_head, axis=0))
    return {
        "size": np.array(sizes),
        "feature": path[sizes.start - 1 :],
        "explained": np.cumsum(procedure.shares(reference, path))[sizes.start - 1 :],
        "score": np.mean(by_fold, axis=0),
        "score_sd": np.std(by_fold, axis=0, ddof=1),
        "selected": np.array(sizes) <= len(panel),
    }


def stand_in_table(
    design: Design, training: Training, reference: Reference, panel: Integers, count: int
) -> Table:
    """For each marker, the features most like it, and how much of its part each would play."""
    outside = np.setdiff1d(np.arange(training.n_features), panel)
    likeness = design.strengths(design.take(panel))[:, outside]
    penalty = panel_penalty(design.n_samples)
    stand_ins, correlations, retained = [], [], []
    for place, marker in enumerate(panel):
        nearest = np.sort(top_columns(likeness[place], count))
        others = outside[nearest[np.argsort(-likeness[place, nearest], kind="stable")]]
        # The marker comes after the rest of the panel, and its stand-ins after it.
        features = np.concatenate([np.delete(panel, place), [marker], others])
        columns = design.take(training.columns(features))
        gains = gains_after(columns, reference.fitted, penalty, len(features), len(panel) - 1)
        compared = columns[len(panel) - 1 : len(features)].astype(np.float64)
        compared /= np.linalg.norm(compared, axis=1, keepdims=True).clip(1e-6)
        stand_ins.append(others)
        correlations.append(compared[1:] @ compared[0])
        retained.append(gains[1:] / max(gains[0], 1e-300))
    return {
        "feature": np.repeat(panel, len(stand_ins[0])),
        "feature_stand_in": np.concatenate(stand_ins),
        "correlation": np.concatenate(correlations),
        "retained": np.concatenate(retained),
    }
