"""What the API needs of the place where its jobs run, and a server as such a place."""

from typing import Protocol

import httpx
from pydantic import ValidationError

from markerlab.client import Document
from markerlab.client.progress import RunsJobs
from markerlab.client.server import Client
from markerlab.client.studies import given
from markerlab.errors import Refused
from markerlab.runtime.settings import Settings


class Workspace(RunsJobs, Protocol):
    def bundle(self, study: Document) -> bytes: ...

    def table(self, job: Document, name: str) -> bytes:
        """As CSV."""

    def close(self) -> object: ...


class ServerWorkspace(Client):
    def __init__(self, url: str | None, key: str | None) -> None:
        try:
            settings = Settings(**given(url=url, api_key=key))
        except ValidationError as error:
            first = error.errors()[0]
            raise Refused(f"{first['loc'][0]}: {first['msg']}.", "invalid_request") from None
        if settings.url is None or settings.api_key is None:
            detail = "Give a URL and a key, or set MARKERLAB_URL and MARKERLAB_API_KEY."
            raise Refused(detail, "invalid_request")
        headers = {"Authorization": f"Bearer {settings.api_key.get_secret_value()}"}
        super().__init__(httpx.Client(base_url=str(settings.url), headers=headers, timeout=120))

    def bundle(self, study: Document) -> bytes:
        return self.read(f"{study['url']}/bundle")

    def table(self, job: Document, name: str) -> bytes:
        return self.read(f"{job['url']}/tables/{name}/csv")

    def close(self) -> None:
        self._http.close()
