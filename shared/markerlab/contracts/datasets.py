"""The stored form of a dataset. It never changes once written."""

from typing import Literal

from pydantic import BaseModel

from markerlab.contracts.artifacts import Artifact

Unit = Literal["counts", "linear", "log", "ct"]

SAMPLE_ID = "sample"
FEATURE_ID = "feature"


class Block(BaseModel):
    """Consecutive rows of the matrix that were measured together. A join has several."""

    name: str
    unit: Unit
    n_features: int


class StoredDataset(BaseModel):
    """The manifest. `matrix`, `samples` and `features` are storage keys."""

    format_version: Literal[1] = 1
    matrix: str  # .npy: float32, features x samples, NaN where missing
    samples: str  # Parquet: a row per matrix column, with SAMPLE_ID first
    features: str  # Parquet: a row per matrix row, with FEATURE_ID first
    n_samples: int
    n_features: int
    blocks: list[Block]
    patient_column: str | None
    tissue_column: str | None


MANIFEST = Artifact("manifest", StoredDataset)


def level_text(cell: str | float) -> str:
    """How a value of a sample column is spelt in requests and results."""
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")
