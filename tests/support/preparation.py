"""The preparation on plain arrays, in the manner of scikit-learn."""

from dataclasses import replace

import numpy as np

from markerlab.contracts.datasets import Block
from markerlab.preparation.pipeline import fit_preparation
from markerlab.preparation.step import Measurements, Recipe


class Preparation:
    def __init__(self, unit="log", imputation="median", features=None, **choice):
        """`unit` may be one for each block. `features` replaces fields of `Features`."""
        self._units = [unit] if isinstance(unit, str) else unit
        self._features, self._choice = features or {}, choice | {"imputation": imputation}

    def fit(self, values):
        values = np.asarray(values, np.float32)
        plain = Recipe.plain(values.shape[1], **self._choice)
        blocks = [Block(name=unit, unit=unit, n_features=0) for unit in self._units]
        recipe = replace(plain, features=replace(plain.features, **self._features), blocks=blocks)
        self.fitted = fit_preparation(Measurements(values), recipe)
        self.kept_ = self.fitted.features.rows
        return self

    def fit_transform(self, values):
        return self.fit(values).fitted.training.values

    def transform(self, values):
        return self.fitted.preparation(Measurements(np.asarray(values, np.float32))).values
