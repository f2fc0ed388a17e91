"""The list of steps. Selection, evaluation and frozen models all use this one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar, get_args

from markerlab.methods.arrays import Integers
from markerlab.preparation.drop import Drop
from markerlab.preparation.floor import Floor
from markerlab.preparation.impute import Impute
from markerlab.preparation.normalise import Normalise
from markerlab.preparation.scale import Scale
from markerlab.preparation.step import Features, Measurements, Recipe, Step

# In the order in which they run.
AnyStep = Normalise | Floor | Drop | Scale | Impute
STEPS: tuple[type[Step], ...] = get_args(AnyStep)

Wanted = TypeVar("Wanted", bound=Step)


@dataclass(frozen=True)
class Preparation:
    steps: Sequence[Step]

    def __call__(self, samples: Measurements) -> Measurements:
        for step in self.steps:
            samples = step.transform(samples)
        return samples

    def __getitem__(self, steps: slice) -> Self:
        return type(self)(self.steps[steps])

    def step(self, step_type: type[Wanted]) -> Wanted:
        [step] = (each for each in self.steps if isinstance(each, step_type))
        return step

    def restrict(self, outputs: Integers) -> tuple[Self, Integers]:
        """The preparation of those outputs alone, and the inputs that it takes."""
        steps: list[Step] = []
        for step in reversed(self.steps):
            restricted, outputs = step.restrict(outputs)
            if restricted is not None:
                steps.insert(0, restricted)
        return type(self)(steps), outputs


@dataclass(frozen=True)
class FittedPreparation:
    preparation: Preparation
    inputs: Features
    features: Features  # its outputs
    training: Measurements  # after the last step
    sentences: list[str]

    def reference_genes(self) -> list[str]:
        return list(self.inputs.ids[self.preparation.step(Normalise).reference_genes()])


def fit_preparation(
    training: Measurements, recipe: Recipe, until: type[Step] | None = None
) -> FittedPreparation:
    """All the steps, or those before `until`."""
    steps, sentences, inputs = [], [], recipe.features
    for step_type in STEPS[: STEPS.index(until)] if until else STEPS:
        step = step_type.fit(training, recipe)
        steps.append(step)
        if sentence := step.in_words(recipe):
            sentences.append(sentence)
        training = step.transform(training)
        recipe = replace(recipe, features=step.features_after(recipe.features))
    return FittedPreparation(Preparation(steps), inputs, recipe.features, training, sentences)
