"""A rule set's tables, with names in place of item numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from markerlab.methods.arrays import Flags, Floats, Integers
from markerlab.methods.rules.kernels import NO_ITEM
from markerlab.methods.rules.levels import LEVELS
from markerlab.methods.rules.mining import Mined
from markerlab.methods.rules.significance import LEVEL


@dataclass(frozen=True)
class Found:
    """The rules of one consequent."""

    consequent: str
    mined: Mined
    p_adjusted: Floats | None = None

    @property
    def repeats(self) -> Integers:
        """Features x levels."""
        return self.mined.repeats.reshape(-1, len(LEVELS))

    def leading(self, count: int) -> Integers:
        """The best rules, the significant first. A short rule pays less for the correction, so it
        can be significant where longer ones that rank above it are not."""
        if self.p_adjusted is None:
            return np.arange(min(count, len(self.mined.rules)))
        return np.argsort(self.p_adjusted > LEVEL, kind="stable")[:count]

    def most_repeated(self) -> Integers:
        return np.argsort(-self.repeats.sum(axis=1), kind="stable")


@dataclass(frozen=True)
class Barren:
    """A feature none of whose levels is the consequent of a rule."""

    feature: str
    largest_share: float  # of the samples, in one level


@dataclass(frozen=True)
class Findings:
    features: list[str]
    classes: list[Found]
    levels: list[Found]  # those that have a rule
    barren: list[Barren]


def item_name(features: list[str], item: int) -> str:
    return f"{features[item // len(LEVELS)]} = {LEVELS[item % len(LEVELS)]}"


def rule_set_tables(findings: Findings, values: Floats, items: Flags) -> dict[str, pa.Table]:
    features, classes, levels = findings.features, findings.classes, findings.levels
    rules = pa.concat_tables(_rules(features, found) for found in classes + levels)
    n_listed = sum(len(found.mined.rules) for found in classes)
    tables = {
        "rules": rules.slice(0, n_listed),
        "classes": _consequents(classes),
        "repeats": pa.concat_tables(_repeats(features, found) for found in classes),
        "feature_rules": rules.slice(n_listed).drop_columns("p_adjusted"),
        "levels": _levels(features, values, items),
    }
    return tables | ({"consequents": _consequents(levels)} if levels else {})


def _rules(features: list[str], found: Found) -> pa.Table:
    rules, n_items = found.mined.rules, len(LEVELS) * len(features)
    names = pa.array([item_name(features, item) for item in range(n_items)])
    conditions, parts = {}, []
    for place, items in enumerate(rules.items, 1):
        absent = items == NO_ITEM
        feature, level = (pa.array(each, mask=absent) for each in np.divmod(items, len(LEVELS)))
        conditions[f"feature_{place}"] = pa.array(features).take(feature)
        conditions[f"level_{place}"] = pa.array(LEVELS).take(level)
        parts.append(names.take(pa.array(items, mask=absent)))
    unknown = pa.nulls(len(rules), pa.float64())
    return pa.table(
        {
            "antecedent": pc.binary_join_element_wise(*parts, " & ", null_handling="skip"),
            "consequent": pa.repeat(found.consequent, len(rules)),
            "rank": np.arange(1, len(rules) + 1),
            "support": rules.support,
            "confidence": rules.confidence,
            "lift": rules.lift,
            "g_statistic": rules.g_statistic,
            "p_adjusted": unknown if found.p_adjusted is None else found.p_adjusted,
            "hits": rules.hits,
            "matches": rules.matches,
            **conditions,
        }
    )


def _consequents(all_found: list[Found]) -> pa.Table:
    return pa.table(
        {
            "consequent": [found.consequent for found in all_found],
            "n_samples": [found.mined.rules.n_consequent for found in all_found],
            "n_rules": [found.mined.n_found for found in all_found],
            "n_listed": [len(found.mined.rules) for found in all_found],
        }
    )


def _repeats(features: list[str], found: Found) -> pa.Table:
    order = found.most_repeated()
    return pa.table(
        {
            "consequent": pa.repeat(found.consequent, len(order)),
            "rank": np.arange(1, len(order) + 1),
            "feature": pa.array(features).take(order),
            "repeats": found.repeats[order].sum(axis=1),
            **dict(zip(LEVELS, found.repeats[order].T, strict=True)),
        }
    )


def _levels(features: list[str], values: Floats, items: Flags) -> pa.Table:
    within = np.where(items, np.repeat(values, len(LEVELS), axis=1), np.nan).astype(np.float32)
    return pa.table(
        {
            "feature": np.repeat(features, len(LEVELS)),
            "level": np.tile(LEVELS, len(features)),
            "n_samples": items.sum(axis=0),
            "min": np.fmin.reduce(within),
            "max": np.fmax.reduce(within),
        }
    )
