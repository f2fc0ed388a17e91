"""Settings, read from MARKERLAB_* environment variables."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, AnyHttpUrl, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB, GIB = 2**20, 2**30
DAY = 24 * 3600


def _host(text: str) -> str:
    if not re.fullmatch(r"([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?", text):
        raise ValueError(f"'{text}' is not HOST or HOST:PORT, such as lims.example.org:8443")
    return text


def _key(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()
    if not re.fullmatch("[!-~]+", key):
        raise ValueError("a key is printable ASCII, without spaces or line breaks")
    return SecretStr(key)


def _broker_url(secret: SecretStr) -> SecretStr:
    from redis.connection import parse_url  # slow, and most commands have no broker

    try:
        parse_url(secret.get_secret_value())  # type: ignore[no-untyped-call]
    except ValueError:  # its text can quote the password
        raise ValueError("it is not a Redis URL, such as redis://HOST:6379/0") from None
    return secret


WebhookHost = Annotated[str, AfterValidator(_host)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MARKERLAB_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".markerlab")
    database_url: SecretStr | None = None
    broker_url: Annotated[SecretStr, AfterValidator(_broker_url)] | None = None
    storage_url: str | None = None
    url: AnyHttpUrl | None = None
    api_key: Annotated[SecretStr, AfterValidator(_key)] | None = None
    geo_url: str = "https://ftp.ncbi.nlm.nih.gov/geo"

    lease_seconds: float = Field(10, ge=2)
    task_seconds: float = Field(6 * 3600, gt=0)
    task_memory_bytes: int = Field(16 * GIB, gt=0)

    # Of one job, as forecast. Its request may ask for more than the first, up to the second.
    job_cpu_seconds: float = Field(30 * DAY, gt=0)
    max_job_cpu_seconds: float = Field(365 * DAY, gt=0)

    cache_bytes: int = Field(32 * GIB, gt=0)

    max_unfinished_jobs: int = Field(1000, gt=0)
    max_upload_bytes: int = Field(16 * GIB, gt=0)
    max_json_bytes: int = Field(16 * MIB, gt=0)
    max_expanded_bytes: int = Field(32 * GIB, gt=0)
    max_expansion_ratio: int = Field(250, gt=0)
    max_archive_members: int = Field(100_000, gt=0)
    max_cells: int = Field(10**9, gt=0)

    # Each is HOST or HOST:PORT. With none, a key cannot make the server call anything.
    webhook_hosts: Annotated[frozenset[WebhookHost], NoDecode] = frozenset()

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _split(cls, hosts: object) -> object:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @property
    def embedded(self) -> bool:
        return self.database_url is None

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    @property
    def database_file(self) -> Path:
        return self.data_dir.resolve() / "markerlab.db"

    def resolved_database_url(self) -> str:
        if self.database_url is None:
            return f"sqlite:///{self.database_file}"
        return self.database_url.get_secret_value()

    def resolved_storage_url(self) -> str:
        return self.storage_url or str(self.data_dir.resolve() / "storage")
