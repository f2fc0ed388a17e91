"""Downloading a series from the Gene Expression Omnibus. Only the client does; never a server."""

import gzip
import re
import zlib
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path

import httpx

from markerlab.cli.downloads import save
from markerlab.cli.errors import CommandError

# NCBI counts the reads of human series only.
_COUNTS = "{}_raw_counts_GRCh38.p13_NCBI.tsv.gz"


def download_series(
    geo_url: str, accession: str, platform: str | None, folder: Path, most_bytes: int
) -> Path:
    if not re.fullmatch(r"GSE[0-9]{1,9}", accession):
        raise CommandError(f"{accession!r} is not a GEO series, such as GSE6857.")
    thousand = re.sub("[0-9]{1,3}$", "nnn", accession)
    url = f"{geo_url.rstrip('/')}/series/{thousand}/{accession}/matrix/"
    try:
        with httpx.Client(timeout=60, follow_redirects=True) as http:
            listing = http.get(url)
            if listing.status_code == httpx.codes.NOT_FOUND:
                raise CommandError(f"GEO has no public series {accession}.")
            name = _choose(listing.raise_for_status().text, accession, platform)
            return save(http, url + name, folder, most_bytes)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _failure(accession, url, error) from None


def has_values(series: Path) -> bool:
    """A damaged file is said to have them, and the import then names its fault."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(series) as lines:
        table = dropwhile(lambda line: not line.startswith(b"!series_matrix_table_begin"), lines)
        opening = islice(filter(bytes.strip, table), 3)
        return not any(line.startswith(b"!series_matrix_table_end") for line in opening)
    return True


def download_counts(geo_url: str, accession: str, folder: Path, most_bytes: int) -> Path:
    """Those that NCBI made from a series' reads. Its web host serves them, not its file host."""
    name, site = (
        _COUNTS.format(accession),
        geo_url.rstrip("/").replace("//ftp.ncbi.", "//www.ncbi."),
    )
    url = f"{site}/download/?type=rnaseq_counts&acc={accession}&format=file&file={name}"
    absent = CommandError(
        f"The series matrix of {accession} holds no values, and NCBI has made no counts for it. "
        "Import the series' supplementary table, with the series matrix as its sample table."
    )
    try:
        with httpx.Client(timeout=60, follow_redirects=True) as http:
            counts = save(http, url, folder, most_bytes).rename(folder / name)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 404:
            raise absent from None
        raise _failure(accession, url, error) from None
    with counts.open("rb") as file:
        if file.read(100).lstrip().startswith(b"<"):  # a web page that says so
            raise absent
    return counts


def _failure(accession: str, url: str, error: Exception) -> CommandError:
    cause = str(error).partition("\n")[0]
    return CommandError(f"Cannot download {accession} from {url}: {cause}")


def _choose(listing: str, accession: str, platform: str | None) -> str:
    """A series has a file for each platform, which is named only when there are several."""
    found = re.finditer(rf"{accession}(?:-(GPL[0-9]+))?_series_matrix\.txt\.gz", listing)
    files = {match[1]: match[0] for match in found}
    if not files:
        raise CommandError(f"GEO has no series matrix for {accession}.")
    if platform in files:
        return files[platform]
    if None in files or (platform is None and len(files) == 1):
        return next(iter(files.values()))
    raise CommandError(f"{accession} is on {', '.join(files)}. Choose one with --platform.")
