"""The one error that the methods raise. `contracts.problems` turns it into a problem document."""


class UnusableData(ValueError):
    """The data cannot support what was asked. The message is written for the user."""
