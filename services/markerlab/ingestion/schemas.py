from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from markerlab.contracts.base import JobRequest, Name, Notice, Strict, Text
from markerlab.contracts.datasets import Block, Role, StoredDataset, Unit
from markerlab.contracts.problems import listed
from markerlab.runtime.http.paging import FromRecord
from markerlab.runtime.jobs.kinds import Preview
from markerlab.uploads.files import Limits


class StoredFile(FromRecord):
    id: str
    name: str
    size: int
    sha256: str
    created_at: datetime


Layout = Literal[
    "matrix",
    "long",
    "geo_series_matrix",
    "gct",
    "firehose",
    "gdc_mirna",
    "gdc_isoform",
    "star_counts",
    "htseq_counts",
    "transcript_quantification",
    "qpcr",
    "nanostring",
    "olink",
    "somascan",
    "luminex",
    "maxquant",
    "fragpipe",
    "proteome_discoverer",
    "diann",
    "spectronaut",
    "metabolights",
    "mwtab",
    "mirdeep2",
    "cufflinks",
]
MergeRule = Literal["mean", "median", "sum", "highest_mean", "first", "keep"]
LineNumber = Annotated[int, Field(ge=1, le=10**6)]


class SampleOptions(Strict):
    """How sample tables are read. The first four also hold for expression files."""

    delimiter: Literal["\t", ",", ";", " ", "|"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: Literal["utf-8", "utf-16", "cp1252", "cp1250", "mac-roman", "gb18030"] | None = None
    missing_values: list[Text] = Field([], max_length=50, description="Such as '-999'.")
    patient_column: Text | None = None
    tissue_column: Text | None = None
    sample_column: Text | None = Field(None, description="The sample tables' column of ids.")
    samples_orientation: Literal["samples_in_rows", "samples_in_columns"] | None = None
    samples_sheet: Text | None = None
    samples_member: Name | None = Field(None, description="As `member`, for sample tables.")
    samples_header_line: LineNumber | None = None
    duplicate_rows: Literal["agreeing"] | None = Field(
        None, description="Where a sample has several rows, keep the cells in which they agree."
    )
    start_date: Text | None = Field(None, description="A column of dates, such as of surgery.")
    end_dates: list[Text] = Field(
        [], max_length=10, description="Of these columns, the first filled ends `follow_up_days`."
    )
    date_order: Literal["day_first", "month_first"] | None = None


class JoinOptions(Strict):
    join: list[Name] = Field([], max_length=20, description="Datasets to join, in place of files.")
    block_names: list[Name] = Field([], description="Default: block1, block2, ...")
    exclude_samples: list[Text] = Field([], description="Samples to leave out of a join.")


class ExpressionOptions(Strict):
    expression: list[Name] = Field([], max_length=20_000, description="File ids.")
    unit: Unit | None = None
    log_base: float | None = Field(None, gt=1, le=100, description="Of the unit 'log', such as 2.")
    last_cycle: float | None = Field(
        None, ge=10, le=98, description="A Ct of this or more is not detected."
    )
    not_detected_values: list[Text] = Field(
        [], max_length=50, description="Cells that mean 'below the limit', such as '0'."
    )
    format: Layout | None = None
    orientation: Literal["features_in_rows", "samples_in_rows"] | None = None
    sheet: Text | None = Field(None, description="Of a workbook, or an object of an R file.")
    section: Name | None = Field(None, description="The line above the table, such as '[Results]'.")
    member: Name | None = Field(None, description="Which files of an archive, such as '*.tsv'.")
    layer: Name | None = Field(None, description="Of AnnData, or an assay of an R object.")
    header_line: LineNumber | None = None
    header: Literal["names", "labels", "none"] | None = Field(
        None, description="What the first row holds. Without names, columns are numbered."
    )
    id_column: Text | None = Field(None, description="Of row ids; in a long table, of features.")
    value_column: Text | None = Field(None, description="Where there are several measures.")
    value_columns: Annotated[Name, Field(pattern=r"^[^*\x00]*\*[^*\x00]*$")] | None = Field(
        None, description="Their names, with * for the sample: 'LFQ intensity *'."
    )
    long_sample_column: Text | None = Field(None, description="A long table's column of samples.")
    annotation_columns: list[Text] | None = Field(None, description="Those that hold no values.")
    label_columns: list[Text] = Field(
        [], max_length=200, description="Columns or rows that describe samples, beside the guessed."
    )
    drop_rows: dict[Text, Annotated[list[Name], Field(min_length=1, max_length=200)]] = Field(
        {}, max_length=20, description="By column, the cells whose rows go. * is any text."
    )
    control_samples: Literal["drop", "keep"] = Field(
        "drop", description="An export's standards, calibrators and control samples."
    )
    feature_roles: dict[Text, Role | Literal["marker"]] = Field(
        {}, max_length=10_000, description="By feature. Only a marker can be a candidate."
    )
    label_rows: int | None = Field(
        None, ge=0, le=50, description="How many rows under the header hold labels, not values."
    )
    summary_rows: Literal["drop", "keep"] = Field("drop", description="Such as '__no_feature'.")
    date_ids: Literal["keep", "drop"] | None = Field(None, description="Genes turned into dates.")
    duplicate_features: MergeRule | None = None
    file_tissues: list[Name] = Field([], description="The tissue of each expression file.")
    probes: Name | None = Field(None, description="The file id of a probe-to-gene table.")
    probe_column: Text | None = None
    gene_column: Text | None = None
    unmapped_probes: Literal["drop", "keep"] = "drop"


class DatasetRequest(JobRequest, JoinOptions, SampleOptions, ExpressionOptions):
    """Give one of `expression`, `dataset_id` and `join`.

    An option that is left out is guessed, and the guess is listed in the result's decisions.
    """

    samples: list[Name] = Field([], max_length=50, description="The sample tables' file ids.")
    dataset_id: Name | None = Field(None, description="A dataset to add `samples` to.")
    duplicate_samples: MergeRule | None = Field(None, description="In a join, only 'first'.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [name for name in _OPTIONS_OF if getattr(self, name)]
        if len(sources) != 1:
            raise ValueError("Give one of 'expression', 'dataset_id' and 'join'")
        given = self.model_dump(exclude_defaults=True).keys() - JobRequest.model_fields.keys()
        if idle := sorted(given - _OPTIONS_OF[sources[0]]):
            raise ValueError(f"{listed(idle)} cannot be used with '{sources[0]}'")
        if self.join and not len(set(self.join)) == len(self.join) > 1:
            raise ValueError("'join' takes two or more different datasets")
        if self.join and self.duplicate_samples not in (None, "first"):
            raise ValueError("With 'join', 'duplicate_samples' can only be 'first'")
        if self.log_base and self.unit not in (None, "log"):
            raise ValueError("'log_base' goes with the unit 'log'")
        if self.last_cycle and (self.log_base or self.unit not in (None, "ct")):
            raise ValueError("'last_cycle' goes with the unit 'ct'")
        if bool(self.start_date) != bool(self.end_dates):
            raise ValueError("Give both 'start_date' and 'end_dates'")
        if len(self.file_tissues) not in (0, len(self.expression)):
            raise ValueError("'file_tissues' must hold one tissue for each of 'expression'")
        return self


_OPTIONS_OF = {
    "expression": {
        "samples",
        "duplicate_samples",
        *ExpressionOptions.model_fields,
        *SampleOptions.model_fields,
    },
    "dataset_id": {"dataset_id", "samples", *SampleOptions.model_fields},
    "join": {"duplicate_samples", *JoinOptions.model_fields},
}


class DatasetPreview(Preview):
    """Only the files' ids are checked here; reading them is the job."""


class DatasetSpec(BaseModel):
    request: DatasetRequest
    file_names: dict[str, str]  # by id
    datasets: list[StoredDataset]
    limits: Limits


class SampleColumn(BaseModel):
    name: str
    type: str = Field(description="string, number or integer.")
    n_missing: int
    levels: list[str] | None = Field(description="Null when there are more than 30.")


class Quality(BaseModel):
    """The table `quality` has the figures of each sample."""

    missing_share: float
    median_library_size: float | None = Field(description="Only for counts and linear values.")
    outliers: list[str] = Field(description="The first 100. They stay in the dataset.")
    n_unmatched: int = Field(description="The rows of the table `unmatched`.")
    explained_variance: list[float] = Field(description="The shares of the first two components.")


class DatasetResult(BaseModel):
    n_samples: int
    n_features: int
    n_missing: int
    n_not_detected: int = Field(0, description="Values below the limit. They are not missing.")
    unit: str = Field(description="'mixed' when the blocks of a join differ.")
    blocks: list[Block]
    format: str
    patient_column: str | None
    tissue_column: str | None
    sample_columns: list[SampleColumn]
    quality: Quality
    decisions: list[Notice]
