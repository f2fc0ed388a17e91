"""The paper's second level: rules whose consequent is a level of one of the features."""

from dataclasses import dataclass

import numpy as np

from markerlab.contracts.rule_sets import RuleOptions
from markerlab.methods.arrays import Flags
from markerlab.methods.rules.levels import LEVELS
from markerlab.methods.rules.mining import mine
from markerlab.selection.rules.options import DEFAULT_CONSEQUENTS, criteria_of
from markerlab.selection.rules.tables import Barren, Found, item_name

# Of the features that could have a rule. It keeps the work within three times the forecast.
_MOST_TRIED = 3 * DEFAULT_CONSEQUENTS


@dataclass(frozen=True)
class BetweenFeatures:
    levels: list[Found]  # those that have a rule
    barren: list[Barren]  # the features that were tried, and have none


def mine_between_features(
    signature: list[str], names: list[str], items: Flags, classes: list[Found], options: RuleOptions
) -> BetweenFeatures:
    """For the `consequents`, or else the most repeated features that have any rule.

    `names` are those of the columns: with paired tissues, the signature once for each.
    """
    criteria, counts = criteria_of(options), items.sum(axis=0)
    # Features x their items, in both tissues.
    by_tissue = np.arange(len(counts)).reshape(-1, len(signature), len(LEVELS)).swapaxes(0, 1)
    items_of = by_tissue.reshape(len(signature), -1)
    if options.consequents is None:
        repeats = np.sum([found.mined.repeats for found in classes], axis=0)
        features = np.argsort(-repeats[items_of].sum(axis=1), kind="stable").tolist()
    else:
        features = [signature.index(name) for name in dict.fromkeys(options.consequents)]

    levels, barren, n_tried, n_fruitful = [], [], 0, 0
    for feature in features:
        own = items_of[feature].tolist()
        possible = [item for item in own if criteria.attainable(len(items), int(counts[item]))]
        found = []
        for item in possible:
            others = items & (np.arange(len(counts)) != item)
            mined = mine(others, items[:, item], criteria, options.max_feature_rules)
            if mined.n_found:
                found.append(Found(item_name(names, item), mined))
        if possible:
            n_tried += 1
        if found:
            levels += found
            n_fruitful += 1
        else:
            barren.append(Barren(signature[feature], counts[own].max() / len(items)))
        enough = n_fruitful == DEFAULT_CONSEQUENTS or n_tried == _MOST_TRIED
        if enough and options.consequents is None:
            break
    return BetweenFeatures(levels, barren)
