from markerlab.errors import MarkerlabError


class CommandError(MarkerlabError):
    """Shown as one line, without a traceback."""
