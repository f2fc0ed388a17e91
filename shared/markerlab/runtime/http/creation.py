"""Answering a POST that creates something: on record, and once for each Idempotency-Key."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, JsonValue
from sqlalchemy import Connection, insert, select
from sqlalchemy.exc import IntegrityError

from markerlab.contracts.problems import Refusal
from markerlab.runtime import audit
from markerlab.runtime.backend import Backend
from markerlab.runtime.http.access import TheBackend, WorkspaceId
from markerlab.runtime.http.auditing import REPLAYED_HEADER
from markerlab.runtime.schema import idempotency_keys

# To be called with the answer, which has an `id`, inside the transaction that creates it.
Created = Callable[[Connection, BaseModel], None]


class _KeyTaken(Exception):
    """A concurrent call with the same key committed first."""


@dataclass(frozen=True)
class Creation:
    backend: Backend
    workspace_id: str
    path: str
    key: str | None

    def answer(
        self, status: int, asked: BaseModel | JsonValue, create: Callable[[Created], object]
    ) -> JSONResponse:
        """`create` runs unless the key has an answer. A refusal does not use a key up."""
        if isinstance(asked, BaseModel):
            asked = asked.model_dump(mode="json", exclude_defaults=True)
        canonical = json.dumps([self.path, asked], sort_keys=True)
        fingerprint = hashlib.sha256(canonical.encode()).hexdigest()
        answer: dict[str, Any] = {}

        def created(connection: Connection, resource: BaseModel) -> None:
            answer.update(resource.model_dump(mode="json"))
            self._remember(connection, fingerprint, answer)
            collection = self.path.rpartition("/")[2]
            audit.record(connection, "create", collection, answer["id"])
            if isinstance(asked, dict) and asked.get("prespecified"):
                audit.record(connection, "attest", collection, answer["id"])

        while (first := self._first_answer(fingerprint)) is None:
            try:
                create(created)
            except _KeyTaken:
                continue
            return self._response(status, answer, {})
        return self._response(status, first, {REPLAYED_HEADER: "true"})

    def _first_answer(self, fingerprint: str) -> dict[str, Any] | None:
        if self.key is None:
            return None
        query = select(idempotency_keys).filter_by(workspace_id=self.workspace_id, key=self.key)
        with self.backend.database.read() as connection:
            first = connection.execute(query).first()
        if first and first.fingerprint != fingerprint:
            raise Refusal(
                "idempotency_key_reused",
                f"This Idempotency-Key was used for another request, which made {first.resource_id}"
                ". Send that request unchanged, or use a new key.",
            )
        return first.answer if first else None

    def _remember(self, connection: Connection, fingerprint: str, answer: dict[str, Any]) -> None:
        if self.key is None:
            return
        row = insert(idempotency_keys).values(
            workspace_id=self.workspace_id,
            key=self.key,
            fingerprint=fingerprint,
            resource_id=answer["id"],
            answer=answer,
        )
        try:
            connection.execute(row)
        except IntegrityError:
            raise _KeyTaken from None

    def _response(self, status: int, answer: dict[str, Any], more: dict[str, str]) -> JSONResponse:
        return JSONResponse(answer, status, {"Location": f"{self.path}/{answer['id']}"} | more)


async def _creation(
    request: Request,
    backend: TheBackend,
    workspace_id: WorkspaceId,
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            pattern="^[ -~]{1,255}$",
            description="A repeat of the request with this key gets the first answer again.",
        ),
    ] = None,
) -> Creation:
    return Creation(backend, workspace_id, request.scope["path"], key)


TheCreation = Annotated[Creation, Depends(_creation)]
