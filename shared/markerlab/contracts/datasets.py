"""The stored form of a dataset. It never changes once written."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from markerlab.contracts.artifacts import Artifact

if TYPE_CHECKING:
    import pyarrow as pa

Unit = Literal["counts", "linear", "log", "ct", "proportion"]
# A feature with a role is never a candidate. A reference is a housekeeping gene or an endogenous
# control; a control is a spike-in or a control probe.
Role = Literal["reference", "control"]

# In the matrix, a value below the limit of detection, whatever the unit. NaN is missing, and a
# value above an upper limit is stored as that limit.
NOT_DETECTED = float("-inf")

SAMPLE_ID = "sample"
FEATURE_ID = "feature"
LONGEST_ID = 1000  # in characters: what a request or a model can name
# Columns that the table of features may have, null where they do not apply or are not known.
DETECTION_LIMIT = "detection_limit"  # a float in the measured unit: 3.2 for '< 3.2', the last cycle
ROLE = "role"
# The sample column that the options 'start_date' and 'end_dates' make.
FOLLOW_UP = "follow_up_days"


class Block(BaseModel):
    """Consecutive rows of the matrix that were measured together. A join has several."""

    name: str
    unit: Unit
    n_features: int
    unit_reason: str | None = Field(None, description="Such as 'the file is a QuantStudio export'.")
    log_base: float | None = Field(None, description="Of the unit 'log', where it is known.")


class StoredDataset(BaseModel):
    """The manifest. `matrix`, `samples` and `features` are storage keys."""

    format_version: Literal[1, 2] = 2
    matrix: str  # .npy: float32, features x samples; NaN where missing, or NOT_DETECTED
    samples: str  # Parquet: a row per matrix column, with SAMPLE_ID first
    features: str  # Parquet: a row per matrix row, with FEATURE_ID first
    n_samples: int
    n_features: int
    blocks: list[Block]
    patient_column: str | None
    tissue_column: str | None

    def feature_column(self, features: "pa.Table", name: str) -> list[Any]:
        """DETECTION_LIMIT or ROLE, for each row of the stored table of features.

        In version 1, a column of that name is the user's own annotation, and means nothing.
        """
        if self.format_version == 1 or name not in features.column_names:
            return [None] * self.n_features
        return list(features[name].to_pylist())


MANIFEST = Artifact("manifest", StoredDataset)


def level_text(cell: str | float) -> str:
    """How a value of a sample column is spelt in requests and results."""
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")
