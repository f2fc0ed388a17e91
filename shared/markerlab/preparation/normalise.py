"""The first step: each block goes onto a log scale on which samples can be compared."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.contracts.problems import joined
from markerlab.methods.arrays import Integers
from markerlab.preparation.normalisers import TRANSFORMS, Normaliser, stable_features
from markerlab.preparation.step import Features, Measurements, Recipe, Step


class Normalise(Step):
    kind: Literal["normalise"] = "normalise"
    normalisers: list[Normaliser]
    # Of each output. Any further inputs are references.
    normaliser_of: Array

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        features, normalisers = recipe.features, []
        used, normaliser_of = np.unique(features.blocks, return_inverse=True)
        for number in used:
            block, columns = recipe.blocks[number], np.flatnonzero(features.blocks == number)
            measured = training.values if len(used) == 1 else training.values[:, columns]
            genes = np.flatnonzero(features.references[columns])
            if recipe.choice.reference_count and not len(genes):
                eligible = np.flatnonzero(~(features.required | features.named)[columns])
                genes = stable_features(measured, block, eligible, recipe.choice.reference_count)
            own = Normaliser.fit(measured, block, genes)
            normalisers.append(own.model_copy(update={"references": columns[own.references]}))
        return cls(normalisers=normalisers, normaliser_of=normaliser_of)

    def transform(self, samples: Measurements) -> Measurements:
        measured, width = samples.values, len(self.normaliser_of)
        if len(self.normalisers) == 1:  # which needs no copy of the block
            logged, sized = self.normalisers[0](measured, slice(width), samples.size_factors)
            return replace(samples, values=logged, unsized=~sized)
        logged, unsized = np.empty_like(measured[:, :width]), np.zeros(len(measured), np.bool_)
        for number, normaliser in enumerate(self.normalisers):
            own = np.flatnonzero(self.normaliser_of == number)
            logged[:, own], sized = normaliser(measured, own, samples.size_factors)
            unsized |= ~sized
        return replace(samples, values=logged, unsized=unsized)

    def restrict(self, outputs: Integers) -> tuple[Self, Integers]:
        used, normaliser_of = np.unique(self.normaliser_of[outputs], return_inverse=True)
        normalisers = [self.normalisers[number] for number in used]
        references = np.concatenate([each.references for each in normalisers])
        inputs = np.append(outputs, references[~np.isin(references, outputs)])
        place = np.empty(inputs.max() + 1, np.int64)
        place[inputs] = np.arange(len(inputs))
        moved = [
            each.model_copy(update={"references": place[each.references]}) for each in normalisers
        ]
        return type(self)(normalisers=moved, normaliser_of=normaliser_of), inputs

    def reference_genes(self) -> Integers:
        return np.concatenate([each.genes for each in self.normalisers])

    def features_after(self, features: Features) -> Features:
        references = np.zeros(len(features.ids), np.bool_)
        references[self.reference_genes()] = True
        return replace(features, references=references)

    def in_words(self, recipe: Recipe) -> str:
        clauses = [TRANSFORMS[each.unit] for each in self.normalisers]
        if len(clauses) > 1:
            clauses = [f"in {each.name}, {TRANSFORMS[each.unit]}" for each in self.normalisers]
        sentence = f"Expression {'; '.join(clauses)}"
        if genes := recipe.features.ids[self.reference_genes()].tolist():
            sentence += f", and samples were normalised to {joined(genes)} instead"
        return f"{sentence}."
