"""The first step: each block goes onto a log scale on which samples can be compared."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from markerlab.contracts.arrays import Array
from markerlab.contracts.problems import joined
from markerlab.methods.arrays import Integers
from markerlab.preparation.normalisers import Normaliser
from markerlab.preparation.references import choose_references
from markerlab.preparation.step import Features, Measurements, Recipe, Step


class Normalise(Step):
    kind: Literal["normalise"] = "normalise"
    normalisers: list[Normaliser]
    # Of each output. Any further inputs are references.
    normaliser_of: Array

    @classmethod
    def fit(cls, training: Measurements, recipe: Recipe) -> Self:
        features, choice, normalisers = recipe.features, recipe.choice, []
        used, normaliser_of = np.unique(features.blocks, return_inverse=True)
        for number in used:
            block, columns = recipe.blocks[number], np.flatnonzero(features.blocks == number)
            measured = training.values if len(used) == 1 else training.values[:, columns]
            genes = choose_references(measured, block, features[columns], choice.reference_count)
            own = Normaliser.fit(measured, block, genes, choice.pseudocount)
            normalisers.append(own.model_copy(update={"references": columns[own.references]}))
        return cls(normalisers=normalisers, normaliser_of=normaliser_of)

    def transform(self, samples: Measurements) -> Measurements:
        measured, width = samples.values, len(self.normaliser_of)
        sizes, trusted = zip(
            *(each.sizes_of(measured, samples.size_factors) for each in self.normalisers),
            strict=True,
        )
        if len(self.normalisers) == 1:  # which needs no copy of the block
            logged = self.normalisers[0].logged(measured[:, :width], sizes[0])
        else:
            logged = np.empty_like(measured[:, :width])
            for number, normaliser in enumerate(self.normalisers):
                own = np.flatnonzero(self.normaliser_of == number)
                logged[:, own] = normaliser.logged(measured[:, own], sizes[number])
        unsized = ~np.all(trusted, axis=0)
        return replace(samples, values=logged, sizes=np.column_stack(sizes), unsized=unsized)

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
        least = [
            each.logged(np.array([[each.least_assayable]], np.float32), np.zeros(1)).item()
            for each in self.normalisers
        ]
        least_assayable = np.array(least)[self.normaliser_of]
        return replace(features, references=references, least_assayable=least_assayable)

    def in_words(self, recipe: Recipe) -> str:
        reasons, sentences = {block.name: block.unit_reason for block in recipe.blocks}, []
        for each in self.normalisers:
            subject = f"The unit of {each.name}" if len(self.normalisers) > 1 else "The unit"
            reason = f" ({reasons[each.name]})" if reasons[each.name] else ""
            sentence = f"{subject} was '{each.unit}'{reason}, so {each.in_words()}"
            if genes := recipe.features.ids[each.genes].tolist():
                sentence += f", relative to the reference features {joined(genes)}"
            elif each.unit == "ct":
                sentence += ", with no reference assay to correct for the amount of RNA"
            sentences.append(f"{sentence}.")
        return " ".join(sentences)
