"""What a signature predicts. Each type of outcome is one record, in a module of its own."""

from typing import get_args

from markerlab.methods.outcomes.classes import Classes as Classes
from markerlab.methods.outcomes.continuous import Continuous as Continuous
from markerlab.methods.outcomes.survival import Survival as Survival

# mypy checks that every `match` on an outcome covers all of these.
Outcome = Classes | Continuous | Survival
OUTCOME_TYPES: dict[str, type[Outcome]] = {each.type: each for each in get_args(Outcome)}
