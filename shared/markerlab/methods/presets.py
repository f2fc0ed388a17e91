"""The parameter `preset` of every selector."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from typing import Any, ClassVar, Literal, Self, get_args

from sklearn.base import BaseEstimator

Preset = Literal["quick", "standard", "paper"]


class PresetEstimator(BaseEstimator):
    """A constructor's defaults are `standard`, and `presets` has what the others change.

    Each subclass's constructor gains the keyword `preset`. A parameter given beside it wins.
    """

    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {}
    preset: Preset = "standard"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "__init__" in vars(cls):
            cls.__init__ = _taking_preset(cls.__init__)  # type: ignore[method-assign]

    @classmethod
    def changed_by(cls, preset: str) -> Mapping[str, object]:
        if preset not in get_args(Preset):
            raise ValueError(f"'preset' is one of {get_args(Preset)}, not {preset!r}.")
        return cls.presets.get(preset, {})

    def set_params(self, **parameters: Any) -> Self:
        """A new preset changes the parameters that still have the old one's values."""
        if "preset" in parameters:
            old, new = (type(self)(preset=each) for each in (self.preset, parameters["preset"]))
            for name in *self.changed_by(old.preset), *self.changed_by(new.preset):
                if getattr(self, name) == getattr(old, name):
                    parameters.setdefault(name, getattr(new, name))
        super().set_params(**parameters)
        return self


def _taking_preset(constructor: Callable[..., None]) -> Callable[..., None]:
    """Only here can a parameter that was given be told from one that has its default."""
    own = signature(constructor)

    @wraps(constructor)
    def construct(
        self: PresetEstimator, *values: object, preset: Preset = "standard", **named: object
    ) -> None:
        given = own.bind(self, *values, **named).arguments
        unset = {name: each for name, each in self.changed_by(preset).items() if name not in given}
        constructor(self, *values, **named, **unset)
        self.preset = preset

    # scikit-learn reads an estimator's parameters from this.
    added = Parameter("preset", Parameter.KEYWORD_ONLY, default="standard")
    vars(construct)["__signature__"] = own.replace(parameters=[*own.parameters.values(), added])
    return construct
