"""Recognising a training sample in another dataset, without keeping its id or its values."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from markerlab.methods.arrays import Floats, Integers, Singles

_PROBES, _SHORTLIST = 24, 200
# The chance that two different samples share a fingerprint must be below this.
_COLLISION = 1e-9
_NEIGHBOURS = 5  # on each side of a value, from which its density is judged


def _digest(content: bytes, salt: str) -> str:
    return blake2b(content, digest_size=8, key=salt.encode()[:64]).hexdigest()


def _written(value: float) -> str:
    return f"{value:.4e}"


def probe_features(logged: Singles) -> Integers:
    """Features that vary much about one level, so that their order is a sample's own."""
    ordered = np.sort(logged, axis=0)
    untied = (np.diff(ordered, axis=0) > 0).mean(axis=0) > 0.5
    usable = np.flatnonzero(untied & ~np.isnan(ordered[-1]))
    if len(usable) < _PROBES:
        return usable[:0]
    varied = usable[np.argsort(-logged[:, usable].std(axis=0), kind="stable")[:_SHORTLIST]]
    means = logged[:, varied].mean(axis=0)
    by_level, levels = varied[np.argsort(means, kind="stable")], np.sort(means)
    first = (levels[_PROBES - 1 :] - levels[: len(levels) - _PROBES + 1]).argmin()
    return np.sort(by_level[first : first + _PROBES])


def order_prints(measured: Singles, salt: str) -> list[str | None]:
    """Of the order of the probes, which logs and size factors leave as it is."""
    prints: list[str | None] = []
    for row in measured:
        ranks = np.unique(row, return_inverse=True)[1].astype(np.uint8)
        telling = len(row) and not np.isnan(row).any() and ranks.max() >= 0.75 * _PROBES
        prints.append(_digest(ranks.tobytes(), salt) if telling else None)
    return prints


def value_prints(measured: Singles, salt: str) -> list[str | None]:
    """Of the markers' values to five digits, for a dataset that holds nothing else."""
    return [_digest(" ".join(map(_written, row)).encode(), salt) for row in measured]


def telling_values(measured: Singles, prints: Sequence[str | None]) -> list[str | None]:
    """Without the prints of values so common, or so few, that another patient might have them."""
    chance = np.ones(len(measured))
    for column in measured.T:
        chance *= _chance_of_the_same(column)
    return [each if odds < _COLLISION else None for each, odds in zip(prints, chance, strict=True)]


def _chance_of_the_same(column: Singles) -> Floats:
    """That another patient has each sample's value, to the digits that a print keeps.

    A value that recurs has its share of the samples. One that does not is rarer than any share can
    show: it has the density around it, times the step between the values that can be written.
    """
    levels, level_of, counts = np.unique(
        [float(_written(value)) for value in column], return_inverse=True, return_counts=True
    )
    chance = counts / len(column)
    finite = np.flatnonzero(np.isfinite(levels))
    if len(finite) > 2 * _NEIGHBOURS:
        values, places = levels[finite], np.arange(len(finite))
        low, high = (np.clip(places + k, 0, places[-1]) for k in (-_NEIGHBOURS, _NEIGHBOURS))
        below = np.cumsum(chance[finite])
        density = (below[high] - below[low]) / (values[high] - values[low])
        step = np.maximum(np.diff(values).min(), 1e-4 * np.abs(values))
        rare = np.minimum(density * step, chance[finite])
        chance[finite] = np.where(counts[finite] == 1, rare, chance[finite])
    return np.asarray(chance[level_of])
