"""Downloading a published file, on the client's side: the server itself reaches out to nobody."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import httpx

from markerlab.cli.errors import CommandError

_MOST_FRUITLESS_TRIES = 3


def download(
    url: str,
    folder: Path,
    most_bytes: int,
    listed_as: str | None = None,
    extra_cipher: str | None = None,
) -> Path:
    """With a connection of its own, so that the API key goes nowhere else."""
    try:
        with httpx.Client(follow_redirects=True, timeout=120, verify=_tls(extra_cipher)) as http:
            if listed_as and url.endswith("/"):
                listing = save(http, url, folder, most_bytes).read_text(errors="replace")
                if not (names := re.findall(listed_as, listing)):
                    raise CommandError(f"{url} lists no such file. Give its address with --url.")
                url += max(names)
            return save(http, url, folder, most_bytes)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error)
        if isinstance(error, httpx.HTTPStatusError):
            cause = f"it answered {error.response.status_code}"
        raise CommandError(
            f"Cannot download {url}: {cause}. "
            "Give another address with --url, or a copy with --file."
        ) from None


def _tls(extra_cipher: str | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    if extra_cipher:
        usual = [cipher["name"] for cipher in context.get_ciphers()]
        context.set_ciphers(":".join([*usual, extra_cipher]))
    return context


def save(http: httpx.Client, url: str, folder: Path, most_bytes: int) -> Path:
    """A download that is dropped is resumed, for as long as that brings it further."""
    # The name is kept, as it often says the release.
    name = re.sub(r"[^\w.-]", "_", httpx.URL(url).path.rpartition("/")[2], flags=re.ASCII)
    path = folder / (name.strip(".")[-200:] or "download")
    furthest, fruitless = 0, 0
    with path.open("wb") as file:
        transfer = _Transfer(http, url, file, most_bytes)
        while True:
            try:
                transfer.fetch_rest()
                return path
            except httpx.TransportError:
                fruitless = 0 if file.tell() > furthest else fruitless + 1
                furthest = max(furthest, file.tell())
                if furthest == 0 or fruitless == _MOST_FRUITLESS_TRIES:
                    raise


@dataclass
class _Transfer:
    http: httpx.Client
    url: str
    file: BinaryIO
    most_bytes: int
    version: str | None = None  # of the bytes so far, if the server can be asked for their rest

    def fetch_rest(self) -> None:
        headers = {"Accept-Encoding": "identity"}  # a range counts the bytes as they are sent
        if self.version:
            headers |= {"Range": f"bytes={self.file.tell()}-", "If-Range": self.version}
        with self.http.stream("GET", self.url, headers=headers) as response:
            if response.raise_for_status().status_code != httpx.codes.PARTIAL_CONTENT:
                self.file.seek(0)
                self.file.truncate()
                self.version = _version(response.headers)
            elif not self._is_the_rest(response.headers):
                self.version = None
                raise httpx.RemoteProtocolError("it sent another part than was asked for")
            for chunk in response.iter_bytes():
                self.file.write(chunk)
                if self.file.tell() > self.most_bytes:
                    limit = f"{self.most_bytes:,} bytes (MARKERLAB_MAX_UPLOAD_BYTES)"
                    raise CommandError(f"{self.url} exceeds {limit}.")

    def _is_the_rest(self, headers: httpx.Headers) -> bool:
        span = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", headers.get("content-range", ""))
        if span is None:
            return False
        first, last, size = map(int, span.groups())
        return first == self.file.tell() and last == size - 1


def _version(headers: httpx.Headers) -> str | None:
    if headers.get("content-encoding", "identity") != "identity":
        return None
    tag: str = headers.get("etag", "")
    return tag if tag.startswith('"') else headers.get("last-modified")  # a weak tag will not do
