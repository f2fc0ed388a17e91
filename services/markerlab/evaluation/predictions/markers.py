"""Finding a model's inputs among the features of new data."""

from collections.abc import Mapping, Sequence

from markerlab.contracts.datasets import Unit
from markerlab.contracts.problems import Refusal, listed
from markerlab.evaluation.models.frozen import FrozenModel
from markerlab.preparation.normalisers import LEAST_REFERENCES
from markerlab.references.matching import match_markers
from markerlab.runtime.jobs.inputs import Inputs


def essential(model: FrozenModel) -> list[str]:
    return [*model.markers, *model.description.reference_features]


def other_names(
    model: FrozenModel, features: Sequence[str], confirmed: Mapping[str, str], inputs: Inputs
) -> dict[str, str]:
    """The feature for each input that the data names otherwise."""
    present, wanted = set(features), essential(model)
    if not confirmed and present.issuperset(wanted):
        return {}
    if len(present.intersection(model.inputs)) < LEAST_REFERENCES * len(model.inputs):
        # The other features are probably named otherwise too.
        wanted = model.inputs
    found = match_markers(inputs, wanted, features, confirmed)
    if unsure := [name for name in essential(model) if name in found.ambiguous]:
        options = "; ".join(
            f"{listed([name])} may be {listed(found.ambiguous[name])}" for name in unsure[:10]
        )
        detail = f"Some markers have no certain match: {options}. Say which in 'matches'."
        raise Refusal("ambiguous_marker", detail)
    return {name: feature for name, feature in found.matched.items() if name != feature}


def shown_matches(model: FrozenModel, matches: Mapping[str, str]) -> dict[str, str]:
    return {name: matches[name] for name in essential(model) if name in matches}


def require_unit(model: FrozenModel, block: str, unit: Unit) -> None:
    if unit != (own := model.normalisers[block].unit):
        of_block = f" for the block {listed([block])}" if len(model.normalisers) > 1 else ""
        raise Refusal(
            "wrong_unit",
            f"The model takes the unit '{own}'{of_block}, and these values are '{unit}'. Correct "
            "the unit if it is wrong; otherwise predict the whole cohort with 'rescale'.",
        )
