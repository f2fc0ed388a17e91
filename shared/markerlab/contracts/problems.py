"""Errors as RFC 9457 problems."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from http import HTTPStatus

from pydantic import BaseModel, Field

from markerlab.errors import UnusableData


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs to act on.")
    detail: str = Field(description="The cause and the cure.")

    @classmethod
    def of(cls, status: int, code: str, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


INTERNAL_ERROR = Problem.of(
    500, "internal_error", "markerlab met an error of its own. The server's log has the details."
)
STORAGE_FULL = Problem.of(507, "storage_full", "The server's storage is full.")


class Refusal(Exception):
    """Becomes the answer when raised in a request, and the job's `error` when raised in a task."""

    def __init__(self, code: str, detail: str, status: int = 422) -> None:
        super().__init__(detail)
        self.problem = Problem.of(status, code, detail)


def problem_of(error: Refusal | UnusableData) -> Problem:
    if isinstance(error, Refusal):
        return error.problem
    return Problem.of(422, "unusable_data", str(error))


def not_found(what: str, id: str) -> Refusal:
    return Refusal("not_found", f"There is no {what} with the id {listed([id])}.", 404)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: quoted, shortened and not too many."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:80]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def joined(words: Sequence[str]) -> str:
    """As a sentence lists them."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def choices(wanted: str, available: Iterable[str]) -> str:
    """The sentence that follows an unknown name."""
    available = list(available)
    by_lower_case = {name.casefold(): name for name in available}
    near = get_close_matches(wanted.casefold(), by_lower_case, n=1)
    hint = f"Did you mean {listed([by_lower_case[near[0]]])}? " if near else ""
    return f"{hint}The choices are {listed(available, 20) or 'none'}."
