"""The record of what each sample was told by a named model."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from markerlab.contracts.base import Name, Notice, Strict, Text
from markerlab.contracts.models import ModelIdentity
from markerlab.contracts.problems import Refusal, not_found
from markerlab.evaluation.predictions.schemas import Predicted, PredictResponse, SamplePrediction
from markerlab.runtime import audit, tracing
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.access import PathId, TheBackend, WorkspaceId
from markerlab.runtime.http.errors import problem_responses
from markerlab.runtime.http.paging import FromRecord, Page, read_page
from markerlab.runtime.http.periods import Moment, PeriodFilters
from markerlab.runtime.jobs.context import Finished
from markerlab.runtime.keys import Caller
from markerlab.runtime.records_schema import prediction_records
from markerlab.runtime.schema import Record, audit_events, first_id_at, moment_of, new_id

router = APIRouter(prefix="/v1/prediction-records", tags=["named-models"])


class Origin(FromRecord):
    """The call that asked."""

    prediction_id: str | None = Field(None, description="The job, if a dataset was predicted.")
    key_id: str | None = None
    request_id: str | None = None
    traceparent: str | None = None


class PredictionRecord(Origin):
    id: str
    created_at: datetime
    sample_id: str
    model: ModelIdentity = Field(description="With the state that it had then.")
    answer: SamplePrediction
    warnings: list[Notice] = Field(description="Those of the whole call.")


class RecordChoice(Strict):
    sample_id: Text | None = None
    model_name: Name | None = None
    prediction_id: Name | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        wanted = {
            "sample_digest": None if self.sample_id is None else _digest(self.sample_id),
            "model_name": self.model_name,
            "prediction_id": self.prediction_id,
        }
        columns = prediction_records.c
        return [columns[name] == value for name, value in wanted.items() if value is not None]


class RecordFilters(RecordChoice, PeriodFilters):
    pass


class RecordsToDelete(RecordChoice):
    until: Moment | None = Field(None, description="Made before this time.")


class DeletedRecords(BaseModel):
    deleted: int


def _digest(sample_id: str) -> str:
    return hashlib.sha256(sample_id.encode()).hexdigest()


def _record(
    connection: Connection,
    workspace_id: str,
    model: ModelIdentity,
    origin: Origin,
    answers: Sequence[SamplePrediction],
    warnings: Sequence[Notice],
) -> None:
    shared = origin.model_dump() | {
        "workspace_id": workspace_id,
        "model_name": model.name,
        "model": model.model_dump(),
        "warnings": [each.model_dump() for each in warnings],
    }
    rows = []
    for answer in answers:
        own_id = new_id()
        row = {
            "id": own_id,
            "created_at": moment_of(own_id),
            "sample_id": answer.id,
            "sample_digest": _digest(answer.id),
            "answer": answer.model_dump(mode="json", exclude_defaults=True),
        }
        rows.append(shared | row)
    connection.execute(insert(prediction_records), rows)


def record_call(backend: Backend, caller: Caller, response: PredictResponse) -> None:
    """A plate's answers, before they leave."""
    model, origin = response.model, Origin(key_id=caller.key_id, **tracing.fields())
    with backend.database.write() as connection:
        _record(connection, caller.workspace_id, model, origin, response.samples, response.warnings)
        audit.record(connection, "predict", "models", model.id)


def record_prediction(connection: Connection, job: Record, finished: Finished[Any]) -> None:
    """A dataset's answers, in the transaction that makes them readable."""
    assert isinstance(finished, Predicted)
    if not (finished.result.model and finished.answers):
        return
    asked = select(*audit_events.c["key_id", "request_id", "traceparent"])
    call = connection.execute(asked.filter_by(resource_id=job.id, action="create")).first()
    origin = Origin(prediction_id=job.id, **(call._asdict() if call else {}))
    warnings = [Notice(**each) for each in job.warnings]
    _record(connection, job.workspace_id, finished.result.model, origin, finished.answers, warnings)


@router.get("")
def list_prediction_records(
    backend: TheBackend, workspace_id: WorkspaceId, filters: Annotated[RecordFilters, Query()]
) -> Page[PredictionRecord]:
    """One for each answer of a named model to a sample, newest first."""
    query = select(prediction_records).filter_by(workspace_id=workspace_id)
    query = query.where(*filters.conditions(), *filters.period_of_ids(prediction_records.c.id))
    return read_page(backend.database, query, filters.position, PredictionRecord)


@router.delete("")
def delete_prediction_records(
    backend: TheBackend, workspace_id: WorkspaceId, choice: Annotated[RecordsToDelete, Query()]
) -> DeletedRecords:
    """Delete those that match every parameter. At least one must be given."""
    conditions = choice.conditions()
    if choice.until:
        conditions.append(prediction_records.c.id < first_id_at(choice.until))
    if not conditions:
        detail = "Say which records: give 'sample_id', 'model_name', 'prediction_id' or 'until'."
        raise Refusal("invalid_request", detail)
    return DeletedRecords(deleted=_delete(backend, workspace_id, conditions, None))


@router.get("/{id}", responses=problem_responses(404))
def get_prediction_record(
    id: PathId, backend: TheBackend, workspace_id: WorkspaceId
) -> PredictionRecord:
    """What one sample was told, by which model, and when."""
    query = select(prediction_records).filter_by(workspace_id=workspace_id, id=id)
    with backend.database.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        raise not_found("record", id)
    return PredictionRecord.of(row)


@router.delete("/{id}", status_code=204, responses=problem_responses(404))
def delete_prediction_record(id: PathId, backend: TheBackend, workspace_id: WorkspaceId) -> None:
    """Delete one record."""
    if not _delete(backend, workspace_id, [prediction_records.c.id == id], id):
        raise not_found("record", id)


def _delete(
    backend: Backend,
    workspace_id: str,
    conditions: Sequence[ColumnElement[bool]],
    record_id: str | None,
) -> int:
    chosen = delete(prediction_records).filter_by(workspace_id=workspace_id).where(*conditions)
    with backend.database.write() as connection:
        count = connection.execute(chosen).rowcount
        if count:
            audit.record(connection, "delete", "prediction-records", record_id)
    backend.database.erase_deleted()
    return count
