"""Calls to a server."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx

from markerlab.client import Document
from markerlab.errors import JobFailed, MarkerlabError, Refused, Unreachable

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120


class Client:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if response.is_success:
                    yield response
                    return
                response.read()
        except httpx.TransportError as error:
            raise Unreachable(f"Cannot reach {self._http.base_url}: {error}") from None
        problem = {"detail": f"The server answered {response.status_code}.", "code": None}
        if "problem+json" in response.headers.get("content-type", ""):
            problem = response.json()
        error_type = Unreachable if response.status_code == 503 else Refused
        raise error_type(str(problem["detail"]), problem["code"])

    def call(self, method: str, path: str, **options: Any) -> Document:
        with self._answer(method, path, **options) as response:
            document: Document = response.json() if response.read() else {}
        return document

    def listing(self, path: str, filters: Document, most: int) -> list[Document]:
        items: list[Document] = []
        query = dict(filters)
        while len(items) < most and query.get("page_token", "") is not None:
            page = self.call("GET", path, params=query)
            items, query["page_token"] = items + page["items"], page["next_page_token"]
        return items[:most]

    def location(self, job_id: str) -> str:
        url: str = self.call("GET", f"/v1/jobs/{job_id}")["url"]
        return url

    def download(self, path: str, target: Path) -> None:
        with self._answer("GET", path) as response, target.open("wb") as file:
            file.writelines(response.iter_bytes())

    def read(self, path: str) -> bytes:
        with self._answer("GET", path) as response:
            return response.read()

    def run(
        self, collection: str, request: Document, on_progress: Callable[[Document], None]
    ) -> Document:
        """Submit a job and follow it to its end. An interrupt cancels it.

        A Path in the request stands for its upload, which lasts only as long as the job.
        """
        with ExitStack() as uploads:

            def sent(value: Any) -> Any:
                if isinstance(value, Path):
                    return uploads.enter_context(self._uploaded(value))
                return [*map(sent, value)] if isinstance(value, list) else value

            body = {name: sent(value) for name, value in request.items()}
            job = self.call("POST", f"/v1/{collection}", json=body)
            try:
                return self.follow(job, on_progress)
            except KeyboardInterrupt:
                self.call("POST", f"/v1/jobs/{job['id']}/cancel")
                raise

    @contextmanager
    def _uploaded(self, path: Path) -> Iterator[str]:
        with path.open("rb") as file:
            file_id = self.call("POST", "/v1/files", files={"file": (path.name, file)})["id"]
        try:
            yield file_id
        finally:
            try:
                self.call("DELETE", f"/v1/files/{file_id}")
            except MarkerlabError as error:  # which must not hide how the job ended
                logger.warning("%r stays at /v1/files/%s. %s", path.name, file_id, error)

    def follow(self, job: Document, on_progress: Callable[[Document], None]) -> Document:
        """A restart of the server loses no job, so it is waited out."""
        last_heard = time.monotonic()
        while job["status"] in ("queued", "running"):
            try:
                job, last_heard = self.call("GET", job["url"], params={"wait": 1}), time.monotonic()
            except Unreachable:
                if time.monotonic() - last_heard > _PATIENCE_SECONDS:
                    raise
                time.sleep(1)
            on_progress(job["progress"])
        if job["error"]:
            raise JobFailed(job["error"]["detail"], job["error"]["code"])
        if job["status"] != "succeeded":
            raise JobFailed("The job was cancelled.", "cancelled")
        return job
