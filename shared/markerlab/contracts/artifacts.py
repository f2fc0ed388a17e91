"""What a finished job leaves for other jobs, and clients do not see."""

from collections.abc import Mapping
from typing import Generic, Protocol, TypeVar

from pydantic import JsonValue, TypeAdapter

Value = TypeVar("Value")


class EndedJob(Protocol):
    @property
    def artifacts(self) -> Mapping[str, JsonValue]: ...


class Artifact(Generic[Value]):
    """The name is stored with the job, so it never changes."""

    def __init__(self, name: str, value_type: type[Value]) -> None:
        self._name, self._adapter = name, TypeAdapter(value_type)

    def of(self, job: EndedJob) -> Value:
        return self._adapter.validate_python(job.artifacts[self._name])

    def get(self, job: EndedJob) -> Value | None:
        """None if the job left none."""
        return self.of(job) if self._name in job.artifacts else None

    def entry(self, value: Value) -> dict[str, JsonValue]:
        return {self._name: self._adapter.dump_python(value, mode="json")}
