"""The record of the method `panel`."""

from typing import Literal

from pydantic import Field

from markerlab.contracts.methods.base import Method
from markerlab.methods.panel.selector import PanelSelector


class PanelMethod(Method):
    """The few features that best reproduce a strong model of them all.

    `max_features` is a maximum: a marker that does not earn its place is left out.
    """

    name: Literal["panel"]
    stand_ins: int | None = Field(None, ge=1, le=50, description="Listed for each marker.")
    repeats: int | None = Field(None, ge=1, le=10, description="Of the score at each size.")

    selector_type = PanelSelector
    default_model = "panel"

    def in_words(self, subsets_scored: int) -> str:
        return (
            "forward selection of those that best reproduce an ensemble of linear and kernel ridge "
            "regressions, with the number of features chosen from the training samples"
        )
