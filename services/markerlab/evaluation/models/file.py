"""The one JSON file in which a model is stored and exported.

These names are the format. The classes that compute are read from them and written to them.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from markerlab.contracts.arrays import Array
from markerlab.contracts.base import Strict, Text
from markerlab.contracts.models import Fingerprints, ModelResult
from markerlab.preparation.pipeline import AnyStep


class StoredLinear(Strict):
    kind: Literal["linear"]
    weights: Array
    intercept: Array
    low: Array
    high: Array


class StoredRadialBasis(Strict):
    kind: Literal["radial_basis"]
    points: Array
    coefficients: Array
    intercept: Array
    gamma: Array


class StoredNeighbours(Strict):
    kind: Literal["neighbours"]
    points: Array
    targets: Array
    count: Array


class StoredGaussians(Strict):
    kind: Literal["gaussians"]
    means: Array
    variances: Array


class StoredTrees(Strict):
    kind: Literal["trees"]
    roots: Array
    column: Array
    threshold: Array
    children: Array
    value: Array


class StoredNetwork(Strict):
    kind: Literal["network"]
    widths: Array
    parameters: Array


StoredHead = (
    StoredLinear
    | StoredRadialBasis
    | StoredNeighbours
    | StoredGaussians
    | StoredTrees
    | StoredNetwork
)


class StoredDecision(Strict):
    lines: Array
    priors: Array
    cut: Array


class StoredClinical(Strict):
    # Of the covariates' terms.
    means: Array
    slopes: Array  # terms x the markers' columns
    limits: Array
    heads: list[StoredLinear] = Field(min_length=1)
    decision: StoredDecision


class StoredRecalibration(Strict):
    slope: Array
    centre: Array
    times: Array
    hazards: Array
    follow_up: Array


class StoredGuard(Strict):
    limits: Array
    most_distance: Array
    most_missing: Array


class StoredPopulation(Strict):
    means: Array
    spreads: Array
    group_sizes: Array
    group_means: Array
    covariance: Array


class ModelFile(Strict):
    format: Literal["markerlab-model"]
    format_version: Literal[2]
    description: ModelResult
    # Features of the first marker's block that show a shift, if new data has them.
    sentinels: list[Text]
    # What it reads of a sample after the markers and the sentinels: its references.
    other_inputs: list[Text]
    # All but the last give the markers and the sentinels. The last imputes the markers.
    steps: list[Annotated[AnyStep, Field(discriminator="kind")]] = Field(min_length=2)
    heads: list[Annotated[StoredHead, Field(discriminator="kind")]] = Field(min_length=1)
    decision: StoredDecision
    clinical: StoredClinical | None = None  # takes the covariates and the heads' scores
    recalibration: StoredRecalibration
    # False for version 1, whose probabilities stay at its training prevalence unless one is stated.
    follows_case_mix: bool = True
    guard: StoredGuard
    population: StoredPopulation
    sentinel_population: StoredPopulation
    fingerprints: Fingerprints

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, file: Any) -> Any:
        is_first = isinstance(file, dict) and file.get("format_version") == 1
        return _from_version_1(dict(file)) if is_first else file


def _from_version_1(file: dict[str, Any]) -> dict[str, Any]:
    """It had `blocks` and a `standardiser` in place of steps, and left the sentinels unscaled."""
    markers, sentinels = file["description"]["features"], file["sentinels"]
    blocks, standardiser = file.pop("blocks"), file.pop("standardiser")
    references = [name for block in blocks for name in block["references"]]
    inputs = list(dict.fromkeys([*(marker["id"] for marker in markers), *sentinels, *references]))
    place = {name: number for number, name in enumerate(inputs)}
    owners = [[block["name"] for block in blocks].index(marker["block"]) for marker in markers]
    normalisers = [
        block
        | {
            "references": np.array([place[name] for name in block["references"]], np.int64),
            "levels": np.array(block["levels"], np.float64),
            "pseudocount": 1.0,
            "pseudocount_given": True,
        }
        for block in blocks
    ]
    centres, scales = (
        np.array(standardiser[name]["values"] + [unscaled] * len(sentinels), np.float32)
        for name, unscaled in (("centres", 0), ("scales", 1))
    )
    normaliser_of = np.array(owners + owners[:1] * len(sentinels))
    # Its training data had no values marked as not detected. On a linear scale they were zeros.
    was_linear = np.array([block["unit"] in ("counts", "linear") for block in blocks])
    floors = np.where(was_linear[normaliser_of], 0, centres - 3 * scales).astype(np.float32)
    floors[len(markers) :] = np.nan  # a sentinel's spread is not in the standardiser
    floor = {
        "kind": "floor",
        "floors": floors,
        "thresholds": np.full_like(centres, np.nan),
        "empty_is_undetected": normaliser_of[:0],
    }
    return file | {
        "format_version": 2,
        "follows_case_mix": False,
        "other_inputs": inputs[len(normaliser_of) :],
        "steps": [
            {"kind": "normalise", "normalisers": normalisers, "normaliser_of": normaliser_of},
            floor,
            {"kind": "scale", "centres": centres, "scales": scales},
            {
                "kind": "impute",
                "medians": standardiser["medians"],
                "donors": standardiser["donors"],
            },
        ],
        "heads": [{"kind": head["kind"], **head["arrays"]} for head in file["heads"]],
    }
