"""The one error that the methods raise, and those that the Python API and the commands do."""


class UnusableData(ValueError):
    """The data cannot support what was asked. The message is written for the user.

    `contracts.problems` turns it into a problem document.
    """


class MarkerlabError(Exception):
    """`code` is that of the problem document, where there is one, and is stable."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Refused(MarkerlabError, ValueError):
    """The request is invalid, or the data cannot support it. No work was started."""


class JobFailed(MarkerlabError):
    """The work began and could not end, as when a file turns out to be unreadable."""


class Unreachable(MarkerlabError):
    """The server does not answer."""


class MarkerlabWarning(UserWarning):
    """Something about the data or the result that may need attention."""
