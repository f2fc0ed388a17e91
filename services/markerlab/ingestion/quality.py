"""A first look at a dataset. It sees no outcome, and no analysis uses it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.linalg import eigh

from markerlab.contracts.datasets import NOT_DETECTED, SAMPLE_ID, Block, Unit
from markerlab.methods.arrays import Flags, Floats, Integers, Singles

_PCA_FEATURES = 500  # of each block, as in DESeq2's plotPCA
_RANKING_SAMPLES = 40  # enough to tell which features vary most
_SLICE_CELLS = 2**18
_OUTLIER_Z = 5
_FEWEST_FOR_OUTLIERS = 6


@dataclass(frozen=True)
class Inspection:
    samples: pa.Table
    components: pa.Table
    missing_by_feature: Integers
    n_not_detected: int


def inspect(values: Singles, blocks: list[Block], sample_ids: pa.ChunkedArray) -> Inspection:
    parts = np.split(values, np.cumsum([block.n_features for block in blocks])[:-1])
    by_feature, by_sample, totals, undetected = zip(*map(_tally, parts), strict=True)
    profiles = np.concatenate(
        [
            _varying_features(part, block.unit, total / np.maximum(len(part) - absent, 1))
            for part, block, total, absent in zip(parts, blocks, totals, by_sample, strict=True)
        ]
    )
    filled, measured = np.nan_to_num(profiles), ~np.isnan(profiles)
    scores, shares = _principal_components(filled)
    squares = (filled - np.median(filled, axis=1)[:, None]) ** 2
    distance = np.sqrt(squares.sum(axis=0, where=measured) / np.maximum(measured.sum(axis=0), 1))
    missing = np.sum(by_sample, axis=0)
    has_libraries = len(blocks) == 1 and blocks[0].unit in ("counts", "linear")
    library = totals[0] if has_libraries else np.full(len(missing), np.nan)
    reasons = {
        "unusual profile": _far_above(np.log(distance + 1e-9), np.log(1.5)),
        "many missing values": _far_above(missing / len(values), 0.1),
        "small library": _far_above(-np.log1p(np.maximum(library, 0)), np.log(3)),
    }
    outlier = [
        ", ".join(reason for reason, flags in reasons.items() if flags[sample]) or None
        for sample in range(len(missing))
    ]
    samples = {
        SAMPLE_ID: sample_ids,
        "n_missing": missing,
        "library_size": pa.array(library, mask=np.isnan(library)),
        "distance": distance,
        "outlier": pa.array(outlier, pa.string()),
        "pc1": scores[0],
        "pc2": scores[1],
    }
    components = pa.table({"component": ["pc1", "pc2"], "explained_variance": shares})
    return Inspection(pa.table(samples), components, np.concatenate(by_feature), sum(undetected))


def _tally(values: Singles) -> tuple[Integers, Integers, Floats, int]:
    """Missing values by feature and by sample, each sample's sum, and the number not detected."""
    n_undetected = 0
    by_feature, by_sample = (np.zeros(length, np.int64) for length in values.shape)
    totals, step = np.zeros(values.shape[1]), 1 + _SLICE_CELLS // values.shape[1]
    for start in range(0, len(values), step):
        part = values[start : start + step]
        if not (finite := np.isfinite(part)).all():
            missing = np.isnan(part)
            n_undetected += int(finite.size - finite.sum() - missing.sum())
            by_feature[start : start + step] = missing.sum(axis=1)
            by_sample += missing.sum(axis=0)
            part = np.where(finite, part, 0)
        totals += part.sum(axis=0, dtype=np.float64)
    return by_feature, by_sample, totals, n_undetected


def _varying_features(values: Singles, unit: Unit, sample_means: Floats) -> Floats:
    """On a log scale, centred, with a total variance of one, so that blocks weigh the same."""
    depth = np.ones(len(sample_means), np.float32)
    if unit == "counts":
        depth[:] = np.maximum(sample_means, 1e-6) / np.median(np.maximum(sample_means, 1e-6))

    def centred(part: Singles, depths: Singles) -> Singles:
        part = _without_undetected(part, unit)
        logs = np.log2(np.maximum(part, 0) / depths + 1) if unit in ("counts", "linear") else part
        if not (missing := np.isnan(logs)).any():
            return np.asarray(logs - logs.mean(axis=1, keepdims=True))
        sums = np.where(missing, 0, logs).sum(axis=1)
        means = sums / np.maximum((~missing).sum(axis=1, dtype=np.float32), 1)
        return np.where(missing, 0, logs - means[:, None])

    step = 1 + (len(sample_means) - 1) // _RANKING_SAMPLES
    spread = np.concatenate(
        [
            np.abs(centred(part[:, ::step], depth[::step])).sum(axis=1)
            for part in np.array_split(values, 1 + len(values) // 2000)
        ]
    )
    chosen = np.sort(np.argsort(-spread, kind="stable")[:_PCA_FEATURES])
    profiles = centred(values[chosen], depth).astype(np.float64)
    profiles /= np.sqrt((profiles**2).sum() / len(sample_means)) or 1
    return np.where(np.isnan(values[chosen]), np.nan, profiles)


def _without_undetected(values: Singles, unit: Unit) -> Singles:
    """Each is put at the least that was seen of its feature, which for Ct is the latest cycle."""
    if not (undetected := values == NOT_DETECTED).any():
        return values
    least = np.fmax if unit == "ct" else np.fmin
    seen = least.reduce(values, axis=1, where=~undetected, initial=np.nan)
    return np.where(undetected, np.nan_to_num(seen)[:, None], values)


def _principal_components(profiles: Floats) -> tuple[Floats, Floats]:
    """Two rows of scores, and their shares of the variance."""
    is_wide = profiles.shape[0] < profiles.shape[1]
    products = profiles @ profiles.T if is_wide else profiles.T @ profiles
    size = len(products)
    variances, vectors = eigh(products, subset_by_index=(max(size - 2, 0), size - 1))
    variances, vectors = np.maximum(variances[::-1], 0), vectors.T[::-1]
    scores, shares = np.zeros((2, profiles.shape[1])), np.zeros(2)
    scores[: len(vectors)] = (
        vectors @ profiles if is_wide else vectors * np.sqrt(variances)[:, None]
    )
    shares[: len(vectors)] = variances / (np.trace(products) or 1)
    signs = np.sign(np.take_along_axis(scores, np.abs(scores).argmax(axis=1)[:, None], axis=1))
    return scores * signs, shares


def _far_above(figures: Floats, least_gap: float) -> Flags:
    """By a robust z-score, and by a gap that matters even where the others are all alike."""
    gaps = figures - np.median(figures)
    limit = max(least_gap, _OUTLIER_Z * 1.4826 * float(np.median(np.abs(gaps))))
    return np.asarray((gaps > limit) & (len(figures) >= _FEWEST_FOR_OUTLIERS))
